/* What the CPU back end promises beyond the conformance suite. */
#include "support.h"
#include "tasks.h"
#include "uts.h"

#include <criterion/criterion.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static nest_runtime *open_with_threads(int threads) {
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CPU;
  options.threads = threads;
  return open_runtime(&options);
}

typedef struct meeting_args {
  atomic_int *arrived;
  int expected;
  int form;
} meeting_args;

/* Stays busy until all the others have begun, which only other workers can bring about. */
static void meet(nest_task *t, const meeting_args *args) {
  atomic_fetch_add(args->arrived, 1);
  const time_t deadline = time(NULL) + 60;
  while (atomic_load(args->arrived) < args->expected) {
    if (time(NULL) > deadline) {
      nest_fail(t, "an idle worker left work undone");
      return;
    }
    sched_yield();
  }
}

NEST_CPU_TASK(attend, meeting_args, NEST_THREAD) {
  meet(t, args);
}

enum {
  ONE_GRID,
  SEPARATE_SPAWNS,
  A_LATER_STAGE,
  WITH_THE_PARENT,
  FORMS
};

NEST_CPU_TASK(convene, meeting_args, NEST_THREAD) {
  if (args->form == ONE_GRID) {
    NEST_SPAWN_WITH(t, attend, nest_grid_1d(args->expected), *args);
    return;
  }
  if (args->form == A_LATER_STAGE) {
    nest_next_stage(t);
  }
  for (int i = args->form == WITH_THE_PARENT; i < args->expected; i++) {
    NEST_SPAWN_WITH(t, attend, nest_grid_1d(1), *args);
  }
  if (args->form == WITH_THE_PARENT) {
    meet(t, args);
  }
}

Test(scheduler, a_busy_task_keeps_nothing_from_idle_workers) {
  for (int threads = 2; threads <= 5; threads += 3) {
    nest_runtime *runtime = open_with_threads(threads);
    for (int round = 0; round < 10 * FORMS; round++) {
      atomic_int arrived = 0;
      usleep(round / FORMS % 2 * 3000); /* Workers are asleep in half of the rounds. */
      expect_success(runtime, NEST_CALL(convene, 1, .arrived = &arrived, .expected = threads,
                                        .form = round % FORMS));
    }
    close_runtime(runtime);
  }
}

/* Each level leaves one spawn in the deque, far beyond its window, and the last waits for them. */
NEST_CPU_TASK(descend_and_meet, meeting_args, NEST_THREAD) {
  if (args->form == 0) {
    meet(t, args);
    return;
  }
  NEST_SPAWN(t, descend_and_meet, 1, .arrived = args->arrived, .expected = args->expected,
             .form = args->form - 1);
  NEST_SPAWN(t, descend_and_meet, 1, .arrived = args->arrived, .expected = 0);
}

Test(scheduler, a_busy_task_keeps_none_of_its_ancestors_spawns) {
  nest_runtime *runtime = open_with_threads(2);
  for (int round = 0; round < 20; round++) {
    atomic_int arrived = 0;
    usleep(round % 2 * 3000);
    expect_success(runtime,
                   NEST_CALL(descend_and_meet, 1, .arrived = &arrived, .expected = 51, .form = 50));
  }
  close_runtime(runtime);
}

Test(scheduler, a_run_that_waits_for_room_ends_when_it_is_cancelled) {
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CPU;
  options.threads = 2;
  options.arena_bytes = 1 << 20;
  nest_runtime *runtime = open_runtime(&options);
  nest_grid greedy = nest_grid_1d(1);
  greedy.scratch_bytes = options.arena_bytes;
  atomic_int arrived = 0;
  const nest_call call = NEST_CALL_GRID(attend, greedy, .arrived = &arrived, .expected = 2);
  nest_run *runs[3];
  for (int i = 0; i < 3; i++) {
    cr_assert_eq(nest_launch(runtime, call, &runs[i], NULL), NEST_OK);
    while (atomic_load(&arrived) == 0) {
      sched_yield();
    }
    cr_assert(!nest_run_poll(runs[i], 0.05));
  }
  nest_run_cancel(runs[1]);
  cr_assert(nest_run_poll(runs[1], 20));
  cr_assert_eq(atomic_fetch_add(&arrived, 1), 1);
  for (int i = 0; i < 3; i++) {
    cr_assert_eq(nest_run_wait(runs[i], NULL), i == 1 ? NEST_ERROR_CANCELLED : NEST_OK);
    nest_run_destroy(runs[i]);
  }
  close_runtime(runtime);
}

static void *run_long_chain(void *result) {
  nest_runtime *runtime = NULL;
  if (nest_runtime_create(NULL, &runtime, NULL) == NEST_OK) {
    (void)nest_execute(runtime, NEST_CALL(chain, 1, .n = 1000000, .result = result), NULL);
  }
  (void)nest_runtime_destroy(runtime, NULL);
  return NULL;
}

