/* The splitters of a sample sort: items from a sample that divide the rows into partitions of about
 * equal size, however many rows tie. Splitter i is where partition i + 1 begins. */
#ifndef NESTRT_RANK_CPU_PARTITION_SPLITTER_TREE_H
#define NESTRT_RANK_CPU_PARTITION_SPLITTER_TREE_H

#include "rank/cpu/encode/sample.h"

typedef struct nesti_splitter_tree {
  int64_t partition_count; /* A power of two. */
  /* The splitters as a binary search tree. The root is node 1, and node n has the children 2n and
   * 2n + 1. */
  nesti_rank_item *nodes;
  /* A faster search, by `high` alone. It has no levels if two splitters have the same. */
  nesti_wide_tree highs;
  /* Sorted. A splitter's row number says where it cuts the rows that tie with it. */
  nesti_rank_item *splitters;

  /* For each partition: whether it and the next hold parts of one class of tied rows, and nothing
   * else. */
  bool *tie_goes_on;

  /* A run is some splitters that differ only in their row numbers. With an inexact layout, they may
   * still differ in their order columns, and a very long run is put in order by reading those. The
   * rest of this struct is for such runs. */
  bool reads_columns; /* There is such a run. */
  /* The sample's item for each splitter; within such a run, as nesti_refine leaves it. */
  nesti_rank_item *drawn;
  /* At index i: the length of such a run that ends with splitter i - 1, or 0. */
  int16_t *run_length;
} nesti_splitter_tree;

/* Makes the splitters for at most `most` partitions, which is a power of two. The tree is one
 * allocation, which the caller releases. */
nesti_splitter_tree *nesti_make_splitter_tree(nesti_ranker *ranker, const nesti_sample *sample,
                                              int64_t most);

/* Finds the partition of each of a block of items. If the ranker is halted, the answers may be
 * wrong. */
void nesti_search_splitters(const nesti_ranker *ranker, const nesti_splitter_tree *tree,
                            const nesti_rank_item *items, int count, uint32_t *found);

#endif
