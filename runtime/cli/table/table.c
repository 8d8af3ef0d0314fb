/* Whether a line end lies inside quotes depends on all the text before it. So each chunk guesses
 * where its first record starts, all in parallel, and one that guessed wrong is scanned again. */
#include "table.h"

#include "base/input.h"
#include "records/skim.h"

#include <pthread.h>

enum {
  MAX_GUESSES = 32,
  ROWS_TO_TRUST_A_GUESS = 4,
  RUN_BYTES = 1 << 14 /* How far the fast path goes at a time. */
};

typedef struct scan {
  const char *begin; /* Its first record. */
  const char *stop;  /* The record after its last one, or the one that is not a row. */
  bool stopped_early;
  const char *first_overlong;  /* A row with blank cells beyond the header's. */
  bool last_column_blank;      /* In some row of the right length. */
  const char *first_swallower; /* A row whose quotes may be inch marks. */
  bool has_short_rows;
  bool may_have_quotes;
  uint32_t *starts;
  size_t row_count;
} scan;

typedef struct indexer {
  const layout *shape;
  span body;
  size_t chunk_bytes;
  scan *scans;
  arena *starts;
  pthread_mutex_t starts_lock;
  span first_name;       /* The header's first that is not blank. */
  bool plain_start[256]; /* Bytes that begin neither a blank row nor the header. */
} indexer;

static span stretch_of(const indexer *state, size_t index) {
  span rest = {state->body.begin + index * state->chunk_bytes, state->body.end};
  if (span_length(rest) > state->chunk_bytes) {
    rest.end = rest.begin + state->chunk_bytes;
  }
  return rest;
}

/* Whether the first bytes of a row show that it is neither blank nor a repeat of the header. */
static inline bool starts_plainly(const indexer *state, span row) {
  const char *at = row.begin;
  while (*at == state->shape->format.separator || *at == '"') {
    at++;
  }
  if (state->plain_start[(uint8_t)*at]) {
    return true;
  }
  size_t length = span_length(state->first_name);
  return (signed char)*at > ' ' &&
         ((size_t)(row.end - at) < length || memcmp(at, state->first_name.begin, length) != 0);
}

/* The fast path. It takes the rows that start in `run`, for as long as each has one line, the
 * header's number of cells, strict quotes and a plain start. Returns the next record. The blocks
 * follow each other whatever the rows' lengths, so that no load waits for the row before. */
HOT_LOOP static const char *skim_usual_rows(const indexer *state, const char *base, span run,
                                            scan *part) {
  const dialect format = state->shape->format;
  const size_t wanted = state->shape->header.cells - 1;
  uint32_t *next = part->starts + part->row_count;
  const char *at = run.begin;
  size_t separators = 0;
  skimmer blocks = skimmer_at(at);
  for (;; blocks.block += BLOCK_BYTES) {
    prefetch_ahead(blocks.block);
    skim_block(&format, &blocks);
    uint32_t faults = blocks.faults | blocks.quoted_line_ends;
    uint32_t left = blocks.separators;
    for (uint32_t ends = blocks.line_ends & bits_before(faults); ends; ends &= ends - 1) {
      const char *end = blocks.block + __builtin_ctz(ends);
      if (end > at) {
        if (separators + count_bits(left & bits_before(ends)) != wanted ||
            !starts_plainly(state, (span){at, end})) {
          goto done;
        }
        if (end[-1] == format.separator) {
          part->last_column_blank = true;
        }
        *next++ = (uint32_t)(at - base);
        left &= ~bits_before(ends);
        separators = 0;
      }
      at = end + 1;
      if (at >= run.end) {
        at = skip_line_ends(&format, end);
        goto done;
      }
    }
    if (faults) {
      break;
    }
    separators += count_bits(left);
  }
done:
  part->row_count = (size_t)(next - part->starts);
  part->may_have_quotes |= blocks.has_seen_quotes;
  return at;
}

