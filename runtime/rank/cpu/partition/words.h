/* Partitions of words (simd/word.h) in place of items, which halves what goes through memory.
 *
 * If the key alone decides a row's partition, its word need only hold the key's place in that
 * partition, and there is often room for most of the order code. The few rows that then tie have
 * the rest of their codes read again from the columns. */
#ifndef NESTRT_RANK_CPU_PARTITION_WORDS_H
#define NESTRT_RANK_CPU_PARTITION_WORDS_H

#include "rank/cpu/encode/sample.h"
#include "rank/cpu/sort/marks.h"

/* Lays out words for keys from `min_key` to `max_key`, which `buckets` maps to partitions. Returns
 * false, with no failure, if they do not fit or the sample shows that many would tie. */
bool nesti_lay_out_words(const nesti_ranker *ranker, const nesti_sample *sample,
                         nesti_bucket_map buckets, uint64_t min_key, uint64_t max_key,
                         nesti_word_layout *layout);

/* Sorts and marks one or more words, in place. `spare` has room for as many. `is_cut` says that
 * some order code lost a set bit. */
nesti_sorted_rows nesti_mark_words(nesti_ranker *ranker, const nesti_word_layout *layout,
                                   bool is_cut, uint64_t *words, int64_t count, uint64_t *spare);

#endif
