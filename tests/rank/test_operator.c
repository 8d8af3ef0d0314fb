/* NEST_RANK agrees with the reference under every verb, on any back end. */
#include "operator_tasks.h"
#include "reference.h"
#include "support.h"

#include <criterion/criterion.h>

enum {
  MOST_RANKINGS = 400
};

static nest_runtime *runtime;
static scenario tables[MOST_RANKINGS];
static nest_ranking expected[MOST_RANKINGS];
static nest_rank_args rankings[MOST_RANKINGS];

static void start(void) {
  runtime = open_runtime(NULL);
}

static void stop(void) {
  close_runtime(runtime);
  for (int i = 0; i < MOST_RANKINGS; i++) {
    workbench_clear(&tables[i].bench);
  }
}

TestSuite(rank_op, .init = start, .fini = stop, .timeout = 500);
TestSuite(small_arena, .fini = stop, .timeout = 500);
TestSuite(cpu_rank_op, .fini = stop, .timeout = 500);

static bool is_cpu(void) {
  return nest_runtime_memory(runtime) == NEST_MEMORY_HOST;
}

/* More rows than one team is given. */
static int64_t large(void) {
  return is_cpu() ? 70000 : 4500;
}

static recipe random_recipe(workbench *bench, int64_t most_distinct) {
  return (recipe){.type = (nest_type)(one_in(bench, 3) ? NEST_FLOAT32 + random_below(bench, 2)
                                                       : NEST_INT8 + random_below(bench, 8)),
                  .distinct = 1 + (int64_t)random_below(bench, (uint64_t)most_distinct),
                  .pattern = (pattern)random_below(bench, PATTERN_COUNT),
                  .value_set = (value_set)random_below(bench, VALUE_SET_COUNT)};
}

/* Copies a column for tasks: packed, at every third place, or backwards. */
static nest_key key_of(scenario *table, const nest_column *column) {
  const int64_t size = element_bytes(column->type);
  const int64_t step = (const int64_t[]){1, 1, 3, -1}[random_below(&table->bench, 4)];
  const int64_t first = step < 0 && column->length > 0 ? (column->length - 1) * size : 0;
  const int64_t bytes = (3 * column->length + 1) * size;
  char *spread = workbench_allocate(&table->bench, bytes, 1);
  for (int64_t row = 0; row < column->length; row++) {
    memcpy(spread + first + row * step * size, (const char *)column->values + row * size, size);
  }
  const char *copy = task_copy(runtime, spread, (size_t)bytes);
  return (nest_key){copy + first, column->type, step == 1 ? 0 : (int32_t)(step * size)};
}

/* Sets up ranking `number` from a seed, with outputs of just the size that it needs. */
static void make_ranking(int number, uint64_t seed, int64_t rows) {
  scenario *table = &tables[number];
  workbench *bench = &table->bench;
  workbench_clear(bench);
  start_scenario(table, seed, rows);
  nest_query *query = &table->query;
  query->k = (const int64_t[]){1, 2, 5, 40, NEST_ALL, NEST_ALL, 3, 0}[random_below(bench, 8)];
  query->ties = (nest_ties)(seed % 6);
  query->missing = (nest_missing)random_below(bench, 3);
  nest_rank_args args = {sizeof args, rows, .k = query->k, query->ties, query->missing};
  for (uint64_t i = 0, count = random_below(bench, MOST_COLUMNS + 1); i < count; i++) {
    add_key(table, random_recipe(bench, i == 0 ? rows / 8 + 2 : 3));
    args.keys[i] = key_of(table, &table->keys[i]);
  }
  for (uint64_t i = 0, count = (1 + random_below(bench, 7)) % 4; i < count; i++) {
    add_order(table, random_recipe(bench, 30), (nest_direction)random_below(bench, 2));
    args.order[i] =
        (nest_order_key){key_of(table, &table->order[i].column), table->order[i].direction, 0};
  }
  if (one_in(bench, 2)) {
    add_filter(table, (recipe){NEST_UINT8, .distinct = 3}, NEST_NOT_EQUAL);
    table->filters[0].value = (nest_scalar){.type = NEST_INT64};
    args.mask = task_copy(runtime, table->filters[0].column.values, (size_t)rows);
  }
  expected[number] = reference_ranking(table);
  args.capacity = expected[number].row_count;
  args.group_capacity = expected[number].group_count;
  args.rows = task_zeros(runtime, 8 * (size_t)args.capacity);
  args.ranks = task_zeros(runtime, 8 * (size_t)args.capacity);
  args.offsets =
      task_copy(runtime, memset(workbench_allocate(bench, args.group_capacity + 1, 8), 1, 8),
                8 * (size_t)(args.group_capacity + 1));
  args.out_count = task_copy(runtime, &(int64_t){-1}, 8);
  args.out_group_count = task_copy(runtime, &(int64_t){-1}, 8);
  rankings[number] = args;
}

