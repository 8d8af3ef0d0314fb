/* Guesses a cut-off (cutoff.h) from a sample. */
#ifndef NESTRT_RANK_CPU_PRUNE_CUTOFF_PLAN_H
#define NESTRT_RANK_CPU_PRUNE_CUTOFF_PLAN_H

#include "rank/cpu/prune/plan.h"

/* Gives a cut-off to a plan whose method, groups and expects_no_gaps are set, if the sample favours
 * one and its tables fit in `most_bytes`. About `groups` exist, with `group_rows` selected rows or
 * more. Returns false only after a failure. */
bool nesti_plan_cutoff(nesti_ranker *ranker, const nesti_sample *sample, double groups,
                       double group_rows, int64_t most_bytes, nesti_prune_plan *plan);

#endif
