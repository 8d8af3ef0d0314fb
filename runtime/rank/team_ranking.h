/* One team ranks a whole table: it lists the rows that pass, sorts them by each column from the
 * last to the first, and finds where the groups and the classes of tied rows begin. In the common
 * subset of C11 and C++17. */
#ifndef NESTRT_RANK_TEAM_RANKING_H
#define NESTRT_RANK_TEAM_RANKING_H

#include "rank/operator.h"

/* A number that sorts as a row's value in a column does. For NaN it is all ones, or zero where that
 * comes first. */
NESTI_OUTLINED uint64_t nesti_rank_code(const nesti_rank_op *op, int column, int64_t row) {
  const nest_key key = nesti_rank_column(op, column);
  const void *value = (const char *)key.values + row * nesti_key_stride(key);
  const uint64_t code = nesti_sort_key(key.type, nesti_rank_column_descends(op, column),
                                       nesti_load(key.type, value, 0));
  const bool puts_nan_first =
      op->args.missing == NEST_MISSING_FIRST && column >= op->key_count && nesti_is_real(key.type);
  return puts_nan_first ? (code + 1) & nesti_ones(key.type) : code;
}

NEST_FN bool nesti_row_passes(const nesti_rank_op *op, int64_t row) {
  const nest_type type = op->args.order[0].key.type;
  const bool drops_missing = op->args.missing == NEST_MISSING_DROP && nesti_is_real(type);
  return (!op->args.mask || op->args.mask[row]) &&
         !(drops_missing && nesti_rank_code(op, op->key_count, row) == nesti_ones(type));
}

/* Whether rows[i] is the first, or differs from the row before it in one of the first `columns`. */
NEST_FN bool nesti_begins_run(const nesti_rank_op *op, const int64_t *rows, int64_t i,
                              int columns) {
  bool begins = i == 0;
  for (int column = 0; column < columns && !begins; column++) {
    begins = nesti_rank_code(op, column, rows[i]) != nesti_rank_code(op, column, rows[i - 1]);
  }
  return begins;
}

/* Where the runs of equal rows begin, among the sorted ones. */
typedef struct nesti_runs {
  int64_t *starts;
  int64_t count;
} nesti_runs;

/* The number of the run that holds a position. */
NEST_FN int64_t nesti_run_at(nesti_runs runs, int64_t position) {
  int64_t run = 0;
  for (int64_t left = runs.count; left > 1; left -= left / 2) {
    run += runs.starts[run + left / 2] <= position ? left / 2 : 0;
  }
  return run;
}

typedef struct nesti_sorted_rows {
  int64_t *rows;
  int64_t count;
  nesti_runs groups;
  nesti_runs classes; /* Found only if ranks are shared. */
} nesti_sorted_rows;

NESTI_OUTLINED double nesti_rank_at(const nesti_sorted_rows *sorted, nest_ties ties,
                                    int64_t position) {
  const int64_t group_start = sorted->groups.starts[nesti_run_at(sorted->groups, position)];
  if (!nesti_shares_ranks(ties)) {
    return (double)(position - group_start + 1);
  }
  const nesti_runs classes = sorted->classes;
  const int64_t own = nesti_run_at(classes, position);
  const int64_t end = own + 1 < classes.count ? classes.starts[own + 1] : sorted->count;
  return nesti_tied_rank(ties, classes.starts[own] - group_start,
                         own - nesti_run_at(classes, group_start), end - classes.starts[own]);
}

/* Sorts sorted->rows, and may exchange it with `*spare`. False if there was no scratch. */
NEST_FN bool nesti_sort_rows(nest_task *t, const nesti_rank_op *op, nesti_sorted_rows *sorted,
                             int64_t **spare, uint64_t *codes) {
  const int64_t count = sorted->count;
  for (int column = op->key_count + op->order_count - 1; column >= 0 && count > 1; column--) {
    int64_t *rows = sorted->rows;
    int64_t *places = *spare;
    NEST_FOR (t, i, count) {
      codes[i] = nesti_rank_code(op, column, rows[i]);
    }
    NESTI_LET(nesti_sort_params, sort, .in = codes, .indices = places, .count = count,
              .needed = count, .type = NEST_UINT64);
    if (!nesti_team_sort(t, &sort)) {
      return false;
    }
    NEST_FOR (t, i, count) {
      places[i] = rows[places[i]];
    }
    sorted->rows = places;
    *spare = rows;
  }
  return true;
}

/* Writes the result, and returns its number of rows, or -1 if it does not fit. `kept` and `firsts`
 * are room for two lists. */
NEST_FN int64_t nesti_write_kept(nest_task *t, const nest_rank_args *args,
                                 const nesti_sorted_rows *sorted, int64_t *kept, int64_t *firsts) {
  const int64_t count = NEST_TEAM_WHERE(t, i, sorted->count, kept,
                                        nesti_rank_at(sorted, args->ties, i) <= (double)args->k);
  /* A group that keeps any row keeps its first. */
  const nesti_runs groups = sorted->groups;
  const int64_t group_count =
      NEST_TEAM_WHERE(t, i, count, firsts, groups.starts[nesti_run_at(groups, kept[i])] == kept[i]);
  if (!nesti_check_capacity(t, args, count, group_count)) {
    return -1;
  }
  NEST_FOR (t, i, count) {
    args->rows[i] = sorted->rows[kept[i]];
    if (args->ranks) {
      args->ranks[i] = nesti_rank_at(sorted, args->ties, kept[i]);
    }
  }
  NEST_FOR (t, i, args->offsets ? group_count + 1 : 0) {
    args->offsets[i] = i < group_count ? firsts[i] : count;
  }
  NEST_ONCE(t) {
    nesti_write_rank_counts(args, count, group_count);
  }
  return count;
}

/* The scratch that nesti_rank_by_team works in, or NULL if the run has failed. */
NEST_FN int64_t *nesti_take_rank_lists(nest_task *t, const nesti_rank_op *op) {
  return nest_scratch(t, int64_t, 5 * op->args.count + 1);
}

/* Returns the number of kept rows, or -1 if the run has failed. */
NESTI_OUTLINED int64_t nesti_rank_by_team(nest_task *t, const nesti_rank_op *op, int64_t *lists) {
  const int64_t length = op->args.count;
  if (!lists) {
    return -1;
  }
  int64_t *spare = lists + length;
  int64_t *codes = lists + 2 * length;
  nesti_sorted_rows sorted = {lists, 0, {lists + 3 * length, 0}, {lists + 4 * length, 0}};
  sorted.count = NEST_TEAM_WHERE(t, row, length, lists, nesti_row_passes(op, row));
  /* The sorts are stable, so the later row wins a tie if it is listed first. */
  NEST_FOR (t, i, op->args.ties == NEST_TIES_LAST ? sorted.count / 2 : 0) {
    const int64_t row = lists[i];
    lists[i] = lists[sorted.count - 1 - i];
    lists[sorted.count - 1 - i] = row;
  }
  if (!nesti_sort_rows(t, op, &sorted, &spare, (uint64_t *)codes)) {
    return -1;
  }
  sorted.groups.count = NEST_TEAM_WHERE(t, i, sorted.count, sorted.groups.starts,
                                        nesti_begins_run(op, sorted.rows, i, op->key_count));
  if (nesti_shares_ranks(op->args.ties)) {
    const int columns = op->key_count + op->order_count;
    sorted.classes.count = NEST_TEAM_WHERE(t, i, sorted.count, sorted.classes.starts,
                                           nesti_begins_run(op, sorted.rows, i, columns));
  }
  return nesti_write_kept(t, &op->args, &sorted, spare, codes);
}

#endif
