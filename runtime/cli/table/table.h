/* Where each row of the input starts. Making the index checks the form of every record. */
#ifndef NEST_RANK_TABLE_H
#define NEST_RANK_TABLE_H

#include "base/arena.h"
#include "base/parallel.h"
#include "layout.h"

/* The rows that start in one stretch of the input. */
typedef struct chunk {
  const char *base;
  uint32_t *starts; /* From `base`. */
  size_t row_count;
  size_t first_row;
  bool has_short_rows;
  bool may_have_quotes;
} chunk;

typedef struct table {
  layout shape;
  chunk *chunks;
  size_t chunk_count;
  arena starts; /* Holds those of the chunks. */
  size_t row_count;
  const char *misfit; /* The faulty or overlong record at which the rows end; or NULL. */
} table;

/* `rows` has its shape, and zeros. Blank lines, comments and repeats of the header are no rows.
 * Call table_free even if it fails. */
bool table_index(table *rows, const options *settings, const environment *env);
void table_free(table *rows);

static inline const char *chunk_row(const chunk *part, size_t index) {
  return part->base + part->starts[index];
}

const char *table_row(const table *rows, size_t row);

/* States why the record at `begin` is no row, and returns false. */
bool table_report_misfit(const table *rows, const char *begin, reporter *report);

/* `dropped` holds row numbers, as size_t, in ascending order. The other rows are renumbered. */
void table_drop_rows(table *rows, const buffer *dropped);

#endif
