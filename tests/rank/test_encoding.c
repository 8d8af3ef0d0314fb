/* The CPU's packings, where a sample misleads them, and its kernels for text. */
#include "core/job.h"
#include "directed.h"
#include "rank/cpu/simd/text_kernels.h"
#include "rank/cut.h"

#include <criterion/criterion.h>
#include <stdio.h>

enum {
  ROWS = 17000, /* Enough for a range to be guessed. */
  LONGEST = 80
};

#define TEXT(literal)                                                                              \
  { literal, sizeof(literal) - 1 }

static nest_runtime *runtime;

static void start(void) {
  runtime = open_cpu(2);
}

static void stop(void) {
  nest_runtime_destroy(runtime, NULL);
}

TestSuite(encoding, .init = start, .fini = stop, .timeout = 800);

/* Returns the methods that every instruction set took. */
static unsigned expect_right(scenario *table, const char *name, size_t number) {
  const nest_ranking expected = reference_ranking(table);
  unsigned methods = NESTI_RANK_EVERY_METHOD;
  for (int withheld = 0; withheld < NESTI_ISA_COUNT; withheld++) {
    nesti_rank_hooks hooks = {.isas_withheld = withheld};
    nest_ranking *ranking = NULL;
    cr_assert_eq(rank_with_hooks(runtime, &table->query, &hooks, &ranking, NULL), NEST_OK);
    const char *difference = ranking_difference(ranking, &expected);
    cr_assert_null(difference, "%s %zu, %d withheld: %s", name, number, withheld, difference);
    nest_ranking_destroy(ranking);
    methods &= hooks.methods;
  }
  return methods;
}

/* A row that the samples of a table of ROWS rows pass over. */
static const int64_t UNSEEN_ROW = ROWS - 10;

static void add_cells(scenario *table, bool as_key, nest_type type, const cell *cells) {
  const nest_column column = lay_out(&table->bench, type, cells, ROWS, 0);
  if (as_key) {
    table->key_cells[table->query.key_count] = cells;
    table->keys[table->query.key_count++] = column;
  } else {
    table->order_cells[table->query.order_count] = cells;
    table->order[table->query.order_count++] = (nest_order){column, NEST_DESCENDING};
  }
}

/* Codes such as "ref-A1/the-end-B", with or without the last letter, and a few nulls. */
static cell *make_codes(workbench *bench) {
  cell *cells = workbench_allocate(bench, ROWS, sizeof *cells);
  for (int64_t row = 0; row < ROWS; row++) {
    char *text = workbench_allocate(bench, LONGEST, 1);
    const int length =
        snprintf(text, LONGEST, "ref-%c%d/at-the-end-%c", 'A' + (int)random_below(bench, 3),
                 (int)random_below(bench, 4), 'B' + (int)random_below(bench, 2));
    cells[row] = (cell){.text = {text, length - one_in(bench, 2)}, .is_null = one_in(bench, 50)};
  }
  return cells;
}

Test(encoding, a_text_that_the_sample_missed_keeps_its_place) {
  static const nest_text_buffer strays[] = {TEXT("ref-A1/at-the-end-B"), /* This one is no stray. */
                                            TEXT("reg-A1/at-the-end-B"),
                                            TEXT("red-A1/at-the-end-B"),
                                            TEXT("ref-A4/at-the-end-B"),
                                            TEXT("ref-A//at-the-end-B"),
                                            TEXT("ref-A1/at-thy-end-B"),
                                            TEXT("ref-A1/at-the-end-A"),
                                            TEXT("ref-A1/at-the-end-D"),
                                            TEXT("ref-A1/at-the-end-\0"),
                                            TEXT("ref-A1/at-the-end-B\0"),
                                            TEXT("ref-A1/at-the-end"),
                                            TEXT("ref-\xff"),
                                            TEXT("")};
  for (size_t number = 0; number < 2 * (sizeof strays / sizeof *strays); number++) {
    const bool as_key = number % 2;
    scenario table;
    start_scenario(&table, number, ROWS);
    cell *cells = make_codes(&table.bench);
    cells[UNSEEN_ROW] = (cell){.text = strays[number / 2]};
    add_cells(&table, as_key, (nest_type)(NEST_TEXT + number % 3), cells);
    if (as_key) {
      add_order(&table, (recipe){.type = NEST_FLOAT64, .distinct = 1 << 20}, NEST_ASCENDING);
      table.query.k = 3;
    } else {
      table.query.missing = (nest_missing)(number % 3);
      table.query.ties = NEST_TIES_DENSE;
    }
    const unsigned methods = expect_right(&table, "stray text", number);
    cr_expect(methods & NESTI_RANK_GUESSED_RANGE);
    cr_expect_eq(!(methods & NESTI_RANK_WRONG_GUESS), number < 2, "stray text %zu", number);
    workbench_clear(&table.bench);
  }
}

