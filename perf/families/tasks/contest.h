/* Each runtime's program for the task benchmarks defines these, and contest.c times them. */
#ifndef NESTRT_PERF_CONTEST_H
#define NESTRT_PERF_CONTEST_H

#include "uts.h"

NESTI_EXTERN void contest_start(int threads);
NESTI_EXTERN int64_t contest_fib(int n);
NESTI_EXTERN int64_t contest_uts(uts_shape shape, uint32_t seed);

/* Launches `count` tasks that each add one to their own place, and waits for them. */
NESTI_EXTERN void contest_small_run(int64_t *places, int64_t count);

#endif
