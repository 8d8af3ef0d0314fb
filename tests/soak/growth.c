/* Ranks ten times the rows, and fails if that takes over 13 times the processor time or the memory.
 * Usage: rank-growth [ROWS], by default 10 million; it needs about 600 bytes for each. */
#include "core/runtime.h"
#include "soak.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
  MOST_GROWTH = 13,
  ROUNDS = 5
};

typedef struct shape {
  const char *name;
  int64_t rows_per_group;
  int64_t k;
} shape;

/* A table with a runtime of its own, and the least that ranking it has cost. */
typedef struct trial {
  int64_t rows;
  int64_t *keys;
  double *values;
  nest_runtime *runtime;
  double seconds;
  double bytes;
} trial;

static trial make_trial(int64_t rows) {
  trial made = {.rows = rows,
                .keys = malloc((size_t)rows * sizeof *made.keys),
                .values = malloc((size_t)rows * sizeof *made.values)};
  require(made.keys && made.values, "no memory for the table");
  return made;
}

static void begin_shape(trial *table, shape wanted) {
  uint64_t random = 1;
  for (int64_t row = 0; row < table->rows; row++) {
    table->keys[row] = below(&random, table->rows / wanted.rows_per_group + 1);
    table->values[row] = (double)below(&random, INT64_C(1) << 53);
  }
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CPU;
  nest_error error;
  require(!nest_runtime_create(&options, &table->runtime, &error), error.message);
  table->seconds = INFINITY;
}

static void rank_once(trial *table, int64_t k) {
  const nest_column key = {.type = NEST_INT64, .length = table->rows, .values = table->keys};
  const nest_order order = {{.type = NEST_FLOAT64, .length = table->rows, .values = table->values},
                            NEST_DESCENDING};
  nest_query query = NEST_QUERY_INIT;
  query.keys = &key;
  query.order = &order;
  query.key_count = query.order_count = 1;
  query.k = k;
  nest_ranking *ranking = NULL;
  nest_error error;
  const clock_t start = clock();
  require(!nest_rank(table->runtime, &query, &ranking, &error), error.message);
  const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
  table->seconds = seconds < table->seconds ? seconds : table->seconds;
  nest_ranking_destroy(ranking);
}

static void end_shape(trial *table) {
  nest_error error;
  table->bytes = (double)table->runtime->host_memory.peak_bytes;
  require(!nest_runtime_destroy(table->runtime, &error), error.message);
}

/* The sizes take turns, so that a change in the machine's speed touches both alike. */
static bool grows_within_limit(shape wanted, trial *small, trial *large) {
  begin_shape(small, wanted);
  begin_shape(large, wanted);
  for (int round = 0; round < ROUNDS; round++) {
    rank_once(large, wanted.k);
    rank_once(small, wanted.k);
  }
  end_shape(small);
  end_shape(large);
  printf("%-16s  time x%.1f (%.3f s to %.3f s)  memory x%.1f (%.0f MB to %.0f MB)\n", wanted.name,
         large->seconds / small->seconds, small->seconds, large->seconds,
         large->bytes / small->bytes, small->bytes / 1e6, large->bytes / 1e6);
  return large->seconds <= MOST_GROWTH * small->seconds &&
         large->bytes <= MOST_GROWTH * small->bytes;
}

int main(int count, char **words) {
  const int64_t rows = count > 1 ? strtoll(words[1], NULL, 10) : 10000000;
  require(rows > 0, "usage: rank-growth [ROWS]");
  const shape shapes[] = {{"best 2 of 100", 100, 2},
                          {"best 50 of 4,000", 4000, 50},
                          {"best 3 of 5", 5, 3},
                          {"all of 100", 100, NEST_ALL}};
  trial small = make_trial(rows);
  trial large = make_trial(10 * rows);
  bool is_within = true;
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    is_within &= grows_within_limit(shapes[i], &small, &large);
  }
  free(small.keys);
  free(small.values);
  free(large.keys);
  free(large.values);
  return is_within ? EXIT_SUCCESS : EXIT_FAILURE;
}
