/* Whether a line end lies inside quotes cannot be told from nearby. So each chunk guesses where its
 * first record starts, all in parallel, and one whose guess turns out wrong is scanned again. */
#include "table.h"

#include "input.h"
#include "skim.h"

enum {
  MAX_GUESSES = 32,
  ROWS_TO_TRUST_A_GUESS = 4
};

typedef struct scan {
  const char *begin; /* Its first record. */
  const char *stop;  /* The record after its last one, or the one that is not a row. */
  bool stopped_early;
  const char *first_overlong; /* A row with blank cells beyond the header's. */
  bool last_column_blank;     /* In some row of the right length. */
  buffer starts;
} scan;

typedef struct indexer {
  const layout *shape;
  span body;
  size_t chunk_bytes;
  scan *scans;
} indexer;

static span stretch_of(const indexer *state, size_t index) {
  span rest = {state->body.begin + index * state->chunk_bytes, state->body.end};
  if (span_length(rest) > state->chunk_bytes) {
    rest.end = rest.begin + state->chunk_bytes;
  }
  return rest;
}

/* The usual row: as long as the header, strictly quoted, and plainly not blank. */
static inline bool skim_usual_row(const layout *shape, const char *at, record *row) {
  char separator = shape->format.separator;
  if (!record_skim(&shape->format, at, row) || row->cells != shape->header.cells) {
    return false;
  }
  while (*at == separator || *at == '"') {
    at++;
  }
  return (signed char)*at > ' ';
}

static bool add_start(buffer *starts, size_t offset) {
  enum {
    ROWS_AT_ONCE = 4096
  };
  uint32_t start = (uint32_t)offset;
  if (starts->capacity - starts->length < sizeof start &&
      !buffer_reserve(starts, ROWS_AT_ONCE * sizeof start)) {
    return false;
  }
  memcpy(starts->bytes + starts->length, &start, sizeof start);
  starts->length += sizeof start;
  return true;
}

/* Fails only if memory is out. */
static bool scan_from(const indexer *state, size_t index, const char *begin) {
  const layout shape = *state->shape;
  const span stretch = stretch_of(state, index);
  scan result = {.begin = begin, .starts = state->scans[index].starts};
  result.starts.length = 0;
  bool has_memory = true;
  const char *at = begin;
  for (record row; at < stretch.end && has_memory;
       at = skip_line_ends(&shape.format, row.text.end)) {
    if (!skim_usual_row(&shape, at, &row)) {
      row = record_read(&shape.format, at);
      if (!row.fault && row.filled == 0) {
        continue;
      }
      if (!record_fits(&row, &shape.header)) {
        result.stopped_early = true;
        break;
      }
    }
    if (row.cells <= shape.header.cells) {
      result.last_column_blank |= row.text.end[-1] == shape.format.separator;
    } else if (!result.first_overlong) {
      result.first_overlong = at;
    }
    has_memory = add_start(&result.starts, (size_t)(at - stretch.begin));
  }
  result.stop = at;
  state->scans[index] = result;
  return has_memory;
}

static size_t rows_in(const scan *part) {
  return part->starts.length / sizeof(uint32_t);
}

static bool scan_from_guess(void *context, size_t index) {
  const indexer *state = context;
  const scan *result = &state->scans[index];
  span stretch = stretch_of(state, index);
  const char *guess = stretch.begin;
  for (int i = 0; i < MAX_GUESSES; i++) {
    while (guess < stretch.end && (!is_line_end(guess[-1]) || is_line_end(*guess))) {
      guess++;
    }
    if (!scan_from(state, index, guess)) {
      return false;
    }
    if (!result->stopped_early || rows_in(result) >= ROWS_TO_TRUST_A_GUESS) {
      break;
    }
    guess++;
  }
  return true;
}

