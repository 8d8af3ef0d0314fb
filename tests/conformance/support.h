/* What every conformance test needs. The environment chooses the back end. */
#ifndef NESTRT_TESTS_SUPPORT_H
#define NESTRT_TESTS_SUPPORT_H

#include <nestrt/nestrt.h>

/* Fails the test unless the runtime is on the back end that NESTRT_BACKEND names. `options` may be
 * NULL. NESTRT_TEST_THREADS sets the number of CPU workers. */
NESTI_EXTERN nest_runtime *open_runtime(const nest_options *options);
NESTI_EXTERN void close_runtime(nest_runtime *runtime);

/* Memory for tasks, which lasts as long as the runtime: zeros, or a copy. */
NESTI_EXTERN void *task_zeros(nest_runtime *runtime, size_t bytes);
NESTI_EXTERN void *task_copy(nest_runtime *runtime, const void *host, size_t bytes);

NESTI_EXTERN void read_back(nest_runtime *runtime, void *host, const void *data, size_t bytes);
NESTI_EXTERN int64_t read_int64(nest_runtime *runtime, const int64_t *data);

/* Run a call, and fail the test unless it succeeds, or fails with this status and these words. */
NESTI_EXTERN void expect_success(nest_runtime *runtime, nest_call call);
NESTI_EXTERN void expect_failure(nest_runtime *runtime, nest_call call, nest_status status,
                                 const char *words);

/* The same for a status that the test already has. */
NESTI_EXTERN void expect_ok(nest_status status, const nest_error *error);
NESTI_EXTERN void expect_error(nest_status status, const nest_error *error, nest_status expected,
                               const char *words);

#endif
