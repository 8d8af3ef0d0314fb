#include "tasks.h"

typedef struct words_args {
  int64_t *words;
  int64_t n;
  int64_t *result;
} words_args;

NEST_TASK(fill_words, words_args, NEST_WARP, .spawns = NEST_NO_SPAWNS) {
  NEST_FOR (t, i, args->n) {
    args->words[i] = (int64_t)(uintptr_t)args->words + 1;
  }
}

/* Adds one for each word that no other task has overwritten. */
NEST_TASK(count_words, words_args, NEST_WARP, .spawns = NEST_NO_SPAWNS) {
  int64_t intact = 0;
  NEST_FOR_SUM (t, i, args->n, intact) {
    intact += args->words[i] == (int64_t)(uintptr_t)args->words + 1;
  }
  nest_atomic_add(t, args->result, intact);
}

NEST_TASK(use_scratch, number_args, NEST_THREAD) {
  int64_t *words = nest_scratch(t, int64_t, args->n);
  if (words) {
    NEST_SPAWN(t, fill_words, 1, .words = words, .n = args->n);
    NEST_THEN(t, count_words, .words = words, .n = args->n, .result = args->result);
  }
}

NEST_TASK(hold_scratch, number_args, NEST_THREAD, .scratch_bytes = 1024, .spawns = 1) {
  if (!nest_scratch(t, char, 1024)) {
    return;
  }
  if (args->n == 0) {
    nest_atomic_add(t, args->result, 1);
  } else {
    NEST_SPAWN(t, hold_scratch, 2, .n = args->n - 1, .result = args->result);
  }
}

/* The small block lives to the end, between the large ones. */
NEST_TASK(churn_scratch, number_args, NEST_THREAD) {
  if (args->n > 0 && nest_scratch(t, char, 200)) {
    NEST_SPAWN(t, use_scratch, 1, .n = 8192, .result = args->result);
    NEST_THEN(t, churn_scratch, .n = args->n - 1, .result = args->result);
  }
}

NEST_TASK(spawn_later, number_args, NEST_WARP) {
  NEST_SPAWN(t, add_to_first, 1, .result = args->result);
  nest_next_stage(t);
  NEST_FOR (t, i, args->n) {
    NEST_SPAWN(t, add_to_first, 1, .n = 1, .result = args->result);
  }
}

NEST_TASK(fail_at, number_args, NEST_WARP) {
  if (nest_index(t) == args->n) {
    NEST_SPAWN(t, add_to_first, 1, .result = args->result);
    nest_fail(t, "the weight is 100%s negative");
    NEST_THEN(t, add_to_first, .n = 1, .result = args->result);
  }
}

NEST_TASK(run_away, number_args, NEST_THREAD) {
  NEST_SPAWN(t, run_away, 2);
}

NEST_TASK(keep_busy, number_args, NEST_THREAD) {
  if (args->n > 0) {
    NEST_SPAWN(t, keep_busy, 1000, .n = args->n - 1);
  }
}

NEST_TASK(misbehave, number_args, NEST_THREAD) {
  nest_grid grid = nest_grid_1d(1);
  switch (args->n) {
  case NEGATIVE_COUNT:
    grid.x = -1;
    break;
  case OVERFLOWING_GRID:
    grid = nest_grid_3d(INT32_MAX, INT32_MAX, 8);
    break;
  case TOO_MUCH_TEAM_MEMORY:
    grid.team_bytes = NEST_MAX_TEAM_BYTES / 32 + 1;
    break;
  case NEGATIVE_SCRATCH:
    *args->result = nest_scratch(t, int64_t, -1) == NULL;
    break;
  case OVERFLOWING_SCRATCH:
    *args->result = nest_scratch(t, int64_t, INT64_C(1) << 61) == NULL;
    break;
  default:
    NEST_FOR (t, i, 2) {
      nest_next_stage(t);
    }
  }
  NEST_SPAWN_GRID(t, keep_busy, grid);
}

NEST_TASK(check_count, number_args, NEST_THREAD) {
  nest_fail(t, nest_count(t) == args->n ? "counted" : "the count was cut");
}
