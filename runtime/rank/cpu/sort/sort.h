/* sort/ sorts on one worker. Read this file first: word_sort.c sorts words, sort.c sorts items by
 * way of words, and refine.c settles what an item's bits leave tied. marks.h ranks the sorted rows,
 * and scatter.h has the counting sort's two loops. The sorts of items give up, with the order
 * unfinished, once nesti_ranker_halted is true. */
#ifndef NESTRT_RANK_CPU_SORT_SORT_H
#define NESTRT_RANK_CPU_SORT_SORT_H

#include "rank/cpu/scan/ranker.h"

/* One worker's temporary storage for sorting. */
typedef struct nesti_sorter {
  const nesti_ranker *ranker;
  nesti_rank_item *spare;
  int64_t spare_count; /* The length of `spare`. A longer array of items is first split in place. */
} nesti_sorter;

/* What may make a sort of words faster. Either may be 0. */
typedef struct nesti_sort_hints {
  int key_shift; /* The bits from this one up are a key, and rows with one key may come together. */
  /* A sort leaves the bus idle, so it calls this to prefetch the next one's input, a few at a time.
   */
  void (*read_ahead)(void *context, int64_t count);
  void *context;
} nesti_sort_hints;

/* Sorts words (simd/word.h), of which no two may be equal. `spare` has room for as many. */
void nesti_sort_words(const nesti_ranker *ranker, uint64_t *words, int64_t count, uint64_t *spare,
                      const nesti_sort_hints *hints);

/* Sorts items as 128-bit numbers. No two may be equal. */
void nesti_sort(const nesti_sorter *sorter, nesti_rank_item *items, int64_t count);

/* The same, but it may save a copy by leaving the result in the spare items. Returns where it is.
 */
nesti_rank_item *nesti_sort_anywhere(const nesti_sorter *sorter, nesti_rank_item *items,
                                     int64_t count);

/* Sorts items by reading their rows' order columns, for when an inexact layout has left them tied.
 * It overwrites them: afterwards `low` is the row number, and `high` is 0 if the row ties with the
 * one before, or else 1. */
void nesti_refine(const nesti_sorter *sorter, nesti_rank_item *items, int64_t count);

/* An equal-range search by the order columns, for a block of items, among at most
 * NESTI_MAX_PARTITIONS `others`. On entry, ranges[i] is a part of `others` that is sorted by those
 * columns. On return it holds just the others that items[i] ties with or, if there are none, is the
 * empty range where the item belongs. */
void nesti_find_tie_ranges(const nesti_ranker *ranker, const nesti_rank_item *others,
                           int other_count, const nesti_rank_item *items, int count,
                           nesti_index_range *ranges);

#endif
