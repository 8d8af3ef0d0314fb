/* How a column is written, and how one cell of it becomes a value that the library can compare. */
#ifndef NEST_RANK_NOTATION_H
#define NEST_RANK_NOTATION_H

#include "date.h"
#include "number.h"

#include <nestrt/column.h>

/* A plain form has a fast encoder, which accepts only cells that leave nothing to be settled, and
 * may read into the padding of the input. */
typedef enum value_form {
  FORM_TEXT,
  FORM_NOTHING, /* Every cell is missing. */
  FORM_BOOLEAN,
  FORM_PLAIN_INTEGER,
  FORM_INTEGER,
  FORM_PLAIN_REAL,
  FORM_REAL,
  FORM_EXACT, /* Numbers too long for 64 bits, as keys. */
  FORM_CODE,  /* Numbers, as keys that keep 01 and 1 apart. */
  FORM_PLAIN_DATE,
  FORM_DATE,     /* Microseconds. */
  FORM_FINE_DATE /* Nanoseconds, as keys. */
} value_form;

typedef struct notation {
  value_form form;
  decimal_mark mark;
  bool leading_zeros; /* Whether FORM_PLAIN_INTEGER accepts them. */
  span unit;
  span currency;
  date_style dates;
  bool has_calendar;
  bool has_zone; /* Some cells have one; in FORM_PLAIN_DATE, all. */
} notation;

typedef union word {
  int64_t integer;
  double real;
} word;

typedef bool (*word_encoder)(span text, const notation *written, word *value);

/* NULL for text, and for the forms that are encoded as keys. */
word_encoder word_encoder_of(value_form form);

/* Encodes cells until one does not fit, and returns how many did. */
size_t encode_words(const span *texts, size_t count, const notation *written, word *values);

nest_type type_of(value_form form);

enum {
  MAX_KEY_BYTES = NUMBER_MAX_KEY_BYTES + NUMBER_MAX_BYTES
};

/* Writes bytes that compare as the values do. Returns how many: none if the text is no value. */
size_t encode_key(span text, const notation *written, char *key);

/* Whether trimmed text is one of the usual ways to write that there is no value. */
bool spells_missing(span text);

#endif
