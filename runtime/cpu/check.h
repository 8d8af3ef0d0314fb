/* The checking mode: the CPU behaves as unhelpfully as a GPU may. */
#ifndef NESTRT_CPU_CHECK_H
#define NESTRT_CPU_CHECK_H

#include "cpu/pool.h"

/* Around one instance of `spawn`: poisons its memory and defers its children, then shuffles them
 * and holds it to its declared bounds. */
void nesti_check_begin(nesti_cpu_worker *worker, const nesti_record *spawn, nesti_record *frame);
void nesti_check_end(nesti_cpu_worker *worker, const nesti_record *spawn, nesti_record *frame);

/* The instance to run in the place of the `position`-th: a permutation that the seed chooses. */
int64_t nesti_check_permute(const nesti_cpu_pool *pool, int64_t position, int64_t count);

#endif
