/* What depends on the sizes of groups: fractions, empty groups, percentiles, buckets and axes. */
#include "reference.h"
#include "support.h"

#include <criterion/criterion.h>

#include <math.h>
#include <string.h>

static nest_runtime *runtime;
static nest_error error;

static void start(void) {
  runtime = open_runtime(NULL);
}

static void stop(void) {
  close_runtime(runtime);
}

static nest_measure measure_of(int seed) {
  const nest_measure_kind kind = (nest_measure_kind)(seed % 3);
  return (nest_measure){kind, kind == NEST_MEASURE_NTILE ? 1 + seed % 11 : 0};
}

/* Room for `count` numbers, where a query's result lies. */
static double *output_for(scenario *table, int64_t count) {
  double *out = NULL;
  if (table->query.result_memory == NEST_MEMORY_HOST) {
    return workbench_allocate(&table->bench, count, sizeof *out);
  }
  expect_ok(NEST_ALLOC(runtime, &out, count + 1, &error), &error);
  return out;
}

static const double *on_host(scenario *table, double *out, int64_t count) {
  if (table->query.result_memory == NEST_MEMORY_HOST) {
    return out;
  }
  double *copy = workbench_allocate(&table->bench, count, sizeof *copy);
  expect_ok(NEST_DOWNLOAD(runtime, copy, out, count, &error), &error);
  expect_ok(nest_free(runtime, out, &error), &error);
  return copy;
}

static void expect_same_bits(const double *found, const double *wanted, int64_t count, int seed) {
  cr_assert(count == 0 || !memcmp((const void *)found, wanted, (size_t)count * sizeof *found),
            "seed %d", seed);
}

static void expect_measures(scenario *table, const nest_ranking *ranking,
                            const nest_ranking *expected, int seed) {
  const int64_t rows = expected->table_rows;
  const double *wanted = reference_measures(table, expected, measure_of(seed));
  double *out = output_for(table, rows);
  expect_ok(nest_ranking_align(runtime, ranking, measure_of(seed), out, &error), &error);
  expect_same_bits(on_host(table, out, rows), wanted, rows, seed);

  out = output_for(table, expected->row_count);
  expect_ok(nest_ranking_measure(runtime, ranking, measure_of(seed), out, &error), &error);
  const double *found = on_host(table, out, expected->row_count);
  for (int64_t i = 0; i < expected->row_count; i++) {
    cr_assert(found[i] == wanted[expected->rows[i]], "seed %d", seed);
  }
}

static void rank_with_sizes(int first_seed, int count, uint64_t most_rows) {
  for (int seed = first_seed; seed < first_seed + count; seed++) {
    scenario table;
    random_scenario(&table, (uint64_t)seed, (int64_t)(scramble((uint64_t)seed) % most_rows));
    const bool has_sizes = seed % 5 != 0;
    if (has_sizes) {
      add_sizes(&table);
    } else {
      table.query.k = NEST_ALL;
    }
    table.query.result_memory = seed % 2 ? nest_runtime_memory(runtime) : NEST_MEMORY_HOST;
    nest_ranking *ranking = NULL;
    expect_ok(nest_rank(runtime, &table.query, &ranking, &error), &error);
    cr_assert_eq(ranking->sizes != NULL, has_sizes);
    const nest_ranking expected = reference_ranking(&table);
    if (ranking->memory == NEST_MEMORY_HOST) {
      const char *difference = ranking_difference(ranking, &expected);
      cr_assert_null(difference, "seed %d: %s", seed, difference);
    }
    expect_measures(&table, ranking, &expected, seed);
    nest_ranking_destroy(ranking);
    workbench_clear(&table.bench);
  }
}

/* The reference gets the lines as a key, and nest_rank_axis gets no key. */
static void rank_along(nest_axis axis, int64_t outer, int seed) {
  const int64_t rows = outer * axis.length * axis.step;
  scenario table;
  random_scenario(&table, (uint64_t)seed, rows);
  if (seed % 4 == 0) {
    add_sizes(&table);
  }
  cell *lines = workbench_allocate(&table.bench, rows, sizeof *lines);
  for (int64_t row = 0, block = 0; block < outer; block++) {
    for (int64_t i = 0; i < axis.length * axis.step; i++) {
      lines[row++].number = (long double)(block * axis.step + i % axis.step);
    }
  }
  table.key_cells[0] = lines;
  table.query.key_count = 1;
  const nest_ranking expected = reference_ranking(&table);
  table.query.key_count = 0;
  table.query.result_memory = seed % 2 ? nest_runtime_memory(runtime) : NEST_MEMORY_HOST;
  double *out = output_for(&table, rows);
  expect_ok(nest_rank_axis(runtime, &table.query, axis, measure_of(seed), out, &error), &error);
  expect_same_bits(on_host(&table, out, rows),
                   reference_measures(&table, &expected, measure_of(seed)), rows, seed);
  workbench_clear(&table.bench);
}

static void rank_along_random_axes(int first_seed, int count, uint64_t longest) {
  for (int seed = first_seed; seed < first_seed + count; seed++) {
    workbench dice = {.state = (uint64_t)seed};
    const nest_axis axis = {1 + (int64_t)random_below(&dice, longest),
                            1 + (int64_t)random_below(&dice, 3)};
    rank_along(axis, (int64_t)random_below(&dice, 4), seed);
  }
}

TestSuite(sizes, .init = start, .fini = stop, .timeout = 500);

Test(sizes, small_tables) {
  rank_with_sizes(0, 30, 300);
}

Test(sizes, small_arrays) {
  rank_along_random_axes(0, 12, 40);
}

