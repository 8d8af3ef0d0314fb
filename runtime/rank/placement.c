/* Under `auto`, a table in host memory goes to the device only if that should be faster. The device
 * ranks much faster than a table can reach it, so the contest is between copying the columns and
 * ranking them where they are. docs/ranking-cuda.md gives the reasons for the figures. */
#include "rank/placement.h"

#include "core/runtime.h"
#include "rank/cut.h"

/* Rates are in bytes of columns a nanosecond, which is GB/s. */
enum {
  PRUNING_RATE = 5,  /* Of a CPU worker, with a k that leaves out most rows. */
  SORTING_RATE = 2,  /* Of a CPU worker that keeps every row. */
  COPYING_RATE = 10, /* Of a worker that fills pinned memory. */
  LINK_RATE = 25,    /* PCIe 4.0. */
  CALL_NANOSECONDS = 300000,
  START_NANOSECONDS = 500000000,
  RESULT_BYTES = 16, /* For each kept row. */
  TEXT_BYTES = 16    /* A guess for each row, on which little depends: both times grow with it. */
};

static int64_t column_bytes(const nest_query *query) {
  int64_t row_bytes = 0;
  for (size_t number = 0; number < nesti_query_column_count(query); number++) {
    const nest_type type = nesti_query_column(query, number)->type;
    row_bytes += nesti_type_is_text(type) ? TEXT_BYTES : nesti_type_bytes(type);
  }
  return row_bytes * query->row_count;
}

/* How many nanoseconds a device that has been started should save. It may be negative. */
static int64_t gain_from_device(const nest_query *query, int64_t workers) {
  const bool keeps_all = query->k == query->row_count;
  const bool sorts_all = keeps_all || nesti_needs_sizes(query);
  if (query->key_count == 0 && (!sorts_all || query->order_count == 0)) {
    return 0; /* The CPU does little but read the table, which a copy must too. */
  }
  const int64_t bytes = column_bytes(query);
  const int64_t copied = bytes + (keeps_all ? RESULT_BYTES * query->row_count : 0);
  const int64_t on_cpu = bytes / (workers * (sorts_all ? SORTING_RATE : PRUNING_RATE));
  return on_cpu - CALL_NANOSECONDS - copied / nesti_min(workers * COPYING_RATE, LINK_RATE);
}

bool nesti_may_choose_placement(const nest_runtime *runtime, const nest_query *query) {
  return runtime->choice.asked.backend == NEST_BACKEND_AUTO &&
         query->result_memory == NEST_MEMORY_HOST &&
         !nesti_has_column_in(query, NEST_MEMORY_DEVICE);
}

/* CUDA is started when this ranking and the earlier ones would together have paid for that. */
bool nesti_is_placed_on_cuda(nest_runtime *runtime, const nest_query *query) {
  if (nesti_may_choose_placement(runtime, query)) {
    nesti_choice *choice = &runtime->choice;
    const int64_t gain = gain_from_device(query, nesti_pool_size(runtime));
    if (gain <= 0 || (choice->is_open &&
                      atomic_fetch_add(&choice->forgone_gain, gain) + gain < START_NANOSECONDS)) {
      return false;
    }
  }
  return nesti_is_cuda(runtime);
}
