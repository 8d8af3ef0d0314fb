/* Ranks ten times the rows, and fails if that takes over 15 times the processor time or the memory.
 * Usage: rank-growth [ROWS], by default 10 million; it needs about 600 bytes for each. */
#include "core/runtime.h"
#include "soak.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
  MOST_GROWTH = 15,
  ROUNDS = 3
};

typedef struct shape {
  const char *name;
  int64_t rows_per_group;
  int64_t k;
} shape;

typedef struct cost {
  double seconds;
  double bytes;
} cost;

static cost rank_repeatedly(const nest_query *query) {
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CPU;
  nest_runtime *runtime = NULL;
  nest_error error;
  require(!nest_runtime_create(&options, &runtime, &error), error.message);
  cost least = {0};
  for (int round = 0; round < ROUNDS; round++) {
    nest_ranking *ranking = NULL;
    const clock_t start = clock();
    require(!nest_rank(runtime, query, &ranking, &error), error.message);
    const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    least.seconds = round == 0 || seconds < least.seconds ? seconds : least.seconds;
    nest_ranking_destroy(ranking);
  }
  least.bytes = (double)runtime->host_memory.peak_bytes;
  require(!nest_runtime_destroy(runtime, &error), error.message);
  return least;
}

static cost measure(shape table, int64_t rows) {
  int64_t *keys = malloc((size_t)rows * sizeof *keys);
  double *values = malloc((size_t)rows * sizeof *values);
  require(keys && values, "no memory for the table");
  uint64_t random = 1;
  for (int64_t row = 0; row < rows; row++) {
    keys[row] = below(&random, rows / table.rows_per_group + 1);
    values[row] = (double)below(&random, INT64_C(1) << 53);
  }
  const nest_column key = {.type = NEST_INT64, .length = rows, .values = keys};
  const nest_order order = {{.type = NEST_FLOAT64, .length = rows, .values = values},
                            NEST_DESCENDING};
  nest_query query = NEST_QUERY_INIT;
  query.keys = &key;
  query.order = &order;
  query.key_count = query.order_count = 1;
  query.k = table.k;
  const cost taken = rank_repeatedly(&query);
  free(keys);
  free(values);
  return taken;
}

int main(int count, char **words) {
  const int64_t rows = count > 1 ? strtoll(words[1], NULL, 10) : 10000000;
  require(rows > 0, "usage: rank-growth [ROWS]");
  const shape shapes[] = {{"best 2 of 100", 100, 2},
                          {"best 50 of 4,000", 4000, 50},
                          {"best 3 of 5", 5, 3},
                          {"all of 100", 100, NEST_ALL}};
  bool is_within = true;
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    const cost small = measure(shapes[i], rows);
    const cost large = measure(shapes[i], 10 * rows);
    printf("%-16s  time x%.1f (%.3f s to %.3f s)  memory x%.1f (%.0f MB to %.0f MB)\n",
           shapes[i].name, large.seconds / small.seconds, small.seconds, large.seconds,
           large.bytes / small.bytes, small.bytes / 1e6, large.bytes / 1e6);
    is_within = is_within && large.seconds <= MOST_GROWTH * small.seconds &&
                large.bytes <= MOST_GROWTH * small.bytes;
  }
  return is_within ? EXIT_SUCCESS : EXIT_FAILURE;
}
