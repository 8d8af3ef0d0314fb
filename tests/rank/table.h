/* Tables for tests: plain cells, and columns of any form that hold them. Public API only. */
#ifndef NESTRT_TESTS_RANK_TABLE_H
#define NESTRT_TESTS_RANK_TABLE_H

#include <nestrt/rank.h>

/* A source of random numbers that also owns memory. Start from {.state = seed}. */
typedef struct workbench {
  uint64_t state;
  struct owned_block *blocks;
} workbench;

uint64_t scramble(uint64_t value);
uint64_t random_below(workbench *bench, uint64_t limit);

static inline bool one_in(workbench *bench, uint64_t count) {
  return random_below(bench, count) == 0;
}

/* Zeroed, of just that size so that a sanitizer sees an overrun, and freed by workbench_clear. */
void *workbench_allocate(workbench *bench, int64_t count, size_t size);
void workbench_clear(workbench *bench);

/* A long double holds every number of every type exactly. */
typedef struct cell {
  long double number;
  nest_text_buffer text;
  bool is_null;
} cell;

bool is_text_type(nest_type type);

typedef enum column_form {
  FORM_OFFSET = 1,
  FORM_STRIDE = 2,
  FORM_CHUNKS = 4,
  FORM_DICTIONARY = 8,
  FORM_ANY = 15
} column_form;

/* Lays cells out as a column with the features in `form`. Null rows hold rubbish. */
nest_column lay_out(workbench *bench, nest_type type, const cell *cells, int64_t rows,
                    unsigned form);

#endif
