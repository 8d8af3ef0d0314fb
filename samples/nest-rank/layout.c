#include "layout.h"

#include "input.h"
#include "unicode.h"

enum {
  SAMPLE_RECORDS = 256,
  SAMPLE_BYTES = 1 << 20,
  LEAST_SAMPLE_RECORDS = 8
};

/* The first records that are not blank, as one separator parts them. */
typedef struct sample {
  dialect format;
  size_t count;
  record records[SAMPLE_RECORDS];
  bool after_gap[SAMPLE_RECORDS];
  size_t header;
  size_t names_found; /* In the header, of those that the command line mentions. */
  size_t agreeing;    /* Records with as many cells as the header. */
} sample;

/* A faulty line counts as a title, until it turns out to matter. */
static void take_sample(sample *result, const char *begin) {
  const dialect *format = &result->format;
  const char *at = skip_line_ends(format, begin);
  bool after_blank_record = false;
  while (at < format->text.end && result->count < SAMPLE_RECORDS &&
         (at - begin < SAMPLE_BYTES || result->count < LEAST_SAMPLE_RECORDS)) {
    record next = record_read(format, at);
    if (next.fault) {
      next.cells = next.filled = next.extent = 1;
    }
    if (next.filled > 0) {
      result->after_gap[result->count] = after_blank_record || follows_empty_line(format, at);
      result->records[result->count++] = next;
    }
    after_blank_record = next.filled == 0;
    at = next_line(format, next.text.end);
  }
}

static const char *first_cell(const record *row) {
  return row->fault ? NULL : row->text.begin;
}

static size_t count_names(const dialect *format, const record *row, const options *settings) {
  size_t found = 0;
  for (size_t i = 0; i < settings->request_count; i++) {
    cell name;
    for (const char *at = first_cell(row); cell_next(format, &at, &name);) {
      if (names_resemble(name.text, settings->requests[i].column)) {
        found++;
        break;
      }
    }
  }
  return found;
}

/* Whether it has a number or a date, as headers seldom do. */
static bool looks_like_data(const sample *rows, size_t index) {
  cell next;
  for (const char *at = first_cell(&rows->records[index]); cell_next(&rows->format, &at, &next);) {
    number amount;
    date day;
    span text = span_trim(next.text);
    if (number_parse_either(text, DECIMAL_POINT, &amount) || date_parse(text, &day)) {
      return true;
    }
  }
  return false;
}

/* The commonest extent; of two as common, the later, since titles come first. */
static size_t usual_extent(const sample *rows) {
  size_t usual = 0;
  size_t most = 0;
  for (size_t i = 0; i < rows->count; i++) {
    size_t same = 0;
    for (size_t j = 0; j <= i; j++) {
      same += rows->records[j].extent == rows->records[i].extent;
    }
    if (same >= most) {
      most = same;
      usual = rows->records[i].extent;
    }
  }
  return usual;
}

/* The first record that is as wide as the table, and mostly filled. */
static size_t first_full_record(const sample *rows) {
  size_t extent = usual_extent(rows);
  for (size_t i = 0; i < rows->count; i++) {
    const record *row = &rows->records[i];
    if (row->extent >= extent && 2 * row->filled >= row->extent) {
      return i;
    }
  }
  return 0;
}

/* Whether it is data right under a header, which is then too short for its rows. */
static bool follows_header(const sample *rows, size_t index) {
  return index > 0 && !rows->after_gap[index] && rows->records[index - 1].filled > 1 &&
         looks_like_data(rows, index) && !looks_like_data(rows, index - 1);
}

static bool could_start_table(const sample *rows, size_t index) {
  return rows->after_gap[index] || (index + 1 < rows->count && !looks_like_data(rows, index) &&
                                    looks_like_data(rows, index + 1));
}

/* The names on the command line overrule the shape. Lower down they must all be there, in a record
 * that could start a table, lest a cell of data be taken for a name. */
static void choose_header(sample *rows, const options *settings) {
  size_t by_shape = settings->header_line ? 0 : first_full_record(rows);
  rows->header = by_shape - follows_header(rows, by_shape);
  rows->names_found = count_names(&rows->format, &rows->records[rows->header], settings);
  for (size_t i = 0;
       !settings->header_line && i < rows->count && rows->names_found < settings->request_count;
       i++) {
    size_t found = count_names(&rows->format, &rows->records[i], settings);
    if (found > rows->names_found &&
        (i <= by_shape || (found == settings->request_count && could_start_table(rows, i)))) {
      rows->header = i;
      rows->names_found = found;
    }
  }
  const record *header = &rows->records[rows->header];
  for (const record *row = header; row < rows->records + rows->count; row++) {
    rows->agreeing += record_fits(row, header);
  }
}

static bool has_many_columns(const sample *rows) {
  return rows->count > 0 && rows->records[rows->header].cells > 1;
}

static bool is_better(const sample *next, const sample *best) {
  if (next->names_found != best->names_found) {
    return next->names_found > best->names_found;
  }
  if (has_many_columns(next) != has_many_columns(best)) {
    return has_many_columns(next);
  }
  /* A comma is likelier than the others to be part of a cell. */
  return next->agreeing > best->agreeing ||
         (next->agreeing == best->agreeing && has_many_columns(next) &&
          best->format.separator == ',' &&
          next->records[next->header].cells >= best->records[best->header].cells);
}

