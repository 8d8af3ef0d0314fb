/* Each allocation fails in turn, and each parallel loop is cancelled in turn, under every method.
 */
#include "cpu/job_for.h"
#include "directed.h"
#include "rank/cpu/sort/sort.h"

#include <criterion/criterion.h>
#include <string.h>

typedef enum fault {
  NO_MEMORY,
  CANCELLATION,
  CANCELLATION_IN_A_SEARCH,
  BUSY_POOL /* Lasts through the ranking: one thread runs every index of every loop. */
} fault;

static fault armed;
/* Each event lowers it, and the fault strikes at the one that finds it at 1. */
static atomic_long countdown;

static bool strikes(fault kind) {
  return armed == kind && atomic_fetch_sub(&countdown, 1) == 1;
}

void *__real_nesti_host_allocate(nesti_host_memory *memory, size_t bytes);
void *__wrap_nesti_host_allocate(nesti_host_memory *memory, size_t bytes);
nest_status __real_nesti_job_for(nest_run *job, int64_t count, nesti_loop_body body, void *context,
                                 nest_error *error);
nest_status __wrap_nesti_job_for(nest_run *job, int64_t count, nesti_loop_body body, void *context,
                                 nest_error *error);

void *__wrap_nesti_host_allocate(nesti_host_memory *memory, size_t bytes) {
  return strikes(NO_MEMORY) ? NULL : __real_nesti_host_allocate(memory, bytes);
}

typedef struct doomed_loop {
  nest_run *job;
  nesti_loop_body body;
  void *context;
  int64_t last_index;
} doomed_loop;

/* Cancels from inside a loop, so that its body must notice the cancellation itself. */
static void cancel_then_run(void *context, int64_t index, int worker) {
  const doomed_loop *loop = context;
  if (index == loop->last_index / 2) {
    nest_run_cancel(loop->job);
  }
  loop->body(loop->context, index, worker);
}

nest_status __wrap_nesti_job_for(nest_run *job, int64_t count, nesti_loop_body body, void *context,
                                 nest_error *error) {
  if (armed == BUSY_POOL) {
    for (int64_t index = 0; index < count; index++) {
      body(context, index, 0);
    }
    return NEST_OK;
  }
  doomed_loop loop = {job, body, context, count - 1};
  return strikes(CANCELLATION) ? __real_nesti_job_for(job, count, cancel_then_run, &loop, error)
                               : __real_nesti_job_for(job, count, body, context, error);
}

void __real_nesti_find_tie_ranges(const nesti_ranker *ranker, const nesti_rank_item *others,
                                  int other_count, const nesti_rank_item *items, int count,
                                  nesti_index_range *ranges);
void __wrap_nesti_find_tie_ranges(const nesti_ranker *ranker, const nesti_rank_item *others,
                                  int other_count, const nesti_rank_item *items, int count,
                                  nesti_index_range *ranges);

void __wrap_nesti_find_tie_ranges(const nesti_ranker *ranker, const nesti_rank_item *others,
                                  int other_count, const nesti_rank_item *items, int count,
                                  nesti_index_range *ranges) {
  if (strikes(CANCELLATION_IN_A_SEARCH)) {
    nest_run_cancel(ranker->job);
  }
  __real_nesti_find_tie_ranges(ranker, others, other_count, items, count, ranges);
}

/* Returns how many faults struck. A ranking may do without some memory, but must then be right. */
static int sweep(nest_runtime *runtime, scenario *table, const char *name, fault kind) {
  nest_ranking expected = reference_ranking(table);
  int event = 0;
  for (bool struck = true; struck; event++) {
    armed = kind;
    countdown = event + 1;
    nest_ranking *ranking = NULL;
    nest_error error;
    nest_status status = nest_rank(runtime, &table->query, &ranking, &error);
    struck = atomic_exchange(&countdown, 0) <= 0;
    if (status == NEST_OK && !(struck && kind != NO_MEMORY)) {
      cr_assert_null(ranking_difference(ranking, &expected), "%s, event %d", name, event);
      nest_ranking_destroy(ranking);
    } else {
      cr_assert(struck && !ranking, "%s, event %d", name, event);
      cr_assert_eq(status, kind == NO_MEMORY ? NEST_ERROR_MEMORY : NEST_ERROR_CANCELLED);
      cr_assert_not_null(strstr(error.message, kind == NO_MEMORY ? "memory" : "cancelled"));
    }
    cr_assert_eq(runtime->host_memory.used_bytes, 0, "%s leaked at event %d", name, event);
  }
  workbench_clear(&table->bench);
  return event - 1;
}