/* Files that are joined end to end repeat their header, perhaps with its byte-order mark. In a
 * table of one column, such a line may well be a value, so it stays. */
static bool repeats_header(const layout *shape, const char *begin) {
  span rest = {begin, shape->format.text.end};
  span_take(&rest, "\ufeff");
  if (!shape->has_header || shape->header.filled < 2) {
    return false;
  }
  const char *in_header = shape->header.text.begin;
  const char *in_row = rest.begin;
  cell name;
  cell value = {0};
  while (cell_next(&shape->format, &in_header, &name)) {
    span text = cell_next(&shape->format, &in_row, &value) ? value.text : span_of("");
    if (value.fault || !span_equals(span_trim(name.text), span_trim(text))) {
      return false;
    }
  }
  return true;
}

static bool is_comment(const layout *shape, const record *row) {
  span text = row->text;
  return row->cells < shape->header.extent && shape->format.separator != ' ' &&
         span_take(&text, "# ");
}

/* Whether quotes that stand for themselves may have joined cells or rows: each line of the record
 * would be a whole row without them. Commas and semicolons are common inside quotes, so with them
 * it takes more than one; a tab is so rare there that any will do, beside a line end. */
static bool may_swallow_rows(const layout *shape, const record *row) {
  const char separator = shape->format.separator;
  size_t lines = 0;
  size_t separators = 0;
  size_t cells = 1;
  bool all_whole = true;
  for (const char *at = row->text.begin; at <= row->text.end; at++) {
    cells += *at == separator;
    if (is_line_end(*at) && !is_line_end(at[-1])) {
      all_whole &= cells == shape->header.cells;
      separators += cells - 1;
      lines++;
      cells = 1;
    }
  }
  size_t swallowed = separators - (row->cells - 1);
  if (separator == '\t' || separator == '|') {
    return swallowed > 0 && (all_whole || (separator == '\t' && lines > 1));
  }
  return all_whole && lines > 1 && swallowed > 1;
}

typedef enum record_kind {
  KIND_ROW,
  KIND_FILLER,
  KIND_MISFIT
} record_kind;

static record_kind read_unusual(const layout *shape, const char *at, record *row, scan *part) {
  *row = record_read(&shape->format, at);
  if (row->fault) {
    return KIND_MISFIT;
  }
  if (row->filled == 0 || is_comment(shape, row) || repeats_header(shape, at)) {
    return KIND_FILLER;
  }
  if (row->extent > shape->header.cells) {
    return KIND_MISFIT;
  }
  if (row->cells > shape->header.cells) {
    part->first_overlong = part->first_overlong ? part->first_overlong : at;
  } else {
    part->has_short_rows |= row->cells < shape->header.cells;
    part->last_column_blank |=
        row->cells >= shape->header.extent && row->text.end[-1] == shape->format.separator;
  }
  if (span_holds(row->text, '"')) {
    part->may_have_quotes = true;
    if (!part->first_swallower && may_swallow_rows(shape, row)) {
      part->first_swallower = at;
    }
  }
  return KIND_ROW;
}

/* The starts that it finds lie in `room`. Fails only if memory is out. */
static bool scan_from(const indexer *state, span stretch, const char *begin, buffer *room,
                      scan *result) {
  *result = (scan){.begin = begin};
  const char *at = begin;
  while (at < stretch.end) {
    const span run = {at, stretch.end - at > RUN_BYTES ? at + RUN_BYTES : stretch.end};
    room->length = result->row_count * sizeof *result->starts;
    /* With its line end, a row has two bytes or more. */
    if (!buffer_reserve(room, (span_length(run) / 2 + 1) * sizeof *result->starts)) {
      return false;
    }
    result->starts = (uint32_t *)room->bytes;
    at = skim_usual_rows(state, stretch.begin, run, result);
    if (at >= run.end) {
      continue;
    }
    record row;
    record_kind kind = read_unusual(state->shape, at, &row, result);
    if (kind == KIND_MISFIT) {
      result->stopped_early = true;
      break;
    }
    if (kind == KIND_ROW) {
      result->starts[result->row_count++] = (uint32_t)(at - stretch.begin);
    }
    at = skip_line_ends(&state->shape->format, row.text.end);
  }
  result->stop = at;
  return true;
}

