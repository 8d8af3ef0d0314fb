/* A survey finds which values a column holds: the range of its numbers, or of the bytes at each
 * position of its texts. packing.c uses it to give the column no more codes than it needs. A guess
 * is a survey of a sample, widened for the rows that it did not see. */
#ifndef NESTRT_RANK_CPU_ENCODE_SURVEY_H
#define NESTRT_RANK_CPU_ENCODE_SURVEY_H

#include "rank/cpu/scan/ranker.h"

typedef struct nesti_column_survey {
  bool has_missing;
  /* The range of the numbers' ordered forms. With no values, min > max. */
  uint64_t min;
  uint64_t max;
  nesti_text_range text;
} nesti_column_survey;

/* How much room a guess leaves for values beyond its sample's. */
typedef enum nesti_slack {
  /* For a key that other codes follow. Unused codes would lie among the used ones, and swell any
   * table that is indexed by key. */
  NESTI_LEAST_SLACK,
  NESTI_KEY_SLACK,
  NESTI_ORDER_SLACK /* The most, as an order column's outliers lie furthest out. */
} nesti_slack;

/* How many bits wider than its sample's a guessed range of numbers is. */
int nesti_slack_bits(nesti_slack slack);

/* For a column of integers or text, in a table of some thousands of rows at least. Returns false if
 * the sample holds only nulls. */
bool nesti_guess_column(const nesti_ranker *ranker, const nesti_reader *reader, nesti_slack slack,
                        nesti_column_survey *guess);

/* Surveys a whole column, in parallel. With text, it stops as soon as a key is known to need more
 * than 64 bits, and in an order column it skips the rows that fail the filters. */
bool nesti_survey_column(nesti_ranker *ranker, const nesti_reader *reader, bool is_key,
                         nesti_column_survey *survey);

/* Makes a coding of as many positions as fit in 64 bits, and sets the greatest number that it
 * gives. Returns whether different texts within `range` get different numbers. */
bool nesti_make_text_coding(const nesti_text_range *range, nesti_text_coding *coding,
                            uint64_t *greatest);

#endif
