/* Joins that are inlined into tasks, where a continuation shares its parent's frame. */
#include "support.h"

#include <criterion/criterion.h>

typedef struct join_args {
  int64_t *out;
  const int64_t *parts;
  int64_t value;
} join_args;

NEST_CPU_TASK(put_value, join_args, NEST_THREAD) {
  *args->out = args->value;
}

NEST_CPU_TASK(put_square, join_args, NEST_THREAD) {
  *args->out = args->value * args->value;
}

/* Its own scratch must not be its parent's. */
NEST_CPU_TASK(combine, join_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  volatile int64_t *own = nest_scratch(t, int64_t, 2);
  if (own) {
    own[0] = own[1] = -1;
    *args->out = args->parts[0] + 1000 * args->parts[1] + args->value;
  }
}

/* Reads its arguments again after it has named its continuation. */
NEST_CPU_TASK(fork_two_kinds, join_args, NEST_THREAD) {
  int64_t *parts = nest_scratch(t, int64_t, 2);
  if (!parts) {
    return;
  }
  int64_t *out = &args->out[2 * nest_index(t)];
  NEST_SPAWN(t, put_value, 1, .out = &parts[0], .value = nest_index(t));
  NEST_SPAWN(t, put_square, 1, .out = &parts[1], .value = args->value);
  NEST_THEN(t, combine, .out = &out[0], .parts = parts, .value = 1000000);
  out[1] = *(const volatile int64_t *)&args->value;
}

NEST_CPU_TASK(put_nothing, join_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {}

NEST_CPU_TASK(fail_at_value, join_args, NEST_THREAD) {
  if (nest_index(t) == args->value) {
    nest_fail(t, "as asked");
  }
  NEST_THEN(t, put_nothing, .value = 0);
}

static nest_runtime *open_with_one_thread(void) {
  nest_options options = NEST_OPTIONS_INIT;
  options.threads = 1;
  return open_runtime(&options);
}

Test(joins, a_continuation_leaves_its_parents_arguments_and_scratch_alone) {
  nest_runtime *runtime = open_with_one_thread();
  const int64_t counts[] = {1, 5, 900};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
    int64_t *out = task_zeros(runtime, 2 * (size_t)counts[i] * sizeof *out);
    expect_success(runtime, NEST_CALL(fork_two_kinds, counts[i], .out = out, .value = 7));
    for (int64_t index = 0; index < counts[i]; index++) {
      cr_assert_eq(out[2 * index], 1049000 + index);
      cr_assert_eq(out[2 * index + 1], 7);
    }
  }
  close_runtime(runtime);
}

Test(joins, a_failure_names_its_task_after_a_continuation_has_used_the_frame) {
  nest_runtime *runtime = open_with_one_thread();
  expect_failure(runtime, NEST_CALL(fail_at_value, 5, .value = 3), NEST_ERROR_TASK,
                 "fail_at_value");
  close_runtime(runtime);
}
