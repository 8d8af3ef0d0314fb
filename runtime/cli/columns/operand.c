#include "operand.h"

#include "typing.h"

#include <math.h>

static bool refuse(const source *from, const char *reason) {
  return report_misuse(from->env->report, "--where: cannot compare column '%s' with '%s': %s",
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
  if (!finish_text(key, &length, &values->written)) {
    return report_no_memory(from->env->report);
  }
  span value = {key, key + length};
  nest_comparison comparison = from->use->comparison;
  *result = text_scalar(key, length);
  bool looks_for_it = comparison == NEST_EQUAL || comparison == NEST_NOT_EQUAL;
  if (looks_for_it && !span_is_empty(value) && !holds_text(&values->view, value)) {
    report_note(from->env->report, "no cell of column '%s' is exactly '%s'", from->name.text,
                excerpt_of(from->use->value).text);
  }
  return true;
}

static bool encode(span text, const notation *written, char *key, nest_scalar *result) {
  if (!is_word_form(written->form)) {
    *result = text_scalar(key, encode_key(text, written, key));
    return result->text.length > 0;
  }
  word value = {0};
  bool fits = encode_words(&text, 1, written, &value);
  *result = (nest_scalar){.type = NEST_INT64, .int64 = value.integer};
  return fits;
}

static bool shares_unit(const number *value, const notation *written) {
  number own = {.unit = value->unit, .currency = span_of("")};
  number usual = {.unit = written->unit, .currency = span_of("")};
  return (span_is_empty(value->unit) || number_unit_id(&own) == number_unit_id(&usual)) &&
         (span_is_empty(value->currency) || span_is_empty(written->currency) ||
          span_equals(value->currency, written->currency));
}

/* Beside percentages, a bare 0.05 may be 5%, as a spreadsheet has it. */
static void settle_percentage(const source *from, const notation *written, number *value) {
  double real = number_to_real(value);
  if (span_is_word(written->unit, "%") && span_is_empty(value->unit) && real != 0 &&
      fabs(real) < 1 &&
      doubt_choose(from->env->doubts, 2, written->unit.begin,
                   "column '%s' holds percentages. In --where, write %g%% or %g%%", from->name.text,
                   real, 100 * real)) {
    value->has_exponent = true;
    value->exponent += 2;
  }
}

static bool read_number(const source *from, const column *values, char *key, nest_scalar *result) {
  notation written = values->written;
  span text = source_narrow(from, from->use->value);
  decimal_mark needed = number_required_mark(text);
  number value;
  if (!number_parse_either(text, DECIMAL_POINT, &value)) {
    return refuse(from, "the column holds numbers; --text COL compares it as text");
  }
  if (!needed && !written.shows_mark) {
    written.mark = settle_operand_mark(from, text);
  }
  if (!needed && written.mark == DECIMAL_COMMA && span_holds(text, '.') && written.shows_mark &&
      !from->settings->decimal) {
    return refuse(from, "the file has decimal commas, so the point is ambiguous; write a comma, or "
                        "no mark, or give --decimal comma if it parts the thousands");
  }
  written.mark = needed ? needed : written.mark;
  number_parse_either(text, written.mark, &value);
  if (from->declared != ROLE_NUMBER) {
    if (!values->units.values && written.form != FORM_MONEY && !shares_unit(&value, &written)) {
      return refuse(from, "their units differ; --number COL compares the bare numbers");
    }
    settle_percentage(from, &written, &value);
  }
  if (written.form == FORM_EXACT) {
    *result = text_scalar(key, number_to_key(&value, key));
    return true;
  }
  if (!is_word_form(written.form)) {
    return encode(text, &written, key, result);
  }
  *result = (nest_scalar){.type = NEST_INT64};
  if (!number_to_integer(&value, &result->int64)) {
    *result = (nest_scalar){.type = NEST_FLOAT64, .float64 = number_to_real(&value)};
  }
  return true;
}

static bool read_date(const source *from, const column *values, char *key, nest_scalar *result) {
  notation written = values->written;
  span text = span_trim(from->use->value);
  date value;
  if (!parse_date_operand(from, written.has_calendar, &value)) {
    return refuse(from, written.has_calendar
                            ? "the column holds dates; write one such as 2024-01-31"
                            : "the column holds times; write one such as 13:30:00");
  }
  written.dates = style_of_operand(from, &value, written.dates);
  written.form = written.form == FORM_FINE_DATE ? FORM_FINE_DATE : FORM_DATE;
  return encode(text, &written, key, result) ||
         refuse(from, "the date is ambiguous; write it as in 2024-01-31, or give --dates");
}

static uint32_t classify_comma(span text, void *unused) {
  (void)unused;
  number value;
  return trait_if(span_holds(text, ',') && number_parse_either(text, DECIMAL_POINT, &value), 0);
}

/* Whether a text with a comma is one number, as the column writes numbers. */
static bool is_one_number(const source *from, const column *values, span text) {
  const notation *written = &values->written;
  number value;
  if (is_textual(written->form)) {
    return number_parse_either(text, DECIMAL_POINT, &value) && holds_text(&values->view, text);
  }
  if (written->form == FORM_PLAIN_INTEGER) {
    /* 100,200 is a list here, but the 000 of 1,000 is no member unless cells are padded too. */
    return !written->leading_zeros && from->use->value.end[1] == '0' &&
           number_parse(text, DECIMAL_POINT, &value);
  }
  return (written->mark ? number_parse(text, written->mark, &value)
                        : number_parse_either(text, DECIMAL_POINT, &value)) &&
         ((written->mark == DECIMAL_COMMA && written->shows_mark) ||
          source_census(from, classify_comma, NULL).count[0]);
}

/* Refuses a member of a list that may be only the start of a number, as in 1,5 or 1,00,000. */
static bool check_member_is_whole(const source *from, const column *values) {
  const span member = from->use->value;
  span rest = {member.end, from->use->list_end};
  while (span_take(&rest, ",") && starts_with_digit(rest) &&
         rest.begin - member.begin < NUMBER_MAX_BYTES) {
    const char *comma = memchr(rest.begin, ',', span_length(rest));
    rest.begin = comma ? comma : rest.end;
    const span joined = span_trim((span){member.begin, rest.begin});
    if (is_one_number(from, values, joined)) {
      return report_misuse(from->env->report,
                           "--where: in a list for column '%s', %s may be one number or several; "
                           "write %s, %s with a space after each comma, or \"%s\" in quotes",
                           from->name.text, excerpt_of(joined).text, excerpt_of(member).text,
                           excerpt_of((span){member.end + 1, joined.end}).text,
                           excerpt_of(joined).text);
    }
  }
  return true;
}

bool operand_read(const source *from, const column *values, buffer *storage, nest_scalar *result) {
  if (from->use->member > 0 && !check_member_is_whole(from, values)) {
    return false;
  }
  if (!buffer_reserve(storage, key_room(from->use->value, values->written.form))) {
    return report_no_memory(from->env->report);
  }
  char *key = storage->bytes;
  span text = span_trim(from->use->value);
  value_form form = values->written.form;
  if (is_textual(form)) {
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
    return read_number(from, values, key, result);
  }
}