/* Moves a scan's starts to the table's own memory. */
static bool keep_starts(indexer *state, scan *part) {
  size_t bytes = part->row_count * sizeof *part->starts;
  pthread_mutex_lock(&state->starts_lock);
  uint32_t *kept = arena_take(state->starts, bytes);
  pthread_mutex_unlock(&state->starts_lock);
  if (kept && bytes > 0) {
    memcpy(kept, part->starts, bytes);
  }
  part->starts = kept;
  return kept != NULL;
}

/* The first start of a line from `at` on; or else `end`, if that is earlier. */
static const char *line_start_from(const char *at, const char *end) {
  while (at < end && (!is_line_end(at[-1]) || is_line_end(*at))) {
    at++;
  }
  return at;
}

/* Scans from `begin`. While that soon meets a misfit and `guesses` are left, it tries the next
 * line. Fails only if memory is out. */
static bool scan_chunk(indexer *state, size_t index, const char *begin, int guesses) {
  const span stretch = stretch_of(state, index);
  buffer room = {0};
  scan found;
  bool has_memory = scan_from(state, stretch, begin, &room, &found);
  while (has_memory && --guesses > 0 && found.stopped_early &&
         found.row_count < ROWS_TO_TRUST_A_GUESS) {
    has_memory =
        scan_from(state, stretch, line_start_from(found.begin + 1, stretch.end), &room, &found);
  }
  has_memory = has_memory && keep_starts(state, &found);
  free(room.bytes);
  state->scans[index] = found;
  return has_memory;
}

static bool scan_from_guess(void *context, size_t index) {
  indexer *state = context;
  span stretch = stretch_of(state, index);
  return index == 0
             ? scan_chunk(state, index, stretch.begin, 1)
             : scan_chunk(state, index, line_start_from(stretch.begin, stretch.end), MAX_GUESSES);
}

bool table_report_misfit(const table *rows, const char *begin, reporter *report) {
  const layout *shape = &rows->shape;
  record row = record_read(&shape->format, begin);
  if (row.fault) {
    return record_report_fault(&shape->format, &row, report);
  }
  size_t line = line_of(shape->format.text, begin);
  char remedy[96];
  if (begin == shape->body.begin && shape->has_header) {
    snprintf(remedy, sizeof remedy, "--row-names if the header has no name for the first column");
  } else {
    snprintf(remedy, sizeof remedy, "--last-line %zu if the table ends above it", line - 1);
  }
  return report_failure(report,
                        "line %zu has %zu cells, but the table has %zu column%s: %s\nA cell that "
                        "holds the separator needs quotes. Mend it, or give %s.",
                        line, row.cells, shape->header.cells, shape->header.cells == 1 ? "" : "s",
                        excerpt_of(row.text).text, remedy);
}

static const char *earlier(const char *first, const char *second) {
  return first ? first : second;
}

/* Follows the true records from chunk to chunk, and numbers the rows. `whole` gets what the scans
 * have seen. Fails only if memory is out. */
static bool join_chunks(table *result, indexer *state, scan *whole) {
  const char *expected = state->body.begin;
  for (size_t i = 0; i < result->chunk_count; i++) {
    const scan *part = &state->scans[i];
    if (part->begin != expected && !scan_chunk(state, i, expected, 1)) {
      return false;
    }
    result->chunks[i] = (chunk){.base = stretch_of(state, i).begin,
                                .starts = part->starts,
                                .row_count = part->row_count,
                                .first_row = result->row_count,
                                .has_short_rows = part->has_short_rows,
                                .may_have_quotes = part->may_have_quotes};
    result->row_count += part->row_count;
    whole->first_overlong = earlier(whole->first_overlong, part->first_overlong);
    whole->first_swallower = earlier(whole->first_swallower, part->first_swallower);
    whole->last_column_blank |= part->last_column_blank;
    expected = part->stop;
    if (part->stopped_early) {
      result->misfit = expected;
      expected = state->body.end;
    }
  }
  return true;
}

