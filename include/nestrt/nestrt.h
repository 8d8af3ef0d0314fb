/* nestrt runs nested, irregular parallel work on CUDA devices and on the CPU. This header includes
 * all the others, except arrow.h, dlpack.h and mpi.h.
 *
 * These rules hold unless a declaration says otherwise:
 *
 *  - A function that returns nest_status takes a pointer to a nest_error last, which may be NULL.
 *    On failure it fills that in, sets any handle that it would have returned to NULL, and leaves
 *    the caller nothing to free.
 *  - Every such function can return NEST_ERROR_ARGUMENT and NEST_ERROR_MEMORY, and on a CUDA
 *    runtime NEST_ERROR_DEVICE. A declaration lists its further errors.
 *  - Pointer arguments stay the caller's, and are used only until the call returns.
 *  - What takes a `t` is for use inside a task. Any other function is for the host: it may be
 *    called from any thread, and from several at once, but not from a task.
 *  - A destroy function accepts NULL, and then does nothing.
 *
 * "Task memory" is memory that a runtime's tasks can use: device memory on CUDA, and any host
 * memory on the CPU. NEST_ALLOC and nest_buffer_create provide it on either back end.
 */
#ifndef NESTRT_NESTRT_H
#define NESTRT_NESTRT_H

/* So that this header may stand inside extern "C". */
#ifdef __cplusplus
extern "C++" {
#endif

#include <nestrt/array.h>
#include <nestrt/buffer.h>
#include <nestrt/column.h>
#include <nestrt/cuda.h>
#include <nestrt/graph.h>
#include <nestrt/groups.h>
#include <nestrt/module.h>
#include <nestrt/ops.h>
#include <nestrt/rank.h>
#include <nestrt/run.h>
#include <nestrt/runtime.h>
#include <nestrt/status.h>
#include <nestrt/task.h>
#include <nestrt/team.h>
#include <nestrt/trace.h>

#ifdef __cplusplus
}
#endif

#endif
