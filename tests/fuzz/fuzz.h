/* What every fuzz target defines and uses. */
#ifndef NESTRT_TESTS_FUZZ_H
#define NESTRT_TESTS_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert, it stays in an optimised build. */
static inline void require(bool holds, const char *property) {
  if (!holds) {
    fprintf(stderr, "It does not hold that %s.\n", property);
    abort();
  }
}

#endif
