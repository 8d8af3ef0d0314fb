#include "sums.h"

#include "values/notation.h"

#include <math.h>

/* Most cells are plain numbers that mean one thing: 12 or 12.50, but not 12.500. */
static bool read_plain_amount(span text, amount *result) {
  static const double STEPS[] = {1, 0.1, 0.01};
  static const notation PLAIN = {.form = FORM_PLAIN_REAL, .mark = DECIMAL_POINT};
  const char *point = memchr(text.begin, '.', span_length(text));
  size_t decimals = point ? (size_t)(text.end - point) - 1 : 0;
  word found;
  if (decimals >= COUNT_OF(STEPS) || span_holds(text, 'e') || span_holds(text, 'E') ||
      !encode_words(&text, 1, &PLAIN, &found)) {
    return false;
  }
  *result = (amount){true, {found.real, found.real}, {STEPS[decimals], STEPS[decimals]}};
  return true;
}

/* A quick test for most words and codes. Of the currencies, only kr begins with a small letter. */
static bool is_name(span text) {
  return is_letter(*text.begin) &&
         (is_letter(text.end[-1]) || (*text.begin >= 'a' && *text.begin != 'k'));
}

static amount amount_of(span text) {
  amount result = {0};
  if (span_is_empty(text) || is_name(text) || read_plain_amount(text, &result)) {
    return result;
  }
  number parsed;
  date duration;
  if (span_holds(text, ':') && date_parse(text, &duration) && !duration.has_calendar) {
    double seconds = (double)duration.seconds;
    return (amount){true, {seconds, seconds}, {MINUTE, MINUTE}};
  }
  bool has_mark = span_holds(text, '.') || span_holds(text, ',');
  for (int i = 0; i < MEANINGS; i++) {
    if (i > 0 && !has_mark) {
      result.value[i] = result.value[0];
      result.step[i] = result.step[0];
    } else if (number_parse_either(text, i == 0 ? DECIMAL_POINT : DECIMAL_COMMA, &parsed)) {
      int power = parsed.exponent - parsed.fraction_digits;
      result.value[i] = number_to_real(&parsed);
      result.step[i] = power == 0 ? 1 : pow(10, power);
    } else {
      return result;
    }
  }
  result.is_number = isfinite(result.value[0]);
  return result;
}

void amounts_read(const dialect *format, const char *row, size_t width, amount *amounts) {
  cell next;
  for (size_t i = 0; i < width; i++) {
    amounts[i] = cell_next(format, &row, &next) ? amount_of(span_trim(next.text)) : (amount){0};
  }
}

void amounts_read_order(const dialect *format, const char *row, const profile *columns,
                        size_t width, amount *amounts) {
  cell next;
  for (size_t i = 0; i < width; i++) {
    bool wanted = cell_next(format, &row, &next) && columns->columns[i].is_order;
    amounts[i] = wanted ? amount_of(span_trim(next.text)) : (amount){0};
  }
}

void tallies_add(tally *tallies, const amount *amounts, size_t width) {
  for (size_t column = 0; column < width; column++) {
    tally *to = &tallies[column];
    const amount *next = &amounts[column];
    if (!next->is_number) {
      continue;
    }
    for (int i = 0; i < MEANINGS; i++) {
      to->sum[i] += next->value[i];
      to->step[i] = to->count == 0 || next->step[i] < to->step[i] ? next->step[i] : to->step[i];
    }
    to->first = to->count++ == 0 ? next->value[0] : to->first;
    to->varies |= next->value[0] != to->first;
    to->nonzero += next->value[0] != 0;
    to->largest = fmax(to->largest, fabs(next->value[0]));
    to->magnitude += fabs(next->value[0]);
  }
}

static bool is_near(double found, double expected, double rounding) {
  const double most_rounding = 0.02; /* Among small numbers, rounding would excuse anything. */
  return fabs(found - expected) <= fmin(rounding, most_rounding * fabs(found)) + 1e-9 * fabs(found);
}

/* Each number may have been rounded for display. The errors of many mostly cancel. */
static bool is_sum(const tally *above, const amount *total, int meaning) {
  double count = (double)above->count;
  double errors = above->count < 2 ? 0 : fmin(count, 3 * sqrt(count));
  return is_near(total->value[meaning], above->sum[meaning],
                 (errors * above->step[meaning] + total->step[meaning]) / 2);
}

static bool is_mean(const tally *above, const amount *mean, int meaning) {
  return is_near(mean->value[meaning], above->sum[meaning] / (double)above->count,
                 mean->step[meaning] / 2);
}

/* How unlikely the number is to equal a sum by chance: its significant digits, up to three. One
 * digit counts as none. */
static int telling_digits(const amount *total) {
  double steps = fabs(round(total->value[0] / total->step[0]));
  while (steps >= 10 && fmod(steps, 10) == 0) {
    steps /= 10;
  }
  return steps < 10 ? 0 : steps < 100 ? 2 : 3;
}

agreement tallies_compare(const tally *tallies, const amount *amounts, const profile *columns,
                          size_t width) {
  agreement found = {0};
  int digits = 0;
  bool long_sum = false;
  bool order_sums = false;
  for (size_t i = 0; i < width; i++) {
    const tally *above = &tallies[i];
    const amount *own = &amounts[i];
    if (!own->is_number || above->count == 0 || (own->value[0] == 0 && above->nonzero == 0)) {
      continue;
    }
    found.has_largest |= fabs(own->value[0]) >= above->largest;
    found.is_near_sum |= columns->columns[i].is_order && above->nonzero >= 3 &&
                         own->value[0] > above->largest &&
                         fabs(own->value[0] - above->sum[0]) <= own->value[0] / 10;
    if (is_sum(above, own, 0) || is_sum(above, own, 1)) {
      bool exact =
          is_near(own->value[0], above->sum[0], 0) || is_near(own->value[1], above->sum[1], 0);
      /* Beside one number that dwarfs the rest, a sum is only a repeat of it. */
      size_t addends = is_near(above->magnitude, above->largest, 0) ? 1 : above->nonzero;
      found.sums++;
      found.addends = addends > found.addends ? addends : found.addends;
      digits += addends >= 2 && exact ? telling_digits(own) : 0;
      bool two_digits = fabs(own->value[0]) >= 10 * above->step[0];
      found.has_two_digits |= two_digits && exact;
      /* In a series that doubles, each number is nearly the sum of those before it. */
      bool doubles = !exact && is_near(own->value[0], 2 * above->largest, INFINITY);
      long_sum |= addends >= 3 && two_digits && !doubles;
      order_sums |= columns->columns[i].is_order;
    } else if (above->varies || own->value[0] != above->first) {
      ++*(is_mean(above, own, 0) || is_mean(above, own, 1) ? &found.means : &found.others);
    }
  }
  found.beyond_chance = (long_sum || digits >= 3) && (order_sums || found.sums > found.others);
  return found;
}
