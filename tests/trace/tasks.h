/* A tree of work whose every count is known. */
#ifndef NESTRT_TESTS_TRACE_TASKS_H
#define NESTRT_TESTS_TRACE_TASKS_H

#include <nestrt/nestrt.h>

enum {
  LEAVES_PER_TWIG = 10,
  TRUNK_SCRATCH_BYTES = 100000
};

typedef struct tree_args {
  int64_t size;
} tree_args;

/* Holds TRUNK_SCRATCH_BYTES, spawns a binary tree of `branch` with `size` levels below its root,
 * and continues with one `crown`. Each last branch spawns LEAVES_PER_TWIG of `leaf`. */
NEST_DECLARE_TASK(trunk, tree_args);

/* Makes `size` spawns of `crown`, which all wait until it has returned. */
NEST_DECLARE_TASK(crowd, tree_args);

/* Continues with itself `size` times, or for ever if that is negative. */
NEST_DECLARE_TASK(relay, tree_args);

#endif
