/* The input is a Matrix Market file. */
#include "matrix_market.h"
#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FILE *file = fmemopen((void *)data, size, "r");
  require(file != NULL, "there is memory");
  matrix_pattern matrix;
  const bool is_read = matrix_market_read(file, &matrix);
  fclose(file);
  require(is_read || (strncmp(matrix.error, "line ", 5) == 0 && !matrix.entries),
          "a failure names its line, and leaves no entries");
  require((size_t)matrix.count <= (matrix.entries ? size : 0), "entries come from the file");
  for (int64_t i = 0; matrix.entries && i < matrix.count; i++) {
    const matrix_entry entry = matrix.entries[i];
    require(entry.row >= 0 && entry.row < matrix.rows && entry.column >= 0 &&
                entry.column < matrix.columns,
            "each entry lies within the matrix");
  }
  free(matrix.entries);
  return 0;
}
