#include "rank/cpu/prune/pass.h"

#include "rank/cpu/scan/select.h"

enum {
  /* If a few workers fill the logs that were meant for all, doubling theirs may take this many
   * times the memory. */
  UNEVEN_GROWTH = 5,
  LOG_AHEAD_BYTES = 4096
};

bool nesti_open_pass(nesti_ranker *ranker, const nesti_prune_plan *plan, nesti_prune_pass *pass) {
  const int64_t log_count = plan->workers * (plan->cold_log_items > 0 ? 2 : 1);
  *pass = (nesti_prune_pass){
      .ranker = ranker,
      .plan = plan,
      .logs = nesti_ranker_allocate(ranker, log_count, sizeof *pass->logs),
      .log_count = log_count,
      .spare_log_items =
          plan->most_log_items - plan->workers * (plan->log_items + plan->cold_log_items),
  };
  for (int64_t number = 0; pass->logs && number < log_count; number++) {
    const int64_t capacity = number < plan->workers ? plan->log_items : plan->cold_log_items;
    pass->logs[number] = (nesti_log){.capacity = capacity};
  }
  return ranker->status == NEST_OK;
}

void nesti_close_pass(nesti_prune_pass *pass) {
  for (int64_t number = 0; pass->logs && number < pass->log_count; number++) {
    nesti_ranker_release(pass->ranker, pass->logs[number].items);
  }
  nesti_ranker_release(pass->ranker, pass->logs);
}

bool nesti_run_round(nesti_prune_pass *pass, nesti_loop_body body, void *context) {
  const nesti_prune_plan *plan = pass->plan;
  nesti_cut_morsels(pass->ranker, plan->workers, &pass->morsels);
  pass->morsels.backwards = plan->backwards;
  /* Where that would not fit, a worker stops soon after its share. If the pool's other threads are
   * busy, its thread then goes on as the next worker, with empty logs. */
  if (UNEVEN_GROWTH * plan->workers * (plan->log_items + plan->cold_log_items) >
      plan->most_log_items) {
    const int64_t share = pass->morsels.count / plan->workers;
    pass->morsels.most_for_one = share + share / 8;
  }
  return nesti_ranker_for(pass->ranker, plan->workers, body, context);
}

static nesti_rank_item *allocate_items(const nesti_prune_pass *pass, int64_t count) {
  return nesti_host_allocate(&pass->ranker->job->runtime->host_memory,
                             (size_t)count * sizeof(nesti_rank_item));
}

nesti_log nesti_open_log(nesti_prune_pass *pass, int64_t number) {
  nesti_log log = pass->logs[number];
  log.items = log.items ? log.items : allocate_items(pass, log.capacity);
  if (!log.items) {
    pass->abandoned = true;
  }
  return log;
}

bool nesti_grow_log(nesti_prune_pass *pass, nesti_log *log) {
  const int64_t capacity = 2 * log->capacity;
  nesti_rank_item *items = NULL;
  if (atomic_fetch_sub(&pass->spare_log_items, capacity) >= capacity) {
    items = allocate_items(pass, capacity);
  }
  if (!items) {
    pass->abandoned = true;
    return false;
  }
  memcpy(items, log->items, (size_t)log->count * sizeof *items);
  nesti_ranker_release(pass->ranker, log->items);
  atomic_fetch_add(&pass->spare_log_items, log->capacity);
  *log = (nesti_log){items, log->count, capacity};
  return true;
}

bool nesti_partition_pass(const nesti_prune_pass *pass, nesti_partitions *partitions) {
  nesti_item_list *lists = nesti_ranker_allocate(pass->ranker, pass->log_count, sizeof *lists);
  for (int64_t number = 0; lists && number < pass->log_count; number++) {
    lists[number] = (nesti_item_list){pass->logs[number].items, pass->logs[number].count};
  }
  const bool done = lists && nesti_partition_logs(pass->ranker, lists, pass->log_count, partitions);
  nesti_ranker_release(pass->ranker, lists);
  return done;
}

int nesti_make_marked_items(const nesti_ranker *ranker, nesti_rows rows, const uint64_t *keys,
                            const uint64_t *codes, const nesti_mask *marked,
                            nesti_rank_item *items) {
  nesti_row_list places;
  const int count = ranker->scan_kernels->list_bits(marked->words, 0, places.rows);
  const nesti_item_layout layout = ranker->layout;
  for (int i = 0; i < count; i++) {
    const int64_t place = places.rows[i];
    /* A store that misses the cache holds up all those after it. */
    nesti_prefetch(items + i, LOG_AHEAD_BYTES);
    items[i] = nesti_make_item(&layout, keys[place], codes[place],
                               rows.list ? rows.list[place] : rows.first + place);
  }
  return count;
}

int nesti_copy_marked_items(const nesti_ranker *ranker, const nesti_rank_item *from,
                            const nesti_mask *marked, nesti_rank_item *to) {
  nesti_row_list places;
  const int count = ranker->scan_kernels->list_bits(marked->words, 0, places.rows);
#pragma GCC unroll 4
  for (int i = 0; i < count; i++) {
    to[i] = from[places.rows[i]];
  }
  return count;
}
