/* Eight digits are handled as one word, with a digit's value in each byte and the first in the
 * lowest. */
#include "plain.h"

#include "base/block.h"
#include "real.h"

#include <math.h>

enum {
  WORD_DIGITS = 8,
  WORD_RANGE = 100000000,
  SAFE_DIGITS = 18,
  SHORTEST_DECIMAL = 3, /* Enough that it is not just a sign and a mark. */
  LONGEST_DECIMAL = 2 * WORD_DIGITS,
  VECTOR_BYTES = 32,
  LANES = VECTOR_BYTES / 8
};

_Static_assert(MAX_BATCH_CELLS % LANES == 0, "a batch is whole vectors");

static inline uint64_t digits_at(const char *text) {
  return word_at(text) ^ '0' * EACH_BYTE;
}

/* Zero for a word of digits. Otherwise its lowest set bit is the top bit of the first byte that is
 * no digit. A macro, so that it takes a vector of words too. */
#define NON_DIGITS(digits) ((((digits) + 0x76 * EACH_BYTE) | (digits)) & 0x80 * EACH_BYTE)

/* Reads 1 to 8 digits, with no branch on their number. */
static inline bool read_digits(const char *text, size_t count, int64_t *value) {
  const uint64_t digits = digits_at(text) << 8 * (WORD_DIGITS - count);
  const uint64_t twos = digits * (10 << 8 | 1) >> 8 & 0x00ff00ff00ff00ff;
  const uint64_t fours = twos * (100 << 16 | 1) >> 16 & 0x0000ffff0000ffff;
  *value = (int64_t)(fours * ((uint64_t)10000 << 32 | 1) >> 32);
  return !NON_DIGITS(digits);
}

static inline bool read_unsigned(span text, bool leading_zeros, int64_t *value) {
  const size_t length = span_length(text);
  if (!leading_zeros && *text.begin == '0' && length > 1) {
    return false;
  }
  if (__builtin_expect(length - 1 < WORD_DIGITS, true)) {
    return read_digits(text.begin, length, value);
  }
  const size_t head = (length - 1) % WORD_DIGITS + 1;
  bool all_digits = length - 1 < SAFE_DIGITS && read_digits(text.begin, head, value);
  for (const char *at = text.begin + head; all_digits && at < text.end; at += WORD_DIGITS) {
    int64_t group;
    all_digits = read_digits(at, WORD_DIGITS, &group);
    *value = all_digits ? *value * WORD_RANGE + group : 0;
  }
  return all_digits;
}

/* Skipping a sign delays every later read of the cell, and a branch on it would often be
 * mispredicted. So cells are read as unsigned until one is not, and the rest as signed. */
HOT_LOOP size_t encode_plain_integers(const span *texts, size_t count, const notation *written,
                                      word *values) {
  const bool leading_zeros = written->leading_zeros;
  size_t done = 0;
  int64_t size;
  for (; done < count && read_unsigned(texts[done], leading_zeros, &size); done++) {
    values[done].integer = size;
  }
  for (; done < count && !span_is_empty(texts[done]); done++) {
    const bool negative = *texts[done].begin == '-';
    if (!read_unsigned((span){texts[done].begin + negative, texts[done].end}, leading_zeros,
                       &size)) {
      break;
    }
    values[done].integer = negative ? -size : size;
  }
  return done;
}

/* The compiler makes these of the vectors that the processor has. A lane is one cell's word.
 * Nothing compares them, as GCC would do that a byte at a time where vectors are narrower. */
typedef uint16_t quarters __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t halves __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef double reals __attribute__((vector_size(VECTOR_BYTES)));

static inline void digits_to_reals(const words *digits, reals *numbers) {
  const uint64_t two_to_52 = (uint64_t)(1023 + 52) << 52; /* Its last bit counts ones. */
  const quarters twos = (quarters)*digits * (10 << 8 | 1) >> 8;
  const halves fours = (halves)twos * (100 << 16 | 1) >> 16;
  const words eights = ((words)(fours * 10000) & UINT32_MAX) + ((words)fours >> 32);
  *numbers = (reals)(eights | two_to_52) - 0x1p52;
}

/* A batch of cells, each as digits_at gives its two words, with zeros after its end. */
typedef struct decimals {
  uint64_t heads[MAX_BATCH_CELLS];
  uint64_t tails[MAX_BATCH_CELLS];
  double values[MAX_BATCH_CELLS];
  uint64_t misfits[MAX_BATCH_CELLS]; /* Not zero for a cell that has no value yet. */
} decimals;

/* Reads a vector of cells, if each has its mark in its first word. The minus becomes a zero, and
 * the digits before the mark move over it. Those 15 digits and the power of ten are both exact in a
 * double, so their quotient is rounded correctly. */
