/* The CPU's sort on one thread. Its working memory is released before it returns, so it is not
 * scratch. Each function returns false if there was none, and the run has failed. */
#ifndef NESTRT_OPS_CPU_SORT_H
#define NESTRT_OPS_CPU_SORT_H

#include "ops/cpu/order.h"

/* Sorts all of a job. If `moves_indices`, its indices hold numbers that move with the values. */
bool nesti_sort_all(nest_task *t, const nesti_sort_job *job, bool moves_indices);

/* Whether picking `needed` of `count` values is quicker than sorting them all. */
static inline bool nesti_is_worth_picking(int64_t needed, int64_t count) {
  return count >= 1024 && needed <= count / 16;
}

/* Writes just the job's `needed` results, to its indices and to `out` if that is not NULL. */
bool nesti_pick_first(nest_task *t, const nesti_sort_job *job);

#endif
