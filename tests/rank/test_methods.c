/* Every method of the CPU agrees with the reference, with the kernels of each instruction set. */
#include "directed.h"
#include "rank/cpu/simd/key_hash.h"
#include "rank/cpu/simd/scan_kernels.h"

#include <criterion/criterion.h>
#include <stdio.h>

enum {
  RUNTIMES = 4,
  TWO_WORKERS = 1
};

static nest_runtime *runtimes[RUNTIMES];
static unsigned reached[NESTI_ISA_COUNT]; /* By the number of instruction sets withheld. */

static void start(void) {
  const int threads[RUNTIMES] = {1, 2, 5, 64};
  for (int i = 0; i < RUNTIMES; i++) {
    runtimes[i] = open_cpu(threads[i]);
  }
}

static void stop(void) {
  for (int i = 0; i < RUNTIMES; i++) {
    nest_runtime_destroy(runtimes[i], NULL);
  }
}

typedef struct outcome {
  unsigned methods;
  size_t extra_bytes; /* At the peak, beyond those that the result holds. */
} outcome;

static outcome expect_ranking(nest_runtime *runtime, const nest_query *query, int withheld,
                              const nest_ranking *expected, const char *name) {
  nesti_host_memory *memory = &runtime->host_memory;
  memory->peak_bytes = memory->used_bytes;
  nesti_rank_hooks hooks = {.isas_withheld = withheld};
  nest_ranking *ranking = NULL;
  nest_error error;
  cr_assert_eq(rank_with_hooks(runtime, query, &hooks, &ranking, &error), NEST_OK, "%s",
               error.message);
  const char *difference = ranking_difference(ranking, expected);
  cr_assert_null(difference, "%s, %d workers, methods %x: %s", name, runtime->options.threads,
                 hooks.methods, difference);
  outcome seen = {hooks.methods, memory->peak_bytes - memory->used_bytes};
  nest_ranking_destroy(ranking);
  reached[withheld] |= hooks.methods;
  return seen;
}

static size_t bytes_of(const nest_column *column, const cell *cells, int64_t rows) {
  size_t bytes = (size_t)rows * (size_t)nesti_type_bits(column->type) / 8;
  for (int64_t row = 0; !column->dictionary && row < rows; row++) {
    bool in_view =
        column->type == NEST_TEXT_VIEW && cells[row].text.length <= NESTI_INLINE_TEXT_BYTES;
    bytes += in_view ? 0 : (size_t)cells[row].text.length;
  }
  for (const nest_column *chunk = column, *last = NULL; chunk; chunk = chunk->next) {
    if (chunk->dictionary && chunk->dictionary != last) {
      last = chunk->dictionary;
      bytes += (size_t)last->length * (size_t)nesti_type_bytes(last->type);
    }
  }
  return bytes;
}

/* The promise: the columns read, 16 bytes a row, and 1 MB a worker. Filters are left out. */
static size_t allowed_bytes(const scenario *table, int threads) {
  int64_t rows = table->query.row_count;
  size_t bytes = 16 * (size_t)rows + ((size_t)threads << 20);
  for (size_t i = 0; i < table->query.key_count; i++) {
    bytes += bytes_of(&table->keys[i], table->key_cells[i], rows);
  }
  for (size_t i = 0; i < table->query.order_count; i++) {
    bytes += bytes_of(&table->order[i].column, table->order_cells[i], rows);
  }
  return bytes;
}

/* Returns the methods that two workers took. */
static unsigned expect_right_everywhere(scenario *table, int turn, const char *name) {
  nest_ranking expected = reference_ranking(table);
  unsigned methods = 0;
  for (int i = 0; i < RUNTIMES; i++) {
    outcome seen =
        expect_ranking(runtimes[i], &table->query, (i + turn) % NESTI_ISA_COUNT, &expected, name);
    size_t allowed = allowed_bytes(table, runtimes[i]->options.threads);
    cr_assert_leq(seen.extra_bytes, allowed, "%s took %zu bytes of %zu", name, seen.extra_bytes,
                  allowed);
    methods = i == TWO_WORKERS ? seen.methods : methods;
  }
  return methods;
}

TestSuite(methods, .init = start, .fini = stop, .timeout = 800);

