/* The command line. */
#ifndef NEST_RANK_OPTIONS_H
#define NEST_RANK_OPTIONS_H

#include "condition.h"
#include "date.h"
#include "number.h"

typedef enum column_role {
  ROLE_KEY,
  ROLE_ORDER,
  ROLE_FILTER,
  ROLE_TEXT /* Named by --text. */
} column_role;

/* One mention of a column. */
typedef struct request {
  column_role role;
  span column;
  nest_direction direction;   /* ROLE_ORDER */
  nest_comparison comparison; /* ROLE_FILTER */
  span value;                 /* ROLE_FILTER */
} request;

typedef enum program_action {
  ACTION_RANK,
  ACTION_HELP,
  ACTION_VERSION
} program_action;

/* It points into the arguments. Where a field is zero, the input or the runtime decides. */
typedef struct options {
  program_action action;
  const char *path;
  request *requests;
  size_t request_count;
  int64_t k;
  nest_ties ties;
  nest_missing missing;
  nest_backend backend;
  int threads;
  char separator;
  size_t header_line;
  decimal_mark decimal;
  date_order dates;
  span *missing_words;
  size_t missing_word_count;
} options;

/* Call options_free afterwards, even if it fails. */
bool options_parse(options *result, int count, char *const *arguments, reporter *report);
void options_free(options *settings);

extern const char HELP[];

#endif
