/* Settles the decimal mark, the unit and the precision of a column of numbers. */
#include "typing.h"

enum mark_trait {
  ANY_NUMBER,
  NEEDS_POINT,
  NEEDS_COMMA,
  UNSURE_POINT, /* 1.234 */
  UNSURE_COMMA, /* 1,234 */
  HAS_UNIT,
  HAS_CURRENCY
};

static uint32_t classify_mark(span text, const void *unused) {
  (void)unused;
  number value;
  number_parse_either(text, DECIMAL_POINT, &value);
  decimal_mark needed = number_required_mark(text);
  return trait_if(true, ANY_NUMBER) | trait_if(needed == DECIMAL_POINT, NEEDS_POINT) |
         trait_if(needed == DECIMAL_COMMA, NEEDS_COMMA) |
         trait_if(!needed && span_holds(text, '.'), UNSURE_POINT) |
         trait_if(!needed && span_holds(text, ','), UNSURE_COMMA) |
         trait_if(!span_is_empty(value.unit), HAS_UNIT) |
         trait_if(!span_is_empty(value.currency), HAS_CURRENCY);
}

/* The column's own cells decide, then the file's other columns, then its separator. */
static decimal_mark likely_mark(const source *from, const census *marks) {
  const layout *shape = &from->rows->shape;
  const size_t *count = marks->count;
  if (count[NEEDS_POINT] || count[NEEDS_COMMA]) {
    return count[NEEDS_POINT] >= count[NEEDS_COMMA] ? DECIMAL_POINT : DECIMAL_COMMA;
  }
  if (shape->usual_mark) {
    return shape->usual_mark;
  }
  char separator = shape->format.separator;
  bool in_doubt =
      (count[UNSURE_COMMA] && separator != ',') || (count[UNSURE_POINT] && separator == ';');
  /* If every number has the same mark, the two readings put them in the same order. */
  bool same_order =
      count[UNSURE_POINT] == count[ANY_NUMBER] || count[UNSURE_COMMA] == count[ANY_NUMBER];
  return !in_doubt || (same_order && from->use->role != ROLE_FILTER) ? DECIMAL_POINT
                                                                     : DECIMAL_UNKNOWN;
}

static outcome settle_mark(const source *from, const census *marks, decimal_mark *mark) {
  reporter *report = from->team->report;
  *mark = from->settings->decimal ? from->settings->decimal : likely_mark(from, marks);
  if (!*mark) {
    span unsure = marks->first[marks->count[UNSURE_COMMA] ? UNSURE_COMMA : UNSURE_POINT];
    report_failure(report,
                   "line %zu: '%s' in column '%s' is ambiguous: its mark may start a fraction or "
                   "part the thousands. Give --decimal point or --decimal comma",
                   source_line(from, unsure), excerpt_of(unsure).text, from->name.text);
    return OUTCOME_FAILED;
  }
  int agreeing = *mark == DECIMAL_POINT ? NEEDS_POINT : NEEDS_COMMA;
  int contrary = *mark == DECIMAL_POINT ? NEEDS_COMMA : NEEDS_POINT;
  if (!marks->count[contrary]) {
    return OUTCOME_DONE;
  }
  span stray = marks->first[contrary];
  if (marks->count[agreeing] || serves_as_label(from)) {
    return refuse_mixture(from, stray, marks->first[agreeing], "their decimal mark");
  }
  report_failure(report, "line %zu: '%s' in column '%s' goes against --decimal",
                 source_line(from, stray), excerpt_of(stray).text, from->name.text);
  return OUTCOME_FAILED;
}

enum value_trait {
  OTHER_UNIT,
  OTHER_CURRENCY,
  HUGE_VALUE,
  LEADING_ZERO,
  PADDED_FRACTION, /* 1.10, but not 1.0 */
  OTHER_FRACTION_LENGTH,
  OTHER_LENGTH,
  IS_OPERAND
};

typedef struct yardstick {
  const source *from;
  const notation *written;
  size_t length;
  int32_t fraction_digits;
} yardstick;

static bool has_padded_fraction(const number *value) {
  span fraction = {value->digits + value->digit_count - value->fraction_digits,
                   value->digits + value->digit_count};
  bool padded = false;
  while (span_take_last(&fraction, "0")) {
    padded = true;
  }
  return padded && !span_is_empty(fraction) && !value->has_exponent;
}

