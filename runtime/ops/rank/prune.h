#ifndef NESTRT_OPS_RANK_PRUNE_H
#define NESTRT_OPS_RANK_PRUNE_H

#include "ops/rank/partition.h"
#include "ops/rank/plan.h"

/* Reads the table once, and partitions the rows that may be kept. If those prove too many, it still
 * returns true, but leaves `partitions` with no items. */
bool nesti_prune(nesti_ranker *ranker, const nesti_plan *plan, nesti_partitions *partitions);

#endif
