/* The ranking operator on a large table (runtime/rank/operator.h): describes its columns in
 * scratch, and spawns the task that nest_rank's own work is made of. */
#include "rank/cuda/plan.h"
#include "rank/operator.h"

NEST_DECLARE_TASK(nesti_rank, nesti_rank_args);

namespace {

struct descriptions {
  nesti_device_column columns[2 * NESTI_RANK_COLUMNS];
  nesti_device_array arrays[2 * NESTI_RANK_COLUMNS];
  nesti_device_filter mask;
};

static_assert(sizeof(descriptions) <= NESTI_RANK_TASK_SCRATCH_BYTES);

/* A column that is not plain is read through `array`. */
__device__ nesti_device_column describe(nest_key key, int64_t rows, nesti_device_array *array) {
  nesti_device_column column = {};
  column.type = key.type;
  column.may_be_missing = nesti_type_is_float(key.type);
  if (nesti_key_stride(key) == nesti_type_bytes(key.type)) {
    column.values = key.values;
    column.plain_type = key.type;
    return column;
  }
  *array = {};
  array->values = static_cast<const char *>(key.values);
  array->stride = key.stride;
  array->length = rows;
  array->type = key.type;
  column.chunks = array;
  column.chunk_count = 1;
  return column;
}

__device__ nesti_device_query describe_query(const nesti_rank_op &op, descriptions *made) {
  const nest_rank_args &args = op.args;
  for (int i = 0; i < op.key_count + op.order_count; i++) {
    made->columns[i] = describe(nesti_rank_column(&op, i), args.count, &made->arrays[i]);
    made->columns[i].descending = nesti_rank_column_descends(&op, i);
  }
  made->mask = {};
  made->mask.column = describe({args.mask, NEST_UINT8, 0}, args.count, nullptr);
  made->mask.range = {0, 0, true}; /* All but zero. */

  nesti_device_query query = {};
  query.keys = made->columns;
  query.order = made->columns + op.key_count;
  query.filters = &made->mask;
  query.key_count = op.key_count;
  query.order_count = op.order_count;
  query.filter_count = args.mask != nullptr;
  query.rows = static_cast<uint32_t>(args.count);
  query.k = static_cast<uint32_t>(args.k);
  query.ties = args.ties;
  query.missing = args.missing;
  query.hash_seed = static_cast<uint64_t>(clock64()); /* So that nobody can prepare a slow table. */
  return query;
}

} // namespace

NESTI_PORTABLE_BODY(void, nesti_spawn_large_ranking)(nest_task *t, const nesti_rank_op *op) {
  const nest_rank_args &args = op->args;
  if (args.count > NESTI_DEVICE_MAX_ROWS) {
    nesti_fail(t, NEST_ERROR_CAPACITY, "rank: count is over the limit of 2147483646 on CUDA");
    return;
  }
  descriptions *made = nest_scratch(t, descriptions, 1);
  if (!made) {
    return;
  }
  const nesti_rank_output output = {
      args.rows,
      args.ranks,
      args.offsets,
      args.out_count,
      args.out_group_count,
      static_cast<uint32_t>(nesti_lesser(args.capacity, args.count)),
      static_cast<uint32_t>(nesti_lesser(args.group_capacity, args.count))};
  nest_grid grid = nest_grid_1d(1);
  grid.scratch_bytes = nesti_rank_workspace_bytes(args.count);
  NEST_SPAWN_GRID(t, nesti_rank, grid, .query = describe_query(*op, made), .output = output,
                  .must_fit = true);
}