static const void *read_words(workbench *bench, const void *array, int64_t count) {
  void *copy = workbench_allocate(bench, count, 8);
  read_back(runtime, copy, array, 8 * (size_t)count);
  return copy;
}

static void expect_right(int number) {
  const nest_rank_args *args = &rankings[number];
  workbench *bench = &tables[number].bench;
  const nest_ranking actual = {.row_count = read_int64(runtime, args->out_count),
                               .group_count = read_int64(runtime, args->out_group_count),
                               .rows = read_words(bench, args->rows, args->capacity),
                               .ranks = read_words(bench, args->ranks, args->capacity),
                               .offsets =
                                   read_words(bench, args->offsets, args->group_capacity + 1)};
  const char *difference = ranking_difference(&actual, &expected[number]);
  cr_assert_null(difference, "ranking %d, of %d rows: %s", number, (int)args->count, difference);
}

/* Runs one of the `each` tasks on rankings of up to `most_rows`, and returns what it stored. */
static const int64_t *rank_each(nest_call call, uint64_t first_seed, int64_t most_rows) {
  const int count = (int)call.grid.x;
  for (int i = 0; i < count; i++) {
    const uint64_t seed = first_seed + (uint64_t)i;
    make_ranking(i, seed, i == 0 ? most_rows : (int64_t)(scramble(seed) % (uint64_t)most_rows));
  }
  const each_args args = {task_copy(runtime, rankings, (size_t)count * sizeof *rankings),
                          task_zeros(runtime, 8 * (size_t)count)};
  memcpy(call.detail.args, &args, sizeof args);
  expect_success(runtime, call);
  for (int i = 0; i < count; i++) {
    expect_right(i);
  }
  return args.returned;
}

Test(rank_op, from_the_host_at_each_size) {
  const int64_t sizes[] = {0, 1, 2, 17, 256, 257, 1000, 4096, 4097, large()};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    for (uint64_t seed = 0; seed < (is_cpu() ? 10 : 2); seed++) {
      make_ranking(0, 7 * i + seed, sizes[i]);
      expect_success(runtime, nest_op_call(rankings[0]));
      expect_right(0);
    }
  }
}

Test(rank_op, many_small_ones_from_many_instances) {
  rank_each(NEST_CALL(spawn_each, is_cpu() ? MOST_RANKINGS : 100), 100, 400);
}

Test(rank_op, large_ones_side_by_side) {
  rank_each(NEST_CALL(spawn_each, is_cpu() ? 10 : 6), 1000, large() + large() / 3);
}

Test(rank_op, at_team_scope) {
  const nest_call calls[] = {NEST_CALL(each_by_thread, 20), NEST_CALL(each_by_warp, 20),
                             NEST_CALL(each_by_block, 10)};
  const int64_t most_rows[] = {100, 600, is_cpu() ? 40000 : 2000};
  for (int team = 0; team < 3; team++) {
    const int64_t *returned = rank_each(calls[team], 2000 + 100 * (uint64_t)team, most_rows[team]);
    for (int i = 0; i < calls[team].grid.x; i++) {
      cr_assert_eq(read_int64(runtime, &returned[i]), expected[i].row_count);
    }
  }
}

