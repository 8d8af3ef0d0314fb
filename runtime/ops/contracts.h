/* Each operator's contract: what it asks of its arguments, and a bound on the scratch that its
 * recipe takes. validation.h has the checks that these are written with. */
#ifndef NESTRT_OPS_CONTRACTS_H
#define NESTRT_OPS_CONTRACTS_H

#include "ops/bins.h"
#include "ops/validation.h"

#include <float.h>

/* These validate a field of `op`, and name it in any message: a count, an array of values of
 * `type`, or an array whose pointer gives its type. An array's `count` is how many elements are
 * sure to be used. */
#define NESTI_COUNT(field) nesti_validate_count(validation, #field, &op->field, &op->field##_at)
#define NESTI_VALUES(field, type, count, use)                                                      \
  nesti_validate_array(validation, #field, op->field, nesti_element_bytes(type), count, use)
#define NESTI_NUMBERS(field, count, use)                                                           \
  nesti_validate_array(validation, #field, op->field, sizeof *op->field, count, use)
#define NESTI_POSITIONS_IN(field, count, use, positions)                                           \
  nesti_validate_indices(validation, #field, op->field, op->field##32, count, use, positions)

/* ---- Scratch. Each needs validation->size to be set. ---- */

NEST_FN bool nesti_needs_grid_scope(const nesti_op_validation *validation) {
  return validation->size > NESTI_MOST_FOR_BLOCK;
}

/* Adds scratch for `arrays` arrays of 64-bit numbers, one longer than `count`, and for a mask. */
NEST_FN void nesti_need_arrays(nesti_op_validation *validation, int arrays, int64_t count) {
  validation->scratch_bytes += (8 * arrays + 1) * (count + 2);
}

/* Adds scratch for one reduce, scan or select. */
NEST_FN void nesti_need_pass(nesti_op_validation *validation, int64_t count) {
  validation->scratch_bytes +=
      nesti_needs_grid_scope(validation) ? nesti_grid_pass_bytes(count) : 0;
}

NEST_FN int64_t nesti_sort_bytes(const nesti_op_validation *validation, nest_type type,
                                 int64_t count) {
  return nesti_needs_grid_scope(validation) ? nesti_grid_sort_bytes(type, count)
                                            : nesti_team_sort_bytes(count);
}

/* The scratch to sort all groups, whatever their sizes. Each value is in one group, and the worst
 * case is many of the smallest groups that take any scratch. */
NEST_FN int64_t nesti_group_sort_bytes(const nesti_op_validation *validation, nest_type type,
                                       int64_t count, nest_groups groups) {
  const int64_t smallest = NESTI_MOST_FOR_THREAD + 1;
  const int64_t by_teams = nesti_tile_count(count, smallest) * nesti_team_sort_bytes(smallest);
  return nesti_greater(nesti_sort_bytes(validation, type, count),
                       nesti_has_groups(groups) ? by_teams + nesti_sort_bytes(validation, type, 0)
                                                : 0);
}

/* ---- Fields that several share ---- */

NEST_FN void nesti_validate_reduction(nesti_op_validation *validation, nest_reduction reduction,
                                      nest_type type, nest_type *out_type) {
  nesti_validate_type(validation, "type", type);
  nesti_require(validation, (unsigned)reduction <= NEST_REDUCE_MAX, "reduction is not valid");
  if (*out_type == 0) {
    *out_type = type;
  }
  nesti_require(validation, *out_type == type || *out_type == nesti_partial_type(type, reduction),
                "out_type is neither type nor, for a sum, the 64-bit type of its kind");
}

NEST_FN void nesti_validate_order(nesti_op_validation *validation, nest_type type,
                                  nest_direction direction) {
  nesti_validate_type(validation, "type", type);
  nesti_require(validation, (unsigned)direction <= NEST_DESCENDING, "direction is not valid");
}

/* An input and its output, which may be the same array. */
NEST_FN void nesti_validate_in_and_out(nesti_op_validation *validation, const char *in_name,
                                       const void *in, const char *out_name, void *out,
                                       nest_type type, int64_t count) {
  const int64_t bytes = nesti_element_bytes(type);
  nesti_validate_array(validation, in_name, in, bytes, count,
                       in == out ? NESTI_WRITES : NESTI_READS);
  if (in != out) {
    nesti_validate_array(validation, out_name, out, bytes, count, NESTI_WRITES_IF_GIVEN);
  }
}

/* ---- The operators ---- */

NEST_FN void nesti_validate_reduce(nesti_op_validation *validation, nest_reduce_args *op) {
  nesti_require(validation, op->reserved == 0, "reserved is not zero");
  nesti_validate_reduction(validation, op->reduction, op->type, &op->out_type);
  nesti_require(validation, !NESTI_EITHER(op, indices) || op->reduction != NEST_REDUCE_SUM,
                "a sum has no indices");
  NESTI_VALUES(in, op->type, NESTI_COUNT(count), NESTI_READS);
  const int64_t groups = nesti_validate_groups(validation, &op->groups);
  const int64_t results = nesti_has_groups(op->groups) ? groups : 1;
  NESTI_VALUES(out, op->out_type, results,
               NESTI_EITHER(op, indices) ? NESTI_WRITES_IF_GIVEN : NESTI_WRITES);
  NESTI_POSITIONS_IN(indices, results, NESTI_WRITES_IF_GIVEN, op->count);
  validation->size = nesti_greater(op->count, op->groups.count);
  nesti_need_pass(validation, op->count);
}

NEST_FN void nesti_validate_scan(nesti_op_validation *validation, nest_scan_args *op) {
  nesti_validate_reduction(validation, op->reduction, op->type, &op->out_type);
  const int64_t count = NESTI_COUNT(count);
  if (op->in != op->out || op->type != op->out_type) {
    NESTI_VALUES(in, op->type, count, NESTI_READS);
  }
  NESTI_VALUES(out, op->out_type, count, NESTI_WRITES);
  validation->size = op->count;
  nesti_need_pass(validation, op->count);
}

NEST_FN void nesti_validate_reduce_by_key(nesti_op_validation *validation,
                                          nest_reduce_by_key_args *op) {
  nesti_validate_reduction(validation, op->reduction, op->type, &op->out_type);
  nesti_validate_type(validation, "key_type", op->key_type);
  const int64_t count = NESTI_COUNT(count);
  NESTI_VALUES(keys, op->key_type, count, NESTI_READS);
  NESTI_VALUES(in, op->type, count, NESTI_READS);
  NESTI_VALUES(out_keys, op->key_type, count > 0, NESTI_WRITES_IF_GIVEN);
  NESTI_VALUES(out, op->out_type, count > 0, NESTI_WRITES_IF_GIVEN);
  NESTI_NUMBERS(out_count, 1, NESTI_WRITES_IF_GIVEN);
  validation->size = op->count;
  nesti_need_arrays(validation, 1, op->count);
  nesti_need_pass(validation, 2 * op->count);
}

NEST_FN void nesti_validate_select(nesti_op_validation *validation, nest_select_args *op) {
  nesti_require(validation, op->reserved == 0, "reserved is not zero");
  const int64_t count = NESTI_COUNT(count);
  NESTI_NUMBERS(mask, count, NESTI_READS);
  if (op->out) {
    nesti_validate_type(validation, "type", op->type);
    NESTI_VALUES(in, op->type, count, NESTI_READS);
    NESTI_VALUES(out, op->type, count > 0, NESTI_WRITES);
  }
  NESTI_POSITIONS_IN(indices, count > 0, NESTI_WRITES_IF_GIVEN, op->count);
  NESTI_NUMBERS(out_count, 1, NESTI_WRITES_IF_GIVEN);
  validation->size = op->count;
  nesti_need_pass(validation, op->count);
}

NEST_FN void nesti_validate_gather(nesti_op_validation *validation, nest_gather_args *op) {
  nesti_require(validation, op->reserved == 0, "reserved is not zero");
  nesti_validate_type(validation, "type", op->type);
  const int64_t count = NESTI_COUNT(count);
  NESTI_VALUES(in, op->type, nesti_validate_count(validation, "in_count", &op->in_count, NULL),
               NESTI_READS);
  NESTI_POSITIONS_IN(indices, count, NESTI_READS, op->in_count);
  NESTI_VALUES(out, op->type, count, NESTI_WRITES);
  validation->size = op->count;
}

NEST_FN void nesti_validate_scatter(nesti_op_validation *validation, nest_scatter_args *op) {
  nesti_require(validation, op->reserved == 0, "reserved is not zero");
  nesti_validate_type(validation, "type", op->type);
  const int64_t count = NESTI_COUNT(count);
  const int64_t places = nesti_validate_count(validation, "out_length", &op->out_length, NULL);
  NESTI_VALUES(in, op->type, count, NESTI_READS);
  NESTI_POSITIONS_IN(indices, count, NESTI_READS, places);
  NESTI_VALUES(out, op->type, places, NESTI_WRITES);
  validation->size = op->count;
  if (nesti_needs_grid_scope(validation)) {
    nesti_need_arrays(validation, 1, nesti_scatter_slots(op->count, places));
  }
}

/* Whether a range is finite and ascends, and its bins are wide enough for doubles to tell their
 * edges apart. */
NEST_FN bool nesti_can_divide(double lower, double upper, int64_t bins) {
  const double width = (upper - lower) / (double)bins;
  const double farthest = upper > -lower ? upper : -lower;
  return width >= DBL_MIN && width <= DBL_MAX && width >= farthest * DBL_EPSILON;
}

NEST_FN void nesti_validate_histogram(nesti_op_validation *validation, nest_histogram_args *op) {
  nesti_require(validation, op->reserved == 0, "reserved is not zero");
  nesti_validate_type(validation, "type", op->type);
  const int64_t bins = nesti_validate_count(validation, "bins", &op->bins, NULL);
  if (nesti_has_range(op->lower, op->upper)) {
    nesti_require(validation, bins > 0 && nesti_can_divide(op->lower, op->upper, bins),
                  "lower and upper are not a finite, ascending range that has room for its bins");
  } else {
    nesti_require(validation, !nesti_is_real(op->type), "floats need a range: set lower and upper");
  }
  NESTI_VALUES(in, op->type, NESTI_COUNT(count), NESTI_READS);
  NESTI_NUMBERS(counts, bins, NESTI_WRITES);
  validation->size = nesti_greater(op->count, bins);
  if (nesti_needs_grid_scope(validation)) {
    nesti_need_arrays(validation, 1, (nesti_histogram_parts(op->count, bins) - 1) * bins);
  }
}

NEST_FN void nesti_validate_sort(nesti_op_validation *validation, nest_sort_args *op) {
  nesti_require(validation, op->reserved == 0, "reserved is not zero");
  nesti_validate_order(validation, op->type, op->direction);
  const int64_t count = NESTI_COUNT(count);
  nesti_require(validation, count == 0 || op->out || NESTI_EITHER(op, indices) || op->out_values,
                "out, indices and out_values are all NULL");
  nesti_require(validation, count == 0 || !op->values || op->out_values, "out_values is NULL");
  nesti_validate_in_and_out(validation, "in", op->in, "out", op->out, op->type, count);
  NESTI_POSITIONS_IN(indices, count, NESTI_WRITES_IF_GIVEN, op->count);
  nesti_validate_groups(validation, &op->groups);
  validation->size = nesti_greater(op->count, op->groups.count);
  if (op->out_values) {
    nesti_validate_type(validation, "value_type", op->value_type);
    nesti_validate_in_and_out(validation, "values", op->values, "out_values", op->out_values,
                              op->value_type, count);
    nesti_need_arrays(validation, 2, op->count);
  }
  validation->scratch_bytes += nesti_group_sort_bytes(validation, op->type, op->count, op->groups);
}

NEST_FN void nesti_validate_top_k(nesti_op_validation *validation, nest_top_k_args *op) {
  nesti_validate_order(validation, op->type, op->direction);
  nesti_require(validation, op->k >= 0, "k is negative");
  const bool has_groups = nesti_has_groups(op->groups);
  nesti_require(validation, has_groups || !op->out_offsets, "out_offsets needs groups");
  const int64_t count = NESTI_COUNT(count);
  const int64_t results = nesti_lesser(count, has_groups ? op->k > 0 : nesti_greater(op->k, 0));
  NESTI_VALUES(in, op->type, count, NESTI_READS);
  NESTI_VALUES(out, op->type, results,
               NESTI_EITHER(op, indices) ? NESTI_WRITES_IF_GIVEN : NESTI_WRITES);
  NESTI_POSITIONS_IN(indices, results, NESTI_WRITES_IF_GIVEN, op->count);
  NESTI_NUMBERS(out_count, 1, NESTI_WRITES_IF_GIVEN);
  const int64_t groups = nesti_validate_groups(validation, &op->groups);
  NESTI_NUMBERS(out_offsets, groups + 1, NESTI_WRITES_IF_GIVEN);
  validation->size = nesti_greater(op->count, op->groups.count);
  nesti_need_arrays(validation, 1, op->groups.count);
  nesti_need_pass(validation, op->groups.count);
  validation->scratch_bytes += nesti_group_sort_bytes(validation, op->type, op->count, op->groups);
}

NEST_FN void nesti_validate_unique(nesti_op_validation *validation, nest_unique_args *op) {
  nesti_require(validation, op->reserved == 0, "reserved is not zero");
  nesti_validate_type(validation, "type", op->type);
  const int64_t count = NESTI_COUNT(count);
  NESTI_VALUES(in, op->type, count, NESTI_READS);
  NESTI_VALUES(out, op->type, count > 0, NESTI_WRITES_IF_GIVEN);
  NESTI_POSITIONS_IN(indices, count > 0, NESTI_WRITES_IF_GIVEN, op->count);
  NESTI_NUMBERS(counts, count > 0, NESTI_WRITES_IF_GIVEN);
  NESTI_NUMBERS(inverse, count, NESTI_WRITES_IF_GIVEN);
  NESTI_NUMBERS(out_count, 1, NESTI_WRITES_IF_GIVEN);
  validation->size = op->count;
  const int arrays = 1 + (NESTI_EITHER(op, indices) || op->inverse) +
                     (NESTI_EITHER(op, indices) || op->counts) + (op->inverse != NULL);
  nesti_need_arrays(validation, arrays, op->count);
  validation->scratch_bytes += nesti_sort_bytes(validation, op->type, op->count);
  nesti_need_pass(validation, op->count);
  nesti_need_pass(validation, op->count);
}

NEST_FN void nesti_validate_isin(nesti_op_validation *validation, nest_isin_args *op) {
  nesti_require(validation, op->reserved == 0, "reserved is not zero");
  nesti_validate_type(validation, "type", op->type);
  const int64_t count = NESTI_COUNT(count);
  NESTI_VALUES(in, op->type, count, NESTI_READS);
  NESTI_VALUES(set, op->type, NESTI_COUNT(set_count), NESTI_READS);
  NESTI_NUMBERS(mask, count, NESTI_WRITES);
  validation->size = nesti_greater(op->count, op->set_count);
  validation->scratch_bytes += 8 * nesti_set_words(op->set_count, op->count);
}

NEST_FN void nesti_validate_searchsorted(nesti_op_validation *validation,
                                         nest_searchsorted_args *op) {
  nesti_validate_type(validation, "type", op->type);
  const int64_t count = NESTI_COUNT(count);
  NESTI_VALUES(sorted, op->type, NESTI_COUNT(sorted_count), NESTI_READS);
  NESTI_VALUES(in, op->type, count, NESTI_READS);
  NESTI_POSITIONS_IN(indices, count, NESTI_WRITES, op->sorted_count);
  validation->size = op->count;
}

NEST_FN void nesti_validate_key(nesti_op_validation *validation, nest_key key, int64_t count) {
  nesti_validate_type(validation, "a key's type", key.type);
  const int64_t bytes = nesti_element_bytes(key.type);
  nesti_require(validation, key.stride % bytes == 0,
                "a key's stride is not a multiple of its type's size");
  /* An output may lie between the values of a key that is not packed. */
  const bool is_packed = key.stride == 0 || key.stride == bytes;
  nesti_validate_array(validation, "a key's array", key.values, bytes,
                       is_packed ? count : count > 0, NESTI_READS);
}

NEST_FN void nesti_validate_split(nesti_op_validation *validation, nest_split_args *op) {
  const int64_t count = NESTI_COUNT(count);
  const int keys = nesti_key_count(op);
  validation->size = op->count;
  for (int key = 0; key < NESTI_MOST_KEYS; key++) {
    if (key < keys) {
      nesti_validate_key(validation, op->keys[key], count);
      validation->scratch_bytes += nesti_sort_bytes(validation, op->keys[key].type, op->count);
    } else {
      nesti_require(validation, !op->keys[key].values, "a key follows one that is not used");
    }
  }
  NESTI_POSITIONS_IN(rows, count, NESTI_WRITES_IF_GIVEN, op->count);
  NESTI_NUMBERS(offsets, 1 + (count > 0), NESTI_WRITES_IF_GIVEN);
  NESTI_NUMBERS(out_count, 1, NESTI_WRITES_IF_GIVEN);
  nesti_need_arrays(validation, 1 + !NESTI_EITHER(op, rows) + 2 * (keys > 1), op->count);
  nesti_need_pass(validation, op->count);
}

/* Validates an operation, and fills in its defaults. In a task, it also reads the counts that are
 * behind pointers. */
NEST_FN void nesti_validate_op(nesti_op_validation *validation, nesti_op *op, bool is_in_task) {
  validation->is_in_task = is_in_task;
  validation->array_count = 0;
  validation->fault[0] = NULL;
  validation->size = 0;
  validation->scratch_bytes = 0;
  switch (op->kind) {
  case NESTI_OP_REDUCE:
    nesti_validate_reduce(validation, &op->as.reduce);
    break;
  case NESTI_OP_SCAN:
    nesti_validate_scan(validation, &op->as.scan);
    break;
  case NESTI_OP_REDUCE_BY_KEY:
    nesti_validate_reduce_by_key(validation, &op->as.reduce_by_key);
    break;
  case NESTI_OP_SELECT:
    nesti_validate_select(validation, &op->as.select);
    break;
  case NESTI_OP_GATHER:
    nesti_validate_gather(validation, &op->as.gather);
    break;
  case NESTI_OP_SCATTER:
    nesti_validate_scatter(validation, &op->as.scatter);
    break;
  case NESTI_OP_HISTOGRAM:
    nesti_validate_histogram(validation, &op->as.histogram);
    break;
  case NESTI_OP_SORT:
    nesti_validate_sort(validation, &op->as.sort);
    break;
  case NESTI_OP_TOP_K:
    nesti_validate_top_k(validation, &op->as.top_k);
    break;
  case NESTI_OP_UNIQUE:
    nesti_validate_unique(validation, &op->as.unique);
    break;
  case NESTI_OP_ISIN:
    nesti_validate_isin(validation, &op->as.isin);
    break;
  case NESTI_OP_SEARCHSORTED:
    nesti_validate_searchsorted(validation, &op->as.searchsorted);
    break;
  case NESTI_OP_SPLIT:
    nesti_validate_split(validation, &op->as.split);
    break;
  }
}

#endif
