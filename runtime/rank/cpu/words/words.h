/* words/ ranks a whole table as words (simd/word.h) in place of items. It takes the place of
 * partition/ where the leading bits of the keys divide the rows well, and moves half the bytes.
 *
 * A word then needs only the rest of its key, which often leaves room for most of the order code.
 * plan.h decides that, pages.h deals the words into partitions, and finish.c sorts each and writes
 * the result. The few rows whose words tie are read again from the columns (ties.h). */
#ifndef NESTRT_RANK_CPU_WORDS_WORDS_H
#define NESTRT_RANK_CPU_WORDS_WORDS_H

#include "rank/cpu/encode/sample.h"

/* Ranks the table as nesti_finish does, and sets `*is_ranked`. It succeeds without doing so if
 * words do not suit the sample, or the table proves unlike it. */
bool nesti_rank_as_words(nesti_ranker *ranker, const nesti_sample *sample, nesti_result **result,
                         bool *is_ranked);

#endif