static void note_header(indexer *state) {
  const layout *shape = state->shape;
  const char *at = shape->has_header ? shape->header.text.begin : NULL;
  for (cell name; span_is_empty(state->first_name) && cell_next(&shape->format, &at, &name);) {
    state->first_name = span_trim(name.text);
  }
  for (int c = '!'; c <= INT8_MAX; c++) {
    state->plain_start[c] = span_is_empty(state->first_name) || c != *state->first_name.begin;
  }
}

/* Fails only if memory is out. */
static bool find_starts(table *rows, const environment *env, scan *whole) {
  size_t count = span_length(rows->shape.body) / env->chunk_bytes + 1;
  indexer state = {.shape = &rows->shape,
                   .body = rows->shape.body,
                   .chunk_bytes = env->chunk_bytes,
                   .scans = calloc(count, sizeof(scan)),
                   .starts = &rows->starts,
                   .starts_lock = PTHREAD_MUTEX_INITIALIZER};
  rows->chunks = calloc(count, sizeof(chunk));
  if (!state.scans || !rows->chunks) {
    free(state.scans);
    return false;
  }
  note_header(&state);
  rows->chunk_count = count;
  bool found = parallel_for(env, "finding the rows", count, scan_from_guess, &state) &&
               join_chunks(rows, &state, whole);
  free(state.scans);
  return found;
}

bool table_index(table *rows, const options *settings, const environment *env) {
  scan whole = {0};
  if (!find_starts(rows, env, &whole)) {
    return report_no_memory(env->report);
  }
  if (whole.first_swallower && !settings->quotes &&
      doubt_choose(env->doubts, 2, whole.first_swallower,
                   "a quote opens a cell that would take in other cells or rows. Give --quotes "
                   "none if quotes stand for themselves, as inch marks do, or --quotes double if "
                   "they enclose cells")) {
    table_free(rows);
    *rows = (table){.shape = rows->shape};
    rows->shape.format.quote = NO_QUOTE;
    whole = (scan){0};
    if (!find_starts(rows, env, &whole)) {
      return report_no_memory(env->report);
    }
  }
  /* A trailing separator is harmless, unless the last column can be blank: then an unquoted
   * separator in the row may have pushed that blank cell beyond the header. */
  return !whole.first_overlong || !whole.last_column_blank ||
         table_report_misfit(rows, whole.first_overlong, env->report);
}

void table_free(table *rows) {
  arena_free(&rows->starts);
  free(rows->chunks);
}

void table_drop_rows(table *rows, const buffer *dropped) {
  const size_t *list = (const size_t *)dropped->bytes;
  size_t count = dropped->length / sizeof *list;
  size_t done = 0;
  for (chunk *part = rows->chunks; part < rows->chunks + rows->chunk_count; part++) {
    size_t first = part->first_row;
    part->first_row -= done;
    if (done == count || list[done] >= first + part->row_count) {
      continue;
    }
    size_t kept = 0;
    for (size_t i = 0; i < part->row_count; i++) {
      if (done < count && list[done] == first + i) {
        done++;
      } else {
        part->starts[kept++] = part->starts[i];
      }
    }
    part->row_count = kept;
  }
  rows->row_count -= count;
}

const char *table_row(const table *rows, size_t row) {
  const chunk *part = rows->chunks;
  for (size_t count = rows->chunk_count; count > 1; count -= count / 2) {
    part += part[count / 2].first_row <= row ? count / 2 : 0;
  }
  return chunk_row(part, row - part->first_row);
}
