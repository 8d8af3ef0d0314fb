/* Decides from a sample whether, and how, to drop rows that cannot be kept before any are sorted.
 */
#ifndef NESTRT_OPS_RANK_PLAN_H
#define NESTRT_OPS_RANK_PLAN_H

#include "ops/rank/sample.h"

typedef struct nesti_plan {
  nesti_rank_method method; /* One group, runs, a dense table, a hashed table or hot keys. */
  bool backwards;           /* Read the end of the table first. */
  int64_t lanes;            /* Workers, each with a table and a log of its own. */
  int64_t groups;           /* The most that a table holds. */
  uint64_t first_key;       /* Of a dense table. */
  int64_t log_items;        /* The first size of a log. */
  int64_t most_log_items;   /* Of all logs together. Beyond that, pruning is abandoned. */
} nesti_plan;

/* How many rows a sample needs for a plan, or 0 if k rules out pruning. */
int64_t nesti_draws_to_plan(const nesti_ranker *ranker);

/* Returns whether pruning pays. */
bool nesti_plan_pruning(nesti_ranker *ranker, const nesti_sample *sample, nesti_plan *plan);

#endif
