/* The encoders that read eight digits at a time, against the C library. */
#include "values/notation.h"

#include <criterion/criterion.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  MAX_LENGTH = 20,
  PADDED_LENGTH = 64
};

static const notation INTEGERS = {.form = FORM_PLAIN_INTEGER, .leading_zeros = true};
static const notation REALS = {.form = FORM_PLAIN_REAL, .mark = DECIMAL_POINT};

/* Mostly digits, with the bytes on either side of them, and more of the same after its end. */
static span random_cell(unsigned *seed, char *bytes) {
  static const char ALPHABET[] = "012345678901234567890123456789012345678901234567899..-/:\xb5";
  for (int i = 0; i < PADDED_LENGTH; i++) {
    bytes[i] = ALPHABET[rand_r(seed) % (sizeof ALPHABET - 1)];
  }
  return (span){bytes, bytes + rand_r(seed) % MAX_LENGTH};
}

/* From the first that is not zero. */
static int count_digits(const char *text) {
  int count = 0;
  for (; *text; text++) {
    count += *text >= (count ? '0' : '1') && *text <= '9';
  }
  return count;
}

static bool is_too_fine(const char *text, double value) {
  return count_digits(text) > (fabs(value) < 1e7 ? 17 : 15);
}

Test(plain_numbers, agree_with_the_c_library) {
  unsigned seed = 1;
  int integers = 0;
  int reals = 0;
  for (int round = 0; round < 300000; round++) {
    char bytes[PADDED_LENGTH];
    span text = random_cell(&seed, bytes);
    char alone[MAX_LENGTH] = "";
    memcpy(alone, bytes, span_length(text));
    char *end;
    word value;

    int64_t integer = strtoll(alone, &end, 10);
    bool is_integer = *alone && !*end && end - alone - (*alone == '-') <= 18;
    bool accepted = encode_words(&text, 1, &INTEGERS, &value);
    if (accepted != is_integer || (accepted && value.integer != integer)) {
      cr_assert_fail("'%s' as an integer", alone);
    }
    integers += accepted;

    double real = strtod(alone, &end);
    bool is_real = *alone && !*end;
    accepted = encode_words(&text, 1, &REALS, &value);
    bool as_due = accepted ? is_real && value.real == real && !is_too_fine(alone, real)
                           : !is_real || count_digits(alone) >= 15;
    if (!as_due) {
      cr_assert_fail("'%s' as a real", alone);
    }
    reals += accepted && !is_integer;
  }
  cr_expect(integers > 10000 && reals > 10000);
}

/* Short and long cells of both signs, zeros among them, and then one that is no number. */
static void check_batch(unsigned *seed, size_t count, const notation *written) {
  const bool is_real = written == &REALS;
  char bytes[MAX_BATCH_CELLS][PADDED_LENGTH] = {{0}};
  span texts[MAX_BATCH_CELLS];
  word values[MAX_BATCH_CELLS];
  for (size_t i = 0; i < MAX_BATCH_CELLS; i++) {
    double size = rand_r(seed) * pow(10, rand_r(seed) % 13 - 12);
    snprintf(bytes[i], PADDED_LENGTH, i == count ? "%.*fx" : "%.*f", is_real ? rand_r(seed) % 6 : 0,
             rand_r(seed) % 2 ? size : -size);
    texts[i] = span_of(bytes[i]);
  }
  cr_assert_eq(encode_words(texts, MAX_BATCH_CELLS, written, values), count);
  for (size_t i = 0; i < count; i++) {
    word expected = is_real ? (word){.real = strtod(bytes[i], NULL)}
                            : (word){.integer = strtoll(bytes[i], NULL, 10)};
    if (values[i].integer != expected.integer) {
      cr_assert_fail("'%s', cell %zu of %zu", bytes[i], i, count);
    }
  }
}

Test(plain_numbers, agree_to_the_bit_in_batches_of_every_length) {
  unsigned seed = 1;
  for (size_t count = 0; count <= MAX_BATCH_CELLS; count++) {
    check_batch(&seed, count, &INTEGERS);
    check_batch(&seed, count, &REALS);
  }
}
