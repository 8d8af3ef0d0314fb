/* Every method of the CPU agrees with the reference, with the kernels of each instruction set. */
#include "directed.h"
#include "rank/cpu/encode/sample.h"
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

typedef struct made_columns {
  cell *keys;
  cell *values;
} made_columns;

/* Random 64-bit values in `groups` groups, with keys `step` apart. Some rows differ from the last
 * of their group in the lowest bits or not at all, and in the first group all do. */
static made_columns make_near_ties(scenario *table, int64_t groups, uint64_t step) {
  const int64_t rows = table->query.row_count;
  const made_columns made = {workbench_allocate(&table->bench, rows, sizeof(cell)),
                             workbench_allocate(&table->bench, rows, sizeof(cell))};
  for (int64_t row = 0; row < rows; row++) {
    const bool is_near = row >= groups && (row % groups == 0 || one_in(&table->bench, 50));
    made.keys[row].number = (uint64_t)(row % groups) * step;
    made.values[row].number =
        is_near ? (uint64_t)made.values[row - groups].number ^ random_below(&table->bench, 4)
                : scramble((uint64_t)row + 1);
  }
  return made;
}

static void add_made_columns(scenario *table, made_columns made) {
  const int64_t rows = table->query.row_count;
  table->key_cells[0] = made.keys;
  table->order_cells[0] = made.values;
  table->keys[0] = lay_out(&table->bench, NEST_UINT64, made.keys, rows, 0);
  table->order[0].column = lay_out(&table->bench, NEST_UINT64, made.values, rows, FORM_CHUNKS);
  table->query.key_count = table->query.order_count = 1;
}

/* The wider the keys, the less of a value a word holds. With the widest, the rows are items, whose
 * words hold only part of the key too. */
Test(methods, values_that_differ_beyond_a_word_are_told_apart) {
  const uint64_t steps[] = {1, 1 << 24, (uint64_t)1 << 55};
  for (int turn = 0; turn < 3 * (NEST_TIES_LAST + 1); turn++) {
    scenario table;
    start_scenario(&table, (uint64_t)turn, 40000);
    const made_columns made = make_near_ties(&table, 300, steps[turn % 3]);
    for (int64_t row = 0; turn % 3 == 2 && row < table.query.row_count; row++) {
      made.keys[row].number += (long double)random_below(&table.bench, 2);
    }
    add_made_columns(&table, made);
    table.query.ties = (nest_ties)(turn / 3);
    table.query.k = turn % 2 ? NEST_ALL : 100;
    const unsigned methods = expect_right_everywhere(&table, turn, "near ties");
    cr_expect_eq((methods & NESTI_RANK_WORDS) != 0, turn % 3 < 2, "%d took %x", turn, methods);
    workbench_clear(&table.bench);
  }
}

/* Words have room for keys a little beyond the sample's, but not for any. */
Test(methods, a_stray_key_keeps_its_place_among_words) {
  const uint64_t strays[] = {0, 990, 1310, 3000};
  for (int i = 0; i < 4; i++) {
    scenario table;
    start_scenario(&table, 1, 40000);
    const made_columns made = make_near_ties(&table, 300, 1);
    for (int64_t row = 0; row < table.query.row_count; row++) {
      made.keys[row].number = row == 7777 ? (long double)strays[i] : made.keys[row].number + 1000;
    }
    add_made_columns(&table, made);
    const unsigned methods = expect_right_everywhere(&table, i, "stray key");
    cr_expect_eq((methods & NESTI_RANK_WORDS) != 0, i == 1 || i == 2, "%d took %x", i, methods);
    workbench_clear(&table.bench);
  }
}

/* The filter passes most rows, but few of those that a sample of any small size draws. */
Test(methods, more_rows_than_the_sample_showed_are_all_ranked) {
  const int64_t rows = 100000;
  scenario table;
  start_scenario(&table, 1, rows);
  add_made_columns(&table, make_near_ties(&table, 300, 1));
  cell *passes = workbench_allocate(&table.bench, rows, sizeof *passes);
  for (int64_t draws = 256; draws <= 1024; draws *= 2) {
    for (int64_t i = 0; i < draws; i++) {
      passes[nesti_sample_place(rows, draws, i)].is_null |= i % 4 != 0;
    }
  }
  table.filter_cells[0] = passes;
  table.filters[0] = (nest_filter){.column = lay_out(&table.bench, NEST_INT8, passes, rows, 0),
                                   .comparison = NEST_IS_NOT_MISSING};
  table.query.filter_count = 1;
  cr_expect_eq(expect_right_everywhere(&table, 0, "unseen rows") & NESTI_RANK_WORDS, 0);
  workbench_clear(&table.bench);
}

/* So many words and rows bypass the caches. Row j of each group has the value 37j mod 100, halved
 * so that pairs tie, and 73 is the inverse of 37. */
Test(methods, a_large_table_is_written_past_the_caches) {
  const int64_t groups = 22001;
  const int64_t size = 100;
  const int64_t rows = groups * size;
  workbench bench = {0};
  int32_t *keys = workbench_allocate(&bench, rows, sizeof *keys);
  int8_t *values = workbench_allocate(&bench, rows, sizeof *values);
  for (int64_t row = 0; row < rows; row++) {
    keys[row] = (int32_t)(row % groups);
    values[row] = (int8_t)(row / groups * 37 % size / 2);
  }
  nest_query query = NEST_QUERY_INIT;
  query.keys = &(nest_column){.type = NEST_INT32, .length = rows, .values = keys};
  query.order = &(nest_order){.column = {.type = NEST_INT8, .length = rows, .values = values}};
  query.key_count = query.order_count = 1;
  for (int turn = 0; turn < 4 * NESTI_ISA_COUNT; turn++) {
    const int64_t kept = turn % 2 ? 70 : size;
    query.k = kept < size ? kept : NEST_ALL;
    query.ties = turn / 2 % 2 ? NEST_TIES_AVERAGE : NEST_TIES_FIRST;
    nesti_rank_hooks hooks = {.isas_withheld = turn / 4};
    nest_ranking *ranking = NULL;
    cr_assert_eq(rank_with_hooks(runtimes[TWO_WORKERS], &query, &hooks, &ranking, NULL), NEST_OK);
    cr_assert(hooks.methods & NESTI_RANK_WORDS);
    cr_assert(ranking->group_count == groups && ranking->row_count == groups * kept);
    int64_t wrong = 0;
    for (int64_t at = 0; at < ranking->row_count; at++) {
      const int64_t group = at / kept;
      const int64_t place = at % kept;
      const int64_t own = place * 73 % size;
      const int64_t other = (place ^ 1) * 73 % size;
      const int64_t j = (own < other) == (place % 2 == 0) ? own : other;
      const double rank =
          query.ties == NEST_TIES_FIRST ? (double)(place + 1) : (double)(place | 1) + 0.5;
      wrong += ranking->rows[at] != j * groups + group || ranking->ranks[at] != rank ||
               ranking->offsets[group + 1] != (group + 1) * kept;
    }
    cr_expect_eq(wrong, 0, "turn %d", turn);
    nest_ranking_destroy(ranking);
  }
  workbench_clear(&bench);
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
