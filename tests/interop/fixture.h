/* A runtime for each test, on the back end that NESTRT_BACKEND names. */
#ifndef NESTRT_TESTS_INTEROP_FIXTURE_H
#define NESTRT_TESTS_INTEROP_FIXTURE_H

#include <nestrt/rank.h>

extern nest_runtime *runtime;
extern nest_error error;

void open_runtime(void);
void close_runtime(void);

/* Whether a ranking of the runtime is still alive. If none is, the runtime is replaced. */
bool has_ranking(void);

/* Expects that ordering by `column` gives exactly these rows. */
void expect_order(nest_column column, const int64_t *rows, int64_t count);

void expect_failure(nest_status actual, nest_status expected, const char *cause);

/* Rows 1, 3, 0, 2 and 4, with ranks 1, 2, 1, 2 and 3, in groups of two and three. */
nest_ranking *small_ranking(void);

#endif
