#include "tasks.h"

NEST_TASK(leaf, tree_args, NEST_WARP, .spawns = NEST_NO_SPAWNS) {}

NEST_TASK(crown, tree_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {}

NEST_TASK(branch, tree_args, NEST_THREAD) {
  if (args->size > 0) {
    NEST_SPAWN(t, branch, 2, .size = args->size - 1);
  } else {
    NEST_SPAWN(t, leaf, LEAVES_PER_TWIG, .size = 0);
  }
}

NEST_TASK(trunk, tree_args, NEST_THREAD) {
  if (nest_scratch(t, char, TRUNK_SCRATCH_BYTES)) {
    NEST_SPAWN(t, branch, 1, .size = args->size);
    NEST_THEN(t, crown, .size = 0);
  }
}

NEST_TASK(crowd, tree_args, NEST_THREAD) {
  nest_next_stage(t);
  NEST_FOR (t, i, args->size) {
    NEST_SPAWN(t, crown, 1, .size = i);
  }
}

/* A warp, because on CUDA the children of a thread may run within its wave. */
NEST_TASK(relay, tree_args, NEST_WARP) {
  if (args->size != 0) {
    NEST_THEN(t, relay, .size = args->size - 1);
  }
}
