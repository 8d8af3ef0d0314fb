/* Reads where the entries of a sparse matrix are, from a Matrix Market coordinate file. */
#ifndef MATRIX_MARKET_H
#define MATRIX_MARKET_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Both count from 0. */
typedef struct matrix_entry {
  int32_t row;
  int32_t column;
} matrix_entry;

typedef struct matrix_pattern {
  int32_t rows;
  int32_t columns;
  int64_t count;
  matrix_entry *entries; /* The caller frees them. Those of a symmetric matrix are mirrored. */
  char error[160];
} matrix_pattern;

/* If it returns false, there are no entries, and `error` names the line and the cause. */
bool matrix_market_read(FILE *file, matrix_pattern *matrix);

#endif
