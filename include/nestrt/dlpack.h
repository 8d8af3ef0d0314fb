/* Taking arrays from DLPack 1, and giving rankings to it, without a copy.
 *
 * This header only names DLPack's tensor type. To look inside a tensor, include DLPack's own header
 * too, before or after this one. */
#ifndef NESTRT_DLPACK_H
#define NESTRT_DLPACK_H

#include <nestrt/rank.h>

struct DLManagedTensorVersioned;

/** Sets `*column` to a description of column `index` of a two-dimensional tensor or, with an index
 * of 0, of a one-dimensional tensor. The tensor stays the caller's, and must last while the column
 * is used.
 *
 * DLPack carries no stream. So on a CUDA runtime, if the data is being produced in a stream other
 * than the runtime's, call nest_runtime_follow. On a CPU runtime, the data must be complete before
 * the call that uses the column.
 *
 * NEST_ERROR_UNSUPPORTED: the tensor has another major version, an element type that is no
 * nest_type or a stride of zero, or is on a device that the runtime cannot reach. */
NESTI_API nest_status nest_column_from_dlpack(const nest_runtime *runtime,
                                              const struct DLManagedTensorVersioned *tensor,
                                              int64_t index, nest_column *column,
                                              nest_error *error);

/** Exports a ranking's arrays as one-dimensional tensors, which the caller owns and ends by calling
 * their deleters. Pass NULL for those that you do not want, but not for all three.
 *
 * On success the tensors together own the ranking, and the last deleter to be called, on any
 * thread, destroys it. Until then nest_runtime_destroy may fail with NEST_ERROR_STATE. After a
 * failure the caller still owns the ranking. */
NESTI_API nest_status nest_ranking_to_dlpack(nest_ranking *ranking,
                                             struct DLManagedTensorVersioned **rows,
                                             struct DLManagedTensorVersioned **ranks,
                                             struct DLManagedTensorVersioned **offsets,
                                             nest_error *error);

#endif
