/* Where operations begin in a task. A spawned one gets a team of its size, so that any number of
 * small ones share a few launches; only a large one is spread. */
#include "ops/contracts.h"

enum {
  MESSAGE_BYTES = 160
};

NESTI_OUTLINED void report_fault(nest_task *t, const char *name, const nesti_survey *survey) {
  const char *words[] = {name, ": ", survey->fault[0], survey->fault[1], survey->fault[2]};
  char message[MESSAGE_BYTES];
  int length = 0;
  for (size_t word = 0; word < sizeof words / sizeof *words; word++) {
    for (const char *letter = words[word]; *letter && length < MESSAGE_BYTES - 1; letter++) {
      message[length++] = *letter;
    }
  }
  message[length] = 0;
  nesti_refuse(t, message);
}

typedef struct demand {
  int64_t size; /* Negative if the run has failed. */
  int64_t scratch_bytes;
} demand;

NESTI_OUTLINED demand examine(nest_task *t, const char *name, nesti_op *op) {
  nesti_survey survey;
  nest_barrier(t); /* Another lane may have written a count, */
  nesti_survey_op(&survey, op, true);
  nest_barrier(t); /* or be about to. */
  if (survey.fault[0]) {
    report_fault(t, name, &survey);
    survey.size = -1;
  }
  const demand needs = {survey.size, survey.scratch_bytes};
  return needs;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names. */

#define PERFORM_CASE(name)                                                                         \
  case NESTI_OP_##name:                                                                            \
    nesti_perform_##name(t, op);                                                                   \
    break;

NESTI_OUTLINED void perform(nest_task *t, const nesti_op *op) {
  switch (op->kind) { NESTI_EACH_OP(PERFORM_CASE) }
}

typedef struct op_args {
  nesti_op op;
} op_args;

NEST_TASK(nesti_op_by_warp, op_args, NEST_WARP, .spawns = NEST_NO_SPAWNS) {
  perform(t, &args->op);
}

NEST_TASK(nesti_op_by_block, op_args, NEST_BLOCK, .spawns = NEST_NO_SPAWNS) {
  perform(t, &args->op);
}

NEST_TASK(nesti_op_spread, op_args, NEST_THREAD, .spawns = NESTI_RECIPE_SPAWNS) {
  perform(t, &args->op);
}

NESTI_OUTLINED void start(nest_task *t, const char *name, nesti_op *op) {
  const demand needs = examine(t, name, op);
  nest_grid grid = nest_grid_1d(1);
  grid.scratch_bytes = needs.scratch_bytes;
  if (needs.size > NESTI_MOST_FOR_BLOCK) {
    op->is_spread = true;
    NEST_SPAWN_GRID(t, nesti_op_spread, grid, .op = *op);
  } else if (needs.size > NESTI_MOST_FOR_WARP) {
    NEST_SPAWN_GRID(t, nesti_op_by_block, grid, .op = *op);
  } else if (needs.size > NESTI_MOST_FOR_THREAD ||
             needs.scratch_bytes > NESTI_THREAD_SCRATCH_BYTES) {
    NEST_SPAWN_GRID(t, nesti_op_by_warp, grid, .op = *op);
  } else if (needs.size >= 0) {
    perform(t, op);
  }
}

#define DEFINE_OPERATOR(name)                                                                      \
  NEST_TASK(nest_##name, nest_##name##_args, NEST_THREAD, .spawns = 1,                             \
            .scratch_bytes = NESTI_THREAD_SCRATCH_BYTES) {                                         \
    NESTI_LET(nesti_op, op, .kind = NESTI_OP_##name, .as.name = *args);                            \
    start(t, #name, &op);                                                                          \
  }                                                                                                \
  NESTI_PORTABLE_BODY(int64_t, apply_##name)(nest_task * t, const nest_##name##_args *args) {      \
    NESTI_LET(nesti_op, op, .kind = NESTI_OP_##name, .as.name = *args);                            \
    return examine(t, #name, &op).size < 0 ? -1 : nesti_perform_##name(t, &op);                    \
  }

NESTI_EACH_OP(DEFINE_OPERATOR)

/* NOLINTEND(bugprone-macro-parentheses) */