/* Just beyond the range, a number would take the code of null, or carry into the key before. */
Test(encoding, a_number_that_the_sample_missed_keeps_its_group) {
  static const struct {
    int distinct, stray;
    bool has_nulls, follows_a_key;
  } cases[] = {{9, 9, true, false}, {9, -1, true, false}, {9, 9, false, true}, {9, -1, false, true},
               {9, 9, true, true},  {1, 1, false, true},  {1, 1, true, false}};
  for (size_t number = 0; number < sizeof cases / sizeof *cases; number++) {
    scenario table;
    start_scenario(&table, number, ROWS);
    if (cases[number].follows_a_key) {
      add_key(&table, (recipe){.type = NEST_INT32, .distinct = 5});
    }
    cell *cells = workbench_allocate(&table.bench, ROWS, sizeof *cells);
    for (int64_t row = 0; row < ROWS; row++) {
      cells[row].number = random_below(&table.bench, (uint64_t)cases[number].distinct);
      cells[row].is_null = cases[number].has_nulls && one_in(&table.bench, 20);
    }
    cells[UNSEEN_ROW] = (cell){.number = cases[number].stray};
    add_cells(&table, true, (nest_type)(NEST_INT8 + number % 4), cells);
    add_order(&table, (recipe){.type = NEST_FLOAT64, .distinct = 1 << 20}, NEST_ASCENDING);
    table.query.k = 3;
    cr_expect(expect_right(&table, "stray number", number) & NESTI_RANK_WRONG_GUESS, "%zu", number);
    workbench_clear(&table.bench);
  }
}

/* The sample shows one group, but the keys must still be read. */
Test(encoding, a_key_that_seems_constant_is_checked) {
  scenario table;
  start_scenario(&table, 1, ROWS);
  cell *cells = workbench_allocate(&table.bench, ROWS, sizeof *cells);
  for (int64_t row = 0; row < ROWS; row++) {
    cells[row].text = (nest_text_buffer){row == UNSEEN_ROW ? "left" : "main", 4};
  }
  add_cells(&table, true, NEST_TEXT, cells);
  add_order(&table, (recipe){.type = NEST_INT64, .distinct = ROWS, .pattern = RISING},
            NEST_ASCENDING);
  table.query.k = 1;
  cr_expect(expect_right(&table, "constant", 0) & NESTI_RANK_WRONG_GUESS);
  workbench_clear(&table.bench);
}

/* A constant float is surveyed and takes no bits, so the guessed key after it is the only one. */
Test(encoding, a_key_that_seems_constant_after_a_constant_one_is_checked) {
  scenario table;
  start_scenario(&table, 1, ROWS);
  add_key(&table, (recipe){.type = NEST_FLOAT64, .distinct = 1});
  cell *cells = workbench_allocate(&table.bench, ROWS, sizeof *cells);
  for (int64_t row = 0; row < ROWS; row++) {
    cells[row].number = row == UNSEEN_ROW;
  }
  add_cells(&table, true, NEST_INT32, cells);
  add_order(&table, (recipe){.type = NEST_INT64, .distinct = ROWS, .pattern = RISING},
            NEST_ASCENDING);
  table.query.k = 1;
  cr_expect(expect_right(&table, "constants", 0) & NESTI_RANK_WRONG_GUESS);
  workbench_clear(&table.bench);
}

/* 48 bits of key, 64 of order and 15 of row number fit in an item, but not with any slack. */
Test(encoding, slack_does_not_push_the_order_code_out_of_an_item) {
  scenario table;
  start_scenario(&table, 1, ROWS);
  cell *cells = workbench_allocate(&table.bench, ROWS, sizeof *cells);
  for (int64_t row = 0; row < ROWS; row++) {
    cells[row].number = random_below(&table.bench, 200) << 40;
  }
  add_cells(&table, true, NEST_INT64, cells);
  add_order(&table, (recipe){.type = NEST_FLOAT64, .distinct = 10}, NEST_ASCENDING);
  table.query.k = ROWS;
  cr_expect_not(expect_right(&table, "full item", 0) & NESTI_RANK_REFINED_TIES);
  workbench_clear(&table.bench);
}

Test(encoding, values_that_the_sample_missed_among_nulls_are_ranked) {
  for (size_t number = 0; number < 12; number++) {
    scenario table;
    start_scenario(&table, number, ROWS);
    add_key(&table, (recipe){.type = NEST_INT32, .distinct = 2});
    cell *cells = workbench_allocate(&table.bench, ROWS, sizeof *cells);
    for (int64_t row = 0; row < ROWS; row++) {
      const int64_t distance = UNSEEN_ROW - row;
      cells[row] = distance >= 0 && distance < 5 ? (cell){.number = 50 * (distance - 2)}
                                                 : (cell){.is_null = true};
    }
    add_cells(&table, false, (nest_type)(NEST_INT8 + number % 4), cells);
    table.query.missing = (nest_missing)(number % 3);
    table.query.k = 2;
    expect_right(&table, "nearly all null", number);
    workbench_clear(&table.bench);
  }
}

