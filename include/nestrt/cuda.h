/* Mixing tasks with your own CUDA C++: kernels that spawn tasks, tasks that use any device code,
 * and tasks that launch kernels or call CUB. Most of this header needs nvcc. Add the files that use
 * it to a program with CMake's nestrt_add_tasks. */
#ifndef NESTRT_CUDA_H
#define NESTRT_CUDA_H

#include <nestrt/task.h>

#include <nestrt/detail/device_layout.h>

/* ---- Spawning from your own kernels ----
 *
 * These two functions exist only in a target that nestrt_add_tasks builds with CUDA. */

/** A handle through which your own kernel, of any shape, spawns tasks. Pass it to the kernel by
 * value, and there give it to NEST_SPAWN or NEST_SPAWN_GRID in the place of `t`. Each thread that
 * does so makes one spawn, and the children start after the kernel has finished. The host gets one
 * from nest_spawner_open, and a launcher from nest_spawner_of. Its fields are private. */
typedef struct nest_spawner nest_spawner;

/** Begins a run whose first spawns will come from your own kernels, and sets `*spawner` to the
 * handle for them. Launch those kernels in the runtime's stream, and then call nest_spawner_close.
 * Until then the runtime cannot be destroyed.
 *
 * NEST_ERROR_UNSUPPORTED: the runtime is not a CUDA one, or its stream is being captured.
 * NEST_ERROR_CAPACITY: its open spawners and its runs in progress already number 16. */
NESTI_API nest_status nest_spawner_open(nest_runtime *runtime, nest_spawner *spawner,
                                        nest_error *error);

/** Starts the spawner's run once the work that is now in the runtime's stream is done, and sets
 * `*run` to a handle that the caller owns, as nest_launch does. Later work in the stream does not
 * wait for the run: call nest_run_wait before anything reads its results. Call this exactly once
 * for each open spawner, which is closed even if this fails. On failure it waits for the stream; if
 * that is being captured, the next run or spawner waits in its place. */
NESTI_API nest_status nest_spawner_close(nest_spawner spawner, nest_run **run, nest_error *error);

#ifdef __CUDACC__

/* ---- CUDA-only tasks ---- */

/** Begins the definition of a task as NEST_TASK does, but for the CUDA back end alone. The body may
 * use any device code except a kernel launch. To give the task a CPU body too, define a
 * NEST_CPU_TASK of the same name in another file.
 *
 * A NEST_BLOCK team is a whole one-dimensional block. A NEST_WARP team is one of up to 8 warps in
 * its block, and `threadIdx.x / 32` tells which. The task's own `__shared__` variables may take 12
 * KB, and more if it needs less than NEST_MAX_TEAM_BYTES of team memory. The team's next instance
 * reuses them. */
#define NEST_CUDA_TASK(name, args_type, team, ...)                                                 \
  NESTI_CUDA_TASK(name, args_type, team, __VA_ARGS__)

/** Returns this thread's number within its team, counted from 0. Code that only some lanes reach,
 * because it branches on this number, must not allocate, use nestrt's atomics or start a team loop,
 * since those act for the whole team. To do such things on one lane, use NEST_ONCE. */
NESTI_DEVICE_INLINE int nest_lane(const nest_task *t) {
  return t->device.lane;
}

#endif

/* ---- Launcher tasks ----
 *
 * A launcher includes host code, and so cannot be in a module. */

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)

#include <nestrt/detail/launcher.cuh>

/** One running instance of a NEST_LAUNCHER, which its body sees as `t`. It belongs to the runtime,
 * and lasts until the body returns. Its fields are private. */
typedef struct nest_launcher nest_launcher;

/** Begins the definition of a task that launches kernels or calls CUB, in the stream
 * `nest_stream(t)`. It is spawned or called like any other task, and has finished when its kernels
 * have. `launches` is the most launches and memsets that it makes, including CUB's: on the device,
 * one more fails the run with NEST_ERROR_TASK. A launch that CUDA refuses fails the run too.
 * `.scratch_bytes = N` may follow.
 *
 * The body runs on one thread. That is a device thread, or a host thread in host-launch mode and
 * whenever the device has too few launch slots for it. So the body reads device memory only through
 * nest_launcher_read, and its helpers are marked NEST_LAUNCHER_FN.
 *
 * The body sees `args`, and a `nest_launcher *t`. That serves the functions below, and
 * nest_scratch, whose memory lasts until the kernels have finished. */
#define NEST_LAUNCHER(name, args_type, launches, ...)                                              \
  NESTI_LAUNCHER(name, args_type, launches, __VA_ARGS__)

/** Marks a helper function that launchers can call, and that may itself launch kernels. It makes
 * the function static and inline. */
#define NEST_LAUNCHER_FN static inline __attribute__((unused)) NESTI_LAUNCHING

extern "C++" {

/** Returns this launcher instance's number within its spawn, counted from 0. */
NEST_LAUNCHER_FN int64_t nest_index(const nest_launcher *t) {
  return t->index;
}

/** Returns the stream in which the launcher must put all its work, since it is the one that the
 * next stage waits for. The runtime owns it; do not keep it after the body returns. */
NEST_LAUNCHER_FN cudaStream_t nest_stream(const nest_launcher *t) {
  return t->stream;
}

/** Returns the value at `address` in device memory, as earlier stages left it. If the launcher is
 * running on the host, this blocks for the copy. */
template <typename T>
NEST_LAUNCHER_FN T nest_launcher_read(nest_launcher *t, const T *address) {
  T value{};
  nesti_launcher_read(t, &value, address, sizeof value);
  return value;
}

/** Returns a nest_spawner to pass to this launcher's kernels. Their spawns count as the launcher's
 * children. It needs no opening or closing. */
NEST_LAUNCHER_FN nest_spawner nest_spawner_of(const nest_launcher *t) {
  return t->spawner;
}

/** Fails the run from a launcher with NEST_ERROR_TASK, as nest_fail does from a task. */
NEST_LAUNCHER_FN void nest_fail(nest_launcher *t, const char *message) {
  nesti_launcher_fail(t, message);
}

/** Returns whether `result`, from a call of CUDA or CUB, is cudaSuccess. If it is not, the run
 * fails with NEST_ERROR_DEVICE. */
NEST_LAUNCHER_FN bool nest_launcher_check(nest_launcher *t, cudaError_t result) {
  return nesti_launcher_check(t, result);
}
}

#endif

#endif
