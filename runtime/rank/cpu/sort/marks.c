#include "rank/cpu/sort/marks.h"

enum {
  /* A result of at least this many rows is written past the caches. A smaller one stays there for
   * its reader. */
  UNCACHED_ROWS = 1 << 19
};

int64_t nesti_ranks_used(nest_ties ties, const uint64_t *marked, int64_t count, int64_t earlier) {
  int64_t used = 0;
  while (count-- > 0) {
    used += ties != NEST_TIES_DENSE || marked[count] & NESTI_BEGINS_CLASS;
    if (marked[count] & NESTI_BEGINS_GROUP) {
      return used;
    }
  }
  return earlier + used;
}

/* Marks a run of items that differ only in their rows. `marks` are those of the first. */
static void mark_run(const nesti_sorter *sorter, nesti_item_list run, bool may_be_kept,
                     uint64_t marks, uint64_t *marked) {
  if (may_be_kept) {
    nesti_refine(sorter, run.items, run.count);
  }
  for (int64_t i = 0; i < run.count; i++, marks = 0) {
    const nesti_rank_item item = run.items[i];
    marked[i] = (item.low & sorter->ranker->layout.row_mask) | marks |
                (may_be_kept && item.high ? NESTI_BEGINS_CLASS : 0);
  }
}

/* Takes in turn a stretch of items that all differ, and a run of those that do not. Returns whether
 * it read any order columns. */
static bool mark_inexact(const nesti_sorter *sorter, nesti_item_list items, int64_t k) {
  const nesti_ranker *ranker = sorter->ranker;
  const nesti_item_layout *layout = &ranker->layout;
  uint64_t *marked = (uint64_t *)items.items;
  uint64_t marks = NESTI_MARKS;
  bool is_refined = false;
  for (int64_t at = 0, used = 0; at < items.count;) {
    nesti_rank_item *rest = items.items + at;
    const int64_t left = items.count - at;
    const int64_t untied = ranker->item_kernels->find_tied_item(layout, rest, left);
    int64_t count = untied;
    while (untied == 0 && count < left && nesti_differ_only_in_row(layout, rest[count], *rest)) {
      count++;
    }
    const uint64_t next_marks =
        count < left ? nesti_marks_after(layout, rest[count - 1], rest[count]) : 0;
    if (untied > 0) {
      ranker->item_kernels->mark_items(layout, rest, count, marks, marked + at);
    } else {
      const bool may_be_kept = (marks & NESTI_BEGINS_GROUP ? 0 : used) < k;
      mark_run(sorter, (nesti_item_list){rest, count}, may_be_kept, marks, marked + at);
      is_refined |= may_be_kept;
    }
    used = nesti_ranks_used(ranker->query->ties, marked + at, count, used);
    marks = next_marks;
    at += count;
  }
  return is_refined;
}

nesti_sorted_rows nesti_mark_items(const nesti_sorter *sorter, nesti_item_list items,
                                   const nesti_rank_item *sorted, int64_t k) {
  const nesti_ranker *ranker = sorter->ranker;
  const nesti_item_layout *layout = &ranker->layout;
  nesti_sorted_rows rows = {.marked = (uint64_t *)items.items, .count = items.count};
  if (layout->exact ||
      ranker->item_kernels->find_tied_item(layout, sorted, rows.count) == rows.count) {
    ranker->item_kernels->mark_items(layout, sorted, rows.count, NESTI_MARKS, rows.marked);
  } else {
    /* Refining needs the spare items. */
    memmove(items.items, sorted, (size_t)rows.count * sizeof *sorted);
    rows.is_refined = mark_inexact(sorter, items, k);
  }
  rows.has_ties = nesti_shares_ranks(ranker->query->ties) &&
                  ranker->word_kernels->find_tie(rows.marked, rows.count) < rows.count;
  return rows;
}

/* For each row of a block, counts the later ones in its class. */
static void count_later_ties(const nesti_sorted_rows *rows, nesti_rank_cursor *cursor, int count,
                             int64_t *later) {
  int64_t end = nesti_max(cursor->class_end, cursor->at + count);
  while (end < rows->count && !(rows->marked[end] & NESTI_BEGINS_CLASS)) {
    end++;
  }
  cursor->class_end = end;
  const uint64_t *marked = rows->marked + cursor->at;
  for (int64_t i = count - 1, tied = end - cursor->at - count; i >= 0; i--) {
    later[i] = tied;
    tied = (tied + 1) & ((int64_t)((marked[i] & NESTI_BEGINS_CLASS) != 0) - 1);
  }
}

