/* A cut-off is a guess. These tables break each of its assumptions, in each of its forms. */
#include "directed.h"
#include "rank/cpu/simd/scan_kernels.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum {
  ROWS = 200000,
  GROUPS = 200
};

/* These lead to the three ways of noting which keys exist. */
typedef enum key_form {
  CONSECUTIVE,
  WITH_GAPS,
  SCATTERED,
  KEY_FORM_COUNT
} key_form;

typedef enum surprise {
  NONE,
  CLUSTERED_ROWS,
  RARE_PASSES,
  ONE_BAD_GROUP,       /* All of its values are beyond the cut-off. */
  STRAY_KEYS,          /* A few bad rows are alone in groups: below, among and above the others. */
  KEYS_OF_FAILED_ROWS, /* The rows that fail the filter have many keys that the sample never sees.
                        */
  SURPRISE_COUNT
} surprise;

typedef struct record {
  int64_t key;
  double value;
  int64_t row;
  int64_t weight; /* The filter wants 0. */
} record;

static int64_t key_of(key_form form, int64_t group) {
  const uint64_t spread = (uint64_t)group * 0xbf58476d1ce4e5b9;
  return form == CONSECUTIVE ? group : form == WITH_GAPS ? 3 * group : (int64_t)spread;
}

static void fill(workbench *bench, key_form form, surprise kind, record *records) {
  for (int64_t row = 0; row < ROWS; row++) {
    int64_t group = kind == CLUSTERED_ROWS ? row * GROUPS / ROWS * 77 % GROUPS
                                           : (int64_t)random_below(bench, GROUPS);
    const int64_t weight =
        (int64_t)random_below(bench, kind == RARE_PASSES ? 20 : 10) / (kind == RARE_PASSES ? 1 : 9);
    group = kind == RARE_PASSES ? group % 5 : group;
    group = kind == KEYS_OF_FAILED_ROWS && weight != 0 ? row % 2000 : group;
    const double value = (double)random_below(bench, 20000) - 1000;
    const bool is_bad = kind == ONE_BAD_GROUP && group == 7;
    records[row] = (record){key_of(form, group), is_bad ? value + 1e6 : value, row, weight};
  }
  const int64_t strays[] = {key_of(form, -1), key_of(form, 9) + 1,
                            key_of(form, 3 * (int64_t)GROUPS)};
  for (int64_t i = 0; kind == STRAY_KEYS && i < 3; i++) {
    const int64_t row = 33333 * (i + 1);
    records[row] = (record){strays[i], 1e6, row, 0};
  }
}

static int compare(const void *a, const void *b) {
  const record *x = a;
  const record *y = b;
  if (x->key != y->key) {
    return x->key < y->key ? -1 : 1;
  }
  return x->value != y->value ? (x->value < y->value ? -1 : 1)
                              : (x->row > y->row) - (x->row < y->row);
}

static void expect_best_rows(const nest_ranking *ranking, const record *sorted, int64_t k) {
  int64_t kept = 0;
  int64_t rank = 0;
  int64_t wrong = 0;
  for (int64_t i = 0; i < ROWS; i++) {
    rank = i > 0 && sorted[i].key == sorted[i - 1].key ? rank : 0;
    if (sorted[i].weight == 0 && ++rank <= k) {
      wrong += kept >= ranking->row_count || ranking->rows[kept] != sorted[i].row;
      kept++;
    }
  }
  cr_assert_eq(ranking->row_count, kept);
  cr_assert_eq(wrong, 0);
}

static nest_column field(nest_type type, const void *first) {
  return (nest_column){.type = type, .length = ROWS, .values = first, .stride = sizeof(record)};
}

/* Returns how many of its rankings took a second round. */
static int rank_at_every_k(nest_runtime *runtime, key_form form, surprise kind, bool is_filtered) {
  workbench bench = {.state = (uint64_t)(form * SURPRISE_COUNT + kind)};
  record *records = workbench_allocate(&bench, ROWS, sizeof *records);
  record *sorted = workbench_allocate(&bench, ROWS, sizeof *sorted);
  fill(&bench, form, kind, records);
  for (int64_t row = 0; !is_filtered && row < ROWS; row++) {
    records[row].weight = 0;
  }
  qsort(memcpy(sorted, records, ROWS * sizeof *records), ROWS, sizeof *sorted, compare);
  const nest_column key = field(NEST_INT64, &records->key);
  nest_query query = NEST_QUERY_INIT;
  query.keys = &key;
  query.order = &(nest_order){.column = field(NEST_FLOAT64, &records->value)};
  query.filters = &(nest_filter){.column = field(NEST_INT64, &records->weight),
                                 .comparison = NEST_EQUAL,
                                 .value = {.type = NEST_INT64}};
  query.key_count = query.order_count = 1;
  query.filter_count = is_filtered;
  const int64_t ks[] = {1, 2, 3, 7, 9, NESTI_LONGEST_GRADE_LIST, NESTI_LONGEST_GRADE_LIST + 1};
  int second_rounds = 0;
  for (int i = 0; i < 7; i++) {
    query.k = ks[i];
    nesti_rank_hooks hooks = {.isas_withheld = (i + (int)kind) % NESTI_ISA_COUNT};
    nest_ranking *ranking = NULL;
    cr_assert_eq(rank_with_hooks(runtime, &query, &hooks, &ranking, NULL), NEST_OK);
    expect_best_rows(ranking, sorted, query.k);
    nest_ranking_destroy(ranking);
    const unsigned methods = hooks.methods;
    cr_expect(methods & NESTI_RANK_CUTOFF, "form %d, surprise %d, k %d: %x", form, kind,
              (int)query.k, methods);
    cr_expect_eq((methods & NESTI_RANK_HASHED_TABLE) != 0, form == SCATTERED);
    second_rounds += (methods & NESTI_RANK_SECOND_ROUND) != 0;
  }
  workbench_clear(&bench);
  return second_rounds;
}

Test(cutoff, loses_no_row_and_takes_a_second_round_only_if_surprised, .timeout = 400) {
  nest_runtime *runtime = open_cpu(3);
  int needless = 0;
  for (key_form form = CONSECUTIVE; form < KEY_FORM_COUNT; form++) {
    for (surprise kind = NONE; kind < SURPRISE_COUNT; kind++) {
      const int second_rounds = rank_at_every_k(runtime, form, kind, true);
      cr_expect(kind < ONE_BAD_GROUP || second_rounds == 7, "form %d, surprise %d", form, kind);
      needless += kind < ONE_BAD_GROUP ? second_rounds : 0;
    }
  }
  /* A small sample is sometimes unlucky. */
  cr_expect_leq(needless, 6, "%d of 63 rankings", needless);
  nest_runtime_destroy(runtime, NULL);
}

/* With no filter, the candidates are encoded from copies of their numbers. */
Test(cutoff, loses_no_row_of_an_unfiltered_table, .timeout = 400) {
  nest_runtime *runtime = open_cpu(3);
  rank_at_every_k(runtime, CONSECUTIVE, NONE, false);
  cr_expect_eq(rank_at_every_k(runtime, CONSECUTIVE, ONE_BAD_GROUP, false), 7);
  cr_expect_eq(rank_at_every_k(runtime, CONSECUTIVE, STRAY_KEYS, false), 7);
  nest_runtime_destroy(runtime, NULL);
}
