/* The work that the graph tests put in their nodes. */
#ifndef NESTRT_TESTS_GRAPH_TASKS_H
#define NESTRT_TESTS_GRAPH_TASKS_H

#include <nestrt/nestrt.h>

/* Makes `*cell` into `*cell * 10 + digit`, so that a cell spells out what ran, and in what order.
 * It does so `delay` generations of children later. */
typedef struct append_args {
  int64_t *cell;
  int64_t digit;
  int64_t delay;
} append_args;
NEST_DECLARE_TASK(append, append_args);

/* Its children add each of the three inputs, and 1, to `*sum`. */
typedef struct gather_args {
  int64_t *sum;
  const int64_t *a, *b, *c;
} gather_args;
NEST_DECLARE_TASK(gather, gather_args);

/* Fails its run. */
typedef struct refuse_args {
  int unused;
} refuse_args;
NEST_DECLARE_TASK(refuse, refuse_args);

/* Never ends by itself. */
NEST_DECLARE_TASK(endless, refuse_args);

/* A stream callback that does what `append` does, with a kernel if it is given a stream. Its
 * context is an append_args. */
NESTI_EXTERN nest_status append_in_stream(void *context, void *stream, nest_error *error);

/* A callback that fails unless all the work in CUDA's default stream has finished. */
NESTI_EXTERN nest_status require_idle_stream(void *context, nest_error *error);

#endif
