/* Operators at team scope. The calling task's own team does the work, at any length, and the
 * results are there when the call returns.
 *
 * The whole team makes the call, with the same arguments. Inside a team loop, each iteration makes
 * its own call, and works alone. Arrays may lie in team memory, but in a lane's own variables only
 * if that lane works alone. Temporary storage is the task's scratch: it counts towards a declared
 * `.scratch_bytes`, and is released before the call returns. */
#ifndef NESTRT_TEAM_H
#define NESTRT_TEAM_H

#include <nestrt/ops.h>

#include <nestrt/detail/team.h>

/** Performs an operation of ops.h, such as `NEST_SORT(in, count, out)`. Every lane gets the number
 * of results, as an int64_t: for example the kept values of a NEST_SELECT, or the groups of a
 * NEST_SPLIT. It gives -1 if the operation has failed the run. */
#define nest_team_op(t, operation) NESTI_TEAM_OP(t, operation)

/** Gives every lane the sum of the `count` values at `in`. A sum of integers has 64 bits, and a sum
 * of 16-bit floats is a float. */
#define nest_team_sum(t, in, count) NESTI_TEAM_SUM(t, in, count)

/** Gives every lane the least of the `count` values at `in`, as NEST_REDUCE_MIN defines it. */
#define nest_team_min(t, in, count) NESTI_TEAM_BEST(t, NEST_REDUCE_MIN, in, count)

/** Gives every lane the greatest of the `count` values at `in`, as NEST_REDUCE_MAX defines it. */
#define nest_team_max(t, in, count) NESTI_TEAM_BEST(t, NEST_REDUCE_MAX, in, count)

/** Gives every lane the first position of the least of the `count` values at `in`, or -1 if `count`
 * is 0. */
#define nest_team_argmin(t, in, count) (NESTI_TEAM_REDUCE(t, NEST_REDUCE_MIN, in, count).index)

/** Gives every lane the first position of the greatest of the `count` values at `in`, or -1 if
 * `count` is 0. */
#define nest_team_argmax(t, in, count) (NESTI_TEAM_REDUCE(t, NEST_REDUCE_MAX, in, count).index)

/** Evaluates the expression `condition` for each `i` from 0 up to `count`, as a team loop that
 * declares `i`. It writes each `i` for which the condition holds to `indices`, in ascending order,
 * and gives every lane their number. `indices` is an array of int64_t or int32_t. */
#define NEST_TEAM_WHERE(t, i, count, indices, condition)                                           \
  NESTI_TEAM_WHERE(t, i, count, indices, condition)

#endif
