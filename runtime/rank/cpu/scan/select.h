/* Selects rows from a block: by the filters, by missing values, or by a bound from pruning. Each
 * function that takes a nesti_row_list returns the selected rows in it, or returns `rows` itself if
 * all are selected. */
#ifndef NESTRT_RANK_CPU_SCAN_SELECT_H
#define NESTRT_RANK_CPU_SCAN_SELECT_H

#include "rank/cpu/scan/ranker.h"

/* Storage for the row numbers that are selected from one block. */
typedef struct nesti_row_list {
  int64_t rows[NESTI_BLOCK_ROWS + NESTI_LIST_SLACK];
} nesti_row_list;

/* The marked ones of `rows`. */
nesti_rows nesti_marked_rows(const nesti_ranker *ranker, nesti_rows rows, const nesti_mask *marked,
                             nesti_row_list *list);

/* The rows that take part in the ranking: they pass the filters, and are not dropped for a missing
 * value in the first order column. Unless `leading` is NULL, that column must pass it too. */
nesti_rows nesti_select(const nesti_ranker *ranker, nesti_rows rows,
                        const nesti_range_test *leading, nesti_row_list *list);

/* Lists the rows whose first order column passes a test, whatever the filters say. `list` has the
 * room of a nesti_row_list. */
nesti_rows nesti_list_leading(const nesti_ranker *ranker, nesti_rows rows, nesti_range_test test,
                              int64_t *list);

/* nesti_list_leading where the first key column has integers and no nulls. It reads both columns in
 * one loop, may copy the listed rows' raw numbers too, and tells whether any row's key fails
 * `key_test`. Neither test may be `outside`. Returns the count. */
int nesti_list_with_keys(const nesti_ranker *ranker, nesti_rows rows, nesti_range_test test,
                         nesti_range_test key_test, nesti_raw_rows to, bool *has_stray_keys);

/* Prefetches what the first filter will read of these rows. */
void nesti_prefetch_filter(const nesti_ranker *ranker, nesti_rows rows);

/* The rows that pass the filters. */
nesti_rows nesti_filter(const nesti_ranker *ranker, nesti_rows rows, nesti_row_list *list);

/* For a scan that has read these rows, in a query with keys. */
nesti_upcoming nesti_upcoming_of(const nesti_ranker *ranker, nesti_rows rows);

/* Reads numbers in their nesti_ordered form. Nulls and NaNs are marked in `missing`, and read as
 * zero. */
void nesti_read_ordered(const nesti_ranker *ranker, const nesti_reader *reader, nesti_rows rows,
                        uint64_t *ordered, nesti_mask *missing);

#endif
