/* Decides from a sample whether a table can be ranked as words. */
#ifndef NESTRT_RANK_CPU_WORDS_PLAN_H
#define NESTRT_RANK_CPU_WORDS_PLAN_H

#include "rank/cpu/encode/sample.h"

/* Returns false, with no failure, if the keys divide the sample badly or many words would tie. The
 * layout's buckets reach well beyond the sample's keys. Its first and last must stay empty, as they
 * take all the keys that are further out. */
bool nesti_lay_out_words(nesti_ranker *ranker, const nesti_sample *sample,
                         nesti_word_layout *layout);

#endif
