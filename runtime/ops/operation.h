/* An operation of any operator, and how it is carried out. */
#ifndef NESTRT_OPS_OPERATION_H
#define NESTRT_OPS_OPERATION_H

#include "ops/segmented.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names. */

#define NESTI_OP_KIND(name) NESTI_OP_##name,
typedef enum nesti_op_kind {
  NESTI_EACH_OP(NESTI_OP_KIND)
} nesti_op_kind;

#define NESTI_OP_MEMBER(name) nest_##name##_args name;
typedef struct nesti_op {
  nesti_op_kind kind;
  bool is_spread;
  union {
    NESTI_EACH_OP(NESTI_OP_MEMBER)
  } as;
} nesti_op;

/* Carries out a checked operation, whose counts are settled. Returns -1 if it has failed the run,
 * and else, at team scope, the number of results. */
#define NESTI_DECLARE_RECIPE(name) NESTI_DECLARE_BODIES(int64_t, perform_##name, nesti_op)
NESTI_EACH_OP(NESTI_DECLARE_RECIPE)

/* NOLINTEND(bugprone-macro-parentheses) */

enum {
  NESTI_MOST_KEYS = sizeof(((nest_split_args *)NULL)->keys) / sizeof(nest_key),
  /* Bounds the scratch of an operation that the thread which starts it keeps for itself. */
  NESTI_THREAD_SCRATCH_BYTES = 512,
  /* Of any recipe: a split by the most keys makes the most. */
  NESTI_RECIPE_SPAWNS = (NESTI_MOST_KEYS + 1) * (NESTI_SPREAD_SPAWNS + 4)
};

NESTI_INLINE int nesti_key_count(const nest_split_args *split) {
  int count = 1;
  while (count < NESTI_MOST_KEYS && (split->keys[count].values || split->keys[count].type != 0)) {
    count++;
  }
  return count;
}

#endif
