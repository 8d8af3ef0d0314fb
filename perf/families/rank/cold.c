/* Times a process's first ranking, and later ones. cold.py runs it.
 * Usage: perf-rank-cold ROWS K < TABLE, which holds the int64 keys and then the doubles. */
#include <nestrt/rank.h>

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum {
  THREADS = 2,
  WARM_CALLS = 4,
  PAGE = 4096,
  HUGE_PAGE = 2 << 20
};

static void require(bool holds, const char *message) {
  if (!holds) {
    fprintf(stderr, "perf-rank-cold: %s\n", message);
    exit(EXIT_FAILURE);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* In huge pages, as NumPy's arrays are. It is never unmapped. */
static char *map_fresh(size_t bytes) {
  char *start =
      mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, "out of memory");
  (void)madvise(start, bytes + HUGE_PAGE, MADV_HUGEPAGE);
  return start + -(uintptr_t)start % HUGE_PAGE;
}

static nest_column read_column(nest_type type, int64_t rows) {
  char *values = map_fresh((size_t)rows * 8);
  require(fread(values, 8, (size_t)rows, stdin) == (size_t)rows, "the table is too short");
  return (nest_column){.type = type, .length = rows, .values = values};
}

/* As `digest` in cold.py. */
static uint64_t digest(const nest_ranking *ranking) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < ranking->row_count; i++) {
    sum += ((uint64_t)ranking->rows[i] << 32 | (uint64_t)ranking->ranks[i]) * (uint64_t)(2 * i + 1);
  }
  for (int64_t i = 0; i <= ranking->group_count; i++) {
    sum += (uint64_t)ranking->offsets[i] * (uint64_t)(2 * i + 1);
  }
  return sum;
}

typedef struct pages {
  volatile char *start;
  size_t bytes;
} pages;

static void *touch(void *context) {
  const pages *share = context;
  for (size_t at = 0; at < share->bytes; at += PAGE) {
    share->start[at] = 1;
  }
  return NULL;
}

/* The least that a first call adds: two threads that only touch as much memory as its result. */
static double time_fresh_pages(size_t bytes) {
  const double start = now();
  pages first = {map_fresh(bytes), bytes / 2};
  pages second = {first.start + first.bytes, bytes - first.bytes};
  pthread_t thread;
  require(pthread_create(&thread, NULL, touch, &second) == 0, "cannot start a thread");
  touch(&first);
  pthread_join(thread, NULL);
  return now() - start;
}

int main(int count, char **words) {
  require(count == 3, "usage: perf-rank-cold ROWS K < TABLE");
  const int64_t rows = strtoll(words[1], NULL, 10);
  const nest_column key = read_column(NEST_INT64, rows);
  const nest_order order = {read_column(NEST_FLOAT64, rows), NEST_DESCENDING};
  nest_query query = NEST_QUERY_INIT;
  query.keys = &key;
  query.order = &order;
  query.key_count = query.order_count = 1;
  query.k = strtoll(words[2], NULL, 10);
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CPU;
  options.threads = THREADS;

  nest_runtime *runtime = NULL;
  nest_ranking *ranking = NULL;
  nest_error error;
  double start = now();
  require(!nest_runtime_create(&options, &runtime, &error), error.message);
  require(!nest_rank(runtime, &query, &ranking, &error), error.message);
  const double first = now() - start;
  const uint64_t first_digest = digest(ranking);

  double warm = INFINITY;
  for (int call = 0; call < WARM_CALLS; call++) {
    nest_ranking_destroy(ranking);
    start = now();
    require(!nest_rank(runtime, &query, &ranking, &error), error.message);
    warm = fmin(warm, now() - start);
  }
  const size_t result_bytes = (size_t)(2 * ranking->row_count + ranking->group_count) * 8;
  printf("%.9f %.9f %.9f %" PRIu64 " %" PRIu64 "\n", first, warm, time_fresh_pages(result_bytes),
         first_digest, digest(ranking));
  nest_ranking_destroy(ranking);
  require(!nest_runtime_destroy(runtime, &error), error.message);
  return EXIT_SUCCESS;
}
