#include "notation.h"

#include "base/unicode.h"
#include "plain.h"

static bool encode_boolean(span text, const notation *written, word *value) {
  (void)written;
  value->integer = span_is_word(text, "true");
  return value->integer || span_is_word(text, "false");
}

static bool encode_integer(span text, const notation *written, word *value) {
  number parsed;
  return number_parse_either(text, written->mark, &parsed) &&
         number_to_integer(&parsed, &value->integer);
}

static bool encode_real(span text, const notation *written, word *value) {
  number parsed;
  if (!number_parse_either(text, written->mark, &parsed)) {
    return false;
  }
  value->real = number_to_real(&parsed);
  return true;
}

static bool encode_unit(span text, const notation *written, word *value) {
  number parsed;
  if (!number_parse_either(text, written->mark, &parsed)) {
    return false;
  }
  value->integer = unit_in_column(&parsed, written);
  return true;
}

int64_t unit_in_column(const number *value, const notation *written) {
  const int64_t bare = 2; /* The ids of units are odd. */
  int64_t id = number_unit_id(value);
  return id != NO_UNIT || span_is_empty(written->unit) || number_to_real(value) == 0 ? id : bare;
}

static bool parse_moment(span text, const notation *written, date *parsed) {
  return (written->dates.dotted_times && time_parse(text, parsed)) || date_parse(text, parsed);
}

static bool to_seconds(date *parsed, const notation *written, int64_t *seconds) {
  const date_style *style = &written->dates;
  if (parsed->has_calendar != written->has_calendar || !date_to_seconds(parsed, style, seconds)) {
    return false;
  }
  if (*seconds < style->period_end && *seconds >= style->period_start) {
    *seconds = style->period_start;
    parsed->nanoseconds = 0;
  }
  return true;
}

static bool to_microseconds(date *parsed, const notation *written, word *value) {
  int64_t seconds;
  if (parsed->nanoseconds % 1000 != 0 || !to_seconds(parsed, written, &seconds)) {
    return false;
  }
  value->integer = seconds * 1000000 + parsed->nanoseconds / 1000;
  return true;
}

static bool encode_plain_date(span text, const notation *written, word *value) {
  date parsed;
  return date_parse(text, &parsed) && !parsed.needs_order && !parsed.short_year &&
         !parsed.short_clock && !parsed.unknown_zone && parsed.has_zone == written->has_zone &&
         parsed.period >= written->shortest_period &&
         (!written->in_own_zone || parsed.zone_offset == written->dates.zone_offset) &&
         to_microseconds(&parsed, written, value);
}

static bool encode_date(span text, const notation *written, word *value) {
  date parsed;
  return parse_moment(text, written, &parsed) && to_microseconds(&parsed, written, value);
}

typedef bool (*word_encoder)(span text, const notation *written, word *value);

static size_t encode_each(word_encoder encode, const span *texts, size_t count,
                          const notation *written, word *values) {
  size_t done = 0;
  while (done < count && encode(texts[done], written, &values[done])) {
    done++;
  }
  return done;
}

size_t encode_words(const span *texts, size_t count, const notation *written, word *values) {
  static const word_encoder ENCODERS[] = {
      [FORM_BOOLEAN] = encode_boolean, [FORM_INTEGER] = encode_integer,
      [FORM_REAL] = encode_real,       [FORM_PLAIN_DATE] = encode_plain_date,
      [FORM_DATE] = encode_date,       [FORM_UNIT] = encode_unit};
  switch (written->form) {
  case FORM_NOTHING:
  case FORM_PLAIN_INTEGER:
    return encode_plain_integers(texts, count, written, values);
  case FORM_PLAIN_REAL:
  case FORM_PLAIN_REAL_BUT_TENS:
    return encode_plain_reals(texts, count, written, values);
  default:
    return encode_each(ENCODERS[written->form], texts, count, written, values);
  }
}

nest_type type_of(value_form form) {
  switch (form) {
  case FORM_PLAIN_REAL:
  case FORM_PLAIN_REAL_BUT_TENS:
  case FORM_REAL:
    return NEST_FLOAT64;
  case FORM_TEXT:
  case FORM_NATURAL:
  case FORM_EXACT:
  case FORM_CODE:
  case FORM_MONEY:
  case FORM_FINE_DATE:
    return NEST_LARGE_TEXT;
  default:
    return NEST_INT64;
  }
}

static size_t put_big_endian(char *to, uint64_t value, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) {
    to[i] = (char)(value >> 8 * (bytes - 1 - i));
  }
  return bytes;
}

static size_t encode_fine_date(span text, const notation *written, char *key) {
  date parsed;
  int64_t seconds;
  if (!parse_moment(text, written, &parsed) || !to_seconds(&parsed, written, &seconds)) {
    return 0;
  }
  size_t length = put_big_endian(key, (uint64_t)seconds, sizeof seconds);
  return length +
         put_big_endian(key + length, (uint64_t)parsed.nanoseconds, sizeof parsed.nanoseconds);
}

bool finish_text(char *text, size_t *length, const notation *written) {
  if (!text_normalise(text, length)) {
    return false;
  }
  if (written->form == FORM_NATURAL && *length > 0) {
    *length = natural_key(text, *length, written->natural);
  }
  return true;
}

size_t encode_key(span text, const notation *written, char *key) {
  if (written->form == FORM_FINE_DATE) {
    return encode_fine_date(text, written, key);
  }
  number parsed;
  if (!number_parse_either(text, written->mark, &parsed)) {
    return 0;
  }
  size_t length = number_to_key(&parsed, key);
  if (written->form == FORM_CODE) {
    memcpy(key + length, text.begin, span_length(text));
    length += span_length(text);
  } else if (written->form == FORM_MONEY) {
    length += put_big_endian(key + length, (uint64_t)number_unit_id(&parsed), sizeof(int64_t));
  }
  return length;
}
