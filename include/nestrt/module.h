/* Modules: task files that a program compiles and loads while it runs. They need only libnestrt.so,
 * and a C compiler for the CPU or NVRTC and nvJitLink for CUDA. A module's code runs with your
 * program's rights, so compile only what you trust. */
#ifndef NESTRT_MODULE_H
#define NESTRT_MODULE_H

#include <nestrt/run.h>

/** A task file that has been compiled and loaded into one runtime. Its tasks can spawn each other
 * and use the operators, but cannot spawn those of the program or of another module. */
typedef struct nest_module nest_module;

/** The source code of a module. Start from NEST_SOURCE_INIT, and set at least `text`. */
typedef struct nest_source {
  size_t size; /**< The size of this struct, which NEST_SOURCE_INIT sets. */
  /** The contents of the task file, ending in a zero byte. It may include nestrt's headers, and
   * `<math.h>`, `<stdint.h>`, `<stddef.h>`, `<stdbool.h>`, `<float.h>`, `<limits.h>` and
   * `<string.h>`. */
  const char *text;
  /** The file's name in messages and profiles. The default is "module.c". */
  const char *name;
  /** If this is not NULL, it receives all that the compiler says, cut to fit and ending in a zero
   * byte. It is left empty if the module came from the cache. */
  char *log;
  size_t log_bytes; /**< The size of `log`. */
} nest_source;

/** The initialiser of a nest_source that has no text yet. */
#ifdef __cplusplus
#define NEST_SOURCE_INIT                                                                           \
  { sizeof(nest_source), NULL, NULL, NULL, 0 }
#else
#define NEST_SOURCE_INIT                                                                           \
  { .size = sizeof(nest_source) }
#endif

/** Compiles a task file for the runtime's back end, loads it, and sets `*module` to it. If the same
 * text has been compiled before, it comes from the user's cache, which is in `~/.cache/nestrt` or
 * the folder that NESTRT_CACHE names. Runs may be in progress meanwhile. The caller owns the
 * module, and passes it to nest_module_destroy before destroying the runtime.
 *
 * NEST_ERROR_ARGUMENT: the text does not compile; the message has the first error, with its line.
 * NEST_ERROR_UNSUPPORTED: the compiler is missing; the message says how to install it.
 * NEST_ERROR_CANCELLED: a signal ended the compiler.
 * NEST_ERROR_IO: the compiler had nowhere to write. */
NESTI_API nest_status nest_module_create(nest_runtime *runtime, const nest_source *source,
                                         nest_module **module, nest_error *error);

/** Sets `*call` to a call of the module's task that is named `task`, with a copy of the
 * `args_bytes` at `args` as its argument struct. The call can be started on the module's runtime
 * for as long as the module exists. This does not block, and is cheap enough to do for each launch.
 *
 * NEST_ERROR_ARGUMENT: there is no such task, or its argument struct has another size. */
NESTI_API nest_status nest_module_call(const nest_module *module, const char *task, nest_grid grid,
                                       const void *args, size_t args_bytes, nest_call *call,
                                       nest_error *error);

/** Unloads a module. Every run of its tasks must have finished, and no graph that holds one of its
 * calls, nor a CUDA graph that captured one, may be launched again. */
NESTI_API void nest_module_destroy(nest_module *module);

#endif
