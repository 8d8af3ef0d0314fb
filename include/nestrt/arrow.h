/* Taking tables from Arrow, and giving rankings to it, without a copy. It uses Arrow's C data,
 * stream and device interfaces, and needs no Arrow library.
 *
 * This header declares Arrow's structs unless they are declared already. So that it never hides
 * Arrow's own header, nestrt.h does not include it. If you use both, include this one after
 * Arrow's. */
#ifndef NESTRT_ARROW_H
#define NESTRT_ARROW_H

#include <nestrt/detail/arrow_abi.h>
#include <nestrt/rank.h>

/** Arrow data that the library holds, and can describe as the columns of a query. A struct array
 * has a column for each of its children, and any other array is one column. Only the library
 * creates a table, and later versions may add fields. */
typedef struct nest_table {
  int64_t row_count;    /**< The number of rows, in all batches together. */
  int64_t column_count; /**< The number of columns. */
  /** The columns' names, units and time zones. The table owns it. */
  const struct ArrowSchema *schema;
} nest_table;

/** Makes a table of one array or record batch in host memory, and sets `*table` to it. The caller
 * owns the table, and ends it with nest_table_destroy.
 *
 * This function and the next three take over their Arrow arguments, which are marked released on
 * return, even after a failure. */
NESTI_API nest_status nest_table_from_arrow(struct ArrowSchema *schema, struct ArrowArray *array,
                                            nest_table **table, nest_error *error);

/** Makes a table as nest_table_from_arrow does, by reading a stream to its end. Each batch becomes
 * a chunk of every column.
 *
 * NEST_ERROR_IO: the stream failed; the message is its producer's. */
NESTI_API nest_status nest_table_from_arrow_stream(struct ArrowArrayStream *stream,
                                                   nest_table **table, nest_error *error);

/** Makes a table as nest_table_from_arrow does, of an array on the CPU or on the runtime's CUDA
 * device. The runtime's later work starts after the array's sync event. The table is for use with
 * that runtime, but may outlive it.
 *
 * NEST_ERROR_UNSUPPORTED: the runtime cannot reach the array's device. */
NESTI_API nest_status nest_table_from_arrow_device(nest_runtime *runtime,
                                                   struct ArrowSchema *schema,
                                                   struct ArrowDeviceArray *array,
                                                   nest_table **table, nest_error *error);

/** Makes a table as nest_table_from_arrow_device does, by reading a stream of such arrays to its
 * end.
 *
 * NEST_ERROR_IO: the stream failed; the message is its producer's. */
NESTI_API nest_status nest_table_from_arrow_device_stream(nest_runtime *runtime,
                                                          struct ArrowDeviceArrayStream *stream,
                                                          nest_table **table, nest_error *error);

/** Sets `*column` to a description of the column called `name`, or of the only column if `name` is
 * NULL. The description is valid for as long as the table. The column has the order that its Arrow
 * type defines. Dates, times and durations are given as their stored integers, and a few rare types
 * are converted into memory that the table owns. Several threads may call it at once.
 *
 * NEST_ERROR_ARGUMENT: no column has that name, or several have.
 * NEST_ERROR_UNSUPPORTED: no nest_type fits this column, or it has an extension type whose order is
 * not known. The other columns can still be used. */
NESTI_API nest_status nest_table_column(const nest_table *table, const char *name,
                                        nest_column *column, nest_error *error);

/** Describes a column as nest_table_column does, but finds it by its `index`, counted from 0. */
NESTI_API nest_status nest_table_column_at(const nest_table *table, int64_t index,
                                           nest_column *column, nest_error *error);

/** Describes a column as nest_table_column_at does, but takes an extension type whose order is not
 * known as the type that stores it. Use it if you know that the two orders agree, or for a key,
 * which needs only equal values to be together. */
NESTI_API nest_status nest_table_storage_at(const nest_table *table, int64_t index,
                                            nest_column *column, nest_error *error);

/** Destroys a table and releases its Arrow data. No unfinished run may be using it. */
NESTI_API void nest_table_destroy(nest_table *table);

/** Exports a ranking as a record batch with a row for each group. Its columns are `rows`, a large
 * list of int64, and `ranks`, a large list of double. Columns and items are marked nullable, as
 * Arrow's are by default, but hold no nulls.
 *
 * On success `array` owns the ranking, and releasing the array, from any thread, destroys it. Until
 * then nest_runtime_destroy may fail with NEST_ERROR_STATE. `schema` is released separately, at any
 * time. After a failure the caller still owns the ranking.
 *
 * NEST_ERROR_UNSUPPORTED: the ranking is in device memory. */
NESTI_API nest_status nest_ranking_to_arrow(nest_ranking *ranking, struct ArrowSchema *schema,
                                            struct ArrowArray *array, nest_error *error);

/** Exports a ranking as nest_ranking_to_arrow does, as a stream of that one batch. On success the
 * stream owns the ranking, and passes it on with the batch. */
NESTI_API nest_status nest_ranking_to_arrow_stream(nest_ranking *ranking,
                                                   struct ArrowArrayStream *stream,
                                                   nest_error *error);

/** Exports a ranking as nest_ranking_to_arrow does, but from either host or device memory. The data
 * is complete, so the array has no sync event. */
NESTI_API nest_status nest_ranking_to_arrow_device(nest_ranking *ranking,
                                                   struct ArrowSchema *schema,
                                                   struct ArrowDeviceArray *array,
                                                   nest_error *error);

#endif