static void expect_weighed_sums(int64_t rows) {
  enum {
    GROUPS = 10,
    K = 3
  };
  double sums[GROUPS];
  double *on_runtime = task_zeros(runtime, sizeof sums);
  expect_success(runtime, NEST_CALL(pipeline, 1, .most_rows = 2 * large(), .rows = rows,
                                    .groups = GROUPS, .k = K, .sums = on_runtime));
  read_back(runtime, sums, on_runtime, sizeof sums);
  for (int64_t group = 0; group < GROUPS; group++) {
    double sum = 0;
    for (int64_t row = rows - 1, rank = 1; row >= 0 && rank <= K; row--) {
      sum += row % GROUPS == group ? (double)(row * rank++) : 0;
    }
    cr_assert_eq(sums[group], sum, "group %d of %d rows", (int)group, (int)rows);
  }
}

Test(rank_op, between_two_stages) {
  expect_weighed_sums(7);
  expect_weighed_sums(1001);
  expect_weighed_sums(large());
}

Test(rank_op, as_a_node_after_the_one_that_sets_its_length) {
  const int64_t count = large();
  uint8_t *mask = workbench_allocate(&tables[0].bench, count, 1);
  memset(mask + 3, 1, (size_t)count - 10);
  int64_t *chosen = task_zeros(runtime, 8 * (size_t)count);
  int64_t *length = task_zeros(runtime, 8);
  int64_t *best = task_zeros(runtime, 16);
  const nest_call select = nest_op_call(NEST_WHERE(
      count, chosen, .mask = task_copy(runtime, mask, (size_t)count), .out_count = length));
  const nest_call rank =
      nest_op_call(NEST_RANK(count, 2, best, 2, .count_at = length,
                             .order[0] = NEST_ORDER_KEY(chosen, 0, NEST_DESCENDING)));
  nest_graph *graph = NULL;
  nest_node *first = NULL;
  nest_node *second = NULL;
  nest_error error;
  expect_ok(nest_graph_create(runtime, NULL, &graph, &error), &error);
  expect_ok(nest_graph_add_call(graph, NULL, select, &first, &error), &error);
  expect_ok(nest_graph_add_call(graph, NULL, rank, &second, &error), &error);
  expect_ok(nest_graph_add_edge(graph, first, second, &error), &error);
  for (int run = 0; run < 3; run++) {
    expect_ok(nest_copy(runtime, best, (const int64_t[2]){0}, 16, &error), &error);
    expect_ok(nest_graph_execute(graph, &error), &error);
    cr_expect_eq(read_int64(runtime, &best[0]), count - 11);
    cr_expect_eq(read_int64(runtime, &best[1]), count - 12);
  }
  expect_ok(nest_graph_destroy(graph, &error), &error);
}

Test(rank_op, too_little_room_is_an_error) {
  const int64_t sizes[] = {50, large()};
  for (int i = 0; i < 2; i++) {
    const int64_t count = sizes[i];
    int32_t *keys = workbench_allocate(&tables[0].bench, count, sizeof *keys);
    keys[1] = 1;
    keys[2] = 2;
    const nest_key key = {task_copy(runtime, keys, 4 * (size_t)count), NEST_INT32, 0};
    expect_failure(
        runtime,
        nest_op_call(NEST_RANK(count, 2, (int64_t *)task_zeros(runtime, 24), 3, .keys[0] = key)),
        NEST_ERROR_CAPACITY, "capacity");
    expect_failure(
        runtime,
        nest_op_call(NEST_RANK(count, 2, (int64_t *)task_zeros(runtime, 32), 4, .keys[0] = key,
                               .offsets = task_zeros(runtime, 24), .group_capacity = 2)),
        NEST_ERROR_CAPACITY, "capacity");
    expect_success(runtime, nest_op_call(NEST_RANK(count, 2, (int64_t *)task_zeros(runtime, 32), 4,
                                                   .keys[0] = key)));
  }
}

/* The host and a task give the same words. */
static void expect_refusal(nest_rank_args args, const char *words) {
  expect_failure(runtime, nest_op_call(args), NEST_ERROR_ARGUMENT, words);
  expect_failure(runtime,
                 NEST_CALL(spawn_each, 1, .rankings = task_copy(runtime, &args, sizeof args)),
                 NEST_ERROR_ARGUMENT, words);
}

