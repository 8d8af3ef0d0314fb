/* The ranking operator's task, and its entry at team scope. It compiles for both back ends. */
#include "rank/team_ranking.h"

enum {
  MOST_ROWS_FOR_TEAM =
      NEST_ON_DEVICE ? (int)NESTI_MOST_ROWS_FOR_DEVICE_TEAM : (int)NESTI_MOST_ROWS_FOR_CPU_TEAM
};

/* False if the arguments are bad, and the run has failed. */
NESTI_OUTLINED bool validate_ranking(nest_task *t, const nest_rank_args *args, nesti_rank_op *op) {
  nesti_op_validation validation;
  op->args = *args;
  nest_barrier(t); /* Another lane may have just written a count that is behind a pointer. */
  nesti_validate_rank(&validation, op, true);
  nest_barrier(t); /* No lane may overwrite such a count until all have read it. */
  if (validation.fault[0]) {
    nesti_report_fault(t, "rank", &validation);
  }
  return !validation.fault[0];
}

NEST_TASK(nesti_rank_by_warp, nesti_rank_op, NEST_WARP, .spawns = NEST_NO_SPAWNS) {
  nesti_rank_by_team(t, args, nesti_take_rank_lists(t, args));
}

NEST_TASK(nesti_rank_by_block, nesti_rank_op, NEST_BLOCK, .spawns = NEST_NO_SPAWNS) {
  nesti_rank_by_team(t, args, nesti_take_rank_lists(t, args));
}

NEST_TASK(nest_rank, nest_rank_args, NEST_THREAD, .spawns = 1,
          .scratch_bytes = NESTI_RANK_TASK_SCRATCH_BYTES) {
  nesti_rank_op op;
  if (!validate_ranking(t, args, &op)) {
    return;
  }
  nest_grid grid = nest_grid_1d(1);
  grid.scratch_bytes = nesti_team_ranking_bytes(&op);
  if (op.args.count <= NESTI_MOST_FOR_WARP) {
    NEST_SPAWN_WITH(t, nesti_rank_by_warp, grid, op);
  } else if (op.args.count <= MOST_ROWS_FOR_TEAM) {
    NEST_SPAWN_WITH(t, nesti_rank_by_block, grid, op);
  } else {
    nesti_spawn_large_ranking(t, &op);
  }
}

NESTI_PORTABLE_BODY(int64_t, nesti_apply_rank)(nest_task *t, const nest_rank_args *args) {
  nesti_rank_op op;
  if (!validate_ranking(t, args, &op)) {
    return -1;
  }
#ifndef __CUDACC__
  if (op.args.count > MOST_ROWS_FOR_TEAM) {
    return nesti_rank_on_worker(t, &op, false);
  }
#endif
  int64_t *lists = nesti_take_rank_lists(t, &op);
  const int64_t kept = nesti_rank_by_team(t, &op, lists);
  nest_scratch_release(t, lists); /* The caller's task may go on for long. */
  return kept;
}
