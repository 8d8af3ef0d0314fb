#include "contest.h"

#include <oneapi/tbb.h>

#include <atomic>

void contest_start(int threads) {
  static const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  tbb::parallel_for(0, 1000, [](int) {}); // Starts its threads.
}

int64_t contest_fib(int n) {
  if (n < 2) {
    return n;
  }
  int64_t first = 0;
  int64_t second = 0;
  tbb::parallel_invoke([&] { first = contest_fib(n - 1); }, [&] { second = contest_fib(n - 2); });
  return first + second;
}

static int64_t count_nodes(const uts_shape &shape, const uts_node &node) {
  const int32_t children = uts_child_count(&shape, &node);
  if (children == 0) {
    return 1;
  }
  std::atomic<int64_t> nodes{1};
  const auto visit = [&](int32_t i) { nodes += count_nodes(shape, uts_child(&node, i)); };
  tbb::task_group group;
  for (int32_t i = 1; i < children; i++) {
    group.run([&visit, i] { visit(i); });
  }
  group.run_and_wait([&visit] { visit(0); });
  return nodes;
}

int64_t contest_uts(uts_shape shape, uint32_t seed) {
  return count_nodes(shape, uts_root(seed));
}

void contest_small_run(int64_t *places, int64_t count) {
  tbb::parallel_for(int64_t{0}, count, [places](int64_t i) { places[i]++; });
}