Test(methods, each_is_reached_and_right_under_every_tie_rule) {
  for (size_t number = 0; number < directed_case_count; number++) {
    const directed_case *wanted = &directed_cases[number];
    scenario table;
    start_directed(&table, wanted);
    unsigned methods = expect_right_everywhere(&table, 0, wanted->name);
    cr_expect_eq(methods & wanted->methods, wanted->methods, "%s took %x", wanted->name, methods);
    for (int ties = NEST_TIES_MIN; ties <= NEST_TIES_LAST; ties++) {
      table.query.ties = (nest_ties)ties;
      expect_right_everywhere(&table, ties, wanted->name);
    }
    table.query.missing = NEST_MISSING_FIRST;
    expect_right_everywhere(&table, 1, wanted->name);
    workbench_clear(&table.bench);
  }
  for (int withheld = 0; withheld < NESTI_ISA_COUNT; withheld++) {
    cr_assert_eq(reached[withheld], NESTI_RANK_EVERY_METHOD, "reached %x", reached[withheld]);
  }
}

Test(methods, random_tables) {
  for (int seed = 0; seed < 500; seed++) {
    char name[32];
    snprintf(name, sizeof name, "seed %d", seed);
    scenario table;
    int64_t rows = seed < 100 ? 9000 + seed * seed * 8 : seed * seed / 100 - 99;
    random_scenario(&table, (uint64_t)seed, rows);
    expect_right_everywhere(&table, seed, name);
    workbench_clear(&table.bench);
  }
}

/* The first column fills an item's bits with few values, so the next two decide in giant runs. */
Test(methods, giant_runs_are_cut_by_later_columns) {
  const int64_t rows = 66000;
  const nest_type types[] = {NEST_FLOAT64, NEST_TEXT, NEST_UINT64, NEST_DECIMAL256};
  for (int seed = 0; seed < 15; seed++) {
    scenario table;
    start_scenario(&table, (uint64_t)seed, rows);
    if (seed % 2) {
      add_key(&table, (recipe){.type = NEST_INT8, .distinct = 2});
    }
    const nest_direction direction = seed % 4 < 2 ? NEST_ASCENDING : NEST_DESCENDING;
    add_order(&table, (recipe){NEST_UINT64, 2, UNIFORM, EXTREME, .null_percent = 0}, direction);
    add_order(&table, (recipe){types[seed * 4 / 15], 40, SKEWED, EXTREME, .null_percent = 20},
              direction);
    add_order(&table, (recipe){.type = NEST_INT32, .distinct = seed < 10 ? 2 : rows},
              NEST_ASCENDING);
    table.query.ties = (nest_ties)(seed % 5);
    table.query.k = seed % 7 < 2 ? NEST_ALL : rows * (seed % 7) / 16;
    nest_ranking expected = reference_ranking(&table);
    outcome seen = expect_ranking(runtimes[RUNTIMES - 1], &table.query, 0, &expected, "runs");
    cr_assert(seen.methods & NESTI_RANK_SPLIT_BY_COLUMNS, "seed %d took %x", seed, seen.methods);
    workbench_clear(&table.bench);
  }
}

Test(methods, a_table_takes_memory_for_its_groups_and_not_for_its_rows) {
  const int64_t groups = 2000;
  const int64_t k = 2;
  scenario table;
  start_scenario(&table, 1, 1000000);
  add_key(&table, (recipe){.type = NEST_INT32, .distinct = groups, .value_set = SPARSE});
  table.query.k = k;
  /* First every row ties, and then few do. */
  for (int pass = 0; pass < 2; pass++) {
    nest_ranking expected = reference_ranking(&table);
    outcome seen = expect_ranking(runtimes[TWO_WORKERS], &table.query, 0, &expected, "table");
    cr_assert_leq(seen.extra_bytes, (size_t)(2 * groups * k * 400), "took %zu", seen.extra_bytes);
    add_order(&table, (recipe){.type = NEST_FLOAT64, .distinct = 1 << 30}, NEST_ASCENDING);
  }
  workbench_clear(&table.bench);
}

