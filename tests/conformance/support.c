#include "support.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

void expect_ok(nest_status status, const nest_error *error) {
  cr_assert_eq(status, NEST_OK, "%s", error->message);
}

void expect_error(nest_status status, const nest_error *error, nest_status expected,
                  const char *words) {
  cr_assert_neq(status, NEST_OK, "it succeeded, and should have failed with '%s'", words);
  cr_assert_eq(status, expected, "status %d: %s", status, error->message);
  cr_assert_eq(error->status, expected);
  cr_assert_not_null(strstr(error->message, words), "no '%s' in: %s", words, error->message);
}

nest_runtime *open_runtime(const nest_options *options) {
  const nest_options defaults = NEST_OPTIONS_INIT;
  nest_options chosen = options ? *options : defaults;
  const char *threads = getenv("NESTRT_TEST_THREADS");
  if (threads && chosen.threads == 0) {
    chosen.threads = (int32_t)strtol(threads, NULL, 10);
  }
  nest_runtime *runtime = NULL;
  nest_error error;
  expect_ok(nest_runtime_create(&chosen, &runtime, &error), &error);
  const char *backend = getenv("NESTRT_BACKEND");
  if (backend && chosen.backend == NEST_BACKEND_DEFAULT) {
    cr_assert_eq(nest_runtime_options(runtime)->backend,
                 strcmp(backend, "cuda") == 0 ? NEST_BACKEND_CUDA : NEST_BACKEND_CPU);
  }
  return runtime;
}

void close_runtime(nest_runtime *runtime) {
  nest_error error;
  expect_ok(nest_runtime_destroy(runtime, &error), &error);
}

void *task_zeros(nest_runtime *runtime, size_t bytes) {
  nest_buffer *buffer = NULL;
  nest_error error;
  expect_ok(nest_buffer_create(runtime, bytes, &buffer, &error), &error);
  return nest_buffer_data(buffer);
}

void *task_copy(nest_runtime *runtime, const void *host, size_t bytes) {
  void *data = task_zeros(runtime, bytes);
  nest_error error;
  expect_ok(nest_copy(runtime, data, host, bytes, &error), &error);
  return data;
}

void read_back(nest_runtime *runtime, void *host, const void *data, size_t bytes) {
  nest_error error;
  expect_ok(nest_copy(runtime, host, data, bytes, &error), &error);
}

int64_t read_int64(nest_runtime *runtime, const int64_t *data) {
  int64_t value = 0;
  read_back(runtime, &value, data, sizeof value);
  return value;
}

void expect_success(nest_runtime *runtime, nest_call call) {
  nest_error error;
  expect_ok(nest_execute(runtime, call, &error), &error);
}

void expect_failure(nest_runtime *runtime, nest_call call, nest_status status, const char *words) {
  nest_error error;
  expect_error(nest_execute(runtime, call, &error), &error, status, words);
}
