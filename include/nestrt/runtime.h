/* Creating and configuring a runtime, which is the first thing that a program does with nestrt. */
#ifndef NESTRT_RUNTIME_H
#define NESTRT_RUNTIME_H

#include <nestrt/status.h>

/** One back end, CPU or CUDA, with its threads and memory. All work runs on a runtime. A process
 * may have several, and they share nothing. */
typedef struct nest_runtime nest_runtime;

/** Where a runtime does its work. */
typedef enum nest_backend {
  /** Follow the environment variable NESTRT_BACKEND (auto, cpu or cuda). If it is not set, this
   * means NEST_BACKEND_AUTO. */
  NEST_BACKEND_DEFAULT = 0,
  /** Use CUDA if it is usable, and otherwise the CPU; nest_runtime_fallback_reason says why a GPU
   * was passed over. A table in host memory is ranked wherever that is faster, and CUDA is not
   * started until something needs it. */
  NEST_BACKEND_AUTO = 1,
  NEST_BACKEND_CPU = 2, /**< Use a pool of worker threads. */
  NEST_BACKEND_CUDA = 3 /**< Use a CUDA device, and fail if there is none that is usable. */
} nest_backend;

/** Who launches the kernels of child tasks on a CUDA runtime. The results are the same. */
typedef enum nest_launch_mode {
  /** Follow the environment variable NESTRT_LAUNCH (device or host). If it is not set, the device
   * launches wherever it can. */
  NEST_LAUNCH_DEFAULT = 0,
  /** The device launches them itself, through CUDA dynamic parallelism. */
  NEST_LAUNCH_DEVICE = 1,
  /** The host launches them. Use this under Nsight's kernel trace, racecheck and MPS. */
  NEST_LAUNCH_HOST = 2
} nest_launch_mode;

/** Your own source of device memory for a CUDA runtime. Give both functions or neither. They are
 * ordered in `stream`, a cudaStream_t, as cudaMallocAsync and cudaFreeAsync are, and the runtime
 * may call them from any thread. */
typedef struct nest_allocator {
  /** Returns `bytes` of device memory, aligned to 256 bytes, or NULL if there is none. */
  void *(*allocate)(void *context, size_t bytes, void *stream);
  /** Takes back memory that `allocate` returned. `bytes` is the size that was asked for. */
  void (*release)(void *context, void *memory, size_t bytes, void *stream);
  /** Passed to both functions. What it points to must outlive the runtime. */
  void *context;
} nest_allocator;

/** The value of nest_options.device that chooses the CUDA device which is current in the thread
 * that creates the runtime. */
#define NEST_CURRENT_DEVICE (-1)

/** The settings of a runtime. Start from NEST_OPTIONS_INIT, and set only the fields that you need.
 * Zero selects the default of every field except `device`. */
typedef struct nest_options {
  size_t size;                  /**< The size of this struct, which NEST_OPTIONS_INIT sets. */
  nest_backend backend;         /**< Where the work runs. */
  nest_launch_mode launch_mode; /**< On CUDA, who launches child tasks. */
  /** The number of CPU workers, up to 4,096. On CUDA they copy tables from host memory. By default
   * there are as many as the affinity mask and the cgroup quota allow. */
  int32_t threads;
  /** On CUDA, the device's number, as for cudaSetDevice. The default is NEST_CURRENT_DEVICE. */
  int32_t device;
  /** How many spawns may be unfinished at once, from 64 to 2^31 - 1. On the CPU the limit is for
   * all runs together, and on CUDA for each run. Raise it if a run fails with a full queue. */
  int64_t queue_capacity;
  /** The size of the arena, from which nest_scratch and the operators take temporary memory. On the
   * CPU all runs share one arena, and on CUDA each run has its own. */
  int64_t arena_bytes;
  /** On the CPU, any value but zero turns on the checking mode, which exposes mistakes that would
   * otherwise show only on a GPU. It defers and shuffles children, poisons scratch and team memory,
   * enforces declared needs, and makes nest_buffer_wrap copy. The value seeds the shuffle. The
   * default comes from the environment variable NESTRT_CHECK. */
  uint64_t check_seed;
  /** On CUDA, a cudaStream_t of yours, which must outlive the runtime. Every copy, and every run
   * that is not started by nest_enqueue, starts after the work that is already in this stream. The
   * default is the legacy default stream. */
  void *stream;
  /** On CUDA, the source of device memory. The default is a private stream-ordered pool. */
  nest_allocator allocator;
  /** How many times one loop may use NEST_AGAIN before it fails its run: up to 2^32 - 1, or -1 for
   * no limit. The default is 100 million, or 2 million in the checking mode. */
  int64_t step_limit;
} nest_options;

