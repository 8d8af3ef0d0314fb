/* nest_enqueue, as a program sees it on every back end. */
#include "fixture.h"

TestSuite(enqueue, .init = set_up, .fini = tear_down);

Test(enqueue, calls_of_any_length_run_in_turn) {
  OK(nest_enqueue(runtime, APPEND(0, 1, .delay = LONG_DELAY), NULL, NULL, &error));
  OK(nest_enqueue(runtime, APPEND(0, 2), NULL, NULL, &error));
  OK(nest_enqueue(runtime, APPEND(0, 3, .delay = 5), NULL, NULL, &error));
  OK(nest_runtime_wait(runtime, &error));
  cr_assert_eq(number_at(0), 123);
}

Test(enqueue, a_copy_follows_the_runs_in_the_runtimes_stream) {
  OK(nest_enqueue(runtime, APPEND(0, 4, .delay = 5), NULL, NULL, &error));
  cr_assert_eq(number_at(0), 4);
  OK(nest_runtime_check(runtime, &error));
}

Test(enqueue, a_handle_can_be_polled_and_waited_for) {
  nest_run *run = NULL;
  OK(nest_enqueue(runtime, APPEND(0, 5, .delay = 5), NULL, &run, &error));
  while (!nest_run_poll(run, 0)) {
  }
  nest_run_cancel(run); /* Too late. */
  OK(nest_run_wait(run, &error));
  FAILS(nest_runtime_destroy(runtime, &error), NEST_ERROR_STATE, "busy");
  nest_run_destroy(run);
  cr_assert_eq(number_at(0), 5);
}

Test(enqueue, a_failure_goes_to_the_handle_alone) {
  nest_run *run = NULL;
  OK(nest_enqueue(runtime, APPEND(0, 1, .delay = LONG_DELAY, .fails = true), NULL, &run, &error));
  OK(nest_enqueue(runtime, APPEND(0, 2), NULL, NULL, &error));
  OK(nest_runtime_wait(runtime, &error));
  for (int i = 0; i < 2; i++) {
    FAILS(nest_run_wait(run, &error), NEST_ERROR_TASK, "'append' (instance 0) failed: as it was");
  }
  nest_run_destroy(run);
  cr_assert_eq(number_at(0), 2);
}

Test(enqueue, a_failure_without_a_handle_is_returned_once) {
  OK(nest_enqueue(runtime, NEST_CALL(append, 1, .delay = 3, .fails = true), NULL, NULL, &error));
  OK(nest_enqueue(runtime, APPEND(0, 3), NULL, NULL, &error));
  cr_assert_eq(number_at(0), 3); /* That waits for the stream. */
  FAILS(nest_runtime_check(runtime, &error), NEST_ERROR_TASK, "as it was told to");
  OK(nest_runtime_wait(runtime, &error));
}

Test(enqueue, a_failure_is_kept_while_many_more_runs_pass) {
  OK(nest_enqueue(runtime, APPEND(0, 1, .fails = true), NULL, NULL, &error));
  for (int i = 0; i < 140; i++) {
    OK(nest_enqueue(runtime, APPEND(1, 0), NULL, NULL, &error));
    if (i == 20) {
      cr_assert_eq(number_at(1), 0);
    }
  }
  FAILS(nest_runtime_wait(runtime, &error), NEST_ERROR_TASK, "as it was told to");
}

Test(enqueue, destroying_the_runtime_waits_and_reports) {
  nest_runtime *other = open_runtime(NULL);
  OK(nest_enqueue(other, NEST_CALL(append, 1, .delay = 5, .fails = true), NULL, NULL, &error));
  FAILS(nest_runtime_destroy(other, &error), NEST_ERROR_TASK, "as it was told to");
}

Test(enqueue, a_traced_run_is_in_the_trace) {
  nest_trace *trace = NULL;
  OK(nest_trace_start(runtime, 1000, &error));
  OK(nest_enqueue(runtime, APPEND(0, 1, .delay = 3), NULL, NULL, &error));
  OK(nest_trace_stop(runtime, &trace, &error));
  cr_assert_eq(nest_trace_statistics(trace)->tasks->instances, 4);
  nest_trace_destroy(trace);
}

Test(enqueue, a_reserved_buffer_serves_the_next_run) {
  nest_buffer *buffer = NULL;
  const int64_t four = 4;
  OK(nest_buffer_create_async(runtime, sizeof four, &buffer, &error));
  OK(nest_copy(runtime, nest_buffer_data(buffer), &four, sizeof four, &error));
  OK(nest_enqueue(runtime, APPEND(0, 0, .from = nest_buffer_data(buffer)), NULL, NULL, &error));
  cr_assert_eq(number_at(0), 4);
}

Test(enqueue, bad_arguments_are_refused_at_once) {
  nest_run *run = (nest_run *)&error;
  FAILS(nest_enqueue(NULL, APPEND(0, 1), NULL, &run, &error), NEST_ERROR_ARGUMENT, "NULL");
  cr_assert_null(run);
  FAILS(nest_enqueue(runtime, NEST_CALL(append, -1), NULL, NULL, &error), NEST_ERROR_ARGUMENT,
        "append");
  FAILS(nest_runtime_check(NULL, &error), NEST_ERROR_ARGUMENT, "NULL");
  FAILS(nest_runtime_wait(NULL, &error), NEST_ERROR_ARGUMENT, "NULL");
  FAILS(nest_graph_enqueue(NULL, NULL, NULL, &error), NEST_ERROR_ARGUMENT, "NULL");
  OK(nest_runtime_wait(runtime, &error));
}
