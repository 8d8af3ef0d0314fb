/* Ranking a table that is spread over the processes of an MPI communicator. Link the CMake target
 * `nestrt::mpi` to use it.
 *
 * The caller initialises MPI, with at least MPI_THREAD_FUNNELED. Functions that take a communicator
 * are collective over it, and call MPI from the calling thread alone.
 *
 * A failure in one process is returned in all of them, with a message that names the process. There
 * are two exceptions, which only some processes may see: a communicator that cannot be used, and a
 * failure of MPI itself. The latter gives NEST_ERROR_IO if MPI's error handler returns. That
 * handler is the communicator's or, for datatypes, that of MPI_COMM_SELF (before MPI 4, of
 * MPI_COMM_WORLD). */
#ifndef NESTRT_MPI_H
#define NESTRT_MPI_H

#include <nestrt/rank.h>

#include <mpi.h>

/** One process's share of a ranking. It holds whole groups, which no other process has, and all of
 * it is in host memory. Only the library creates one, and later versions may add fields. */
typedef struct nest_mpi_ranking {
  /** The groups. Their row numbers count through all the parts of the table, starting with process
   * 0's. You may read or measure this ranking, but not export it or pass it to
   * nest_ranking_destroy. */
  const nest_ranking *share;
  /** The query's key columns, with a row for each row of `share`, since those rows may have come
   * from other processes. They are packed and in one chunk, without dictionaries. Booleans are
   * NEST_BOOL, and text is NEST_LARGE_TEXT. */
  const nest_column *keys;
  const nest_column *order; /**< The query's order columns, in the same form as `keys`. */
  /** The number, in the whole table, of the first row of this process's part. */
  int64_t first_row;
  /** The size of the candidate rows that this process sent to the others. */
  int64_t bytes_sent;
} nest_mpi_ranking;

/** Creates a runtime as nest_runtime_create does, but shares out each machine among its processes.
 * Unless `options` says otherwise, the processes on a machine take its GPUs in turn, and those that
 * may run on the same processors divide them. End it with nest_runtime_destroy. */
NESTI_API nest_status nest_mpi_runtime_create(MPI_Comm communicator, const nest_options *options,
                                              nest_runtime **runtime, nest_error *error);

/** Ranks a table of which each process's query describes one part, blocks until that is done, and
 * sets `*ranking` to this process's share. A part may be empty. The caller owns the ranking, which
 * may outlive the runtime.
 *
 * The queries must agree in `k`, `fraction`, `flags`, `ties`, `missing` and directions. Their keys
 * and order columns must agree in the types and scales of their values, and in being `ordered`. The
 * ordered dictionaries of each part, and of all parts together, must settle one order.
 *
 * NEST_ERROR_UNSUPPORTED: the query asks for the result in device memory. */
NESTI_API nest_status nest_mpi_rank(nest_runtime *runtime, MPI_Comm communicator,
                                    const nest_query *query, nest_mpi_ranking **ranking,
                                    nest_error *error);

/** Does what nest_ranking_align does, for this process's part of the table, whichever processes
 * hold its rows' groups. `out` holds a number for each row of the part, in host memory. All
 * processes give the same measure, and the communicator that made the ranking. */
NESTI_API nest_status nest_mpi_ranking_align(nest_runtime *runtime, MPI_Comm communicator,
                                             const nest_mpi_ranking *ranking, nest_measure measure,
                                             double *out, nest_error *error);

/** Destroys a ranking and all that it points to. It is not collective. */
NESTI_API void nest_mpi_ranking_destroy(nest_mpi_ranking *ranking);

#endif