/** The initialiser that gives a nest_options all its defaults. */
#ifdef __cplusplus
#define NEST_OPTIONS_INIT                                                                          \
  { sizeof(nest_options), {}, {}, 0, NEST_CURRENT_DEVICE, 0, 0, 0, NULL, {}, 0 }
#else
#define NEST_OPTIONS_INIT                                                                          \
  { .size = sizeof(nest_options), .device = NEST_CURRENT_DEVICE }
#endif

/** Creates a runtime, and sets `*runtime` to it. The caller ends it with nest_runtime_destroy.
 * `options` may be NULL for the defaults.
 *
 * NEST_ERROR_UNSUPPORTED: CUDA was asked for and is not usable; the message says why.
 * NEST_ERROR_IO: the environment variable NESTRT_TRACE names a file that cannot be written. */
NESTI_API nest_status nest_runtime_create(const nest_options *options, nest_runtime **runtime,
                                          nest_error *error);

/** Destroys a runtime, and the arrays and buffers that it still has. Destroy its runs, graphs,
 * rankings and modules first. No other call may be using it.
 *
 * It first waits for enqueued runs as nest_runtime_wait does, and returns their failure, if any,
 * once the runtime is destroyed. If the runtime's stream is being captured, it waits for the
 * device, as cudaFree does, and the capture goes on.
 *
 * NEST_ERROR_STATE: one of its runs, graphs, rankings or modules still exists; nothing is done.
 * NEST_ERROR_IO or NEST_ERROR_MEMORY: it is destroyed, but NESTRT_TRACE's file was not written. */
NESTI_API nest_status nest_runtime_destroy(nest_runtime *runtime, nest_error *error);

/** Returns the options that are in force, with every default filled in, or NULL if `runtime` is
 * NULL. Their `backend` is NEST_BACKEND_CPU or NEST_BACKEND_CUDA, so under `auto` this call may
 * start CUDA in order to decide. It may be called anywhere on the host.
 *
 * The runtime owns the result. Its `size` is 0, because the library's struct may be longer than
 * yours: set `size` in any copy that you pass to nest_runtime_create. */
NESTI_API const nest_options *nest_runtime_options(const nest_runtime *runtime);

/** Returns the options as nest_runtime_options does, but never starts CUDA. While `auto` is still
 * undecided, `backend` is NEST_BACKEND_AUTO, and `threads` is the only default that is filled in.
 */
NESTI_API const nest_options *nest_runtime_peek_options(const nest_runtime *runtime);

/** Returns the reason why NEST_BACKEND_AUTO chose the CPU although the machine has a GPU, such as a
 * driver that is too old. In any other case, or if `runtime` is NULL, it returns NULL. The runtime
 * owns the text. It may be called anywhere on the host. */
NESTI_API const char *nest_runtime_fallback_reason(const nest_runtime *runtime);

/** Makes the runtime's later runs and copies start after the work that is now in `stream`, a
 * cudaStream_t. Use it when their input is produced in a stream other than nest_options.stream. It
 * does not block, and does nothing on the CPU.
 *
 * NEST_ERROR_UNSUPPORTED: the stream is being captured. */
NESTI_API nest_status nest_runtime_follow(nest_runtime *runtime, void *stream, nest_error *error);

/** Makes later work in `stream`, a cudaStream_t, wait for all that a new run would wait for: the
 * work that is now in nest_options.stream, the runtime's allocations, and the streams that it was
 * told to follow. It is the reverse of nest_runtime_follow. It does not block, and does nothing on
 * the CPU.
 *
 * NEST_ERROR_UNSUPPORTED: `stream` or the runtime's stream is being captured. */
NESTI_API nest_status nest_runtime_precede(nest_runtime *runtime, void *stream, nest_error *error);

#endif
