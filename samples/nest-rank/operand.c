#include "operand.h"

#include "unicode.h"

#include <math.h>

static bool refuse(const source *from, const char *reason) {
  return report_misuse(from->team->report, "--where: cannot compare column '%s' with '%s': %s",
                       from->name.text, excerpt_of(from->use->value).text, reason);
}

static nest_scalar text_scalar(const char *bytes, size_t length) {
  return (nest_scalar){.type = NEST_TEXT, .text = {bytes, (int64_t)length}};
}

static bool holds_text(const nest_column *view, span wanted) {
  const int64_t *offsets = view->values;
  for (int64_t row = 0; row < view->length; row++) {
    if (span_equals((span){view->bytes + offsets[row], view->bytes + offsets[row + 1]}, wanted)) {
      return true;
    }
  }
  return false;
}

static bool read_text(const source *from, const column *values, char *key, nest_scalar *result) {
  size_t length = span_length(from->use->value);
  memcpy(key, from->use->value.begin, length);
  if (!text_normalise(key, &length)) {
    return report_no_memory(from->team->report);
  }
  span value = {key, key + length};
  nest_comparison comparison = from->use->comparison;
  *result = text_scalar(key, length);
  bool looks_for_it = comparison == NEST_EQUAL || comparison == NEST_NOT_EQUAL;
  if (looks_for_it && !span_is_empty(value) && !holds_text(&values->view, value)) {
    report_note(from->team->report, "no cell of column '%s' is exactly '%s'", from->name.text,
                excerpt_of(value).text);
  }
  return true;
}

static bool encode(span text, const notation *written, char *key, nest_scalar *result) {
  word_encoder encode_word = word_encoder_of(written->form);
  if (!encode_word) {
    *result = text_scalar(key, encode_key(text, written, key));
    return result->text.length > 0;
  }
  word value = {0};
  bool fits = encode_word(text, written, &value);
  *result = (nest_scalar){.type = NEST_INT64, .int64 = value.integer};
  return fits;
}

static bool read_number(const source *from, notation written, char *key, nest_scalar *result) {
  span text = span_trim(from->use->value);
  decimal_mark needed = number_required_mark(text);
  if (!needed && written.mark == DECIMAL_COMMA && span_holds(text, '.') &&
      !from->settings->decimal) {
    return refuse(from, "the file has decimal commas, so the point is ambiguous; write a comma, or "
                        "no mark, or give --decimal comma if it parts the thousands");
  }
  written.mark = needed ? needed : written.mark ? written.mark : DECIMAL_POINT;
  number value;
  if (!number_parse(text, written.mark, &value)) {
    return refuse(from, "the column holds numbers; --text COL compares it as text");
  }
  bool both_have_currency = !span_is_empty(value.currency) && !span_is_empty(written.currency);
  if ((!span_is_empty(value.unit) && !span_equals(value.unit, written.unit)) ||
      (both_have_currency && !span_equals(value.currency, written.currency))) {
    return refuse(from, "their units differ");
  }
  double real = number_to_real(&value);
  if (span_is_word(written.unit, "%") && span_is_empty(value.unit) && real != 0 && fabs(real) < 1) {
    report_note(from->team->report, "column '%s' holds percentages, so %g stands for %g%%",
                from->name.text, real, real);
  }
  if (!word_encoder_of(written.form)) {
    return encode(text, &written, key, result);
  }
  *result = (nest_scalar){.type = NEST_INT64};
  if (!number_to_integer(&value, &result->int64)) {
    *result = (nest_scalar){.type = NEST_FLOAT64, .float64 = real};
  }
  return true;
}

/* The column's order if it fits, or else the only one that does. */
static date_order order_of(const date *value, date_order usual) {
  if (date_fits(value, usual)) {
    return usual;
  }
  bool day_first = date_fits(value, ORDER_DMY);
  bool month_first = date_fits(value, ORDER_MDY);
  if (day_first && (!month_first || value->mark == '.' || value->fields[0] == value->fields[1])) {
    return ORDER_DMY;
  }
  return month_first && !day_first ? ORDER_MDY : ORDER_UNKNOWN;
}

static bool has_times_of_day(const column *values) {
  const int64_t microseconds_a_day = INT64_C(86400000000);
  if (values->written.form == FORM_FINE_DATE) {
    return true;
  }
  const int64_t *moments = values->view.values;
  for (int64_t row = 0; row < values->view.length; row++) {
    if (moments[row] % microseconds_a_day != 0) {
      return true;
    }
  }
  return false;
}

/* Says how a date is read where the user may well mean something else. */
static void note_reading(const source *from, const column *values, const date *value) {
  span text = from->use->value;
  nest_comparison comparison = from->use->comparison;
  if (value->has_zone != values->written.has_zone) {
    report_note(from->team->report, "of column '%s' and '%s', the one with no zone is read as UTC",
                from->name.text, excerpt_of(text).text);
  }
  bool same_for_whole_day = comparison == NEST_LESS || comparison == NEST_GREATER_EQUAL;
  if (!same_for_whole_day && !span_holds(text, ':') && has_times_of_day(values)) {
    report_note(from->team->report,
                "column '%s' has times of day, and '%s' stands for that day's first moment only",
                from->name.text, excerpt_of(text).text);
  }
}

static bool read_date(const source *from, const column *values, char *key, nest_scalar *result) {
  notation written = values->written;
  span text = span_trim(from->use->value);
  date value;
  if (!date_parse(text, &value) || value.has_calendar != written.has_calendar) {
    return refuse(from, written.has_calendar
                            ? "the column holds dates; write one such as 2024-01-31"
                            : "the column holds times; write one such as 13:30:00");
  }
  note_reading(from, values, &value);
  date_order usual = from->settings->dates ? from->settings->dates : written.dates.order;
  written.dates.order = order_of(&value, usual);
  written.dates.minutes_first |= value.minutes_first;
  written.form = written.form == FORM_FINE_DATE ? FORM_FINE_DATE : FORM_DATE;
  return encode(text, &written, key, result) ||
         refuse(from, "the date is ambiguous; write it as in 2024-01-31, or give --dates");
}

bool operand_read(const source *from, const column *values, buffer *storage, nest_scalar *result) {
  if (!buffer_reserve(storage, span_length(from->use->value) + MAX_KEY_BYTES)) {
    return report_no_memory(from->team->report);
  }
  char *key = storage->bytes;
  span text = span_trim(from->use->value);
  value_form form = values->written.form;
  if (form == FORM_TEXT) {
    return read_text(from, values, key, result);
  }
  if (spells_missing(text)) {
    return refuse(from, "a comparison with a missing value never holds");
  }
  switch (form) {
  case FORM_NOTHING:
    *result = (nest_scalar){.type = NEST_INT64};
    return true;
  case FORM_BOOLEAN:
    return encode(text, &values->written, key, result) ||
           refuse(from, "the column holds true and false");
  case FORM_PLAIN_DATE:
  case FORM_DATE:
  case FORM_FINE_DATE:
    return read_date(from, values, key, result);
  default:
    return read_number(from, values->written, key, result);
  }
}
