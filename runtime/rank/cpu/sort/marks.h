/* Marked rows (simd/word.h): how sorted items become them, and how they are ranked. */
#ifndef NESTRT_RANK_CPU_SORT_MARKS_H
#define NESTRT_RANK_CPU_SORT_MARKS_H

#include "rank/cpu/sort/sort.h"

typedef struct nesti_sorted_rows {
  uint64_t *marked;
  int64_t count;
  /* Some of the rows may share a rank. If not, the marks of classes do not matter. */
  bool has_ties;
  bool is_refined; /* nesti_refine was needed. */
  /* If not 0, the rows are part of one class, which has this many. */
  int64_t class_rows;
} nesti_sorted_rows;

/* How far the ranking of some sorted rows has got. It starts zeroed, but for `used`. */
typedef struct nesti_rank_cursor {
  int64_t at;
  int64_t used;       /* How many ranks the current group has used up. */
  int64_t class_rank; /* The first that the current class used. */
  int64_t class_end;  /* Of the last class that was followed beyond a block. */
} nesti_rank_cursor;

/* Finds the ranks of the next `count` rows, which are at most a block. */
void nesti_next_ranks(nest_ties ties, const nesti_sorted_rows *rows, nesti_rank_cursor *cursor,
                      int count, double *ranks);

static inline int64_t nesti_marked_row(const nesti_item_layout *layout, uint64_t marked) {
  return (int64_t)((marked & layout->row_mask) ^ layout->row_flip);
}

/* Overwrites one or more items with their marked rows. `sorted` is from nesti_sort_anywhere. Rows
 * that an inexact layout left tied are put in order, unless they all lie beyond rank k. */
nesti_sorted_rows nesti_mark_items(const nesti_sorter *sorter, nesti_item_list items,
                                   const nesti_rank_item *sorted, int64_t k);

/* How many ranks the last group of some marked rows uses up, if `earlier` were used up by the rows
 * before them. */
int64_t nesti_ranks_used(nest_ties ties, const uint64_t *marked, int64_t count, int64_t earlier);

/* Copies the rows whose rank is at most k, and counts them. `kept` may overlap the rows if it
 * begins no later. */
int64_t nesti_keep_within(const nesti_ranker *ranker, nesti_sorted_rows rows, int64_t k,
                          uint64_t *kept);

static inline bool nesti_keeps_all(const nest_query *query) {
  return query->k >= query->row_count;
}

/* Creates `*result` with the counts of `size`, and its last offset. Returns it too. */
nesti_result *nesti_create_result(nesti_ranker *ranker, nest_ranking size, nesti_result **result);

/* A writer for `group_count` groups, from a place in `result`. That is NULL under nesti_rank_rows.
 */
nesti_row_writer nesti_start_writing(const nesti_ranker *ranker, const nesti_result *result,
                                     int64_t first_row, int64_t first_group, int64_t group_count);

/* Writes rows to a result, or their ranks to ranker->ranks_by_row. Until a group begins, they carry
 * on from writer->rank used ranks. */
void nesti_write_sorted(const nesti_ranker *ranker, nesti_sorted_rows rows,
                        nesti_row_writer *writer);

#endif
