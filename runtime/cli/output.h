/* Writes the result. If the reader has closed the pipe, writing stops, and that is no error. */
#ifndef NEST_RANK_OUTPUT_H
#define NEST_RANK_OUTPUT_H

#include "table/table.h"

enum {
  ADDED_COLUMNS = NEST_MEASURE_NTILE + 1
};

/* The rows to write, and the numbers to add to each. */
typedef struct listing {
  size_t count;
  const int64_t *rows; /* NULL for all the rows, in their order. */
  /* For each nest_measure_kind, or NULL if it is not wanted. NaN is an empty cell. */
  const double *added[ADDED_COLUMNS];
} listing;

static inline size_t listed_row(const listing *listed, size_t index) {
  return listed->rows ? (size_t)listed->rows[index] : index;
}

/* The header and the listed rows, each as it was typed and then its numbers, with `mark` before a
 * fraction. */
bool output_listing(FILE *stream, const table *rows, const listing *listed, decimal_mark mark,
                    const environment *env);

/* Closes the stream, which is when some file systems say that they are full. */
bool output_close(FILE *stream, reporter *report);

#endif
