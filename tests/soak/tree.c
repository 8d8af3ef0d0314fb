/* Random task trees that take every path of the scheduler. */
#include "soak.h"

#include <string.h>

enum {
  MOST_CHECKED = 64,
  LONGEST_CHAIN = 600
};

/* Instance i grows the i-th tree like `first`, from a chain of `links` single children. */
typedef struct branch_args {
  tree first;
  int64_t links;
} branch_args;

typedef struct heavy_args {
  branch_args branch;
  char ballast[300];
} heavy_args;

typedef struct check_args {
  tree earlier;
  const unsigned char *scratch;
  int64_t scratch_bytes;
} check_args;

NEST_DECLARE_TASK(branch, branch_args);

NEST_CPU_TASK(heavy, heavy_args, NEST_THREAD) {
  NEST_SPAWN_WITH(t, branch, nest_grid_1d(1), args->branch);
}

/* Its plain reads let ThreadSanitizer check that a join orders them. */
NEST_CPU_TASK(check_stage, check_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  const tree *earlier = &args->earlier;
  for (int64_t i = earlier->size - 1; i >= 0; i -= earlier->size / MOST_CHECKED + 1) {
    require(earlier->marks[i] == 1, "a stage began before the one before it had finished");
  }
  for (int64_t i = 0; i < args->scratch_bytes; i += args->scratch_bytes / MOST_CHECKED + 1) {
    require(args->scratch[i] == (unsigned char)earlier->seed, "scratch was reclaimed too soon");
  }
}

/* Splits `size` marks off the front of `rest`. */
static tree take(tree *rest, int64_t size) {
  tree part = *rest;
  part.seed = (uint64_t)below(&rest->seed, INT64_MAX);
  part.size = size;
  rest->marks += size;
  rest->size -= size;
  return part;
}

static tree take_some(tree *rest) {
  return take(rest, 1 + below(&rest->seed, rest->size));
}

static void spawn_grid(nest_task *t, tree *rest) {
  const int64_t each = 1 + (below(&rest->seed, rest->size) >> below(&rest->seed, 14));
  const int64_t rows = rest->size / each >= 6 ? 1 + below(&rest->seed, 3) : 1;
  const nest_grid grid = nest_grid_2d(rest->size / each / rows, rows);
  tree first = take(rest, grid.x * grid.y * each);
  first.size = each;
  NEST_SPAWN_GRID(t, branch, grid, .first = first);
}

static void spawn_checked_stage(nest_task *t, tree *rest) {
  const tree part = take_some(rest);
  const int64_t bytes = below(&rest->seed, 1 << below(&rest->seed, 13));
  unsigned char *scratch = nest_scratch(t, unsigned char, bytes);
  if (scratch) {
    memset(scratch, (unsigned char)part.seed, (size_t)bytes);
    NEST_SPAWN(t, branch, 1, .first = part);
    NEST_THEN(t, check_stage, .earlier = part, .scratch = scratch, .scratch_bytes = bytes);
  }
}

/* A need that is large enough to go through admission. */
static void spawn_demanding(nest_task *t, tree *rest) {
  nest_grid grid = nest_grid_1d(1);
  grid.scratch_bytes = (int64_t)1 << (18 + below(&rest->seed, 8));
  NEST_SPAWN_GRID(t, branch, grid, .first = take_some(rest));
}

static void spawn_some(nest_task *t, tree *rest) {
  const int64_t choice = below(&rest->seed, 64);
  if (choice == 0) {
    const int64_t links = below(&rest->seed, LONGEST_CHAIN);
    NEST_SPAWN(t, branch, 1, .first = take_some(rest), .links = links);
  } else if (choice == 1) {
    spawn_demanding(t, rest);
  } else if (choice == 2) {
    for (int64_t left = below(&rest->seed, 3000); left > 0 && rest->size > 0; left--) {
      NEST_SPAWN(t, branch, 1, .first = take(rest, 1));
    }
  } else if (choice < 8) {
    NEST_SPAWN(t, heavy, 1, .branch = (branch_args){.first = take_some(rest)});
  } else if (choice < 24) {
    spawn_checked_stage(t, rest);
  } else if (choice < 40) {
    spawn_grid(t, rest);
  } else {
    NEST_SPAWN(t, branch, 1, .first = take_some(rest));
  }
}

NEST_CPU_TASK(branch, branch_args, NEST_THREAD) {
  tree rest = args->first;
  rest.seed ^= (uint64_t)nest_index(t) << 20;
  rest.marks += nest_index(t) * rest.size;
  int32_t *mark = take(&rest, 1).marks;
  nest_atomic_add(t, mark, 1);
  if (mark == rest.failing) {
    nest_fail(t, "as planned");
  }
  if (args->links > 0 && rest.size > 0) {
    NEST_SPAWN(t, branch, 1, .first = rest, .links = args->links - 1);
    return;
  }
  while (rest.size > 0) {
    spawn_some(t, &rest);
  }
}

nest_call tree_call(tree whole) {
  return NEST_CALL(branch, 1, .first = whole);
}

int64_t count_marks(tree whole) {
  int64_t count = 0;
  for (int64_t i = 0; i < whole.size; i++) {
    require(whole.marks[i] <= 1, "an instance ran twice");
    count += whole.marks[i];
  }
  return count;
}

tree plant_tree(client *self, int64_t first_mark, int64_t most_marks) {
  tree whole = {.seed = (uint64_t)below(&self->random, INT64_MAX),
                .marks = &self->marks[first_mark],
                .size = 1 + (below(&self->random, most_marks) >> below(&self->random, 14))};
  memset(whole.marks, 0, (size_t)whole.size * sizeof *whole.marks);
  if (below(&self->random, 10) == 0) {
    whole.failing = &whole.marks[below(&self->random, whole.size)];
  }
  return whole;
}
