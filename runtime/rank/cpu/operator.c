/* The ranking operator on a large table, on the CPU. The ranking runs inside a task, on that task's
 * worker, and other workers join its parallel loops as they become free. */
#include "rank/operator.h"

#include "core/runtime.h"
#include "cpu/job_for.h"
#include "rank/backends.h"

enum {
  SLICE_ROWS = 1 << 16
};

typedef struct query_storage {
  nest_column keys[NESTI_RANK_COLUMNS];
  nest_order order[NESTI_RANK_COLUMNS];
  nest_filter mask;
} query_storage;

static nest_column column_of(nest_key key, int64_t count) {
  return (nest_column){
      .type = key.type, .length = count, .values = key.values, .stride = key.stride};
}

static nest_query query_of(const nesti_rank_op *op, query_storage *storage) {
  const nest_rank_args *args = &op->args;
  for (int i = 0; i < NESTI_RANK_COLUMNS; i++) {
    storage->keys[i] = column_of(args->keys[i], args->count);
    storage->order[i] =
        (nest_order){column_of(args->order[i].key, args->count), args->order[i].direction};
  }
  storage->mask = (nest_filter){column_of((nest_key){args->mask, NEST_UINT8, 0}, args->count),
                                NEST_NOT_EQUAL,
                                {.type = NEST_INT64}};
  return (nest_query){.size = sizeof(nest_query),
                      .k = args->k,
                      .keys = storage->keys,
                      .key_count = (size_t)op->key_count,
                      .order = storage->order,
                      .order_count = (size_t)op->order_count,
                      .filters = &storage->mask,
                      .filter_count = args->mask != NULL,
                      .ties = args->ties,
                      .missing = args->missing,
                      .row_count = args->count};
}

typedef struct delivery {
  const nest_ranking *from;
  const nest_rank_args *to;
} delivery;

static void copy_words(void *to, const void *from, int64_t count, int64_t slice) {
  const int64_t begin = slice * SLICE_ROWS;
  if (to && begin < count) {
    memcpy((char *)to + 8 * begin, (const char *)from + 8 * begin,
           8 * (size_t)nesti_min(SLICE_ROWS, count - begin));
  }
}

static void deliver_slice(void *context, int64_t slice, int worker) {
  (void)worker;
  const delivery *pass = context;
  copy_words(pass->to->rows, pass->from->rows, pass->from->row_count, slice);
  copy_words(pass->to->ranks, pass->from->ranks, pass->from->row_count, slice);
  copy_words(pass->to->offsets, pass->from->offsets, pass->from->group_count + 1, slice);
}

int64_t nesti_rank_on_worker(nest_task *t, const nesti_rank_op *op, bool may_spawn) {
  const int workers = may_spawn ? nesti_pool_size(t->cpu.worker->run->runtime) : 1;
  query_storage storage;
  const nest_query query = query_of(op, &storage);
  nesti_result *result = NULL;
  nest_error error;
  const nest_status status = nesti_rank_in_task(t, workers, &query, &result, &error);
  int64_t count = -1;
  if (status == NEST_OK) {
    const nest_ranking *ranking = &result->ranking;
    if (nesti_check_capacity(t, &op->args, ranking->row_count, ranking->group_count)) {
      count = ranking->row_count;
      nesti_task_for(t, workers, count / SLICE_ROWS + 1, deliver_slice,
                     &(delivery){ranking, &op->args});
      nesti_write_rank_counts(&op->args, count, ranking->group_count);
    }
  } else if (status != NEST_ERROR_CANCELLED) { /* Then the run has stopped already. */
    nesti_fail(t, status, error.message);
  }
  nesti_result_destroy(&result);
  return count;
}

NEST_CPU_TASK(nesti_rank_by_workers, nesti_rank_op, NEST_THREAD) {
  nesti_rank_on_worker(t, args, true);
}

void nesti_spawn_large_ranking_cpu(nest_task *t, const nesti_rank_op *op) {
  NEST_SPAWN_WITH(t, nesti_rank_by_workers, nest_grid_1d(1), *op);
}
