/* nest_arrive. */
#include "control_tasks.h"
#include "support.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static uint64_t binomial(int64_t n, int64_t k) {
  uint64_t value = 1;
  for (int64_t i = 1; i <= k; i++) {
    value = value * (uint64_t)(n - k + i) / (uint64_t)i;
  }
  return value;
}

static void expect_paths(nest_runtime *runtime, int64_t side, int64_t width, bool by_block) {
  const size_t bytes = (size_t)(side * side * width) * sizeof(uint64_t);
  const path_args args = {.side = side,
                          .width = width,
                          .paths = task_zeros(runtime, bytes),
                          .counters = task_zeros(runtime, (size_t)(side * side) * sizeof(int32_t))};
  expect_success(runtime, by_block ? NEST_CALL_WITH(count_paths_by_block, nest_grid_1d(1), args)
                                   : NEST_CALL_WITH(count_paths_by_thread, nest_grid_1d(1), args));
  uint64_t *paths = malloc(bytes);
  read_back(runtime, paths, args.paths, bytes);
  for (int64_t cell = 0; cell < side * side; cell++) {
    const uint64_t expected = binomial(cell / side + cell % side, cell / side);
    for (int64_t w = 0; w < width; w++) {
      cr_assert_eq(paths[cell * width + w], (uint64_t)(w + 1) * expected);
    }
  }
  free(paths);
}

Test(counters, a_wavefront_sees_the_cells_before_it) {
  nest_runtime *runtime = open_runtime(NULL);
  expect_paths(runtime, 24, 3, false);
  expect_paths(runtime, 7, 300, true);
  close_runtime(runtime);
}

static gather_args gathering(nest_runtime *runtime, int64_t rounds, int32_t expected,
                             int32_t start) {
  return (gather_args){.rounds = rounds,
                       .arrivals = 500,
                       .expected = expected,
                       .parts = task_zeros(runtime, 500 * sizeof(int64_t)),
                       .counter = task_copy(runtime, &start, sizeof start),
                       .result = task_zeros(runtime, sizeof(int64_t))};
}

static nest_call gather_call(gather_args args) {
  return NEST_CALL_WITH(gather_rounds, nest_grid_1d(1), args);
}

Test(counters, one_arriver_is_last_and_the_counter_can_be_used_again) {
  nest_runtime *runtime = open_runtime(NULL);
  const gather_args args = gathering(runtime, 6, 500, 0);
  expect_success(runtime, gather_call(args));
  cr_assert_eq(read_int64(runtime, args.result), 6 * (499 * 500 / 2) + 500 * (6 * 7 / 2));
  close_runtime(runtime);
}

Test(counters, a_counter_that_is_misused_fails_the_run) {
  nest_runtime *runtime = open_runtime(NULL);
  expect_failure(runtime, gather_call(gathering(runtime, 1, 501, 0)), NEST_ERROR_TASK,
                 "ended with 1 of nest_arrive's counters still waiting");
  expect_failure(runtime, gather_call(gathering(runtime, 1, 501, 1)), NEST_ERROR_TASK,
                 "did not start at zero");
  expect_failure(runtime, gather_call(gathering(runtime, 1, 500, -1)), NEST_ERROR_TASK,
                 "did not start at zero");
  expect_failure(runtime, gather_call(gathering(runtime, 1, 0, 0)), NEST_ERROR_TASK,
                 "more arrivals than expected");
  gather_args no_counter = gathering(runtime, 1, 500, 0);
  no_counter.counter = NULL;
  expect_failure(runtime, gather_call(no_counter), NEST_ERROR_TASK, "counter is NULL");
  expect_success(runtime, gather_call(gathering(runtime, 1, 500, 0)));
  close_runtime(runtime);
}

Test(counters, a_counter_that_is_left_waiting_fails_a_graph) {
  nest_runtime *runtime = open_runtime(NULL);
  nest_graph *graph = NULL;
  nest_error error;
  expect_ok(nest_graph_create(runtime, "counters", &graph, &error), &error);
  const nest_call call = gather_call(gathering(runtime, 1, 501, 0));
  expect_ok(nest_graph_add_call(graph, "gather", call, NULL, &error), &error);
  expect_error(nest_graph_execute(graph, &error), &error, NEST_ERROR_TASK, "still waiting");
  expect_ok(nest_graph_destroy(graph, &error), &error);
  close_runtime(runtime);
}
