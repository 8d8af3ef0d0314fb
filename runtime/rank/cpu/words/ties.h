/* Settles the order of rows whose words tie only because their order codes were cut short. */
#ifndef NESTRT_RANK_CPU_WORDS_TIES_H
#define NESTRT_RANK_CPU_WORDS_TIES_H

#include "rank/cpu/sort/sort.h"

/* Sorts and marks each class of `marked` again, by the bits of its rows' codes after the first
 * `used_bits`. `spare` has room for as many words. Returns whether any rows still tie. */
bool nesti_break_ties(nesti_ranker *ranker, int used_bits, uint64_t *marked, int64_t count,
                      uint64_t *spare);

#endif
