/* A task file, with a function for plain C to call. */
#include "squares.h"

#include <stdio.h>

typedef struct sum_args {
  int64_t number;
  int64_t *sum;
} sum_args;

NEST_TASK(add_number, sum_args, NEST_THREAD) {
  nest_atomic_add(t, args->sum, args->number);
}

NEST_TASK(add_square, sum_args, NEST_WARP) {
  NEST_SPAWN(t, add_number, nest_index(t), .sum = args->sum, .number = nest_index(t));
}

int print_squares(nest_runtime *runtime) {
  nest_runtime *own = NULL;
  nest_buffer *buffer = NULL;
  nest_error error;
  int64_t sum = 0;
  if (!runtime && nest_runtime_create(NULL, &own, &error) == NEST_OK) {
    runtime = own;
  }
  const bool is_done =
      runtime && !nest_buffer_wrap(runtime, &sum, sizeof sum, &buffer, &error) &&
      !nest_execute(runtime, NEST_CALL(add_square, 10, .sum = (int64_t *)nest_buffer_data(buffer)),
                    &error) &&
      !nest_buffer_read(buffer, &sum, &error);
  if (is_done) {
    const bool is_cuda = nest_runtime_options(runtime)->backend == NEST_BACKEND_CUDA;
    printf("%s: %d\n", is_cuda ? "cuda" : "cpu", (int)sum);
  } else {
    printf("%s\n", error.message);
  }
  nest_runtime_destroy(own, NULL);
  return !is_done;
}