/* A row that is alone in its group, and far beyond the cut-off, is the best of that group. */
Test(methods, a_cutoff_loses_no_stray_key) {
  const int64_t rows = 200000;
  const int64_t stray_row = 77777;
  workbench bench = {.state = 1};
  int64_t *keys = workbench_allocate(&bench, rows, sizeof *keys);
  double *values = workbench_allocate(&bench, rows, sizeof *values);
  nest_query query = NEST_QUERY_INIT;
  query.keys = &(nest_column){.type = NEST_INT64, .length = rows, .values = keys};
  query.order = &(nest_order){.column = {.type = NEST_FLOAT64, .length = rows, .values = values}};
  query.key_count = query.order_count = 1;
  for (int64_t groups = 100; groups <= 2000; groups *= 20) {
    const bool is_small = groups == 2000;
    query.k = is_small ? 1 : 20;
    for (int64_t row = 0; row < rows; row++) {
      keys[row] = (int64_t)random_below(&bench, (uint64_t)groups);
      values[row] = row == stray_row ? 2e9 : (double)random_below(&bench, 1000000000);
    }
    const int64_t strays[] = {-1, groups, 3 * groups};
    for (int i = 0; i < 3; i++) {
      keys[stray_row] = strays[i];
      nesti_rank_hooks hooks = {0};
      nest_ranking *ranking = NULL;
      cr_assert_eq(rank_with_hooks(runtimes[TWO_WORKERS], &query, &hooks, &ranking, NULL), NEST_OK);
      cr_assert(hooks.methods & NESTI_RANK_CUTOFF);
      cr_assert_eq((hooks.methods & NESTI_RANK_GRADE_LISTS) != 0, is_small);
      cr_assert_eq(ranking->group_count, groups + 1);
      cr_assert_eq(ranking->rows[strays[i] < 0 ? 0 : groups * query.k], stray_row);
      nest_ranking_destroy(ranking);
    }
  }
  workbench_clear(&bench);
}

/* The narrowest keys that do not pack leave the least room for numbering them. */
Test(methods, wide_keys_that_all_differ_keep_within_the_memory_bound) {
  scenario table;
  start_scenario(&table, 1, 1000000);
  add_key(&table, (recipe){.type = NEST_INT64, .distinct = 1 << 30, .value_set = SPARSE});
  add_key(&table, (recipe){.type = NEST_INT8, .distinct = 100});
  add_filter(&table, (recipe){.type = NEST_INT32, .distinct = 1000}, NEST_NOT_EQUAL);
  add_order(&table, (recipe){.type = NEST_INT8, .distinct = 100, .null_percent = 99},
            NEST_ASCENDING);
  nest_ranking expected = reference_ranking(&table);
  outcome seen = expect_ranking(runtimes[TWO_WORKERS], &table.query, 0, &expected, "wide");
  cr_assert(seen.methods & NESTI_RANK_INTERNED_KEYS);
  cr_assert_leq(seen.extra_bytes, allowed_bytes(&table, 2), "took %zu", seen.extra_bytes);
  workbench_clear(&table.bench);
}

/* These keys all hash to one slot of a group table. If its probes were not limited, this would take
 * some 10^11 of them. */
Test(methods, keys_chosen_to_collide, .timeout = 200) {
  const uint64_t inverse_of_hash = 0xf1de83e19937733d;
  const int64_t groups = 100000;
  const int64_t rows = 20 * groups;
  cr_assert_eq(inverse_of_hash * NESTI_KEY_HASH, 1);
  workbench bench = {0};
  uint64_t *keys = workbench_allocate(&bench, rows, sizeof *keys);
  for (int64_t row = 0; row < rows; row++) {
    keys[row] = (uint64_t)(row % groups) * inverse_of_hash;
  }
  nest_query query = NEST_QUERY_INIT;
  query.keys = &(nest_column){.type = NEST_UINT64, .length = rows, .values = keys};
  query.key_count = 1;
  query.k = 1;
  nesti_rank_hooks hooks = {0};
  nest_ranking *ranking = NULL;
  cr_assert_eq(rank_with_hooks(runtimes[TWO_WORKERS], &query, &hooks, &ranking, NULL), NEST_OK);
  cr_assert(hooks.methods & NESTI_RANK_HASHED_TABLE);
  cr_assert_eq(ranking->row_count, groups);
  int64_t right = 1;
  while (right < groups && ranking->rows[right] < groups &&
         keys[ranking->rows[right - 1]] < keys[ranking->rows[right]]) {
    right++;
  }
  cr_assert_eq(right, groups);
  nest_ranking_destroy(ranking);
  workbench_clear(&bench);
}
