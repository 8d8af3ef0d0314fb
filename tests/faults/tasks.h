#ifndef NESTRT_TESTS_FAULT_TASKS_H
#define NESTRT_TESTS_FAULT_TASKS_H

#include <nestrt/task.h>

typedef struct series_args {
  int64_t terms;
  int64_t *sum;
} series_args;

/* Adds 1 + 2 + ... + terms to *sum, by way of scratch, many spawns, a sort, and arguments
 * too large for a record. */
NEST_DECLARE_TASK(add_series, series_args);

/* Faults on a GPU, and does nothing on the CPU. */
NEST_DECLARE_TASK(trap, series_args);

#endif
