/* How a column is written, and how one cell of it becomes a value that the library can compare. */
#ifndef NEST_RANK_NOTATION_H
#define NEST_RANK_NOTATION_H

#include "date.h"
#include "natural.h"
#include "number.h"

#include <nestrt/column.h>

/* A plain form has a fast encoder, which accepts only cells that leave nothing to be settled, and
 * may read into the padding of the input. */
typedef enum value_form {
  FORM_TEXT,
  FORM_NATURAL, /* Text, as keys that put A9 before A10. */
  FORM_NOTHING, /* Every cell is missing. */
  FORM_BOOLEAN,
  FORM_PLAIN_INTEGER,
  FORM_INTEGER,
  FORM_PLAIN_REAL,
  FORM_PLAIN_REAL_BUT_TENS, /* Refuses 3.10, which may be a version. */
  FORM_REAL,
  FORM_EXACT, /* Numbers too fine for 64 bits, as keys. */
  FORM_CODE,  /* Numbers, as keys that keep 01 and 1 apart. */
  FORM_MONEY, /* Numbers, as keys that keep $5 and €5 apart. */
  FORM_UNIT,  /* Not the numbers, but an id of the unit of each. */
  FORM_PLAIN_DATE,
  FORM_DATE,     /* Microseconds. */
  FORM_FINE_DATE /* Nanoseconds, as keys. */
} value_form;

typedef struct notation {
  value_form form;
  decimal_mark mark;
  bool shows_mark;    /* Some cell has it. */
  bool leading_zeros; /* Whether FORM_PLAIN_INTEGER accepts them. */
  span unit;          /* The first that a cell has, as is the currency. */
  span currency;
  natural_style natural;
  date_style dates;
  bool has_calendar;
  /* What FORM_PLAIN_DATE demands of each cell. */
  bool has_zone;
  bool in_own_zone; /* Its offset is that of `dates`. */
  date_period shortest_period;
} notation;

typedef union word {
  int64_t integer;
  double real;
} word;

enum {
  MAX_BATCH_CELLS = 64
};

/* Encodes up to MAX_BATCH_CELLS cells until one does not fit, and returns how many did. Only for a
 * word form. */
size_t encode_words(const span *texts, size_t count, const notation *written, word *values);

nest_type type_of(value_form form);

/* Otherwise the form is text, or is encoded as keys. */
static inline bool is_word_form(value_form form) {
  return type_of(form) != NEST_LARGE_TEXT;
}

/* NO_UNIT for what may be compared with any unit: a bare number among sums of money, and a bare
 * zero among anything. */
int64_t unit_in_column(const number *value, const notation *written);

/* Whether it ends in .10, .20 or .30, as versions and sections do that follow .9, .19 and .29. */
static inline bool ends_like_version(span text) {
  return span_length(text) > 3 && text.end[-1] == '0' && text.end[-3] == '.' &&
         text.end[-2] >= '1' && text.end[-2] <= '3';
}

enum {
  MAX_KEY_BYTES = NUMBER_MAX_KEY_BYTES + NUMBER_MAX_BYTES
};

static inline bool is_textual(value_form form) {
  return form == FORM_TEXT || form == FORM_NATURAL;
}

/* The bytes that encoding a text may need. */
static inline size_t key_room(span text, value_form form) {
  return (form == FORM_NATURAL ? NATURAL_GROWTH : 1) * span_length(text) + MAX_KEY_BYTES;
}

/* Turns a text into its key, in place. Fails only if memory is out. */
bool finish_text(char *text, size_t *length, const notation *written);

/* Writes bytes that compare as the values do. Returns how many: none if the text is no value. */
size_t encode_key(span text, const notation *written, char *key);

#endif