static decimal_mark find_usual_mark(const sample *rows) {
  bool point = false;
  bool comma = false;
  for (size_t i = rows->header + 1; i < rows->count; i++) {
    cell next;
    for (const char *at = first_cell(&rows->records[i]); cell_next(&rows->format, &at, &next);) {
      decimal_mark mark = number_required_mark(span_trim(next.text));
      point |= mark == DECIMAL_POINT;
      comma |= mark == DECIMAL_COMMA && span_holds(next.text, ',');
    }
  }
  return point == comma ? DECIMAL_UNKNOWN : point ? DECIMAL_POINT : DECIMAL_COMMA;
}

/* Takes Excel's first line, `sep=;`, and returns its separator; or zero. */
static char take_separator_line(span *text) {
  span rest = *text;
  bool quoted = span_take(&rest, "\"");
  if ((!span_take(&rest, "sep=") && !span_take(&rest, "SEP=")) || !can_separate(*rest.begin)) {
    return 0;
  }
  char separator = *rest.begin++;
  if (quoted && !span_take(&rest, "\"")) {
    return 0;
  }
  while (*rest.begin == separator) {
    rest.begin++;
  }
  if (!is_line_end(*rest.begin)) {
    return 0;
  }
  *text = rest;
  return separator;
}

static const char *start_of_line(span text, size_t line) {
  const char *at = text.begin;
  for (; line > 1 && at < text.end; at++) {
    line -= ends_line(at);
  }
  return at;
}

/* Says why the header is not the first line, or else what is wrong with it. */
static bool explain_header(const sample *rows, const options *settings, reporter *report) {
  const record *header = &rows->records[rows->header];
  bool vouched_for = rows->names_found > 0 && rows->names_found == settings->request_count;
  for (const record *row = rows->records; row <= header; row++) {
    if (row->fault && !vouched_for) {
      return record_report_fault(&rows->format, row, report);
    }
  }
  if (rows->header > 0) {
    report_note(report,
                "the header is line %zu, and what is above it is skipped; "
                "--header-line N chooses another",
                line_of(rows->format.text, header->text.begin));
  }
  return true;
}

bool layout_find(layout *result, span text, const options *settings, reporter *report) {
  span rest = text;
  const char declared[] = {take_separator_line(&rest), '\0'};
  const char chosen[] = {settings->separator, '\0'};
  const char *begin =
      settings->header_line ? start_of_line(text, settings->header_line) : rest.begin;
  sample best = {.count = 0};
  for (const char *at = *chosen ? chosen : *declared ? declared : ",;\t|"; *at; at++) {
    sample next = {.format = {*at, text}};
    take_sample(&next, begin);
    if (next.count == 0) {
      continue;
    }
    choose_header(&next, settings);
    if (best.count == 0 || is_better(&next, &best)) {
      best = next;
    }
  }
  if (best.count == 0) {
    return report_failure(report, "%s",
                          settings->header_line ? "the input ends before the --header-line"
                                                : "the input is empty: it has no header");
  }
  *result = (layout){best.format, best.records[best.header], find_usual_mark(&best)};
  return explain_header(&best, settings, report);
}

static bool names_match_exactly(span a, span b) {
  return span_equals(span_trim(a), span_trim(b));
}

/* Returns how many columns match, and the places of the first two. */
static size_t match_columns(const layout *shape, span name, bool (*match)(span, span),
                            size_t places[2]) {
  size_t found = 0;
  size_t index = 0;
  cell next;
  for (const char *at = shape->header.text.begin; cell_next(&shape->format, &at, &next); index++) {
    if (index < shape->header.extent && match(next.text, name) && found++ < 2) {
      places[found - 1] = index;
    }
  }
  return found;
}

static bool report_unknown_column(const layout *shape, span name, reporter *report) {
  enum {
    MOST_LISTED = 200
  };
  report_misuse(report,
                "no column is called '%s'. The header, on line %zu, has:", excerpt_of(name).text,
                line_of(shape->format.text, shape->header.text.begin));
  size_t count = shape->header.extent;
  const char *at = shape->header.text.begin;
  cell next;
  for (size_t i = 0; i < count && i < MOST_LISTED && cell_next(&shape->format, &at, &next); i++) {
    fprintf(report->stream, "%s'%s'", i ? ", " : "  ", excerpt_of(next.text).text);
  }
  if (count > MOST_LISTED) {
    fprintf(report->stream, " and %zu more", count - MOST_LISTED);
  }
  fputs("\nIf those are not the columns, give --header-line N or --separator CHAR.\n",
        report->stream);
  return false;
}

bool layout_find_column(const layout *shape, span name, size_t *index, reporter *report) {
  size_t places[2] = {0, 0};
  size_t found = match_columns(shape, name, span_equals, places);
  if (found == 0) {
    found = match_columns(shape, name, names_match_exactly, places);
  }
  if (found == 0) {
    found = match_columns(shape, name, names_resemble, places);
  }
  if (found == 0) {
    return report_unknown_column(shape, name, report);
  }
  *index = places[0];
  return found == 1 ||
         report_failure(report, "line %zu: '%s' names both column %zu and column %zu; rename one",
                        line_of(shape->format.text, shape->header.text.begin),
                        excerpt_of(name).text, places[0] + 1, places[1] + 1);
}
