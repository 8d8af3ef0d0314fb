#include "number.h"

#include "real.h"

#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

enum {
  MAX_UNIT_BYTES = 12,
  MAX_EXPONENT = 99999,
  MAX_EXACT_DIGITS = 15
};

static bool take_minus(span *text) {
  return span_take(text, "-") || span_take(text, "\u2212") || span_take(text, "\u2013");
}

static bool take_sign(span *text, number *result) {
  result->negative = take_minus(text);
  return result->negative || span_take(text, "+");
}

static bool take_currency_symbol(span *text) {
  span rest = *text;
  int32_t c = span_is_empty(rest) ? 0 : span_take_character(&rest);
  if (c <= 0 || utf8proc_category(c) != UTF8PROC_CATEGORY_SC) {
    return false;
  }
  *text = rest;
  return true;
}

/* A symbol, perhaps after a country's letters (US$), or a code and a space (CHF 5). */
static void take_currency(span *text, number *result) {
  span rest = *text;
  while (rest.begin < rest.end && rest.begin < text->begin + 3 && *rest.begin >= 'A' &&
         *rest.begin <= 'Z') {
    rest.begin++;
  }
  bool code = rest.begin == text->begin + 3;
  bool symbol = take_currency_symbol(&rest);
  span currency = {text->begin, rest.begin};
  span trimmed = span_trim(rest);
  if (symbol || (code && trimmed.begin > rest.begin)) {
    result->currency = currency;
    *text = trimmed;
  }
}

static int32_t take_digits(span *text, number *result) {
  span rest = *text;
  char *to = result->digits + result->digit_count;
  int32_t count = 0;
  while (starts_with_digit(rest)) {
    to[count++] = *rest.begin++;
  }
  result->digit_count += count;
  *text = rest;
  return count;
}

/* Returns the mark that it took, or zero. A mark counts only before a digit. */
static char take_group_mark(span *text, decimal_mark mark) {
  if (span_length(*text) < 2 || *text->begin == (char)mark) {
    return 0;
  }
  span rest = *text;
  char taken = 0;
  if (span_take(&rest, ",") || span_take(&rest, ".") || span_take(&rest, "'")) {
    taken = *text->begin;
  } else if (span_take(&rest, "\u2019")) {
    taken = '\'';
  } else if (span_take_space(&rest)) {
    taken = ' ';
  }
  if (!taken || !starts_with_digit(rest)) {
    return 0;
  }
  *text = rest;
  return taken;
}

/* Groups have three digits, but for India's 12,34,567. */
static bool take_whole_part(span *text, decimal_mark mark, number *result) {
  int32_t size = take_digits(text, result);
  char first_mark = take_group_mark(text, mark);
  if (!first_mark) {
    return true;
  }
  if (size == 0 || size > 3 || result->digits[0] == '0') {
    return false;
  }
  for (;;) {
    size = take_digits(text, result);
    char next_mark = take_group_mark(text, mark);
    if (!next_mark) {
      return size == 3;
    }
    if (next_mark != first_mark || (size != 3 && !(size == 2 && first_mark == ','))) {
      return false;
    }
  }
}

static void take_exponent(span *text, number *result) {
  span rest = *text;
  if (!span_take(&rest, "e") && !span_take(&rest, "E")) {
    return;
  }
  bool negative = !span_take(&rest, "+") && take_minus(&rest);
  if (!starts_with_digit(rest)) {
    return;
  }
  int32_t exponent = 0;
  while (starts_with_digit(rest) && exponent <= MAX_EXPONENT / 10) {
    exponent = 10 * exponent + (*rest.begin++ - '0');
  }
  result->has_exponent = true;
  result->exponent = negative ? -exponent : exponent;
  *text = rest;
}

/* What follows the digits: nothing, a currency symbol, or one short word such as % or km/h. */
static bool read_suffix(span text, number *result) {
  text = span_trim(text);
  span rest = text;
  if (take_currency_symbol(&rest) && span_is_empty(rest) && span_is_empty(result->currency)) {
    result->currency = text;
    return true;
  }
  if (span_length(text) > MAX_UNIT_BYTES) {
    return false;
  }
  for (rest = text; !span_is_empty(rest);) {
    int32_t c = span_take_character(&rest);
    bool full_width = c >= 0xff00 && c <= 0xff19;
    if (c < 0x80 ? !is_letter((char)c) && c != '%' && c != '/' : full_width) {
      return false;
    }
  }
  result->unit = text;
  return true;
}

/* Takes the sign and the currency, in either order, and an accountant's brackets. */
static void take_prefix(span *text, number *result) {
  bool has_sign = take_sign(text, result);
  *text = span_trim(*text);
  take_currency(text, result);
  if (has_sign || take_sign(text, result)) {
    return;
  }
  span inside = *text;
  if (span_take(&inside, "(") && span_take_last(&inside, ")")) {
    result->negative = true;
    *text = inside;
    if (span_is_empty(result->currency)) {
      take_currency(text, result);
    }
  }
}

