/* A whole file in memory. */
#ifndef NEST_RANK_INPUT_H
#define NEST_RANK_INPUT_H

#include "buffer.h"
#include "parallel.h"

/* The text is followed by a line feed and a block of readable bytes, so scans need no other stop.
 */
typedef struct input {
  span text;
  char *memory;
  size_t mapped_bytes; /* Zero if `memory` is from malloc. */
} input;

/* Maps a file, or reads it if it cannot be mapped. The path "-" is standard input. */
bool input_open(input *file, const char *path, reporter *report);

/* Makes an input of `bytes`, which it then owns, even if it fails. */
bool input_adopt(input *file, buffer bytes, reporter *report);

/* Takes most of the work of closing a mapped file, and shares it among the threads. The text may
 * not be read afterwards. */
void input_drop_pages(input *file, const environment *env);

void input_close(input *file);

/* Whether the byte at `at` is the last of a line. */
static inline bool ends_line(const char *at) {
  return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

/* The number of the line that holds `place`, from 1. It counts, so keep it for messages. */
size_t line_of(span text, const char *place);

#endif
