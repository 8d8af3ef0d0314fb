#include "tasks.h"

#include <nestrt/ops.h>

enum {
  MOST_SPAWNS = 3000 /* Enough for a deque to grow twice. */
};

typedef struct term_args {
  int64_t *place;
  int64_t value;
} term_args;

typedef struct total_args {
  series_args series;
  const int64_t *sorted;
  char ballast[400];
} total_args;

NEST_TASK(store_term, term_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  *args->place = args->value;
}

NEST_TASK(add_sorted, total_args, NEST_WARP, .spawns = NEST_NO_SPAWNS) {
  int64_t sum = 0;
  NEST_FOR_SUM (t, i, args->series.terms, sum) {
    sum += args->sorted[i] == i + 1 ? i + 1 : 0;
  }
  nest_atomic_add(t, args->series.sum, sum);
}

NEST_TASK(add_series, series_args, NEST_WARP) {
  const int64_t terms = args->terms;
  int64_t *falling = nest_scratch(t, int64_t, terms);
  int64_t *sorted = nest_scratch(t, int64_t, terms);
  if (!falling || !sorted) {
    return;
  }
  NEST_FOR (t, i, terms) {
    if (i < MOST_SPAWNS) {
      NEST_SPAWN(t, store_term, 1, .place = &falling[i], .value = terms - i);
    } else {
      falling[i] = terms - i;
    }
  }
  nest_next_stage(t);
  nest_spawn_op(t, NEST_SORT(falling, terms, sorted));
  NEST_THEN(t, add_sorted, .series = *args, .sorted = sorted);
}

NEST_TASK(trap, series_args, NEST_THREAD) {
#if NEST_ON_DEVICE
  __trap();
#endif
}
