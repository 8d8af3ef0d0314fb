#include "matrix_market.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
  MOST_WORDS = 5 /* The banner's. */
};

typedef struct reader {
  FILE *file;
  matrix_pattern *matrix;
  char *line;
  size_t line_room;
  int64_t line_number;
  char *words[MOST_WORDS + 1];
  int word_count; /* It stops at one more than any line may have. */
  int values_per_entry;
  bool is_mirrored;
  int64_t entry_room;
} reader;

/* Keeps the first cause, and returns false. */
static bool fail(reader *in, const char *cause) {
  if (!in->matrix->error[0]) {
    snprintf(in->matrix->error, sizeof in->matrix->error, "line %" PRId64 ": %s", in->line_number,
             cause);
  }
  return false;
}

/* False at the end of the file, and after a failure. */
static bool read_line(reader *in) {
  static const char spaces[] = " \t\r\n";
  in->line_number++;
  const ssize_t length = getline(&in->line, &in->line_room, in->file);
  if (length < 0) {
    return !feof(in->file) && fail(in, strerror(errno));
  }
  if (strlen(in->line) != (size_t)length) {
    return fail(in, "this is not text: it has a zero byte");
  }
  char *rest = NULL;
  in->word_count = 0;
  for (char *word = strtok_r(in->line, spaces, &rest); word && in->word_count <= MOST_WORDS;
       word = strtok_r(NULL, spaces, &rest)) {
    in->words[in->word_count++] = word;
  }
  return true;
}

/* Skips comments and blank lines. */
static bool read_data_line(reader *in) {
  while (read_line(in)) {
    if (in->word_count > 0 && in->words[0][0] != '%') {
      return true;
    }
  }
  return false;
}

static bool word_is(const reader *in, int word, const char *text) {
  return strcasecmp(in->words[word], text) == 0;
}

static bool read_integer(const char *word, int64_t least, int64_t most, int64_t *value) {
  char *end = NULL;
  errno = 0;
  *value = strtoll(word, &end, 10);
  return *end == 0 && errno == 0 && *value >= least && *value <= most;
}

static bool is_number(const char *word) {
  char *end = NULL;
  (void)strtod(word, &end);
  return *end == 0;
}

static bool read_banner(reader *in) {
  if (!read_line(in) || in->word_count != MOST_WORDS || !word_is(in, 0, "%%MatrixMarket") ||
      !word_is(in, 1, "matrix")) {
    return fail(in, "expected '%%MatrixMarket matrix coordinate FIELD SYMMETRY'");
  }
  if (!word_is(in, 2, "coordinate")) {
    return fail(in, "only the coordinate format is supported");
  }
  if (word_is(in, 3, "real") || word_is(in, 3, "integer")) {
    in->values_per_entry = 1;
  } else if (word_is(in, 3, "complex")) {
    in->values_per_entry = 2;
  } else if (!word_is(in, 3, "pattern")) {
    return fail(in, "the field is not real, integer, complex or pattern");
  }
  in->is_mirrored = word_is(in, 4, "symmetric") || word_is(in, 4, "skew-symmetric") ||
                    word_is(in, 4, "hermitian");
  return in->is_mirrored || word_is(in, 4, "general") ||
         fail(in, "the symmetry is not general, symmetric, skew-symmetric or hermitian");
}

static bool read_size(reader *in, int64_t *listed) {
  int64_t rows = 0;
  int64_t columns = 0;
  if (!read_data_line(in) || in->word_count != 3 ||
      !read_integer(in->words[0], 0, INT32_MAX, &rows) ||
      !read_integer(in->words[1], 0, INT32_MAX, &columns) ||
      !read_integer(in->words[2], 0, INT64_MAX, listed)) {
    return fail(in, "expected 'ROWS COLUMNS ENTRIES', with fewer than 2^31 rows and columns");
  }
  in->matrix->rows = (int32_t)rows;
  in->matrix->columns = (int32_t)columns;
  return !in->is_mirrored || rows == columns || fail(in, "a symmetric matrix must be square");
}

/* Room grows with the entries that are there, whatever the size line claims. */
static bool add_entry(reader *in, int64_t row, int64_t column) {
  matrix_pattern *matrix = in->matrix;
  if (matrix->count == in->entry_room) {
    in->entry_room = 2 * in->entry_room + 16;
    matrix_entry *grown = realloc(matrix->entries, (size_t)in->entry_room * sizeof *grown);
    if (!grown) {
      return fail(in, "out of memory");
    }
    matrix->entries = grown;
  }
  matrix->entries[matrix->count++] = (matrix_entry){(int32_t)row - 1, (int32_t)column - 1};
  return true;
}

static bool read_entry(reader *in) {
  static const char *const expected[] = {"expected 'ROW COLUMN'", "expected 'ROW COLUMN VALUE'",
                                         "expected 'ROW COLUMN REAL IMAGINARY'"};
  if (!read_data_line(in)) {
    return fail(in, "the file ends with fewer entries than its size line says");
  }
  if (in->word_count != 2 + in->values_per_entry) {
    return fail(in, expected[in->values_per_entry]);
  }
  int64_t row = 0;
  int64_t column = 0;
  if (!read_integer(in->words[0], 1, in->matrix->rows, &row)) {
    return fail(in, "the row is not a whole number from 1 to the number of rows");
  }
  if (!read_integer(in->words[1], 1, in->matrix->columns, &column)) {
    return fail(in, "the column is not a whole number from 1 to the number of columns");
  }
  for (int word = 2; word < in->word_count; word++) {
    if (!is_number(in->words[word])) {
      return fail(in, "the value is not a number");
    }
  }
  const int64_t mirrored_row = column;
  const int64_t mirrored_column = row;
  return add_entry(in, row, column) &&
         (!in->is_mirrored || row == column || add_entry(in, mirrored_row, mirrored_column));
}

bool matrix_market_read(FILE *file, matrix_pattern *matrix) {
  *matrix = (matrix_pattern){0};
  reader in = {.file = file, .matrix = matrix};
  int64_t listed = 0;
  bool is_fine = read_banner(&in) && read_size(&in, &listed);
  for (int64_t i = 0; is_fine && i < listed; i++) {
    is_fine = read_entry(&in);
  }
  if (is_fine && read_data_line(&in)) {
    fail(&in, "there are more entries than the size line says");
  }
  free(in.line);
  if (matrix->error[0]) {
    free(matrix->entries);
    matrix->entries = NULL;
    matrix->count = 0;
  }
  return !matrix->error[0];
}
