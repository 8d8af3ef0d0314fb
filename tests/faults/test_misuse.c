/* Misuse that needs a task with host code in it, or a process of its own. */
#include "support.h"

#include <criterion/criterion.h>
#include <sys/resource.h>

static nest_runtime *open_with_threads(int threads) {
  nest_options options = NEST_OPTIONS_INIT;
  options.threads = threads;
  return open_runtime(&options);
}

typedef struct handles {
  nest_runtime *runtime;
  nest_graph *graph;
  nest_run *unfinished;
  nest_status *statuses;
} handles;

NEST_CPU_TASK(idle, handles, NEST_THREAD) {}

NEST_CPU_TASK(try_to_block, handles, NEST_THREAD) {
  const nest_query query = NEST_QUERY_INIT;
  nest_ranking *ranking = NULL;
  args->statuses[0] = nest_run_wait(args->unfinished, NULL);
  args->statuses[1] = nest_graph_execute(args->graph, NULL);
  args->statuses[2] = nest_rank(args->runtime, &query, &ranking, NULL);
  args->statuses[3] = nest_runtime_destroy(args->runtime, NULL);
  args->statuses[4] = nest_run_poll(args->unfinished, 1e9) ? NEST_OK : NEST_ERROR_STATE;
  nest_run_destroy(args->unfinished);
}

Test(misuse, nothing_blocks_in_a_task) {
  nest_status statuses[5] = {NEST_OK};
  handles given = {.runtime = open_with_threads(2), .statuses = statuses};
  nest_error error;
  expect_ok(nest_graph_create(given.runtime, NULL, &given.graph, &error), &error);
  nest_runtime *other = open_with_threads(1);
  expect_ok(nest_launch(other, NEST_CALL(idle, INT64_MAX), &given.unfinished, &error), &error);
  expect_success(given.runtime, NEST_CALL_WITH(try_to_block, nest_grid_1d(1), given));
  for (int i = 0; i < 5; i++) {
    cr_assert_eq(statuses[i], NEST_ERROR_STATE, "call %d", i);
  }
  nest_run_destroy(given.unfinished);
  expect_ok(nest_graph_destroy(given.graph, &error), &error);
  close_runtime(other);
  close_runtime(given.runtime);
}

Test(misuse, null_handles) {
  nest_runtime *runtime = open_runtime(NULL);
  nest_buffer *buffer = NULL;
  nest_run *run = NULL;
  nest_pool pool;
  nest_error error;
  char bytes[8];
  expect_ok(nest_buffer_create(runtime, sizeof bytes, &buffer, &error), &error);
  nest_buffer *refused = NULL;
  const nest_status statuses[] = {
      nest_runtime_create(NULL, NULL, NULL),
      nest_runtime_follow(NULL, NULL, NULL),
      nest_launch(NULL, NEST_CALL(idle, 1), &run, NULL),
      nest_launch(runtime, NEST_CALL(idle, 1), NULL, NULL),
      nest_buffer_create(NULL, 8, &refused, NULL),
      nest_buffer_create(runtime, 8, NULL, NULL),
      nest_buffer_wrap(NULL, bytes, 8, &refused, NULL),
      nest_buffer_read(NULL, bytes, NULL),
      nest_buffer_read(buffer, NULL, NULL),
      nest_buffer_pool(NULL, 8, &pool, NULL),
      nest_buffer_pool(buffer, 8, NULL, NULL),
      nest_buffer_pool(buffer, 0, &pool, NULL),
      nest_copy(NULL, bytes, bytes + 4, 4, NULL),
      nest_copy(runtime, NULL, bytes, 4, NULL),
      nest_copy(runtime, bytes, NULL, 4, NULL),
  };
  for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) {
    cr_assert_eq(statuses[i], NEST_ERROR_ARGUMENT, "call %zu", i);
  }
  cr_assert(nest_run_poll(NULL, 1) && !nest_buffer_data(NULL) && !nest_runtime_options(NULL));
  nest_run_cancel(NULL);
  nest_run_destroy(NULL);
  nest_buffer_destroy(NULL);
  close_runtime(NULL);
  close_runtime(runtime);
}

typedef struct endless_args {
  int64_t children;
  int64_t scratch_bytes;
} endless_args;

NEST_CPU_TASK(recurse, endless_args, NEST_THREAD) {
  if (nest_scratch(t, char, args->scratch_bytes)) {
    NEST_SPAWN_WITH(t, recurse, nest_grid_1d(args->children), *args);
  }
}

static void expect_runaways_to_fail(nest_options options, nest_status status) {
  const struct rlimit cap = {1 << 30, 1 << 30};
  cr_assert_eq(setrlimit(RLIMIT_AS, &cap), 0);
  options.threads = 2;
  const endless_args shapes[] = {{2, 5 << 20}, {1, 1025}, {1, 0}, {2, 0}, {1000, 0}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    nest_runtime *runtime = open_runtime(&options);
    expect_failure(runtime, NEST_CALL_WITH(recurse, nest_grid_1d(1), shapes[i]), status, "recurse");
    expect_success(runtime, NEST_CALL(recurse, 1000));
    close_runtime(runtime);
  }
}

/* A sanitizer cannot live under such a cap. */
Test(capped, runaway_recursion_meets_the_default_limits_first) {
  expect_runaways_to_fail((nest_options)NEST_OPTIONS_INIT, NEST_ERROR_CAPACITY);
}

Test(capped, runaway_recursion_survives_limits_beyond_the_cap) {
  nest_options options = NEST_OPTIONS_INIT;
  options.queue_capacity = INT32_MAX;
  options.arena_bytes = INT64_C(1) << 40;
  expect_runaways_to_fail(options, NEST_ERROR_MEMORY);
}