static void sweep_every_method(fault kind) {
  nest_runtime *runtime = open_cpu(2);
  int total = 0;
  for (size_t number = 0; number < directed_case_count; number++) {
    scenario table;
    start_directed(&table, &directed_cases[number]);
    int struck = sweep(runtime, &table, directed_cases[number].name, kind);
    cr_assert_geq(struck, 4); /* The loops of a table that is ranked as words, which has fewest. */
    total += struck;
  }
  cr_log_info("%d faults injected", total);
  cr_assert_eq(nest_runtime_destroy(runtime, NULL), NEST_OK);
}

TestSuite(faults, .timeout = 800);

Test(faults, each_allocation_fails) {
  sweep_every_method(NO_MEMORY);
}

Test(faults, each_loop_is_cancelled) {
  sweep_every_method(CANCELLATION);
}

/* Half of the rows are in ten groups. The others are each alone, so they all go to the logs. */
Test(faults, a_busy_pool_does_not_end_pruning) {
  const int64_t rows = 1000000;
  const int64_t k = 2;
  workbench bench = {.state = 1};
  int32_t *keys = workbench_allocate(&bench, rows, sizeof *keys);
  float *values = workbench_allocate(&bench, rows, sizeof *values);
  int64_t kept = 10 * k;
  for (int64_t row = 0; row < rows; row++) {
    const bool is_alone = random_below(&bench, 2);
    keys[row] = (int32_t)(is_alone ? 10 + row : row % 10);
    values[row] = (float)random_below(&bench, 1 << 20);
    kept += is_alone;
  }
  nest_query query = NEST_QUERY_INIT;
  query.keys = &(nest_column){.type = NEST_INT32, .length = rows, .values = keys};
  query.order = &(nest_order){.column = {.type = NEST_FLOAT32, .length = rows, .values = values}};
  query.key_count = query.order_count = 1;
  query.k = k;
  armed = BUSY_POOL;
  for (int threads = 2; threads <= 32; threads *= 4) {
    nest_runtime *runtime = open_cpu(threads);
    nesti_rank_hooks hooks = {0};
    nest_ranking *ranking = NULL;
    cr_assert_eq(rank_with_hooks(runtime, &query, &hooks, &ranking, NULL), NEST_OK);
    cr_expect_eq(ranking->row_count, kept);
    cr_expect_eq(hooks.methods & (NESTI_RANK_HOT_KEYS | NESTI_RANK_PRUNING_ABANDONED),
                 NESTI_RANK_HOT_KEYS, "%d workers took %x", threads, hooks.methods);
    nest_ranking_destroy(ranking);
    cr_assert_eq(nest_runtime_destroy(runtime, NULL), NEST_OK);
  }
  workbench_clear(&bench);
}

/* With the flag for empty groups the CPU sorts every row, and without it only counts most. */
Test(faults, a_fraction_meets_every_fault) {
  nest_runtime *runtime = open_cpu(2);
  for (int round = 0; round < 4; round++) {
    scenario table;
    start_scenario(&table, 1, 40000);
    add_key(&table, (recipe){.type = NEST_INT8, .distinct = 20, .pattern = SKEWED});
    add_order(&table, (recipe){.type = NEST_FLOAT64, .distinct = 9000, .null_percent = 2},
              NEST_ASCENDING);
    table.query.fraction = 0.1;
    table.query.flags = round < 2 ? 0 : NEST_WITH_EMPTY_GROUPS;
    cr_assert_geq(sweep(runtime, &table, "a fraction", round % 2 ? NO_MEMORY : CANCELLATION), 8);
  }
  cr_assert_eq(nest_runtime_destroy(runtime, NULL), NEST_OK);
}

/* Only many workers cut a run of rows by their columns. */
static int sweep_a_search_by_columns(int64_t rows, fault kind) {
  nest_runtime *runtime = open_cpu(8);
  scenario table;
  start_scenario(&table, 1, rows);
  add_order(&table, (recipe){.type = NEST_TEXT, .distinct = 1 << 20, .value_set = OUTLYING},
            NEST_ASCENDING);
  table.query.ties = NEST_TIES_MIN;
  int struck = sweep(runtime, &table, "long start", kind);
  cr_assert_eq(nest_runtime_destroy(runtime, NULL), NEST_OK);
  return struck;
}

/* What a cancelled search has found must not be used: AddressSanitizer would see it overflow. */
Test(faults, a_search_by_columns_meets_every_fault) {
  const int blocks = 32;
  const int64_t rows = (int64_t)blocks * NESTI_BLOCK_ROWS;
  cr_assert_eq(sweep_a_search_by_columns(rows, CANCELLATION_IN_A_SEARCH), 2 * blocks);
  cr_assert_geq(sweep_a_search_by_columns(rows, NO_MEMORY), 5);
  cr_assert_geq(sweep_a_search_by_columns(rows, CANCELLATION), 5);
}
