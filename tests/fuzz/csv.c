/* The first byte picks a command line, the second a chunk size, and the rest is the file. */
#include "output.h"
#include "reading.h"
#include "records/skim.h"

enum {
  MOST_READINGS = 4
};

static char *const COMMANDS[][9] = {
    {"-"},
    {"-", "--by", "a"},
    {"-", "--desc", "a"},
    {"-", "--by", "a", "--asc", "b"},
    {"-", "--where", "a > 1.5"},
    {"-", "--where", "a = 01"},
    {"-", "--where", "a < 2024-02-03"},
    {"-", "--asc", "a", "--dates", "mdy", "--decimal", "comma"},
    {"-", "--by", "b", "--separator", " ", "--header-line", "2"},
    {"-", "--asc", "a", "--text", "a", "--na", "x"},
    {"-", "--no-header", "--by", "1", "--desc", "2"},
    {"-", "--asc", "a", "--natural", "a", "--quotes", "backslash"},
    {"-", "--where", "a != 5", "--number", "a", "--na", "-1.5"},
    {"-", "--asc", "b", "--encoding", "cp1252", "--totals", "drop"},
    {"-", "--where", "a <= 24/01/15", "--period", "whole"},
    {"-", "--where", "a = 9:30", "--row-names", "--quotes", "none"},
};

static bool same_bytes(const void *a, const void *b, size_t length) {
  return a && b ? memcmp(a, b, length) == 0 : a == b;
}

static void require_same_column(const nest_column *a, const nest_column *b) {
  require(a->type == b->type && a->length == b->length, "chunks do not change a column's type");
  size_t rows = (size_t)a->length;
  bool text = a->type == NEST_LARGE_TEXT;
  require(same_bytes(a->values, b->values, (rows + text) * sizeof(int64_t)) &&
              same_bytes(a->validity, b->validity, (rows + 7) / 8) &&
              (!text || same_bytes(a->bytes, b->bytes, ((const size_t *)a->values)[rows])),
          "chunks do not change a column's values");
}

static void require_same_reading(const reading *a, const reading *b) {
  require(a->prepared == b->prepared && strcmp(a->messages, b->messages) == 0,
          "chunks do not change the messages");
  if (!a->prepared) {
    return;
  }
  require(a->work.rows.row_count == b->work.rows.row_count, "chunks do not change the row count");
  for (size_t row = 0; row < a->work.rows.row_count; row++) {
    require(table_row(&a->work.rows, row) - a->file.text.begin ==
                table_row(&b->work.rows, row) - b->file.text.begin,
            "chunks do not move a row");
  }
  for (size_t i = 0; i < a->work.column_count; i++) {
    require_same_column(&a->work.columns[i].values.view, &b->work.columns[i].values.view);
  }
}

static void require_same_cells(const table *rows, span output) {
  const dialect *format = &rows->shape.format;
  dialect written = *format;
  written.text = output;
  const char *at = output.begin;
  for (size_t row = !rows->shape.has_header; row <= rows->row_count; row++) {
    record line = record_read(&written, at);
    size_t unnamed = row == 0 && rows->shape.has_row_names;
    require(!line.fault && line.cells + unnamed == rows->shape.header.cells + 1,
            "each record goes out with the header's cells and a rank");
    const char *original = row == 0 ? rows->shape.header.text.begin : table_row(rows, row - 1);
    cell in;
    cell out;
    for (size_t i = 0; i + 1 < line.cells && cell_next(format, &original, &in); i++) {
      require(cell_next(&written, &at, &out) && span_equals(in.text, out.text),
              "cells go out as they came in");
    }
    at = line.text.end + 1;
  }
  require(at == output.end, "nothing else goes out");
}

static void require_skimming_to_agree(const table *rows) {
  const dialect *format = &rows->shape.format;
  for (size_t row = 0; row < rows->row_count; row++) {
    const char *begin = table_row(rows, row);
    record slow = record_read(format, begin);
    record fast = slow;
    record_skim(format, begin, &fast);
    require(!slow.fault && slow.filled > 0 && fast.text.end == slow.text.end &&
                fast.cells == slow.cells,
            "skimming finds the record that reading does");
    cell read;
    const char *at = begin;
    for (size_t index = 0; cell_next(format, &at, &read); index++) {
      cell found = cell_find(format, begin, index);
      require(span_equals(found.text, read.text) && found.quoted == read.quoted,
              "skimming finds the cell that reading does");
      require(span_holds(slow.text, '"') ||
                  span_equals(
                      unquoted_cell_find(format->separator, begin, index, index + 1 == slow.cells),
                      read.text),
              "so does skimming that ignores quotes, where there are none");
    }
  }
}

static void require_round_trip(reading *state) {
  size_t count = state->work.rows.row_count;
  int64_t *rows = calloc(count + 1, sizeof *rows);
  double *ranks = calloc(count + 1, sizeof *ranks);
  buffer bytes = {0};
  FILE *stream = open_memstream(&bytes.bytes, &bytes.length);
  require(rows && ranks && stream, "there is memory");
  for (size_t row = 0; row < count; row++) {
    rows[row] = (int64_t)row;
    ranks[row] = 1;
  }
  listing listed = {count, rows, {ranks}};
  input output = {0};
  require(output_listing(stream, &state->work.rows, &listed, state->work.mark, &state->env) &&
              output_close(stream, &state->report) && input_adopt(&output, bytes, &state->report),
          "the rows can be written");
  require_same_cells(&state->work.rows, output.text);
  input_close(&output);
  free(rows);
  free(ranks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2) {
    return 0;
  }
  /* So that the digit 0, in a seed, picks the first. */
  char *const *arguments = COMMANDS[(data[0] ^ '0') % COUNT_OF(COMMANDS)];
  int count = 0;
  while (arguments[count]) {
    count++;
  }
  span text = {(const char *)data + 2, (const char *)data + size};
  reading whole;
  reading chunked;
  reading_start(&whole, text, count, arguments, DEFAULT_CHUNK_BYTES);
  reading_start(&chunked, text, count, arguments, 3 + data[1] % 32);
  for (int readings = 0; readings < MOST_READINGS; readings++) {
    require_same_reading(&whole, &chunked);
    if (chunked.prepared) {
      require_skimming_to_agree(&chunked.work.rows);
      require_round_trip(&chunked);
    }
    bool has_next = reading_advance(&whole);
    require(has_next == reading_advance(&chunked), "chunks do not change the doubts");
    if (!has_next) {
      break;
    }
  }
  reading_end(&whole);
  reading_end(&chunked);
  return 0;
}
