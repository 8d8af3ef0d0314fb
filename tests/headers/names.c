/* Compiles only if the macros leave ordinary names to their users. */
#include <nestrt/nestrt.h>

#include <stdlib.h>

enum {
  value = 64
};

typedef struct record {
  int64_t *out;
  int64_t count;
} record;

NEST_TASK(free, record, NEST_WARP, .team_bytes = value) {
  int64_t result = 0;
  NEST_FOR_SUM (t, begin, args->count, result) {
    result += begin;
  }
  NEST_FOR (t, end, result) {
    args->out[end] = end;
  }
  NEST_FOR_2D (t, cells, rows, 2, 2) {
    nest_atomic_add(t, args->out, cells + rows);
  }
  const int64_t count = NEST_TEAM_WHERE(t, begin, args->count, args->out, begin % 2 == 0);
  NEST_SPAWN(t, free, 0, .count = count);
}
