/* Spread, each group gets a team of its size, and a giant gets the machine. At team scope the lanes
 * share out the small groups, and take the others together. */
#include "ops/segmented.h"

NEST_FN nest_group whole_array(int64_t count) {
  const nest_group group = {0, 0, count};
  return group;
}

NEST_FN nest_group group_at(nest_groups groups, int64_t index) {
  const int64_t begin = groups.offsets[index];
  const nest_group group = {index, begin, groups.offsets[index + 1] - begin};
  return group;
}

NEST_FN bool lies_within(nest_task *t, nest_group group, int64_t count) {
  return group.begin + group.count <= count ||
         nesti_refuse(t, "the groups' offsets go beyond the count");
}

/* Checks groups that a team is to walk through by itself. */
NEST_FN bool check_groups(nesti_work *work, nest_groups *groups, int64_t count) {
  work->has_failed = !nesti_settle_groups(work->t, groups);
  NESTI_STEP(work, SIZES, .indices = groups->offsets, .count = groups->count, .limit = count);
  return !work->has_failed;
}

/* Runs `statement` for each `group`, at team scope. A small one cannot fail. */
#define FOR_EACH_GROUP(t, groups, statement)                                                       \
  NEST_FOR (t, index, (groups).count) {                                                            \
    const nest_group group = group_at(groups, index);                                              \
    if (group.count <= NESTI_MOST_FOR_THREAD) {                                                    \
      statement;                                                                                   \
    }                                                                                              \
  }                                                                                                \
  for (int64_t index = 0; index < (groups).count; index++) {                                       \
    const nest_group group = group_at(groups, index);                                              \
    if (group.count > NESTI_MOST_FOR_THREAD) {                                                     \
      statement;                                                                                   \
    }                                                                                              \
  }

/* ---- Reduce ---- */

NESTI_OUTLINED void reduce_group(nesti_work *work, const nesti_reduce_job *all, nest_group group) {
  nesti_reduce_job job = *all;
  job.values.in = nesti_element_at(job.values.type, job.values.in, group.begin);
  job.values.count = group.count;
  job.out = nesti_element_at(job.out_type, job.out, group.index);
  job.index = (int64_t *)nesti_element_at(NEST_INT64, job.index, group.index);
  job.first_index = group.begin;
  if (work->is_spread) {
    work->has_failed = !nesti_spread_reduce(work->t, &job);
    return;
  }
  const nesti_reduced reduced = nesti_team_reduce(work->t, &job.values);
  NEST_ONCE(work->t) {
    if (job.out) {
      nesti_store_result(job.out_type, job.values.reduction, job.out, 0, reduced.bits);
    }
    if (job.index) {
      *job.index = group.count == 0 ? -1 : group.begin + reduced.index;
    }
  }
}

typedef struct reduce_args {
  nesti_reduce_job job;
} reduce_args;

typedef struct giant_reduce_args {
  nesti_reduce_job job;
  nest_group group;
} giant_reduce_args;

NEST_TASK(nesti_reduce_giant, giant_reduce_args, NEST_THREAD, .spawns = NESTI_SPREAD_SPAWNS) {
  nesti_work work = {t, true, false};
  reduce_group(&work, &args->job, args->group);
}

NEST_GROUP_TASK(nesti_reduce_each, reduce_args, .spawns = 1) {
  if (!lies_within(t, group, args->job.values.count)) {
    return;
  }
  if (group.count > NESTI_MOST_FOR_BLOCK) {
    nest_grid grid = nest_grid_1d(1);
    grid.scratch_bytes = nesti_spread_pass_bytes(group.count);
    NEST_SPAWN_GRID(t, nesti_reduce_giant, grid, .job = args->job, .group = group);
    return;
  }
  nesti_work work = {t, false, false};
  reduce_group(&work, &args->job, group);
}

NESTI_PORTABLE_BODY(bool, reduce_groups)(nest_task *t, const nesti_segmented_reduce *args) {
  nesti_work work = {t, args->is_spread, false};
  nest_groups groups = args->groups;
  nesti_begin_step(&work, 1);
  if (!nesti_has_groups(groups)) {
    reduce_group(&work, &args->job, whole_array(args->job.values.count));
  } else if (work.is_spread) {
    NEST_SPAWN_GROUPS(t, nesti_reduce_each, groups, .job = args->job);
  } else if (check_groups(&work, &groups, args->job.values.count)) {
    FOR_EACH_GROUP(t, groups, reduce_group(&work, &args->job, group))
  }
  return !work.has_failed;
}

/* ---- Sort ---- */

NESTI_OUTLINED void sort_group(nesti_work *work, const nesti_group_sort *all, nest_group group) {
  const int64_t place = all->out_offsets ? all->out_offsets[group.index] : group.begin;
  NESTI_LET(nesti_sort_job, job, .in = nesti_element_at(all->type, all->in, group.begin),
            .out = nesti_element_at(all->type, all->out, place),
            .indices = (int64_t *)nesti_element_at(NEST_INT64, all->indices, place),
            .count = group.count, .first_index = group.begin,
            .needed = nesti_lesser(group.count, all->k), .type = all->type,
            .descending = all->descending);
  nesti_step_sort(work, &job);
  if (all->out_values) {
    NESTI_STEP(work, GATHER, .type = all->value_type, .in = all->values, .limit = all->count,
               .indices = job.indices, .count = job.needed,
               .out = nesti_element_at(all->value_type, all->out_values, place));
  }
}

typedef struct sort_args {
  nesti_group_sort job;
} sort_args;

typedef struct giant_sort_args {
  nesti_group_sort job;
  nest_group group;
} giant_sort_args;

NEST_TASK(nesti_sort_giant, giant_sort_args, NEST_THREAD, .spawns = NESTI_SPREAD_SPAWNS + 1) {
  nesti_work work = {t, true, false};
  sort_group(&work, &args->job, args->group);
}

NEST_GROUP_TASK(nesti_sort_each, sort_args, .spawns = 1) {
  if (!lies_within(t, group, args->job.count)) {
    return;
  }
  if (group.count > NESTI_MOST_FOR_BLOCK) {
    nest_grid grid = nest_grid_1d(1);
    grid.scratch_bytes = nesti_spread_sort_bytes(args->job.type, group.count);
    NEST_SPAWN_GRID(t, nesti_sort_giant, grid, .job = args->job, .group = group);
    return;
  }
  nesti_work work = {t, false, false};
  sort_group(&work, &args->job, group);
}

NESTI_PORTABLE_BODY(bool, sort_groups)(nest_task *t, const nesti_segmented_sort *args) {
  nesti_work work = {t, args->is_spread, false};
  nest_groups groups = args->groups;
  nesti_begin_step(&work, 1);
  if (!nesti_has_groups(groups)) {
    sort_group(&work, &args->job, whole_array(args->job.count));
  } else if (work.is_spread) {
    NEST_SPAWN_GROUPS(t, nesti_sort_each, groups, .job = args->job);
  } else if (check_groups(&work, &groups, args->job.count)) {
    FOR_EACH_GROUP(t, groups, sort_group(&work, &args->job, group))
  }
  return !work.has_failed;
}
