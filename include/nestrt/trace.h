/* Tracing nested work: a timeline for Perfetto, and statistics for each kind of task.
 *
 * To record the whole life of a runtime without changing the program, set the environment variable
 * `NESTRT_TRACE=FILE`. The functions here record only a part of it. NVTX ranges need neither: they
 * appear whenever a tool such as Nsight Systems is attached. */
#ifndef NESTRT_TRACE_H
#define NESTRT_TRACE_H

#include <nestrt/runtime.h>

/** A finished recording. It does not depend on its runtime, and may outlive it. */
typedef struct nest_trace nest_trace;

/** A good `max_events` for nest_trace_start, which viewers load with ease. NESTRT_TRACE keeps this
 * many events. */
#define NEST_TRACE_EVENTS 250000

/** Begins to record the runs that start from now on. The timeline keeps the first `max_events`
 * events, which may be 0, and the statistics count everything. A recording that NESTRT_TRACE began
 * pauses meanwhile.
 *
 * NEST_ERROR_STATE: an earlier nest_trace_start on this runtime has not been stopped. */
NESTI_API nest_status nest_trace_start(nest_runtime *runtime, int64_t max_events,
                                       nest_error *error);

/** Ends the recording, and sets `*trace` to it. The caller owns the trace, and ends it with
 * nest_trace_destroy.
 *
 * NEST_ERROR_STATE: nothing is being recorded, or a recorded run has not finished. In the second
 * case no new runs are recorded, and a later call can succeed. */
NESTI_API nest_status nest_trace_stop(nest_runtime *runtime, nest_trace **trace, nest_error *error);

/** Writes the timeline in Chrome's JSON trace format, which Perfetto opens, replacing the file at
 * `path`.
 *
 * NEST_ERROR_IO: the file cannot be written. */
NESTI_API nest_status nest_trace_write(const nest_trace *trace, const char *path,
                                       nest_error *error);

/** The totals for one kind of task in a trace. Only the library creates one, and later versions may
 * add fields. */
typedef struct nest_task_statistics {
  /** The kind of task that took the next most time, or NULL. */
  const struct nest_task_statistics *next;
  const char *name;  /**< The task's name. */
  int64_t instances; /**< How many of its instances ran. */
  /** On the CPU, the time spent in the task's own function, summed over the workers. On CUDA, the
   * length of the waves in which it ran, by the device's clock. Kinds that share a wave each count
   * all of it. */
  double seconds;
} nest_task_statistics;

/** The totals of a trace. Only the library creates one, and later versions may add fields. */
typedef struct nest_statistics {
  /** The head of a list of the kinds of task, from the one that took most time on, or NULL if none
   * ran. */
  const nest_task_statistics *tasks;
  /** On CUDA, the number of waves: rounds in which the work that was ready was launched together.
   * On the CPU it is 0. */
  int64_t waves;
  /** The most spawns that were unfinished at once. Compare it with nest_options.queue_capacity. */
  int64_t queue_high_water;
  /** The most bytes of scratch that were in use at once. Compare it with nest_options.arena_bytes.
   */
  int64_t arena_high_water;
  int64_t dropped_events; /**< The number of events that the timeline had no room for. */
} nest_statistics;

/** Returns the trace's statistics, which last as long as the trace, or NULL if `trace` is NULL. */
NESTI_API const nest_statistics *nest_trace_statistics(const nest_trace *trace);

/** Destroys a trace and its statistics. */
NESTI_API void nest_trace_destroy(nest_trace *trace);

#endif
