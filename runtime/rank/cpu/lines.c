#include "rank/cpu/lines.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/scan/select.h"
#include "rank/cpu/sort/marks.h"
#include "rank/cut.h"

enum {
  SLICE_ROWS = 1 << 16 /* About this many, in whole lines. */
};

typedef struct line_pass {
  nesti_ranker *ranker;
  nesti_lines lines;
  nesti_cut_rule rule;
  int64_t line_count;
  int64_t slice_lines;
  nesti_rank_item *items; /* For each worker, a line's worth and as many spare ones. */
} line_pass;

/* Makes the items of a line's rows that take part, and counts them. The others get their NaN. */
static int64_t encode_line(const line_pass *pass, int64_t line, nesti_rank_item *items) {
  const nest_axis axis = pass->lines.axis;
  const int64_t first_row = line / axis.step * axis.step * axis.length + line % axis.step;
  int64_t count = 0;
  for (int64_t at = 0; at < axis.length; at += NESTI_BLOCK_ROWS) {
    int64_t strided[NESTI_BLOCK_ROWS];
    nesti_rows rows = {first_row + at, NULL, nesti_block(at, axis.length).count};
    if (axis.step > 1) {
      for (int i = 0; i < rows.count; i++) {
        strided[i] = first_row + (at + i) * axis.step;
      }
      rows.list = strided;
    }
    nesti_row_list list;
    const nesti_rows selected = nesti_select(pass->ranker, rows, NULL, &list);
    for (int i = 0; selected.count < rows.count && i < rows.count; i++) {
      pass->lines.out[nesti_row(rows, i)] = nesti_no_measure();
    }
    nesti_encode_items(pass->ranker, selected, items + count);
    count += selected.count;
  }
  return count;
}

static void measure_line(const line_pass *pass, nesti_sorted_rows rows) {
  const nesti_item_layout layout = pass->ranker->layout;
  const nest_ties ties = pass->ranker->query->ties;
  const nesti_lines lines = pass->lines;
  const nesti_group_measure wanted = nesti_measure_for(
      lines.measure,
      pass->rule.is_dense ? nesti_ranks_used(ties, rows.marked, rows.count, 0) : rows.count);
  const double k = (double)nesti_group_k(pass->rule, rows.count);
  for (nesti_rank_cursor cursor = {0}; cursor.at < rows.count;) {
    const nesti_rows block = nesti_block(cursor.at, rows.count);
    double ranks[NESTI_BLOCK_ROWS];
    nesti_next_ranks(ties, &rows, &cursor, block.count, ranks);
    for (int i = 0; i < block.count; i++) {
      lines.out[nesti_marked_row(&layout, rows.marked[block.first + i])] =
          ranks[i] <= k ? nesti_measure_of(wanted, ranks[i]) : nesti_no_measure();
    }
  }
}

static void rank_slice(void *context, int64_t slice, int worker) {
  const line_pass *pass = context;
  const int64_t length = pass->lines.axis.length;
  nesti_rank_item *items = pass->items + 2 * length * worker;
  const nesti_sorter sorter = {pass->ranker, items + length, length};
  const int64_t end = nesti_min((slice + 1) * pass->slice_lines, pass->line_count);
  for (int64_t line = slice * pass->slice_lines; line < end && !nesti_ranker_halted(pass->ranker);
       line++) {
    const int64_t count = encode_line(pass, line, items);
    if (count > 0) {
      const nesti_rank_item *sorted = nesti_sort_anywhere(&sorter, items, count);
      measure_line(pass, nesti_mark_items(&sorter, (nesti_item_list){items, count}, sorted, count));
    }
  }
}

bool nesti_rank_lines(nesti_ranker *ranker) {
  const int64_t length = ranker->lines->axis.length;
  line_pass pass = {.ranker = ranker,
                    .lines = *ranker->lines,
                    .rule = nesti_cut_rule_of(ranker->query),
                    .line_count = ranker->query->row_count / length,
                    .slice_lines = nesti_max(SLICE_ROWS / length, 1)};
  const int64_t slices = (pass.line_count - 1) / pass.slice_lines + 1;
  const int64_t workers = slices > 1 ? ranker->threads : 1;
  pass.items = nesti_ranker_allocate(ranker, 2 * length * workers, sizeof *pass.items);
  const bool done = pass.items && nesti_ranker_for(ranker, slices, rank_slice, &pass);
  nesti_ranker_release(ranker, pass.items);
  return done;
}
