/* Where each row of the input starts. Making the index checks the form of every record. */
#ifndef NEST_RANK_TABLE_H
#define NEST_RANK_TABLE_H

#include "buffer.h"
#include "layout.h"
#include "parallel.h"

/* The rows that start in one stretch of the input. */
typedef struct chunk {
  const char *base;
  const uint32_t *starts; /* From `base`. */
  size_t row_count;
  size_t first_row;
} chunk;

typedef struct table {
  layout shape;
  chunk *chunks;
  size_t chunk_count;
  size_t row_count;
} table;

/* Blank rows, and notes below the table, are no rows. Call table_free even if it fails. */
bool table_index(table *result, const layout *shape, const workers *team);
void table_free(table *rows);

static inline const char *chunk_row(const chunk *part, size_t index) {
  return part->base + part->starts[index];
}

const char *table_row(const table *rows, size_t row);

/* Leaves out a last row that is labelled as a total, if it does add the others up. */
void table_drop_totals(table *rows, reporter *report);

#endif
