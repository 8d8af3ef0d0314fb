#ifndef NESTRT_TESTS_REQUIRE_H
#define NESTRT_TESTS_REQUIRE_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the program, from any thread and with the message, unless the condition holds. */
static inline void require(bool holds, const char *otherwise) {
  if (!holds) {
    fprintf(stderr, "%s\n", otherwise);
    _Exit(EXIT_FAILURE);
  }
}

#endif
