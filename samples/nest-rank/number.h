/* Numbers as people write them: 1,234.50, 1.234,5, (12), $3, 4 %, 5 kg, 6e-3, -inf. */
#ifndef NEST_RANK_NUMBER_H
#define NEST_RANK_NUMBER_H

#include "text.h"

typedef enum decimal_mark {
  DECIMAL_UNKNOWN = 0,
  DECIMAL_POINT = '.',
  DECIMAL_COMMA = ','
} decimal_mark;

enum {
  NUMBER_MAX_BYTES = 400,
  NUMBER_MAX_KEY_BYTES = NUMBER_MAX_BYTES + 8
};

/* Its value is digits x 10^(exponent - fraction_digits). */
typedef struct number {
  bool negative;
  bool infinite;
  bool has_exponent;
  int32_t exponent;
  int32_t digit_count;
  int32_t fraction_digits;
  span currency;
  span unit;
  char digits[NUMBER_MAX_BYTES];
} number;

bool number_parse(span text, decimal_mark mark, number *result);

/* Parses with `first` if it can (the point, if it is unknown), or else with the other mark. */
bool number_parse_either(span text, decimal_mark first, number *result);

/* The mark that `text` must have to be a number; unknown if both will do, or neither. */
decimal_mark number_required_mark(span text);

double number_to_real(const number *value);

/* Fails unless the number is whole, in range, and written without an exponent. */
bool number_to_integer(const number *value, int64_t *result);

/* Whether it is written out in full, and so large that a double might lose its last digit. */
bool number_is_huge(const number *value);

/* Writes bytes that compare as the exact numbers do, whatever follows them. Returns how many. */
size_t number_to_key(const number *value, char *key);

#endif