/* Rows that are dropped all get one number, which must not be taken for a run of equal keys. */
Test(encoding, interning_leaves_out_the_rows_that_are_dropped) {
  scenario table;
  start_scenario(&table, 1, 4 * (int64_t)ROWS);
  for (int key = 0; key < 2; key++) {
    add_key(&table, (recipe){.type = NEST_INT64, .distinct = 30, .value_set = SPARSE});
  }
  add_order(&table, (recipe){.type = NEST_FLOAT64, .distinct = 1 << 20, .null_percent = 90},
            NEST_ASCENDING);
  table.query.missing = NEST_MISSING_DROP;
  table.query.k = 3;
  const unsigned methods = expect_right(&table, "dropped rows", 0);
  cr_expect(methods & NESTI_RANK_INTERNED_KEYS);
  cr_expect_not(methods & NESTI_RANK_RUNS);
  workbench_clear(&table.bench);
}

typedef struct counted_ranking {
  nest_query query;
  nesti_group_census census;
  nesti_result *result;
} counted_ranking;

static nest_status rank_for_cut(nest_run *job, void *context, nest_error *error) {
  counted_ranking *counted = context;
  return nesti_rank_for_cut_on_cpu(job, &counted->query, &counted->census, &counted->result, error);
}

/* With the first key's usual slack, these keys would need too many counters. */
Test(encoding, several_keys_are_pruned_by_counting_when_sizes_are_needed) {
  const int64_t rows = 60000;
  for (int has_fraction = 0; has_fraction < 2; has_fraction++) {
    scenario table;
    start_scenario(&table, 1, rows);
    add_key(&table, (recipe){.type = NEST_INT32, .distinct = 20});
    add_key(&table, (recipe){.type = NEST_INT32, .distinct = 10});
    add_order(&table, (recipe){.type = NEST_FLOAT64, .distinct = 1 << 20}, NEST_ASCENDING);
    table.query.k = rows;
    const nest_ranking whole = reference_ranking(&table);
    counted_ranking counted = {0};
    cr_assert_eq(nesti_query_check(runtime, &table.query, &counted.query, NULL), NEST_OK);
    counted.census.rule = nesti_cut_rule_of(
        has_fraction ? &(nest_query){.k = rows, .fraction = 0.05} : &(nest_query){.k = 5});
    cr_assert_eq(nesti_job_run(runtime, "counted ranking", rank_for_cut, &counted, NULL), NEST_OK);
    cr_assert_not_null(counted.census.sizes);
    cr_expect_lt(counted.result->ranking.row_count, rows / 3);
    cr_assert_eq(counted.result->ranking.group_count, whole.group_count);
    for (int64_t group = 0; group < whole.group_count; group++) {
      cr_expect_eq(counted.census.sizes[group], whole.offsets[group + 1] - whole.offsets[group]);
    }
    nesti_host_release(&runtime->host_memory, counted.census.sizes);
    nesti_result_destroy(&counted.result);
    workbench_clear(&table.bench);
  }
}

/* Interning compares texts only when their hashes are equal, so no table could show a fault here.
 */
Test(encoding, texts_are_told_apart_by_their_own_bytes_alone) {
  workbench bench = {.state = 1};
  static nesti_text_block own, other;
  own.count = other.count = NESTI_BLOCK_ROWS;
  uint64_t expected[NESTI_BLOCK_WORDS] = {0};
  for (int i = 0; i < NESTI_BLOCK_ROWS; i++) {
    char *a = workbench_allocate(&bench, LONGEST, 1);
    char *b = workbench_allocate(&bench, LONGEST, 1);
    const int length = (int)random_below(&bench, NESTI_HEAD_BYTES + 1);
    for (int at = 0; at < LONGEST; at++) {
      a[at] = (char)random_below(&bench, 256);
      b[at] = (char)(at < length ? a[at] : ~a[at]);
    }
    const bool is_longer = i % 4 == 1;
    const bool is_changed = i % 4 == 2 && length > 0;
    if (is_longer) {
      b[length] = 0;
    } else if (is_changed) {
      b[one_in(&bench, 2) ? length - 1 : (int)random_below(&bench, (uint64_t)length)] ^= 1;
    }
    own.texts[i] = (nest_text_buffer){a, length};
    other.texts[i] = (nest_text_buffer){b, length + is_longer};
    expected[i / 64] |= (uint64_t)(is_longer || is_changed) << i % 64;
  }
  nesti_hash_key key = {.length = scramble(99)};
  for (int word = 0; word < NESTI_HEAD_WORDS; word++) {
    key.words[word] = scramble((uint64_t)word + 1);
  }
  for (int isa = 0; isa <= (int)nesti_best_isa(); isa++) {
    const nesti_text_kernels *kernels = nesti_text_kernels_for((nesti_isa)isa);
    uint64_t different[NESTI_BLOCK_WORDS] = {0};
    kernels->mark_different(&own, &other, different);
    cr_assert_arr_eq(different, expected, sizeof expected);
    uint64_t hashes[2][NESTI_BLOCK_ROWS];
    kernels->hash(&own, &key, hashes[0]);
    kernels->hash(&other, &key, hashes[1]);
    for (int i = 0; i < NESTI_BLOCK_ROWS; i++) {
      cr_assert_eq(hashes[0][i] != hashes[1][i], expected[i / 64] >> i % 64 & 1, "text %d", i);
    }
  }
  workbench_clear(&bench);
}
