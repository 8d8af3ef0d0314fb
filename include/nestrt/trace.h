/* Seeing nested work: a timeline for Perfetto, and statistics. docs/profiling.md explains them.
 * NESTRT_TRACE=FILE records a runtime's whole life with no change to the program. NVTX ranges need
 * nothing at all: they appear when a tool is attached. */
#ifndef NESTRT_TRACE_H
#define NESTRT_TRACE_H

#include <nestrt/runtime.h>

/** A finished recording. It does not depend on its runtime, and may outlive it. */
typedef struct nest_trace nest_trace;

/** How many events NESTRT_TRACE keeps, and a size that viewers load with ease. */
#define NEST_TRACE_EVENTS 250000

/** Begins to record the runs that start from now on. The timeline keeps the first `max_events`
 * events, which may be 0; the statistics count everything. NESTRT_TRACE's recording pauses.
 * NEST_ERROR_STATE: the runtime has such a recording already. */
NESTI_API nest_status nest_trace_start(nest_runtime *runtime, int64_t max_events,
                                       nest_error *error);

/** Ends the recording, and gives it to the caller. NEST_ERROR_STATE: there is none, or it has runs
 * that have not finished. Then it takes no new ones, and a later call can succeed. */
NESTI_API nest_status nest_trace_stop(nest_runtime *runtime, nest_trace **trace, nest_error *error);

/** Writes Chrome's JSON trace format, replacing the file at `path`.
 * NEST_ERROR_IO: the file cannot be written. */
NESTI_API nest_status nest_trace_write(const nest_trace *trace, const char *path,
                                       nest_error *error);

/** One kind of task. Only the library creates one, and later versions may add fields. */
typedef struct nest_task_statistics {
  const struct nest_task_statistics *next; /**< The kind with the next most time, or NULL. */
  const char *name;
  int64_t instances;
  /** CPU: the time in its own function, summed over the workers. CUDA: the length of the waves in
   * which it ran, by the device's clock; kinds that share a wave each count all of it. */
  double seconds;
} nest_task_statistics;

/** Only the library creates one, and later versions may add fields. */
typedef struct nest_statistics {
  const nest_task_statistics *tasks; /**< The kind with the most time, or NULL. */
  int64_t waves;                     /**< 0 on the CPU. */
  int64_t queue_high_water;          /**< The most that was in use of queue_capacity. */
  int64_t arena_high_water;          /**< The most that was in use of arena_bytes. */
  int64_t dropped_events;            /**< What the timeline had no room for. */
} nest_statistics;

/** The trace owns the result. Returns NULL for NULL. */
NESTI_API const nest_statistics *nest_trace_statistics(const nest_trace *trace);

/** Destroys a trace and its statistics. */
NESTI_API void nest_trace_destroy(nest_trace *trace);

#endif
