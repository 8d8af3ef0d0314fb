/* Steps, in which an operator is written once for both scopes. At team scope a step is done when it
 * returns. When the work is spread, it is a stage, so nothing may read its results but later steps.
 * After a failure, steps do nothing. */
#ifndef NESTRT_OPS_STEPS_H
#define NESTRT_OPS_STEPS_H

#include "ops/passes.h"

typedef struct nesti_work {
  nest_task *t;
  bool is_spread;
  bool has_failed;
} nesti_work;

/* Whether a step has anything to do. If it is to be spread, its stage has begun. */
NEST_FN bool nesti_begin_step(nesti_work *work, int64_t count) {
  if (work->has_failed || count == 0) {
    return false;
  }
  if (work->is_spread) {
    nest_next_stage(work->t);
  }
  return true;
}

NESTI_OUTLINED void *nesti_step_scratch(nesti_work *work, nest_type type, int64_t count) {
  if (work->has_failed) {
    return NULL;
  }
  void *memory = nesti_scratch(work->t, count, (size_t)nesti_type_bytes(type));
  work->has_failed = !memory;
  return memory;
}

/* `wanted`, or scratch in its place if the caller has no use for those numbers. */
NEST_FN int64_t *nesti_step_numbers(nesti_work *work, int64_t *wanted, int64_t count) {
  return wanted ? wanted : (int64_t *)nesti_step_scratch(work, NEST_INT64, count);
}

NESTI_OUTLINED void nesti_step_pass(nesti_work *work, const nesti_pass *pass) {
  if (nesti_begin_step(work, pass->count)) {
    work->has_failed =
        !(work->is_spread ? nesti_spread_pass(work->t, pass) : nesti_team_pass(work->t, pass));
  }
}

#define NESTI_STEP(work, pass_kind, ...)                                                           \
  do {                                                                                             \
    NESTI_LET(nesti_pass, nesti_step, .kind = NESTI_PASS_##pass_kind, __VA_ARGS__);                \
    nesti_step_pass(work, &nesti_step);                                                            \
  } while (0)

NEST_FN void nesti_step_sort(nesti_work *work, const nesti_sort_job *job) {
  if (nesti_begin_step(work, job->needed)) {
    work->has_failed =
        !(work->is_spread ? nesti_spread_sort(work->t, job) : nesti_team_sort(work->t, job));
  }
}

NEST_FN void nesti_step_scan(nesti_work *work, nesti_scan_job job) {
  job.start = nesti_no_partial(job.values.type, job.values.reduction);
  if (!nesti_begin_step(work, job.values.count)) {
    return;
  }
  if (work->is_spread) {
    work->has_failed = !nesti_spread_scan(work->t, &job);
  } else {
    nesti_team_scan(work->t, &job);
  }
}

/* Writes a count that is known already, if it is wanted. */
NEST_FN void nesti_give_count(nest_task *t, int64_t *out_count, int64_t count) {
  if (out_count) {
    NEST_ONCE(t) {
      *out_count = count;
    }
  }
}

/* Returns how many are kept, at team scope. Work on no values is never spread. */
NEST_FN int64_t nesti_step_select(nesti_work *work, const nesti_select_job *job) {
  if (!nesti_begin_step(work, 1)) {
    return 0;
  }
  if (work->is_spread) {
    work->has_failed = !nesti_spread_select(work->t, job);
    return 0;
  }
  const int64_t kept = nesti_team_select(work->t, job);
  nesti_give_count(work->t, job->out_count, kept);
  return kept;
}

#endif
