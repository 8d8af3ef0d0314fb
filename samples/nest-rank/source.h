/* One column of the input, and the passes that go over all its cells in parallel. */
#ifndef NEST_RANK_SOURCE_H
#define NEST_RANK_SOURCE_H

#include "notation.h"
#include "table.h"

typedef struct source {
  const table *rows;
  size_t index;
  excerpt name;
  const request *use;
  const options *settings;
  const workers *team;
} source;

/* Whether a trimmed cell stands for no value, in a column that is not text. */
bool source_is_missing(const source *from, span text);

/* The first cell that is not missing, trimmed. Empty if there is none. */
span source_first_value(const source *from);

size_t source_line(const source *from, span text);

enum {
  MAX_TRAITS = 32
};

/* For each trait, how many of the cells that are not missing have it, and the first that does. */
typedef struct census {
  size_t count[MAX_TRAITS];
  span first[MAX_TRAITS];
} census;

/* Returns a bit for each trait that the trimmed cell has. */
typedef uint32_t (*classifier)(span text, const void *context);

static inline uint32_t trait_if(bool holds, int trait) {
  return (uint32_t)holds << trait;
}

census source_census(const source *from, classifier classify, const void *context);

typedef enum outcome {
  OUTCOME_DONE,
  OUTCOME_MISFIT, /* Some cell is not in the notation. */
  OUTCOME_FAILED  /* The error has been reported. */
} outcome;

/* A column in the library's form. It owns the arrays of `view`. */
typedef struct column {
  nest_column view;
  notation written;
} column;

/* Converts every cell. Unless it is done, it leaves nothing to free. */
outcome source_convert(const source *from, notation written, column *result);
void column_free(column *values);

#endif
