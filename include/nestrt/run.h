/* Starting work from the host, and waiting for it. A call is a task or an operator with its
 * arguments. Starting one makes a run, which includes everything that its tasks go on to spawn.
 * nest_execute blocks until the run has finished, nest_launch returns at once, and nest_enqueue
 * puts the run in a CUDA stream. */
#ifndef NESTRT_RUN_H
#define NESTRT_RUN_H

#include <nestrt/runtime.h>

#include <nestrt/detail/call.h>

/** The greatest size of a task's argument struct: 1,024 bytes. */
#define NEST_MAX_ARGS_BYTES NESTI_ARGS_BYTES

/** The most team memory, in bytes, that a NEST_WARP or NEST_BLOCK team may have. A NEST_THREAD team
 * may have 1/32 of it. */
#define NEST_MAX_TEAM_BYTES 32768

/** The value of `.spawns` that declares that a task spawns nothing, which lets the runtime run as
 * many of its instances at once as the machine can hold. */
#define NEST_NO_SPAWNS (-1)

/** How many instances a spawn or a call starts, and what each of them needs. Start from
 * nest_grid_1d, nest_grid_2d or nest_grid_3d. The last three fields are the needs, by which the
 * runtime decides how many instances can run at once. A need that is left at zero is taken from the
 * task's definition. */
typedef struct nest_grid {
  int64_t x;          /**< The first extent, which varies fastest. There are x * y * z instances. */
  int64_t y;          /**< The second extent, or 1. */
  int64_t z;          /**< The third extent, or 1. */
  int64_t team_bytes; /**< The size of each instance's nest_team_memory. */
  /** The most scratch that one instance holds at once, not counting its descendants'. */
  int64_t scratch_bytes;
  /** The most spawns that one instance makes, not counting its descendants', or NEST_NO_SPAWNS. */
  int64_t spawns;
} nest_grid;

/** Returns a grid of x by y by z instances, with no needs of its own. It may be called on the host
 * or in a task. An extent of 0 starts nothing. A negative extent fails the run, and so does an x or
 * y of 2^32 or more in a grid of two or three dimensions. */
NESTI_INLINE nest_grid nest_grid_3d(int64_t x, int64_t y, int64_t z) {
  nest_grid grid = {x, y, z, 0, 0, 0};
  return grid;
}

/** Returns a grid of x by y instances, under the rules of nest_grid_3d. */
NESTI_INLINE nest_grid nest_grid_2d(int64_t x, int64_t y) {
  return nest_grid_3d(x, y, 1);
}

/** Returns a grid of `count` instances, under the rules of nest_grid_3d. */
NESTI_INLINE nest_grid nest_grid_1d(int64_t count) {
  return nest_grid_3d(count, 1, 1);
}

/** A task or an operator with a copy of its arguments, ready to be started. NEST_CALL, nest_op_call
 * and nest_module_call make one. It is a plain value that needs no freeing, and may be copied and
 * started any number of times. In every version it takes 1,168 bytes, aligned to 16. */
typedef struct nest_call {
  /** The instances and their needs. In a call that NEST_CALL made, you may change it. */
  nest_grid grid;
  nesti_call_detail detail; /**< Private to the library. */
} nest_call;

/** A handle to work that has been started: a call with all its descendants, a ranking or a graph.
 * The caller owns it, and passes it to nest_run_destroy before destroying the runtime. */
typedef struct nest_run nest_run;

/** Runs a call, and blocks until it and all its descendants have finished. Meanwhile the calling
 * thread does a worker's share on the CPU, and makes the host's launches on CUDA. The errors are
 * those of nest_launch and nest_run_wait. */
NESTI_API nest_status nest_execute(nest_runtime *runtime, nest_call call, nest_error *error);

/** Starts a call, sets `*run` to a handle that the caller owns, and returns at once. The run goes
 * on whether or not anyone waits for it. The memory that the call's arguments point to must last
 * until the run has finished.
 *
 * NEST_ERROR_UNSUPPORTED: the task has no body for this back end, or belongs to another device link
 * (such as another shared library's), or the runtime's stream is being captured. */
NESTI_API nest_status nest_launch(nest_runtime *runtime, nest_call call, nest_run **run,
                                  nest_error *error);

/** Puts a call in `stream`, a cudaStream_t, as launching a kernel would. The run starts after the
 * work that is already in the stream, later work there sees what it wrote, and the host does not
 * wait. NULL is the legacy default stream. On the CPU, with host launches, and while a trace is
 * being recorded, the run has finished when this returns.
 *
 * If `run` is not NULL, it gets a handle that the caller owns, and nest_run_wait reports the run's
 * failure. Otherwise nest_runtime_check or nest_runtime_wait does. Later work in the stream runs
 * even after a failure.
 *
 * If the stream is being captured, `run` must be NULL. The call then runs at each launch of the
 * CUDA graph, and the last launch must finish before the runtime is destroyed.
 *
 * NEST_ERROR_UNSUPPORTED: the task cannot run here, as for nest_launch; or the stream is being
 * captured, and the runtime uses host launches or the driver is older than CUDA 12.8's. */
NESTI_API nest_status nest_enqueue(nest_runtime *runtime, nest_call call, void *stream,
                                   nest_run **run, nest_error *error);

/** Reports on the runs that were enqueued without a handle and have finished. It returns the first
 * of their failures since the last report, or NEST_OK. It never blocks, so to hear of all of them,
 * synchronise their streams first. */
NESTI_API nest_status nest_runtime_check(nest_runtime *runtime, nest_error *error);

/** Blocks until the runs that were enqueued without a handle have finished, and then reports on
 * them as nest_runtime_check does. It does not wait for runs that have a handle, or for launches of
 * CUDA graphs.
 *
 * NEST_ERROR_STATE: it was called from a task. */
NESTI_API nest_status nest_runtime_wait(nest_runtime *runtime, nest_error *error);

/** Blocks until the run has finished, and returns NEST_OK or the run's first failure. It may be
 * called again, and gives the same answer. From then on the host, and work that is put in any
 * stream, see all that the run wrote. After a failure or a cancellation the run's outputs are
 * unspecified, but the runtime stays usable unless the message says otherwise.
 *
 * NEST_ERROR_TASK: a task called nest_fail, or broke a rule; the message names the task.
 * NEST_ERROR_CAPACITY: a queue, the arena or a pool was full; the message says what to raise.
 * NEST_ERROR_CANCELLED: the run was cancelled.
 * NEST_ERROR_STATE: it was called from a task. */
NESTI_API nest_status nest_run_wait(nest_run *run, nest_error *error);

/** Waits for up to `seconds`, which may be 0, and returns whether the run has finished. If it has,
 * its writes are visible as after nest_run_wait, which then returns its status at once. It returns
 * true for NULL. */
NESTI_API bool nest_run_poll(nest_run *run, double seconds);

/** Asks the run to stop, and returns at once. Instances that have begun run to their end. Unless
 * the run finishes or fails first, it ends with NEST_ERROR_CANCELLED. It accepts NULL. */
NESTI_API void nest_run_cancel(nest_run *run);

/** Destroys a run's handle. If the run has not finished, it is first cancelled and waited for. A
 * task cannot wait, so from a task the handle of an unfinished run is left as it is. */
NESTI_API void nest_run_destroy(nest_run *run);

#endif
