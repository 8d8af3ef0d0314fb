/* The two back ends of a ranking, as rank.c calls them.
 *
 * Each runs within a job, on a query that has passed both checks in query.h, has a k of at least 1,
 * has no ordered dictionary left to replace, and needs no sizes (cut.h). `*result` is NULL at
 * first. It becomes a result in query->result_memory, and the caller destroys whatever a failure
 * leaves there. */
#ifndef NESTRT_RANK_BACKENDS_H
#define NESTRT_RANK_BACKENDS_H

#include "rank/groups.h"
#include "rank/query.h"

/* The methods that a ranking on the CPU may use, as bits. Each is described in the file named
 * beside it, under cpu/. */
typedef enum nesti_rank_method {
  NESTI_RANK_GUESSED_RANGE = 1 << 0, /* encode/packing.h, as are the next three. */
  NESTI_RANK_WRONG_GUESS = 1 << 1,
  NESTI_RANK_PACKED_KEYS = 1 << 2,
  NESTI_RANK_PACKED_TEXT = 1 << 3,
  NESTI_RANK_INTERNED_KEYS = 1 << 4,     /* encode/intern.h */
  NESTI_RANK_RANKED_DICTIONARY = 1 << 5, /* encode/dictionary.h */
  NESTI_RANK_ONE_GROUP = 1 << 6,         /* prune/plan.h, as are the next six. */
  NESTI_RANK_RUNS = 1 << 7,
  NESTI_RANK_DENSE_TABLE = 1 << 8,
  NESTI_RANK_HASHED_TABLE = 1 << 9,
  NESTI_RANK_HOT_KEYS = 1 << 10,
  NESTI_RANK_BACKWARDS = 1 << 11,
  NESTI_RANK_PRUNING_ABANDONED = 1 << 12,
  NESTI_RANK_ONE_PARTITION = 1 << 13, /* partition/partition.c, as are the next two. */
  NESTI_RANK_RADIX_PARTITIONS = 1 << 14,
  NESTI_RANK_SAMPLED_PARTITIONS = 1 << 15,
  NESTI_RANK_REFINED_TIES = 1 << 16, /* sort/refine.c */
  NESTI_RANK_CUTOFF = 1 << 17,       /* prune/cutoff.h, as are the next three. */
  NESTI_RANK_KEY_RANGE = 1 << 18,
  NESTI_RANK_SECOND_ROUND = 1 << 19,
  NESTI_RANK_GRADE_LISTS = 1 << 20,
  NESTI_RANK_SHARED_TIES = 1 << 21, /* partition/splitter_tree.c, as is the next. */
  NESTI_RANK_SPLIT_BY_COLUMNS = 1 << 22,
  NESTI_RANK_WORDS = 1 << 23, /* words/words.h */
  NESTI_RANK_EVERY_METHOD = (1 << 24) - 1
} nesti_rank_method;

/* Lets a test choose the CPU's kernels, and see which methods were used. Other callers zero it. */
typedef struct nesti_rank_hooks {
  int isas_withheld; /* Leave this many of the processor's best instruction sets unused. */
  unsigned methods;  /* The ranking sets the nesti_rank_method bits of those that it uses. */
} nesti_rank_hooks;

/* Defined in cpu/driver.c. */
nest_status nesti_rank_on_cpu(nest_run *job, const nest_query *query, nesti_rank_hooks *hooks,
                              nesti_result **result, nest_error *error);

/* The same on the worker that runs a CPU task, with `workers` as for nesti_task_for. */
nest_status nesti_rank_in_task(nest_task *t, int workers, const nest_query *query,
                               nesti_result **result, nest_error *error);

/* Lets the CPU leave out rows that a cut is sure to drop, while it counts all. */
typedef struct nesti_group_census {
  nesti_cut_rule rule;
  /* NULL if no row was left out. Otherwise the true size of each of the result's groups, in host
   * memory that the caller releases, even after a failure. */
  int64_t *sizes;
} nesti_group_census;

/* nesti_rank_on_cpu for a query whose k keeps every row, and which will then be cut. */
nest_status nesti_rank_for_cut_on_cpu(nest_run *job, const nest_query *query,
                                      nesti_group_census *census, nesti_result **result,
                                      nest_error *error);

/* The groups of nest_rank_axis, and where their measures go. */
typedef struct nesti_lines {
  nest_axis axis;
  nest_measure measure;
  double *out;
} nesti_lines;

/* Ranks each line on one worker. The query has no keys, and may have a fraction or a k of 0. */
nest_status nesti_rank_lines_on_cpu(nest_run *job, const nest_query *query,
                                    const nesti_lines *lines, nest_error *error);

/* Defined in cuda/streaming.c. It stages the columns that are in host memory, and calls the next.
 */
nest_status nesti_rank_on_cuda(nest_run *job, const nest_query *query, nesti_result **result,
                               nest_error *error);

/* Defined in cuda/driver.c. The columns and the result are on the device, and there are at most
 * NESTI_DEVICE_MAX_ROWS rows. It checks the data of the columns that were not staged. */
nest_status nesti_rank_on_device(nest_run *job, const nest_query *query, nesti_result **result,
                                 nest_error *error);

/* Runs a task of device/rank to its end, with all that it spawns. This library links no CUDA code,
 * so the back end finds the task by its name. */
nest_status nesti_run_device_task(nest_run *job, const char *name, int64_t instances,
                                  const void *args, size_t args_bytes, nest_error *error);

/* The working memory that the device needs to rank so many rows at once. */
int64_t nesti_device_workspace_bytes(int64_t rows);

/* Defined in cuda/copying.c. Replaces a result with a copy in `memory`, unless it lies there. The
 * caller destroys whatever a failure leaves in `*result`. */
nest_status nesti_move_result(nest_run *job, nest_memory memory, nesti_result **result,
                              nest_error *error);

#endif
