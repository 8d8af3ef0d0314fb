/* Sorting plain unsigned words, ascending and in place, by Highway's vqsort. It cannot fail. */
#ifndef NESTRT_OPS_CPU_WORDS_H
#define NESTRT_OPS_CPU_WORDS_H

#include <nestrt/detail/api.h>

NESTI_EXTERN void nesti_sort_words32(uint32_t *words, int64_t count);
NESTI_EXTERN void nesti_sort_words64(uint64_t *words, int64_t count);

#endif
