/* Decides from a sample whether pruning pays, and by which method. */
#ifndef NESTRT_RANK_CPU_PRUNE_PLAN_H
#define NESTRT_RANK_CPU_PRUNE_PLAN_H

#include "rank/cpu/encode/sample.h"

/* See cutoff.h. */
typedef struct nesti_cutoff {
  uint64_t code;           /* The worst order code of a candidate. */
  nesti_range_test test;   /* The same as a test on the first order column. */
  nesti_bucket_map grades; /* From order codes to grades. */
  int list_length;         /* Of a group's list of grades, or 0 if candidates are only counted. */
  /* The keys may be all the integers in a range, so noting that range is enough. */
  bool expects_no_gaps;
  bool filters_first; /* So few rows pass the filters that the other columns are read for those. */
} nesti_cutoff;

typedef struct nesti_prune_plan {
  /* Where the bounds are kept: NESTI_RANK_ONE_GROUP, _RUNS, _DENSE_TABLE, _HASHED_TABLE or
   * _HOT_KEYS. */
  nesti_rank_method method;
  /* Scan from the end of the table, where the better rows are, so that bounds tighten early. */
  bool backwards;
  int64_t workers;    /* Each has a group table and a log of its own. 0 means: do not prune. */
  int64_t groups;     /* The most groups that a group table holds. 0 for one group, and for runs. */
  uint64_t first_key; /* The lowest key that a dense table holds. */
  int64_t log_items;  /* The initial capacity of each worker's log. */
  /* With hot keys, each has a second log of this capacity, for the rows of the others. */
  int64_t cold_log_items;
  /* The limit for all the logs together. Beyond it, pruning is abandoned. */
  int64_t most_log_items;
  bool has_cutoff;
  nesti_cutoff cutoff;
} nesti_prune_plan;

/* Maps keys to the groups of a dense table, from 1 on. Keys below or above its range fall in bucket
 * 0 or the last. */
static inline nesti_bucket_map nesti_dense_buckets(const nesti_prune_plan *plan) {
  return (nesti_bucket_map){.first = plan->first_key - 1, .last = plan->groups + 1};
}

/* How many rows a sample needs for a plan, or 0 if k rules out pruning. */
int64_t nesti_draws_to_plan(const nesti_ranker *ranker);

/* Fills in `plan`, with no workers if pruning does not pay. It may enlarge the sample. */
bool nesti_plan_pruning(nesti_ranker *ranker, nesti_sample *sample, nesti_prune_plan *plan);

/* The group table for the round that follows a cut-off's, in which this many groups are expected.
 */
nesti_prune_plan nesti_plan_second_round(const nesti_ranker *ranker, const nesti_prune_plan *first,
                                         int64_t groups);

#endif
