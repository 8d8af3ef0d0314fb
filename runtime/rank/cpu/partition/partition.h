/* partition/ takes items to the result. Read this file first, and then finish.h, which sorts and
 * ranks each partition.
 *
 * Partitioning is the first pass of a parallel sort. It deals items into partitions that each fit
 * in a cache, such that every item of one partition comes before every item of the next. A large
 * group may span several partitions. Tied rows that share a rank span several only if those hold
 * nothing else. */
#ifndef NESTRT_RANK_CPU_PARTITION_PARTITION_H
#define NESTRT_RANK_CPU_PARTITION_PARTITION_H

#include "rank/cpu/encode/sample.h"

/* The part of a partition that one slice of the input writes to, so that workers need no atomics.
 * Stretches are sized by an upper bound, so gaps may remain between them. */
typedef struct nesti_stretch {
  int64_t begin;
  int64_t end;
} nesti_stretch;

/* Describes a partition that holds part of one large class of tied rows. */
typedef struct nesti_shared_tie {
  int64_t rows;   /* The size of the whole class, or 0 for an ordinary partition. */
  bool ends_here; /* This is the last of the class's partitions. */
} nesti_shared_tie;

typedef struct nesti_partitions {
  nesti_rank_item *items;
  int64_t count;   /* Of partitions. */
  int64_t largest; /* An upper bound on the items in one partition. */
  int64_t total;   /* The length of `items`, gaps included. */
  int64_t slice_count;
  nesti_stretch *stretches;      /* Indexed by slice * count + partition. */
  nesti_shared_tie *shared_ties; /* For each partition, or NULL. */
} nesti_partitions;

/* Whether a table is so small that it is sorted as it is, with no sample. */
bool nesti_is_one_partition(int64_t rows);

/* How many rows a sample needs for partitioning a table. */
int64_t nesti_draws_to_partition(const nesti_ranker *ranker, int64_t rows);

/* Partition the rows of the table that pass nesti_select, or the items in the workers' logs. Call
 * nesti_release_partitions afterwards, even if they fail. */
bool nesti_partition_table(nesti_ranker *ranker, const nesti_sample *sample,
                           nesti_partitions *partitions);
bool nesti_partition_logs(nesti_ranker *ranker, const nesti_item_list *logs, int64_t log_count,
                          nesti_partitions *partitions);

void nesti_release_partitions(const nesti_ranker *ranker, nesti_partitions *partitions);

/* Closes the gaps in a partition, and returns its items. Call it only once for each partition. */
nesti_item_list nesti_gather_partition(const nesti_partitions *partitions, int64_t partition);

#endif