/* In doubles, 0.07 * 100 is above 7, and 0.29 * 100 below 29. */
Test(sizes, a_fraction_is_a_decimal) {
  static const struct {
    double fraction;
    int64_t rows, kept;
  } cases[] = {{0.07, 100, 7},
               {0.29, 100, 29},
               {0.07, 101, 8},
               {0.1 + 0.2, 10, 3},
               {1 - 0.95, 100, 5},
               {5.0 / 6, 6, 5},
               {1.0 / 11, 11, 1},
               {2.0 / 3, 3, 2},
               {0.100000000000001, 10, 2},
               {1, 9, 9},
               {0x1p-1074, 9, 1},
               {1.0 / 3, 300, 100},
               {1 - 0x1p-53, 50, 50}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    nest_query query = NEST_QUERY_INIT;
    query.row_count = cases[i].rows;
    query.fraction = cases[i].fraction;
    nest_ranking *ranking = NULL;
    expect_ok(nest_rank(runtime, &query, &ranking, &error), &error);
    cr_expect_eq(ranking->row_count, cases[i].kept, "case %zu", i);
    cr_expect_eq(ranking->sizes[0], cases[i].rows);
    nest_ranking_destroy(ranking);
  }
}

Test(sizes, misuse) {
  nest_query query = NEST_QUERY_INIT;
  query.row_count = 6;
  query.k = 2;
  nest_ranking *cut = NULL;
  expect_ok(nest_rank(runtime, &query, &cut, &error), &error);
  double out[6];
  const nest_measure ranks = {NEST_MEASURE_RANK, 0};
  const nest_status bad = NEST_ERROR_ARGUMENT;
  expect_error(nest_ranking_align(runtime, cut, (nest_measure){NEST_MEASURE_PCT, 0}, out, &error),
               &error, bad, "NEST_WITH_SIZES");
  expect_error(
      nest_ranking_measure(runtime, cut, (nest_measure){NEST_MEASURE_NTILE, 0}, out, &error),
      &error, bad, "at least 1");
  expect_error(
      nest_ranking_measure(runtime, cut, (nest_measure){(nest_measure_kind)3, 0}, out, &error),
      &error, bad, "kind");
  expect_error(nest_ranking_align(runtime, cut, ranks, NULL, &error), &error, bad, "out is NULL");
  expect_error(nest_ranking_align(runtime, NULL, ranks, out, &error), &error, bad, "NULL");
  expect_error(nest_rank_axis(runtime, &query, (nest_axis){2, 2}, ranks, out, &error), &error, bad,
               "multiple");
  expect_error(nest_rank_axis(runtime, &query, (nest_axis){0, 1}, ranks, out, &error), &error, bad,
               "at least 1");
  const int32_t keys[6] = {0};
  query.keys = &(nest_column){.type = NEST_INT32, .length = 6, .values = keys};
  query.key_count = 1;
  expect_error(nest_rank_axis(runtime, &query, (nest_axis){3, 1}, ranks, out, &error), &error, bad,
               "no keys");
  nest_ranking_destroy(cut);
}

TestSuite(cpu_sizes, .init = start, .fini = stop, .timeout = 500);

Test(cpu_sizes, many_tables) {
  rank_with_sizes(1000, 1000, 60);
  rank_with_sizes(3000, 100, 3000);
  rank_with_sizes(4000, 8, 150000);
}

/* Few keys let the CPU count rows without sorting them. Rising values leave some groups short of
 * the cut-off, and few values or a clustered key fill the logs. */
Test(cpu_sizes, counted_while_pruning) {
  for (int seed = 0; seed < 36; seed++) {
    scenario table;
    start_scenario(&table, (uint64_t)seed, 40000);
    add_key(&table, (recipe){.type = seed % 2 ? NEST_INT8 : NEST_INT64,
                             .distinct = 1 + seed % 5 * 12,
                             .pattern = (pattern)(seed % 4),
                             .value_set = seed == 8 ? OUTLYING : DENSE});
    if (seed % 9 != 0) {
      add_order(&table,
                (recipe){.type = seed % 5 ? NEST_FLOAT64 : NEST_TEXT,
                         .distinct = seed % 7 ? 5000 : 2,
                         .pattern = seed % 3 ? UNIFORM : RISING,
                         .null_percent = 3},
                NEST_DESCENDING);
    }
    if (seed % 4 == 1) {
      add_filter(&table, (recipe){.type = NEST_INT16, .distinct = 30}, NEST_NOT_IN);
    }
    table.query.ties = seed % 9 ? (nest_ties)(seed / 2 % 6) : NEST_TIES_LAST;
    table.query.missing = (nest_missing)(seed / 3 % 3);
    table.query.k = seed % 8 == 3 ? seed - 3 : NEST_ALL;
    table.query.fraction = seed % 8 == 3 ? 0 : (1 + seed) / 100.0;
    table.query.flags = seed % 11 == 3 ? NEST_WITH_EMPTY_GROUPS : NEST_WITH_SIZES;
    nest_ranking *ranking = NULL;
    expect_ok(nest_rank(runtime, &table.query, &ranking, &error), &error);
    const nest_ranking expected = reference_ranking(&table);
    const char *difference = ranking_difference(ranking, &expected);
    cr_assert_null(difference, "seed %d: %s", seed, difference);
    nest_ranking_destroy(ranking);
    workbench_clear(&table.bench);
  }
}

Test(cpu_sizes, many_arrays) {
  rank_along_random_axes(1000, 500, 20);
  rank_along_random_axes(2000, 40, 2000);
  for (int seed = 0; seed < 3; seed++) {
    rank_along((nest_axis){700, 1 + 60 * seed}, 100 / (1 + 49 * seed), 3000 + seed);
    rank_along((nest_axis){66000, 1 + seed % 2}, 1 + seed / 2, 4000 + seed);
  }
}
