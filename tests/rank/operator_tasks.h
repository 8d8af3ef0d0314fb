/* Tasks that rank, for test_operator.c. */
#ifndef NESTRT_TESTS_RANK_OPERATOR_TASKS_H
#define NESTRT_TESTS_RANK_OPERATOR_TASKS_H

#include <nestrt/nestrt.h>

/* Each instance does one of `rankings`. At team scope it also stores what the call returns. */
typedef struct each_args {
  const nest_rank_args *rankings;
  int64_t *returned;
} each_args;

NEST_DECLARE_TASK(spawn_each, each_args);
NEST_DECLARE_TASK(each_by_thread, each_args);
NEST_DECLARE_TASK(each_by_warp, each_args);
NEST_DECLARE_TASK(each_by_block, each_args);

/* One team does a ranking `rounds` times, and stores the sum of what the calls return. */
typedef struct repeat_args {
  nest_rank_args ranking;
  int64_t rounds;
  int64_t *total;
} repeat_args;

NEST_DECLARE_TASK(repeat_by_warp, repeat_args);

/* Makes a table in scratch, of which an earlier stage chooses the length: row i has the key
 * i % `groups` and the value i. Then adds up, for each group, value * rank over its best k. */
typedef struct pipeline_args {
  int64_t most_rows;
  int64_t rows;
  int64_t groups;
  int64_t k;
  double *sums;
} pipeline_args;

NEST_DECLARE_TASK(pipeline, pipeline_args);

#endif
