/* Ranking as an operator: NEST_RANK, in nestrt/ops.h. In the common subset of C11 and C++17.
 *
 * operator_call.c makes its nest_call, and operator.c has its task. That gives a small table to one
 * team (team_ranking.h), so that any number of them share a few launches. A large one goes to the
 * code that nest_rank uses: cpu/operator.c, or device/rank/spawn.cu. */
#ifndef NESTRT_RANK_OPERATOR_H
#define NESTRT_RANK_OPERATOR_H

#include "ops/validation.h"
#include "rank/rules.h"

enum {
  NESTI_RANK_COLUMNS =
      sizeof(((nest_rank_args *)NULL)->keys) / sizeof(nest_key), /* Of each kind. */
  NESTI_MOST_ROWS_FOR_DEVICE_TEAM = 4096,
  NESTI_MOST_ROWS_FOR_CPU_TEAM = 256,
  /* The scratch of the operator's own task, for describing the columns to the device. */
  NESTI_RANK_TASK_SCRATCH_BYTES = 2048
};

/* An operation that has been validated: no count is behind a pointer, the defaults are filled in,
 * k is at most the count, and both are 0 if either is. */
typedef struct nesti_rank_op {
  nest_rank_args args;
  int key_count;
  int order_count;
} nesti_rank_op;

/* Spawns the ranking of a table that is too large for one team, with one spawn. */
NESTI_DECLARE_BODIES(void, nesti_spawn_large_ranking, nesti_rank_op)

/* On the CPU: ranks on the task's own worker, which others help if `may_spawn`. Returns the number
 * of kept rows, or -1 if the run has stopped. */
NESTI_EXTERN int64_t nesti_rank_on_worker(nest_task *t, const nesti_rank_op *op, bool may_spawn);

/* The keys, and then the order columns. */
NEST_FN nest_key nesti_rank_column(const nesti_rank_op *op, int number) {
  return number < op->key_count ? op->args.keys[number]
                                : op->args.order[number - op->key_count].key;
}

NEST_FN bool nesti_rank_column_descends(const nesti_rank_op *op, int number) {
  return number >= op->key_count &&
         op->args.order[number - op->key_count].direction == NEST_DESCENDING;
}

NEST_FN int64_t nesti_key_stride(nest_key key) {
  return key.stride ? key.stride : nesti_type_bytes(key.type);
}

/* Fails the run, and returns false, if a result does not fit the outputs. */
NEST_FN bool nesti_check_capacity(nest_task *t, const nest_rank_args *args, int64_t rows,
                                  int64_t groups) {
  const bool rows_fit = rows <= args->capacity;
  if (rows_fit && groups <= args->group_capacity) {
    return true;
  }
  nesti_fail(t, NEST_ERROR_CAPACITY,
             rows_fit ? "the ranking keeps more groups than its group_capacity"
                      : "the ranking keeps more rows than its capacity");
  return false;
}

NEST_FN void nesti_write_rank_counts(const nest_rank_args *args, int64_t rows, int64_t groups) {
  if (args->out_count) {
    *args->out_count = rows;
  }
  if (args->out_group_count) {
    *args->out_group_count = groups;
  }
}

/* The scratch that one team takes: five lists, and that of a sort for each column. */
NEST_FN int64_t nesti_team_ranking_bytes(const nesti_rank_op *op) {
  const int64_t count = op->args.count;
  return 40 * (count + 1) + (op->key_count + op->order_count) * nesti_team_sort_bytes(count);
}

/* Checks a key or an order column against the outputs, and returns whether it is in use. */
NESTI_OUTLINED bool nesti_validate_rank_column(nesti_op_validation *validation, const char *name,
                                               nest_key key, bool may_be_used, int64_t count) {
  if (!key.values && key.type == 0) {
    return false;
  }
  if (!may_be_used) {
    nesti_note_fault(validation, name, " follows one that is not used", "");
  }
  if (!nesti_type_is_integer(key.type) && key.type != NEST_FLOAT32 && key.type != NEST_FLOAT64) {
    nesti_note_fault(validation, name, " is not of integers, floats or doubles", "");
  }
  const int bytes = nesti_type_bytes(key.type);
  if (key.stride % bytes != 0) {
    nesti_note_fault(validation, name, " has a stride that is not a multiple of its type's size",
                     "");
  }
  /* The list of arrays has no room for all the columns, which need not be checked against each
   * other. An output may lie between the values of one that is not packed. */
  const int listed = validation->array_count;
  nesti_validate_array(validation, name, key.values, bytes,
                       nesti_key_stride(key) == bytes ? count : count > 0, NESTI_READS);
  validation->array_count = listed;
  return true;
}

NEST_FN void nesti_validate_rank_outputs(nesti_op_validation *validation, nest_rank_args *args) {
  nesti_validate_count(validation, "capacity", &args->capacity, NULL);
  nesti_validate_count(validation, "group_capacity", &args->group_capacity, NULL);
  if (args->group_capacity == 0 || !args->offsets) {
    args->group_capacity = args->capacity;
  }
  nesti_validate_array(validation, "rows", args->rows, 8, args->capacity, NESTI_WRITES);
  nesti_validate_array(validation, "ranks", args->ranks, 8, args->capacity, NESTI_WRITES_IF_GIVEN);
  nesti_validate_array(validation, "offsets", args->offsets, 8, args->group_capacity + 1,
                       NESTI_WRITES_IF_GIVEN);
  nesti_validate_array(validation, "out_count", args->out_count, 8, 1, NESTI_WRITES_IF_GIVEN);
  nesti_validate_array(validation, "out_group_count", args->out_group_count, 8, 1,
                       NESTI_WRITES_IF_GIVEN);
}

/* Validates op->args, and fills in the rest of `op`. In a task, it also reads a count that is
 * behind a pointer. */
NESTI_OUTLINED void nesti_validate_rank(nesti_op_validation *validation, nesti_rank_op *op,
                                        bool is_in_task) {
  nest_rank_args *args = &op->args;
  validation->is_in_task = is_in_task;
  validation->array_count = 0;
  validation->fault[0] = NULL;
  nesti_require(validation, args->k >= 0, "k is negative");
  nesti_require(validation, (unsigned)args->ties <= NEST_TIES_LAST, "ties is not valid");
  nesti_require(validation, (unsigned)args->missing <= NEST_MISSING_FIRST, "missing is not valid");
  const int64_t count = nesti_validate_count(validation, "count", &args->count, &args->count_at);
  nesti_validate_rank_outputs(validation, args);
  nesti_validate_array(validation, "mask", args->mask, 1, count, NESTI_OPTIONAL);
  op->key_count = op->order_count = 0;
  for (int i = 0; i < NESTI_RANK_COLUMNS; i++) {
    const nest_order_key order = args->order[i];
    nesti_require(validation, (unsigned)order.direction <= NEST_DESCENDING && order.reserved == 0,
                  "an order column's direction is not valid, or its reserved is not zero");
    op->key_count +=
        nesti_validate_rank_column(validation, "a key", args->keys[i], op->key_count == i, count);
    op->order_count += nesti_validate_rank_column(validation, "an order column", order.key,
                                                  op->order_count == i, count);
  }
  args->k = nesti_lesser(args->k, args->count);
  args->count = args->k > 0 ? args->count : 0;
  args->ties = op->order_count > 0 || args->ties == NEST_TIES_LAST ? args->ties : NEST_TIES_FIRST;
}

#endif
