/* Buffers, copies and pools: untyped task memory on either back end. The typed arrays of array.h
 * are simpler for most programs; a buffer can also lend host memory to CPU tasks without a copy,
 * and back a pool. A CUDA application may instead give tasks its own device pointers. */
#ifndef NESTRT_BUFFER_H
#define NESTRT_BUFFER_H

#include <nestrt/runtime.h>

/** A block of task memory. It belongs to its runtime, and lasts until nest_buffer_destroy or until
 * the runtime is destroyed. */
typedef struct nest_buffer nest_buffer;

/** Creates a buffer of `bytes` zeros, aligned to at least 64 bytes, and sets `*buffer` to it. */
NESTI_API nest_status nest_buffer_create(nest_runtime *runtime, size_t bytes, nest_buffer **buffer,
                                         nest_error *error);

/** Creates a buffer with unspecified contents, without waiting for the device, as cudaMallocAsync
 * does. The runtime's later runs and copies may use it at once. Other CUDA work may use it after
 * one of those has finished, or after nest_runtime_precede on its stream. */
NESTI_API nest_status nest_buffer_create_async(nest_runtime *runtime, size_t bytes,
                                               nest_buffer **buffer, nest_error *error);

/** Creates a buffer that holds the `bytes` at `host`, and sets `*buffer` to it.
 *
 * On CUDA, and in the CPU's checking mode, the buffer is a copy. Otherwise it is the host memory
 * itself, which must outlive the buffer, and be writable if tasks write to it. To get the same
 * results everywhere, fetch what tasks wrote with nest_buffer_read, and change the buffer only
 * through tasks or nest_copy. */
NESTI_API nest_status nest_buffer_wrap(nest_runtime *runtime, const void *host, size_t bytes,
                                       nest_buffer **buffer, nest_error *error);

/** Returns the buffer's address, to be given to tasks, or NULL if `buffer` is NULL. On CUDA it is a
 * device pointer, which the host must not dereference. */
NESTI_API void *nest_buffer_data(const nest_buffer *buffer);

/** Copies the whole buffer to `host`, and blocks until it is there. Nothing is copied if the buffer
 * wraps that same memory. Wait for the runs that write to the buffer first. */
NESTI_API nest_status nest_buffer_read(const nest_buffer *buffer, void *host, nest_error *error);

/** Destroys a buffer. No unfinished run may be using it. Wrapped host memory stays the caller's. */
NESTI_API void nest_buffer_destroy(nest_buffer *buffer);

/** Copies `bytes` from `from` to `to`, and blocks until that is done. Each may be in host memory or
 * in task memory. If the two addresses are equal, nothing is copied.
 *
 * NEST_ERROR_ARGUMENT: the two ranges overlap in any other way. */
NESTI_API nest_status nest_copy(nest_runtime *runtime, void *to, const void *from, size_t bytes,
                                nest_error *error);

/** An array from which tasks take items with nest_pool_alloc, for results that must outlive their
 * run, such as the nodes of a tree. Make one with nest_buffer_pool, and pass it to tasks by value.
 */
typedef struct nest_pool {
  void *items; /**< The first item, in task memory. */
  /** The number of items that are taken, in task memory. Between runs, the host may read or set it
   * with nest_copy. */
  int64_t *used;
  int64_t capacity;   /**< How many items the pool can hold. */
  int64_t item_bytes; /**< The size of one item. */
} nest_pool;

/** Sets `*pool` to an empty pool that divides `buffer` into items of `item_bytes` each. The pool
 * lasts as long as the buffer, and a second call empties it. No unfinished run may be using the
 * buffer. */
NESTI_API nest_status nest_buffer_pool(nest_buffer *buffer, size_t item_bytes, nest_pool *pool,
                                       nest_error *error);

#endif
