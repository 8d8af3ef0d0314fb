/* One worker's table of bounds: a list of best codes (best.h) for each group. A dense table is
 * indexed by key, and the others are hashed.
 *
 * Pruning is optional, so the table never grows. A key that finds no room is cold: it is given
 * group 0 or the group after the last, whose bounds admit every row. */
#ifndef NESTRT_RANK_CPU_PRUNE_GROUP_TABLE_H
#define NESTRT_RANK_CPU_PRUNE_GROUP_TABLE_H

#include "rank/cpu/prune/best.h"
#include "rank/cpu/prune/pass.h"

typedef struct nesti_group_table {
  const nesti_ranker *ranker;
  const nesti_prune_plan *plan;
  nesti_best_rules rules;
  uint64_t *best; /* The groups' lists, of rules.words words each. */
  /* If dense: the top 32 bits of each bound. They decide most rows, and more of them fit in a
   * cache. */
  uint32_t *rough_bounds;
  /* If hashed: each slot's key with a copy of its bound, so that one load decides a row; and each
   * slot's group. */
  nesti_keyed_bound *slots;
  uint32_t *slot_groups;
  uint64_t homes;
  int64_t group_count;
} nesti_group_table;

size_t nesti_group_table_bytes(const nesti_prune_plan *plan, nesti_best_rules rules);
/* Makes an empty table in `memory`, which has nesti_group_table_bytes. */
nesti_group_table nesti_make_group_table(const nesti_ranker *ranker, const nesti_prune_plan *plan,
                                         nesti_best_rules rules, void *memory);

/* Takes a block of rows with their keys and order codes. Logs those within their groups' bounds,
 * and adds their codes to the lists. A table of hot keys puts the other keys' rows in `cold_log`.
 * The logs must have room. */
void nesti_group_table_offer(nesti_group_table *table, nesti_rows rows, const uint64_t *keys,
                             const uint64_t *codes, nesti_log *log, nesti_log *cold_log);

/* nesti_best_tighten for every group. */
void nesti_group_table_tighten(nesti_group_table *table);

/* Removes from a log the items that are beyond their groups' present bounds. Returns how many
 * remain. */
int64_t nesti_group_table_sift(nesti_group_table *table, nesti_rank_item *items, int64_t count);

#endif