Test(rank_op, bad_arguments) {
  int64_t *rows = task_zeros(runtime, 80);
  int64_t *values = task_zeros(runtime, 80);
  const nest_key key = NEST_KEY(values, 0);
  const int64_t *eleven = task_copy(runtime, &(int64_t){11}, 8);
  expect_refusal(NEST_RANK(10, -1, rows, 10), "k is negative");
  expect_refusal(NEST_RANK(10, 1, NULL, 10), "rows is NULL");
  expect_refusal(NEST_RANK(10, 1, rows, -1), "capacity is negative");
  expect_refusal(NEST_RANK(10, 1, rows, 10, .count_at = eleven), "above the most");
  expect_refusal(NEST_RANK(10, 1, rows, 10, .ties = (nest_ties)99), "ties is not valid");
  expect_refusal(NEST_RANK(10, 1, rows, 10, .missing = (nest_missing)99), "missing is not valid");
  expect_refusal(NEST_RANK(10, 1, rows, 10, .keys[1] = key), "a key follows one that is not used");
  expect_refusal(NEST_RANK(10, 1, values, 10, .keys[0] = key), "a key overlaps rows");
  expect_refusal(NEST_RANK(10, 1, rows, 10, .offsets = rows + 9), "offsets overlaps rows");
  expect_refusal(NEST_RANK(10, 1, rows, 10, .keys[0] = NEST_KEY(values, 12)), "stride");
  expect_refusal(NEST_RANK(10, 1, rows, 10, .keys[0] = key, .keys[0].values = NULL),
                 "a key is NULL");
  expect_refusal(NEST_RANK(10, 1, rows, 10, .keys[0] = key, .keys[0].type = NEST_TEXT),
                 "not of integers");
  expect_refusal(
      NEST_RANK(10, 1, rows, 10, .order[0] = NEST_ORDER_KEY(values, 0, (nest_direction)2)),
      "direction");
  expect_failure(runtime, nest_rank_call(NULL), NEST_ERROR_ARGUMENT, "nest_rank_args is NULL");
}

/* Each round takes 4 KB, which together would be more than the arena. */
Test(small_arena, a_loop_of_team_rankings_needs_the_scratch_of_one) {
  enum {
    COUNT = 100,
    K = 3,
    ROUNDS = 80
  };
  nest_options options = NEST_OPTIONS_INIT;
  options.arena_bytes = 1 << 17;
  runtime = open_runtime(&options);
  int64_t *rows = task_zeros(runtime, K * sizeof *rows);
  int64_t *total = task_zeros(runtime, sizeof *total);
  const double *values = task_zeros(runtime, COUNT * sizeof *values);
  const nest_rank_args ranking =
      NEST_RANK(COUNT, K, rows, K, .order[0] = NEST_ORDER_KEY(values, 0, NEST_ASCENDING));
  expect_success(
      runtime, NEST_CALL(repeat_by_warp, 1, .ranking = ranking, .rounds = ROUNDS, .total = total));
  cr_expect_eq(read_int64(runtime, total), (int64_t)ROUNDS * K);
}

static void start_with_workers(int32_t threads) {
  nest_options options = NEST_OPTIONS_INIT;
  options.threads = threads;
  runtime = open_runtime(&options);
}

Test(cpu_rank_op, with_one_worker) {
  start_with_workers(1);
  rank_each(NEST_CALL(spawn_each, 5), 3000, large());
  expect_weighed_sums(large());
}

Test(cpu_rank_op, cancelled_at_any_time) {
  start_with_workers(3);
  double *sums = task_zeros(runtime, 1000 * sizeof *sums);
  const nest_call call = NEST_CALL(pipeline, 1, .most_rows = 500000, .rows = 500000, .groups = 1000,
                                   .k = 400, .sums = sums);
  for (int wait = 0; wait < 20; wait++) {
    nest_run *run = NULL;
    nest_error error;
    expect_ok(nest_launch(runtime, call, &run, &error), &error);
    nest_run_poll(run, 0.0005 * wait);
    nest_run_cancel(run);
    const nest_status status = nest_run_wait(run, &error);
    cr_expect(status == NEST_OK || status == NEST_ERROR_CANCELLED, "%s", error.message);
    nest_run_destroy(run);
  }
  expect_weighed_sums(large());
}
