#include "text.h"

#include <wctype.h>

/* The plain, no-break, narrow no-break and thin spaces. */
static const char *const SPACES[] = {" ", "\u00a0", "\u202f", "\u2009"};

bool span_take_last(span *text, const char *suffix) {
  size_t length = strlen(suffix);
  if (span_length(*text) < length || memcmp(text->end - length, suffix, length) != 0) {
    return false;
  }
  text->end -= length;
  return true;
}

static bool is_visible_ascii(char c) {
  return (signed char)c > ' ';
}

bool span_take_space(span *text) {
  if (span_is_empty(*text) || is_visible_ascii(*text->begin)) {
    return false;
  }
  for (size_t i = 0; i < COUNT_OF(SPACES); i++) {
    if (span_take(text, SPACES[i])) {
      return true;
    }
  }
  return false;
}

static bool take_last_space(span *text) {
  for (size_t i = 0; i < COUNT_OF(SPACES); i++) {
    if (span_take_last(text, SPACES[i])) {
      return true;
    }
  }
  return false;
}

bool span_equals(span a, span b) {
  return span_length(a) == span_length(b) &&
         (span_is_empty(a) || memcmp(a.begin, b.begin, span_length(a)) == 0);
}

bool span_holds(span text, char c) {
  return memchr(text.begin, c, span_length(text)) != NULL;
}

bool span_is_word(span text, const char *word) {
  for (const char *at = text.begin; at < text.end; at++, word++) {
    int lower = is_letter(*at) ? *at | ' ' : *at;
    if (*word == '\0' || lower != *word) {
      return false;
    }
  }
  return *word == '\0';
}

bool span_is_one_of(span text, const char *const *words, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (span_is_word(text, words[i])) {
      return true;
    }
  }
  return false;
}

static bool is_padding(char c) {
  return c == '\t' || c == '\0';
}

span span_trim(span text) {
  while (!span_is_empty(text) && !is_visible_ascii(*text.begin)) {
    if (is_padding(*text.begin)) {
      text.begin++;
    } else if (!span_take_space(&text)) {
      break;
    }
  }
  while (!span_is_empty(text) && !is_visible_ascii(text.end[-1])) {
    if (is_padding(text.end[-1])) {
      text.end--;
    } else if (!take_last_space(&text)) {
      break;
    }
  }
  return text;
}

int32_t span_take_character(span *text) {
  static const int32_t LEAST[] = {0, 0x80, 0x800, 0x10000};
  uint8_t lead = (uint8_t)*text->begin++;
  if (lead < 0x80) {
    return lead;
  }
  size_t more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
  if (lead < 0xc0 || lead > 0xf4 || span_length(*text) < more) {
    return -1;
  }
  int32_t character = lead & (0x3f >> more);
  for (size_t i = 0; i < more; i++) {
    uint8_t byte = (uint8_t)text->begin[i];
    if ((byte & 0xc0) != 0x80) {
      return -1;
    }
    character = character << 6 | (byte & 0x3f);
  }
  bool surrogate = character >= 0xd800 && character <= 0xdfff;
  if (character < LEAST[more] || character > 0x10ffff || surrogate) {
    return -1;
  }
  text->begin += more;
  return character;
}

/* The next character that tells names apart, in lower case; 0 at the end. */
static wint_t take_telling_character(span *name) {
  while (!span_is_empty(*name)) {
    if (span_take_space(name)) {
      continue;
    }
    int32_t character = span_take_character(name);
    if (character < 0 || (character > ' ' && character != '"')) {
      return towlower((wint_t)character);
    }
  }
  return 0;
}

bool names_resemble(span a, span b) {
  for (;;) {
    wint_t character = take_telling_character(&a);
    if (character != take_telling_character(&b)) {
      return false;
    }
    if (character == 0) {
      return true;
    }
  }
}