/* A bare number may stand among sums of money, and a bare zero among anything. */
static uint32_t classify_value(span text, const void *context) {
  const yardstick *first = context;
  const notation *written = first->written;
  number value;
  number_parse(text, written->mark, &value);
  bool is_key = first->from->use->role == ROLE_KEY;
  bool other_unit = !span_equals(value.unit, written->unit) &&
                    (is_key || !span_is_empty(value.unit) || number_to_real(&value) != 0);
  bool other_currency =
      !span_equals(value.currency, written->currency) && (is_key || !span_is_empty(value.currency));
  bool leading_zero = value.digit_count - value.fraction_digits > 1 && value.digits[0] == '0';
  return trait_if(other_unit, OTHER_UNIT) | trait_if(other_currency, OTHER_CURRENCY) |
         trait_if(number_is_huge(&value), HUGE_VALUE) | trait_if(leading_zero, LEADING_ZERO) |
         trait_if(has_padded_fraction(&value), PADDED_FRACTION) |
         trait_if(value.fraction_digits != first->fraction_digits, OTHER_FRACTION_LENGTH) |
         trait_if(span_length(text) != first->length, OTHER_LENGTH) |
         trait_if(span_equals(text, first->from->use->value), IS_OPERAND);
}

/* Whether cells that are equal as numbers are to stay apart. A filter looks for its value as it
 * is spelled if the column has it, so that `month = 1` still finds 01. */
static bool holds_codes(const source *from, const census *values) {
  const size_t *count = values->count;
  if (from->use->role != ROLE_KEY) {
    return serves_as_label(from) && count[LEADING_ZERO] && count[IS_OPERAND];
  }
  return count[LEADING_ZERO] || (count[PADDED_FRACTION] && count[OTHER_FRACTION_LENGTH]);
}

static outcome convert_numbers(const source *from, const census *values, notation written,
                               column *result) {
  bool codes = holds_codes(from, values);
  bool fine_operand = has_fine_operand(from);
  if (!fine_operand && !(codes && values->count[OTHER_LENGTH])) {
    /* Plain codes of one length differ as numbers too. */
    written.form = codes ? FORM_PLAIN_INTEGER : FORM_INTEGER;
    written.leading_zeros = true;
    outcome end = source_convert(from, written, result);
    if (end != OUTCOME_MISFIT) {
      return end;
    }
  }
  bool exact = fine_operand || values->count[HUGE_VALUE];
  written.form = codes ? FORM_CODE : exact ? FORM_EXACT : FORM_REAL;
  return source_convert(from, written, result);
}

/* Names the cell that is the exception: the first with a unit, or the first without that unit. */
static outcome refuse_units(const source *from, const census *marks, const census *values) {
  span with = marks->first[HAS_UNIT];
  span without = values->first[OTHER_UNIT];
  bool rare = 2 * marks->count[HAS_UNIT] <= marks->count[ANY_NUMBER];
  return refuse_mixture(from, rare ? with : without, rare ? without : with, "their unit");
}

outcome read_numbers(const source *from, span first, column *result) {
  census marks = source_census(from, classify_mark, NULL);
  notation written = {0};
  outcome end = settle_mark(from, &marks, &written.mark);
  if (end != OUTCOME_DONE) {
    return end;
  }
  number model;
  if (marks.count[HAS_UNIT] && number_parse(marks.first[HAS_UNIT], written.mark, &model)) {
    written.unit = model.unit;
  }
  if (marks.count[HAS_CURRENCY] && number_parse(marks.first[HAS_CURRENCY], written.mark, &model)) {
    written.currency = model.currency;
  }
  number_parse(first, written.mark, &model);
  yardstick usual = {from, &written, span_length(first), model.fraction_digits};
  census values = source_census(from, classify_value, &usual);
  if (values.count[OTHER_UNIT]) {
    return refuse_units(from, &marks, &values);
  }
  if (values.count[OTHER_CURRENCY]) {
    return refuse_mixture(from, values.first[OTHER_CURRENCY], marks.first[HAS_CURRENCY],
                          "their currency");
  }
  return convert_numbers(from, &values, written, result);
}