static inline void read_short_decimals(decimals *batch, size_t first, char mark) {
  words head;
  words tail;
  memcpy(&head, batch->heads + first, VECTOR_BYTES);
  memcpy(&tail, batch->tails + first, VECTOR_BYTES);
  const words minus = (((head & UINT8_MAX) ^ ('-' ^ '0')) - 1) >> 63;
  head ^= -minus & ('-' ^ '0');
  const words others = NON_DIGITS(head);
  const words unit = (others & -others) >> 7; /* A one where the mark should be; or else zero. */
  const words moved = (unit << 8) - 1;
  const words wrong_mark = (head ^ (uint8_t)(mark ^ '0') * EACH_BYTE) & ((unit << 8) - unit);
  head = (head << 8 & moved) | (head & ~moved);
  const words misfits = (unit - 1) >> 63 | wrong_mark | NON_DIGITS(head) | NON_DIGITS(tail);
  reals high;
  reals low;
  reals scale;
  digits_to_reals(&head, &high);
  digits_to_reals(&tail, &low);
  digits_to_reals(&unit, &scale);
  const words values = (words)((high * WORD_RANGE + low) / (scale * WORD_RANGE)) | minus << 63;
  memcpy(batch->values + first, &values, VECTOR_BYTES);
  memcpy(batch->misfits + first, &misfits, VECTOR_BYTES);
}

/* True of every decimal, and false of cells that are padded or missing. */
static inline bool has_ends_of_decimal(span text, char mark) {
  if (span_is_empty(text) || *text.begin < ',' || *text.begin > '9') {
    return false;
  }
  return __builtin_expect(is_digit(text.end[-1]), true) ||
         (text.end[-1] == mark && span_length(text) > 1 && is_digit(text.end[-2]));
}

/* Stops at a cell that is plainly no decimal, since work on those after it would be wasted. One
 * that is too short or too long gets only zeros, and so has no mark. */
static inline size_t load_decimals(const span *texts, size_t count, char mark, decimals *batch) {
  static const uint64_t ONES_THEN_ZEROS[] = {UINT64_MAX, UINT64_MAX, 0, 0};
  size_t i = 0;
  for (; i < count && has_ends_of_decimal(texts[i], mark); i++) {
    const char *text = texts[i].begin;
    size_t length = span_length(texts[i]);
    length = length >= SHORTEST_DECIMAL && length <= LONGEST_DECIMAL ? length : 0;
    const char *mask = (const char *)ONES_THEN_ZEROS + LONGEST_DECIMAL - length;
    batch->heads[i] = digits_at(text) & word_at(mask);
    batch->tails[i] = digits_at(text + WORD_DIGITS) & word_at(mask + WORD_DIGITS);
  }
  for (size_t spare = i; spare % LANES != 0; spare++) {
    batch->heads[spare] = batch->tails[spare] = 0;
  }
  return i;
}

/* False for all that number_exceeds_double holds for, and for little else. */
static bool fits_double(span text, char mark, double value) {
  const double large = 1e7; /* The least with LARGE_WHOLE_DIGITS. */
  const double largest = 1e300;
  double size = fabs(value);
  while (!span_is_empty(text) && (*text.begin < '1' || *text.begin > '9') &&
         !is_letter(*text.begin)) {
    text.begin++;
  }
  if (!(size < largest && size > 1 / largest)) {
    return size == 0 && !starts_with_digit(text);
  }
  size_t digits = span_length(text) - span_holds(text, mark);
  return digits <= (size < large ? DOUBLE_PRINTED_DIGITS : DOUBLE_SAFE_DIGITS) ||
         span_holds(text, 'e') || span_holds(text, 'E');
}

/* Kept out of line, so that the loops over short decimals have the registers to themselves. */
static __attribute__((noinline)) bool read_any_decimal(span text, char mark, double *value) {
  return real_parse(text.begin, text.end, mark, value) && fits_double(text, mark, *value);
}

HOT_LOOP size_t encode_plain_reals(const span *texts, size_t count, const notation *written,
                                   word *values) {
  const char mark = (char)written->mark;
  decimals batch;
  count = load_decimals(texts, count, mark, &batch);
  for (size_t i = 0; written->form == FORM_PLAIN_REAL_BUT_TENS && i < count; i++) {
    count = ends_like_version(texts[i]) ? i : count;
  }
  for (size_t first = 0; first < count; first += LANES) {
    read_short_decimals(&batch, first, mark);
  }
  for (size_t i = 0; i < count; i++) {
    values[i].real = batch.values[i];
    if (__builtin_expect(batch.misfits[i] != 0, false) &&
        !read_any_decimal(texts[i], mark, &values[i].real)) {
      return i;
    }
  }
  return count;
}
