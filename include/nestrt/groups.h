/* Groups, which cut an array into runs of neighbouring positions, and tasks that run once for each
 * group. NEST_SPLIT and nest_rank make such groups from a table's keys. */
#ifndef NESTRT_GROUPS_H
#define NESTRT_GROUPS_H

#include <nestrt/task.h>

/** A division of an array into groups: group g is the positions from offsets[g] up to, but not
 * including, offsets[g + 1]. Both pointers stay the caller's, and point to task memory.
 *
 * An operator takes a nest_groups that is all zeros to mean "not grouped". So to give it zero
 * groups, still give it offsets. */
typedef struct nest_groups {
  /** One more offset than there are groups. If one is negative, or less than the one before it, the
   * run fails with NEST_ERROR_ARGUMENT. */
  const int64_t *offsets;
  int64_t count; /**< The number of groups or, with `count_at`, the most that there may be. */
  /** If this is not NULL, the number of groups is read from it when the work starts. */
  const int64_t *count_at;
} nest_groups;

/** Returns the nest_groups of `count` groups. It may be called on the host or in a task. */
NESTI_INLINE nest_groups nest_groups_of(const int64_t *offsets, int64_t count) {
  nest_groups groups = {offsets, count, NULL};
  return groups;
}

/** Returns a nest_groups whose number of groups an earlier stage will write to `*count_at`, and is
 * no more than `most`. It may be called on the host or in a task. */
NESTI_INLINE nest_groups nest_groups_at(const int64_t *offsets, int64_t most,
                                        const int64_t *count_at) {
  nest_groups groups = {offsets, most, count_at};
  return groups;
}

/** The group that one instance of a NEST_GROUP_TASK works on. */
typedef struct nest_group {
  int64_t index; /**< The group's number, from 0. */
  int64_t begin; /**< Its first position, which is offsets[index]. */
  int64_t count; /**< How many positions it has. */
} nest_group;

/** Begins the definition of a task that runs once for each group, including the empty ones. The
 * body sees `t` and `args` as in NEST_TASK, and also `nest_group group`; nest_index and nest_count
 * count groups. On a GPU, its team is a thread, a warp or a block, according to the group's size.
 *
 * Needs may follow `args_type`, as in NEST_TASK. One more, `.scratch_bytes_per_position = N`, adds
 * N bytes of scratch for each of the group's positions.
 *
 * It can be used only in the rest of its own file. Besides `name`, it takes up the task names that
 * begin with `name_by_`. */
#define NEST_GROUP_TASK(name, args_type, ...) NESTI_GROUP_TASK(name, args_type, __VA_ARGS__)

/** Spawns a NEST_GROUP_TASK once for each of `groups`, a nest_groups. The arguments follow as
 * `.field = value`, as in NEST_SPAWN. */
#define NEST_SPAWN_GROUPS(t, task, groups, ...) NESTI_SPAWN_GROUPS(t, task, groups, __VA_ARGS__)

/** Gives the nest_call with which the host runs a NEST_GROUP_TASK once for each of `groups`, a
 * nest_groups. The arguments follow as `.field = value`, as in NEST_CALL. */
#define NEST_CALL_GROUPS(task, groups, ...) NESTI_CALL_GROUPS(task, groups, __VA_ARGS__)

#include <nestrt/detail/groups.h>

#endif
