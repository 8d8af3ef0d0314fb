/* Built with GCC and libgomp, with Clang and libomp, and without OpenMP as the serial program. */
#include "contest.h"

#ifdef _OPENMP
#include <omp.h>
#endif

void contest_start(int threads) {
#ifdef _OPENMP
  omp_set_num_threads(threads);
#pragma omp parallel
  (void)omp_get_thread_num();
#else
  (void)threads;
#endif
}

static int64_t fib(int n) {
  if (n < 2) {
    return n;
  }
  int64_t first = 0;
#pragma omp task shared(first)
  first = fib(n - 1);
  const int64_t second = fib(n - 2);
#pragma omp taskwait
  return first + second;
}

int64_t contest_fib(int n) {
  int64_t result = 0;
#pragma omp parallel
#pragma omp single
  result = fib(n);
  return result;
}

static int64_t count_nodes(const uts_shape *shape, uts_node node) {
  const int32_t children = uts_child_count(shape, &node);
  if (children <= 0) {
    return 1;
  }
  int64_t parts[children];
  for (int32_t i = 0; i < children; i++) {
#pragma omp task shared(parts, node) if (i + 1 < children)
    parts[i] = count_nodes(shape, uts_child(&node, i));
  }
#pragma omp taskwait
  int64_t nodes = 1;
  for (int32_t i = 0; i < children; i++) {
    nodes += parts[i];
  }
  return nodes;
}

int64_t contest_uts(uts_shape shape, uint32_t seed) {
  int64_t nodes = 0;
#pragma omp parallel
#pragma omp single
  nodes = count_nodes(&shape, uts_root(seed));
  return nodes;
}

void contest_small_run(int64_t *places, int64_t count) {
#pragma omp parallel for
  for (int64_t i = 0; i < count; i++) {
    places[i]++;
  }
}
