/* What the workers share while they prune. A round is one scan of the table, in which they take
 * morsels. Each appends to its own log the rows that may be kept.
 * The logs are then sorted like any other rows, which also settles ties, and the order columns that
 * a code leaves out. */
#ifndef NESTRT_RANK_CPU_PRUNE_PASS_H
#define NESTRT_RANK_CPU_PRUNE_PASS_H

#include "rank/cpu/partition/partition.h"
#include "rank/cpu/prune/plan.h"
#include "rank/cpu/scan/morsels.h"

typedef struct nesti_log {
  nesti_rank_item *items;
  int64_t count;
  int64_t capacity;
} nesti_log;

typedef struct nesti_prune_pass {
  nesti_ranker *ranker;
  const nesti_prune_plan *plan;
  nesti_log *logs; /* For each of plan->workers, and then their cold logs, if any. */
  int64_t log_count;
  nesti_morsels morsels;
  _Atomic int64_t spare_log_items; /* How much the logs may still grow, in all. */
  atomic_bool abandoned; /* A log could not grow, so the whole table will be partitioned instead. */
} nesti_prune_pass;

/* Call nesti_close_pass afterwards, even if this fails. */
bool nesti_open_pass(nesti_ranker *ranker, const nesti_prune_plan *plan, nesti_prune_pass *pass);
void nesti_close_pass(nesti_prune_pass *pass);

/* Calls `body` for each of plan->workers, in parallel. Its index picks a log. */
bool nesti_run_round(nesti_prune_pass *pass, nesti_loop_body body, void *context);

/* A copy of a log, for its worker to add to and then store back. The first call allocates it, or
 * else abandons the pass. */
nesti_log nesti_open_log(nesti_prune_pass *pass, int64_t number);

/* Takes the next morsel, or returns false if the worker should stop. Each worker meets
 * its rows in input order, unless the plan is backwards. */
static inline bool nesti_next_in_round(nesti_prune_pass *pass, nesti_morsel *morsel) {
  return !pass->abandoned && nesti_take_morsel(&pass->morsels, morsel);
}

/* Doubles a log's capacity, which is at least a block; or else abandons the pass and returns false.
 */
bool nesti_grow_log(nesti_prune_pass *pass, nesti_log *log);

bool nesti_partition_pass(const nesti_prune_pass *pass, nesti_partitions *partitions);

/* Writes the items of the marked ones of a block's rows, and returns how many. */
int nesti_make_marked_items(const nesti_ranker *ranker, nesti_rows rows, const uint64_t *keys,
                            const uint64_t *codes, const nesti_mask *marked,
                            nesti_rank_item *items);

/* Copies the marked ones of a block of items, and returns how many. `to` may overlap `from` if it
 * begins no later. */
int nesti_copy_marked_items(const nesti_ranker *ranker, const nesti_rank_item *from,
                            const nesti_mask *marked, nesti_rank_item *to);

#endif
