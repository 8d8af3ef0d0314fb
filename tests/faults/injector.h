/* Stands between a program and its allocations and threads, by the linker's --wrap.
 *
 * FAIL_AT=N refuses the N-th request, and FAIL_FROM=N refuses all from that one on. At exit it
 * prints "requests R refused F leaked L" to standard error. */
#ifndef NESTRT_TESTS_INJECTOR_H
#define NESTRT_TESTS_INJECTOR_H

#include <stdbool.h>

/* While paused, it grants every request and does not number it. */
void injector_pause(bool is_paused);

/* Counts resources that have been taken (positive) or given back (negative). */
void injector_count(long taken);

/* Declares a wrapper, and what it wraps. */
#define WRAP(function) __typeof__(function) __real_##function, __wrap_##function

#endif