Test(scheduler, a_million_nested_tasks_fit_a_small_stack) {
  int64_t result = 0;
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  cr_assert_eq(pthread_create(&thread, &attributes, run_long_chain, &result), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  cr_assert_eq(result, 1000000);
}

Test(scheduler, the_published_unbalanced_trees) {
  nest_runtime *runtime = open_with_threads(4);
  cr_assert_eq(uts_count(runtime, uts_t1(), UTS_T1_SEED, UTS_BY_ATOMICS, NULL), UTS_T1_NODES);
  cr_assert_eq(uts_count(runtime, uts_t3(), UTS_T3_SEED, UTS_BY_CONTINUATIONS, NULL), UTS_T3_NODES);
  close_runtime(runtime);
}

NEST_CPU_TASK(mark_sparsely, number_args, NEST_THREAD) {
  if (nest_index(t) % (INT64_C(1) << 30) == 4) {
    nest_atomic_add(t, args->result, nest_index(t));
  }
}

Test(scheduler, indices_beyond_32_bits) {
  nest_runtime *runtime = open_with_threads(2);
  int64_t sum = 0;
  expect_success(runtime, NEST_CALL(mark_sparsely, (INT64_C(1) << 32) + 5, .result = &sum));
  cr_assert_eq(sum, (INT64_C(10) << 30) + 20);
  close_runtime(runtime);
}

Test(scheduler, spawns_allocate_nothing) {
  nest_runtime *runtime = open_with_threads(1);
  int64_t result = 0;
  expect_success(runtime, NEST_CALL(fib, 1, .n = 5, .result = &result));
  const struct mallinfo2 before = mallinfo2();
  expect_success(runtime, NEST_CALL(fib, 1, .n = 27, .result = &result));
  const struct mallinfo2 after = mallinfo2();
  cr_assert_eq(result, 196418);
  cr_assert_eq(after.uordblks + after.hblkhd, before.uordblks + before.hblkhd);
  close_runtime(runtime);
}

Test(scheduler, idle_workers_sleep) {
  nest_runtime *runtime = open_with_threads(4);
  int64_t result = 0;
  expect_success(runtime, NEST_CALL(fib, 1, .n = 25, .result = &result));
  bool was_still = false;
  for (int tries = 0; tries < 100 && !was_still; tries++) {
    const clock_t before = clock();
    usleep(100000);
    was_still = clock() - before < CLOCKS_PER_SEC / 1000;
  }
  cr_assert(was_still, "the process kept using the processor");
  close_runtime(runtime);
}

typedef struct caller_args {
  pthread_t caller;
  int *runs_on_caller;
} caller_args;

NEST_CPU_TASK(count_if_on_caller, caller_args, NEST_THREAD) {
  *args->runs_on_caller += pthread_equal(pthread_self(), args->caller) != 0;
}

Test(scheduler, small_runs_return_to_the_caller_after_a_launch) {
  enum {
    RUNS = 200
  };
  for (int threads = 1; threads <= 2; threads++) {
    nest_runtime *runtime = open_with_threads(threads);
    for (int round = 0; round < 10; round++) {
      atomic_int arrived = 0;
      nest_run *run = NULL;
      const nest_call wake_all =
          NEST_CALL(attend, threads, .arrived = &arrived, .expected = threads);
      cr_assert_eq(nest_launch(runtime, wake_all, &run, NULL), NEST_OK);
      while (!nest_run_poll(run, 0)) {
        sched_yield();
      }
      nest_run_destroy(run);
      int count = 0;
      for (int i = 0; i < RUNS; i++) {
        expect_success(runtime, NEST_CALL(count_if_on_caller, 1, .caller = pthread_self(),
                                          .runs_on_caller = &count));
      }
      cr_assert_gt(count, RUNS / 2, "%d threads: %d", threads, count);
    }
    close_runtime(runtime);
  }
}

/* Each level leaves the rest of a small grid in the deque, so the last grid lies beyond the window.
 * Its second instance, which was claimed there, waits for all that follow it. */
NEST_CPU_TASK(descend_in_grids, meeting_args, NEST_THREAD) {
  if (args->form == 0 && nest_index(t) == 1) {
    meet(t, args);
  } else if (args->form > 0 && nest_index(t) == 0) {
    NEST_SPAWN(t, descend_in_grids, 4, .arrived = args->arrived, .expected = args->expected,
               .form = args->form - 1);
  } else {
    atomic_fetch_add(args->arrived, 1);
  }
}

Test(scheduler, a_busy_instance_keeps_none_of_its_small_grid) {
  nest_runtime *runtime = open_with_threads(2);
  for (int round = 0; round < 20; round++) {
    atomic_int arrived = 0;
    usleep(round % 2 * 3000);
    expect_success(runtime, NEST_CALL(descend_in_grids, 1, .arrived = &arrived,
                                      .expected = 3 * 50 + 1, .form = 50));
    cr_assert_eq(atomic_load(&arrived), 3 * 50 + 1);
  }
  close_runtime(runtime);
}

typedef struct waiting_args {
  nest_runtime *runtime;
  nest_status *status;
  nest_error *error;
} waiting_args;

NEST_CPU_TASK(wait_in_task, waiting_args, NEST_THREAD) {
  *args->status = nest_execute(args->runtime, NEST_CALL(keep_busy, 1), args->error);
}

Test(scheduler, a_task_may_not_wait) {
  nest_runtime *runtime = open_with_threads(2);
  nest_status status = NEST_OK;
  nest_error error;
  expect_success(
      runtime, NEST_CALL(wait_in_task, 1, .runtime = runtime, .status = &status, .error = &error));
  expect_error(status, &error, NEST_ERROR_STATE, "tasks never wait");
  close_runtime(runtime);
}