bool number_parse(span text, decimal_mark mark, number *result) {
  static const char *const INFINITIES[] = {"inf", "infinity", "\u221e"};
  if (span_length(text) > NUMBER_MAX_BYTES) {
    return false;
  }
  memset(result, 0, offsetof(number, digits));
  result->currency = result->unit = (span){text.begin, text.begin};
  if (!starts_with_digit(text)) {
    take_prefix(&text, result);
    /* A spreadsheet's accounting format shows zero as a dash beside the currency. */
    if (span_is_empty(text) && result->negative && !span_is_empty(result->currency)) {
      result->negative = false;
      text = span_of("0");
    }
    if (!starts_with_digit(text) && span_is_one_of(text, INFINITIES, COUNT_OF(INFINITIES))) {
      result->infinite = true;
      return true;
    }
  }
  if (!result->negative) {
    result->negative = span_take_last(&text, "-");
  }
  if (!take_whole_part(&text, mark, result)) {
    return false;
  }
  if (!span_is_empty(text) && *text.begin == (char)mark) {
    text.begin++;
    result->fraction_digits = take_digits(&text, result);
  }
  if (result->digit_count == 0) {
    return false;
  }
  take_exponent(&text, result);
  return span_is_empty(text) || read_suffix(text, result);
}

bool number_parse_either(span text, decimal_mark first, number *result) {
  bool comma_first = first == DECIMAL_COMMA;
  return number_parse(text, comma_first ? DECIMAL_COMMA : DECIMAL_POINT, result) ||
         number_parse(text, comma_first ? DECIMAL_POINT : DECIMAL_COMMA, result);
}

decimal_mark number_required_mark(span text) {
  number ignored;
  bool point = number_parse(text, DECIMAL_POINT, &ignored);
  if (point == number_parse(text, DECIMAL_COMMA, &ignored)) {
    return DECIMAL_UNKNOWN;
  }
  return point ? DECIMAL_POINT : DECIMAL_COMMA;
}

double number_to_real(const number *value) {
  double magnitude = INFINITY;
  if (!value->infinite) {
    char text[NUMBER_MAX_BYTES + 16];
    size_t whole = (size_t)(value->digit_count - value->fraction_digits);
    memcpy(text, value->digits, whole);
    text[whole] = '.';
    memcpy(text + whole + 1, value->digits + whole, (size_t)value->fraction_digits);
    char *end = text + value->digit_count + 1;
    if (value->has_exponent) {
      end += sprintf(end, "e%d", value->exponent);
    }
    real_parse(text, end, '.', &magnitude);
  }
  return value->negative ? -magnitude : magnitude;
}

bool number_to_integer(const number *value, int64_t *result) {
  int32_t whole = value->digit_count - value->fraction_digits;
  int64_t sum = 0;
  for (int32_t i = 0; i < value->digit_count; i++) {
    int digit = value->digits[i] - '0';
    if (i >= whole ? digit != 0
                   : __builtin_mul_overflow(sum, 10, &sum) ||
                         __builtin_add_overflow(sum, value->negative ? -digit : digit, &sum)) {
      return false;
    }
  }
  *result = sum;
  return !value->infinite && !value->has_exponent;
}

static span significant_digits(const number *value) {
  span digits = {value->digits, value->digits + value->digit_count};
  while (span_take(&digits, "0")) {
  }
  return digits;
}

bool number_is_huge(const number *value) {
  int32_t whole = (int32_t)span_length(significant_digits(value)) - value->fraction_digits;
  return !value->has_exponent && whole > MAX_EXACT_DIGITS;
}

/* A byte for the class, three for the magnitude, the digits, and a zero; for a negative number, all
 * but the first inverted. */
size_t number_to_key(const number *value, char *key) {
  enum {
    ZERO_CLASS = 3,
    MAGNITUDE_BIAS = 1 << 23
  };
  span digits = significant_digits(value);
  int distance = value->infinite ? 2 : !span_is_empty(digits);
  key[0] = (char)(value->negative ? ZERO_CLASS - distance : ZERO_CLASS + distance);
  if (distance != 1) {
    return 1;
  }
  int32_t magnitude =
      MAGNITUDE_BIAS + (int32_t)span_length(digits) - value->fraction_digits + value->exponent;
  while (span_take_last(&digits, "0")) {
  }
  size_t length = 1;
  for (int shift = 16; shift >= 0; shift -= 8) {
    key[length++] = (char)(magnitude >> shift);
  }
  memcpy(key + length, digits.begin, span_length(digits));
  length += span_length(digits);
  key[length++] = '\0';
  for (size_t i = 1; value->negative && i < length; i++) {
    key[i] = (char)~key[i];
  }
  return length;
}
