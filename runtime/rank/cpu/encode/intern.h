/* Interning: numbering the distinct keys, for keys that do not pack into 64 bits. */
#ifndef NESTRT_RANK_CPU_ENCODE_INTERN_H
#define NESTRT_RANK_CPU_ENCODE_INTERN_H

#include "rank/cpu/scan/ranker.h"

/* Returns a number for each row of the table. Among the rows that nesti_select keeps, the numbers
 * are equal and ordered exactly as the keys are. The caller releases the array. */
uint32_t *nesti_intern_keys(nesti_ranker *ranker);

#endif
