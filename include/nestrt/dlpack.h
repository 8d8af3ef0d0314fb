/* Arrays in and rankings out, without a copy, through DLPack 1.
 *
 * This header declares DLPack's types unless they are declared already. So that it never hides
 * DLPack's own header, <nestrt/nestrt.h> leaves it out: include it after DLPack's, if you use both.
 */
#ifndef NESTRT_DLPACK_H
#define NESTRT_DLPACK_H

#include <nestrt/detail/dlpack_abi.h>
#include <nestrt/rank.h>

/* Headers older than DLPack 1.0 lack it. */
struct DLManagedTensorVersioned;

/** Describes column `index` of a two-dimensional tensor, or with index 0 a one-dimensional one. The
 * caller keeps the tensor, which must outlast the use of the column. DLPack carries no stream: if
 * device data is not complete in the runtime's own, call nest_runtime_follow.
 * NEST_ERROR_UNSUPPORTED: another major version, an element that is no nest_type, a stride of zero,
 * or a device that the runtime cannot reach. */
NESTI_API nest_status nest_column_from_dlpack(const nest_runtime *runtime,
                                              const struct DLManagedTensorVersioned *tensor,
                                              int64_t index, nest_column *column,
                                              nest_error *error);

/** Turns a ranking's arrays into one-dimensional tensors, which the caller owns. Pass NULL for
 * those that you do not want, but not for all.
 *
 * Success passes the ranking to the tensors: the last deleter, on any thread, destroys it, and must
 * run before the runtime is destroyed. After a failure the caller still owns the ranking. */
NESTI_API nest_status nest_ranking_to_dlpack(nest_ranking *ranking,
                                             struct DLManagedTensorVersioned **rows,
                                             struct DLManagedTensorVersioned **ranks,
                                             struct DLManagedTensorVersioned **offsets,
                                             nest_error *error);

#endif