/* Ties come at random, so the loops have no branch that depends on them. */
void nesti_next_ranks(nest_ties ties, const nesti_sorted_rows *rows, nesti_rank_cursor *cursor,
                      int count, double *ranks) {
  if (rows->class_rows > 0) {
    for (int i = 0; i < count; i++) {
      ranks[i] = nesti_tied_rank(ties, cursor->used, cursor->used, rows->class_rows);
    }
    cursor->at += count;
    return;
  }
  /* How far a rank lies from the first that its class uses up towards the last, in halves. */
  const int64_t last_halves = !rows->has_ties         ? 0
                              : ties == NEST_TIES_MAX ? 2
                                                      : ties == NEST_TIES_AVERAGE;
  int64_t later[NESTI_BLOCK_ROWS];
  if (last_halves > 0) {
    count_later_ties(rows, cursor, count, later);
  }
  const uint64_t *marked = rows->marked + cursor->at;
  const int64_t always_begins = !rows->has_ties;
  const int64_t always_counts = ties != NEST_TIES_DENSE;
  int64_t used = cursor->used;
  int64_t first = cursor->class_rank;
  for (int i = 0; i < count; i++) {
    const int64_t begins_class = ((marked[i] & NESTI_BEGINS_CLASS) != 0) | always_begins;
    const int64_t begins_group = (marked[i] & NESTI_BEGINS_GROUP) != 0;
    used = (used & (begins_group - 1)) + (begins_class | always_counts);
    first ^= (first ^ used) & -begins_class;
    const int64_t spread = last_halves > 0 ? used + later[i] - first : 0;
    ranks[i] = (double)(2 * first + last_halves * spread) / 2;
  }
  *cursor = (nesti_rank_cursor){cursor->at + count, used, first, cursor->class_end};
}

int64_t nesti_keep_within(const nesti_ranker *ranker, nesti_sorted_rows rows, int64_t k,
                          uint64_t *kept) {
  if (!rows.has_ties) {
    return ranker->word_kernels->keep_first(rows.marked, rows.count, k, kept);
  }
  int64_t kept_count = 0;
  for (nesti_rank_cursor cursor = {0}; cursor.at < rows.count;) {
    const nesti_rows block = nesti_block(cursor.at, rows.count);
    double ranks[NESTI_BLOCK_ROWS];
    nesti_next_ranks(ranker->query->ties, &rows, &cursor, block.count, ranks);
    for (int i = 0; i < block.count; i++) {
      kept[kept_count] = rows.marked[block.first + i];
      kept_count += ranks[i] <= (double)k;
    }
  }
  return kept_count;
}

nesti_result *nesti_create_result(nesti_ranker *ranker, nest_ranking size, nesti_result **result) {
  ranker->status = nesti_result_create(ranker->job->runtime, NEST_MEMORY_HOST, size.row_count,
                                       size.group_count, result, ranker->error);
  if (ranker->status == NEST_OK) {
    (*result)->offsets[size.group_count] = size.row_count;
  }
  return *result;
}

nesti_row_writer nesti_start_writing(const nesti_ranker *ranker, const nesti_result *result,
                                     int64_t first_row, int64_t first_group, int64_t group_count) {
  if (!result) {
    return (nesti_row_writer){0};
  }
  return (nesti_row_writer){.rows = result->rows,
                            .ranks = result->ranks,
                            .offsets = result->offsets,
                            .row = first_row,
                            .group = first_group,
                            .group_end = first_group + group_count,
                            .row_mask = ranker->layout.row_mask,
                            .row_flip = ranker->layout.row_flip,
                            .bypasses_caches = result->ranking.row_count >= UNCACHED_ROWS};
}

static void store_ranks(const nesti_ranker *ranker, nesti_sorted_rows rows, int64_t carried_ranks) {
  for (nesti_rank_cursor cursor = {.used = carried_ranks}; cursor.at < rows.count;) {
    const nesti_rows block = nesti_block(cursor.at, rows.count);
    double ranks[NESTI_BLOCK_ROWS];
    nesti_next_ranks(ranker->query->ties, &rows, &cursor, block.count, ranks);
    for (int i = 0; i < block.count; i++) {
      ranker->ranks_by_row[nesti_marked_row(&ranker->layout, rows.marked[block.first + i])] =
          (uint32_t)ranks[i];
    }
  }
}

/* An address to prefetch, which may lie beyond the rows. */
static const uint64_t *upcoming(const uint64_t *marked) {
  return (const uint64_t *)((uintptr_t)marked + NESTI_BLOCK_ROWS * sizeof *marked);
}

static void write_tied_rows(const nesti_ranker *ranker, nesti_sorted_rows rows,
                            nesti_row_writer *writer) {
  for (nesti_rank_cursor cursor = {.used = writer->rank}; cursor.at < rows.count;) {
    const uint64_t *marked = rows.marked + cursor.at;
    /* Blocks end where the result's cache lines do. */
    const int count =
        (int)nesti_min(NESTI_BLOCK_ROWS - writer->row % NESTI_BLOCK_ROWS, rows.count - cursor.at);
    double ranks[NESTI_BLOCK_ROWS];
    nesti_next_ranks(ranker->query->ties, &rows, &cursor, count, ranks);
    ranker->word_kernels->write_rows(marked, count, ranks, upcoming(marked), writer);
  }
}

void nesti_write_sorted(const nesti_ranker *ranker, nesti_sorted_rows rows,
                        nesti_row_writer *writer) {
  if (ranker->ranks_by_row) {
    store_ranks(ranker, rows, writer->rank);
  } else if (rows.has_ties) {
    write_tied_rows(ranker, rows, writer);
  } else {
    ranker->word_kernels->write_rows(rows.marked, rows.count, NULL, upcoming(rows.marked), writer);
  }
  if (writer->bypasses_caches) {
    ranker->word_kernels->fence();
  }
}
