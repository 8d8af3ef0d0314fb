/* Typed arrays: the short way to give tasks memory, and to describe a C array as a column.
 *
 *   double *x, *y;
 *   failed = NEST_UPLOAD(runtime, &x, values, n, &error) || NEST_ALLOC(runtime, &y, n, &error) ||
 *            nest_execute(runtime, NEST_CALL(square, n, .x = x, .y = y), &error) ||
 *            NEST_DOWNLOAD(runtime, squares, y, n, &error);
 *
 * An array is a plain pointer to task memory. On CUDA that is a device pointer, which the host must
 * not dereference. It belongs to its runtime, and lasts until nest_free or until the runtime is
 * destroyed. To lend host memory to CPU tasks without a copy, see buffer.h. */
#ifndef NESTRT_ARRAY_H
#define NESTRT_ARRAY_H

#include <nestrt/column.h>
#include <nestrt/detail/array_types.h>
#include <nestrt/runtime.h>

/** Allocates `count` zeroed elements of task memory, and returns a nest_status. `array` is the
 * address of the pointer to set, whose type gives the elements' size. */
#define NEST_ALLOC(runtime, array, count, error)                                                   \
  nest_alloc(runtime, (void *)(array), count, sizeof **(array), error)

/** Allocates an array in task memory, copies the `count` elements at `host` into it, and returns a
 * nest_status. `array` is the address of the pointer to set. It does not compile unless that
 * pointer and `host` have the same element type. */
#define NEST_UPLOAD(runtime, array, host, count, error)                                            \
  nest_upload(runtime, (void *)(array), host, count, NESTI_COMMON_SIZE(*(array), host), error)

/** Copies `count` elements from `array`, which is anywhere in task memory, to `host`, which has the
 * same element type. It blocks until they are there, and returns a nest_status. Wait for the runs
 * that write to them first. */
#define NEST_DOWNLOAD(runtime, host, array, count, error)                                          \
  nest_download(runtime, host, array, count, NESTI_COMMON_SIZE(host, array), error)

/** Does NEST_ALLOC for elements of `element_bytes` each. `array` is the address of a pointer to any
 * type. That pointer is set to NULL on failure, and otherwise to memory that is aligned to at least
 * 64 bytes, even for a count of 0. */
NESTI_API nest_status nest_alloc(nest_runtime *runtime, void *array, int64_t count,
                                 size_t element_bytes, nest_error *error);

/** Does NEST_UPLOAD for elements of `element_bytes` each. `array` is as for nest_alloc. */
NESTI_API nest_status nest_upload(nest_runtime *runtime, void *array, const void *host,
                                  int64_t count, size_t element_bytes, nest_error *error);

/** Does NEST_DOWNLOAD for elements of `element_bytes` each. */
NESTI_API nest_status nest_download(nest_runtime *runtime, void *host, const void *array,
                                    int64_t count, size_t element_bytes, nest_error *error);

/** Frees an array that NEST_ALLOC or NEST_UPLOAD made, or does nothing for NULL. No unfinished run
 * may be using it. The runtime searches its arrays from the newest, so if there are very many, free
 * them in the reverse order of their allocation.
 *
 * NEST_ERROR_ARGUMENT: the runtime has no such array, perhaps because it is freed already. */
NESTI_API nest_status nest_free(nest_runtime *runtime, const void *array, nest_error *error);

/** `NEST_COLUMN(array, count)` gives the nest_column that describes `count` integers, floats,
 * doubles or bools in host memory. The type is taken from the pointer, and nothing is copied. More
 * of the column's fields may follow, as in `.stride = sizeof(row)` or
 * `.memory = nest_runtime_memory(runtime)`. It can be used only inside a function. */
#define NEST_COLUMN(array, ...)                                                                    \
  __extension__({                                                                                  \
    NESTI_STATIC_ASSERT(NESTI_COLUMN_TYPE(array) != 0,                                             \
                        "NEST_COLUMN takes an array of integers, floats, doubles or bools");       \
    NESTI_VARIABLE(nest_column, nesti_column, .type = (nest_type)NESTI_COLUMN_TYPE(array),         \
                   .values = (array), .length = __VA_ARGS__)                                       \
    nesti_column;                                                                                  \
  })

#endif