/* Whether the rest of the input is remarks: lines of one cell, set apart from the table. */
static bool is_footer(const dialect *format, const char *begin) {
  span rest = {begin, format->text.end};
  if (!follows_empty_line(format, begin) && !span_take(&rest, "#") && !span_take(&rest, "```") &&
      !span_take(&rest, "\x1a")) {
    return false;
  }
  for (const char *at = begin; at < format->text.end;) {
    record line = record_read(format, at);
    if (line.fault || line.extent > 1) {
      return false;
    }
    at = skip_line_ends(format, line.text.end);
  }
  return true;
}

static bool report_misfit(const layout *shape, const char *begin, reporter *report) {
  record row = record_read(&shape->format, begin);
  if (row.fault) {
    return record_report_fault(&shape->format, &row, report);
  }
  span text = shape->format.text;
  bool too_long = row.cells > shape->header.cells;
  return report_failure(report, "line %zu has %zu cell%s, but the header on line %zu has %zu%s: %s",
                        line_of(text, begin), row.cells, row.cells == 1 ? "" : "s",
                        line_of(text, shape->header.text.begin), shape->header.cells,
                        too_long ? " (a cell that holds the separator needs quotes)" : "",
                        excerpt_of(row.text).text);
}

/* Follows the true records from chunk to chunk, and numbers the rows. */
static bool join_chunks(table *result, const indexer *state, reporter *report) {
  const dialect *format = &state->shape->format;
  const char *expected = state->body.begin;
  const char *first_overlong = NULL;
  bool last_column_blank = false;
  for (size_t i = 0; i < result->chunk_count; i++) {
    const scan *part = &state->scans[i];
    if (part->begin != expected && !scan_from(state, i, expected)) {
      return report_no_memory(report);
    }
    result->chunks[i] = (chunk){.base = stretch_of(state, i).begin,
                                .row_count = rows_in(part),
                                .first_row = result->row_count};
    result->row_count += rows_in(part);
    first_overlong = first_overlong ? first_overlong : part->first_overlong;
    last_column_blank |= part->last_column_blank;
    expected = part->stop;
    if (part->stopped_early) {
      if (!is_footer(format, expected)) {
        return report_misfit(state->shape, expected, report);
      }
      report_note(report, "the remarks below the table, from line %zu on, are skipped",
                  line_of(format->text, expected));
      expected = format->text.end;
    }
  }
  /* Where the last column can be blank, a blank cell too many may be that one, pushed along. */
  return !first_overlong || !last_column_blank ||
         report_misfit(state->shape, first_overlong, report);
}

bool table_index(table *result, const layout *shape, const workers *team) {
  span body = {skip_line_ends(&shape->format, shape->header.text.end), shape->format.text.end};
  size_t count = span_length(body) / team->chunk_bytes + 1;
  indexer state = {shape, body, team->chunk_bytes, calloc(count, sizeof(scan))};
  *result = (table){.shape = *shape, .chunks = calloc(count, sizeof(chunk))};
  if (!state.scans || !result->chunks) {
    free(state.scans);
    return report_no_memory(team->report);
  }
  result->chunk_count = count;
  bool sound = parallel_for(team, "finding the rows", count, scan_from_guess, &state)
                   ? join_chunks(result, &state, team->report)
                   : report_no_memory(team->report);
  for (size_t i = 0; i < count; i++) {
    result->chunks[i].starts = (const uint32_t *)state.scans[i].starts.bytes;
  }
  free(state.scans);
  return sound;
}

void table_free(table *rows) {
  for (size_t i = 0; i < rows->chunk_count; i++) {
    free((void *)rows->chunks[i].starts);
  }
  free(rows->chunks);
}

const char *table_row(const table *rows, size_t row) {
  const chunk *part = rows->chunks;
  for (size_t count = rows->chunk_count; count > 1; count -= count / 2) {
    part += part[count / 2].first_row <= row ? count / 2 : 0;
  }
  return chunk_row(part, row - part->first_row);
}
