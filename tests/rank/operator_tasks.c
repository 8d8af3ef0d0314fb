#include "operator_tasks.h"

NEST_TASK(spawn_each, each_args, NEST_THREAD) {
  nest_spawn_op(t, args->rankings[nest_index(t)]);
}

NEST_FN void rank_by_team(nest_task *t, const each_args *args) {
  const int64_t kept = nest_team_op(t, args->rankings[nest_index(t)]);
  NEST_ONCE(t) {
    args->returned[nest_index(t)] = kept;
  }
}

NEST_TASK(each_by_thread, each_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  rank_by_team(t, args);
}

NEST_TASK(each_by_warp, each_args, NEST_WARP, .spawns = NEST_NO_SPAWNS) {
  rank_by_team(t, args);
}

NEST_TASK(each_by_block, each_args, NEST_BLOCK, .spawns = NEST_NO_SPAWNS) {
  rank_by_team(t, args);
}

NEST_TASK(repeat_by_warp, repeat_args, NEST_WARP) {
  int64_t total = 0;
  for (int64_t round = 0; round < args->rounds; round++) {
    total += nest_team_op(t, args->ranking);
  }
  NEST_ONCE(t) {
    *args->total = total;
  }
}

typedef struct table_args {
  int32_t *keys;
  double *values;
  int64_t *count;
  int64_t groups;
} table_args;

NEST_TASK(make_row, table_args, NEST_THREAD) {
  args->keys[nest_index(t)] = (int32_t)(nest_index(t) % args->groups);
  args->values[nest_index(t)] = (double)nest_index(t);
  if (nest_index(t) == 0) {
    *args->count = nest_count(t);
  }
}

typedef struct weigh_args {
  const double *values;
  const int64_t *rows;
  const double *ranks;
  double *sums;
} weigh_args;

NEST_GROUP_TASK(weigh, weigh_args) {
  double sum = 0;
  NEST_FOR_SUM (t, i, group.count, sum) {
    sum += args->values[args->rows[group.begin + i]] * args->ranks[group.begin + i];
  }
  NEST_ONCE(t) {
    args->sums[group.index] = sum;
  }
}

NEST_TASK(pipeline, pipeline_args, NEST_THREAD) {
  const int64_t room = args->groups * args->k;
  int32_t *keys = nest_scratch(t, int32_t, args->most_rows);
  double *values = nest_scratch(t, double, args->most_rows);
  int64_t *rows = nest_scratch(t, int64_t, room);
  double *ranks = nest_scratch(t, double, room);
  int64_t *offsets = nest_scratch(t, int64_t, args->groups + 1);
  int64_t *counts = nest_scratch(t, int64_t, 2);
  if (!keys || !values || !rows || !ranks || !offsets || !counts) {
    return;
  }
  NEST_SPAWN(t, make_row, args->rows, .keys = keys, .values = values, .count = &counts[0],
             .groups = args->groups);
  nest_next_stage(t);
  nest_spawn_op(t, NEST_RANK(args->most_rows, args->k, rows, room, .count_at = &counts[0],
                             .keys[0] = NEST_KEY(keys, 0),
                             .order[0] = NEST_ORDER_KEY(values, 0, NEST_DESCENDING), .ranks = ranks,
                             .offsets = offsets, .group_capacity = args->groups,
                             .out_group_count = &counts[1]));
  nest_next_stage(t);
  NEST_SPAWN_GROUPS(t, weigh, nest_groups_at(offsets, args->groups, &counts[1]), .values = values,
                    .rows = rows, .ranks = ranks, .sums = args->sums);
}
