#include "tasks.h"

typedef struct sum_args {
  const int64_t *parts;
  int64_t *result;
} sum_args;

NEST_TASK(add_parts, sum_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  *args->result = args->parts[0] + args->parts[1];
}

NEST_TASK(fib, number_args, NEST_THREAD) {
  if (args->n < 2) {
    *args->result = args->n;
    return;
  }
  int64_t *parts = nest_scratch(t, int64_t, 2);
  if (!parts) {
    return;
  }
  NEST_SPAWN(t, fib, 1, .result = &parts[0], .n = args->n - 1);
  NEST_SPAWN(t, fib, 1, .n = args->n - 2, .result = &parts[1]);
  NEST_THEN(t, add_parts, .parts = parts, .result = args->result);
}

NEST_TASK(add_to_each, number_args, NEST_THREAD) {
  args->result[nest_index(t)] += args->n;
}

NEST_TASK(add_to_first, number_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  nest_atomic_add(t, args->result, args->n);
}

/* With n = -1 it is its own continuation. */
NEST_TASK(chain, number_args, NEST_THREAD) {
  if (args->n <= 0) {
    *args->result = args->n == 0 ? 0 : *args->result + 1;
    return;
  }
  NEST_SPAWN(t, chain, 1, .n = args->n - 1, .result = args->result);
  NEST_THEN(t, chain, .n = -1, .result = args->result);
}

NEST_TASK(is_even, number_args, NEST_THREAD) {
  if (args->n == 0) {
    *args->result = 1;
  } else {
    NEST_SPAWN(t, is_odd, 1, .n = args->n - 1, .result = args->result);
  }
}

NEST_TASK(spawn_one_each, number_args, NEST_THREAD) {
  NEST_SPAWN(t, add_to_each, 1, .n = nest_index(t) + 1, .result = &args->result[nest_index(t)]);
}

NEST_TASK(spawn_from_loop, number_args, NEST_BLOCK) {
  NEST_FOR (t, i, args->n) {
    NEST_SPAWN(t, add_to_each, 1, .n = i + 1, .result = &args->result[i]);
  }
}

NEST_TASK(spawn_rows, number_args, NEST_WARP) {
  NEST_SPAWN(t, spawn_one_each, args->n, .result = &args->result[nest_index(t) * args->n]);
}

NEST_TASK(append_digit, number_args, NEST_THREAD) {
  *args->result = (*args->result * 3 + args->n) % 1000000007;
}

/* Stages of none, one and many spawns. The many add up to one more. */
NEST_TASK(staged, number_args, NEST_WARP) {
  if (args->n == 0) {
    return;
  }
  nest_next_stage(t);
  NEST_SPAWN(t, append_digit, 1, .n = 1, .result = args->result);
  NEST_THEN(t, staged, .n = args->n - 1, .result = args->result);
  nest_next_stage(t);
  nest_next_stage(t);
  NEST_FOR (t, i, 41) {
    NEST_SPAWN(t, add_to_first, 1, .n = i % 2 == 0 ? 1 : -1, .result = args->result);
  }
  NEST_ONCE(t) {
    NEST_THEN(t, staged, .n = args->n - 1, .result = args->result);
  }
  NEST_THEN(t, append_digit, .n = 2, .result = args->result);
}

NEST_TASK(note_place, number_args, NEST_THREAD) {
  int64_t *notes = &args->result[2 * nest_index(t)];
  notes[0]++;
  notes[1] = nest_x(t) + 1000 * nest_y(t) + 1000000 * nest_z(t) + nest_count(t) * args->n;
}

NEST_TASK(spawn_box, number_args, NEST_THREAD) {
  NEST_SPAWN(t, note_place, 0);
  NEST_SPAWN_GRID(t, note_place, nest_grid_2d(3, 0));
  NEST_SPAWN_GRID(t, note_place, nest_grid_3d(3, 3, 0));
  NEST_SPAWN_GRID(t, note_place, nest_grid_3d(7, 5, args->n), .result = args->result);
}

NEST_TASK(pass_large, large_args, NEST_THREAD) {
  int64_t *copy = nest_scratch(t, int64_t, 126);
  if (!copy) {
    return;
  }
  int64_t sum = 0;
  for (int i = 0; i < 126; i++) {
    copy[i] = args->values[i];
    sum += copy[i];
  }
  if (args->depth == 0) {
    nest_atomic_add(t, args->result, sum);
    return;
  }
  large_args child = *args;
  child.depth--;
  NEST_SPAWN_WITH(t, pass_large, nest_grid_1d(1 + args->depth % 2), child);
}

NEST_TASK(grow, grow_args, NEST_THREAD) {
  tree_node *node = &args->nodes[nest_index(t)];
  node->height = args->height;
  node->mark++;
  if (args->height == 0) {
    return;
  }
  tree_node *children = nest_pool_alloc(t, args->pool, tree_node, 2);
  if (children) {
    node->first_child = (int32_t)(children - (tree_node *)args->pool.items);
    NEST_SPAWN(t, grow, 2, .pool = args->pool, .nodes = children, .height = args->height - 1);
  }
}
