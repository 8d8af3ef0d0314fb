#include "uts.h"

/* Adds its children to one of the counters. */
NEST_TASK(uts_visit, uts_args, NEST_THREAD, .spawns = 1) {
  const uts_node node = uts_child(&args->parent, nest_index(t));
  const int32_t children = uts_child_count(&args->shape, &node);
  if (children > 0) {
    const size_t counter = node.state[0] % UTS_COUNTERS;
    nest_atomic_add(t, &args->counters[counter * UTS_COUNTER_STRIDE], children);
    NEST_SPAWN(t, uts_visit, children, .shape = args->shape, .parent = node,
               .counters = args->counters);
  }
}

typedef struct total_args {
  const int64_t *part;
  int64_t *total;
} total_args;

NEST_TASK(uts_report, total_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  nest_atomic_add(t, args->total, *args->part);
}

/* Adds all its descendants to the first counter, which is its parent's. */
NEST_TASK(uts_sum, uts_args, NEST_THREAD, .spawns = 2) {
  const uts_node node = uts_child(&args->parent, nest_index(t));
  const int32_t children = uts_child_count(&args->shape, &node);
  int64_t *descendants = children > 0 ? nest_scratch(t, int64_t, 1) : NULL;
  if (descendants) {
    *descendants = children;
    NEST_SPAWN(t, uts_sum, children, .shape = args->shape, .parent = node, .counters = descendants);
    NEST_THEN(t, uts_report, .part = descendants, .total = args->counters);
  }
}

int64_t uts_count(nest_runtime *runtime, uts_shape shape, uint32_t seed, uts_method method,
                  nest_error *error) {
  int64_t counters[UTS_COUNTERS * UTS_COUNTER_STRIDE] = {0};
  nest_buffer *buffer = NULL;
  if (nest_buffer_wrap(runtime, counters, sizeof counters, &buffer, error) != NEST_OK) {
    return -1;
  }
  const uts_node root = uts_root(seed);
  const int32_t children = uts_child_count(&shape, &root);
  const uts_args args = {shape, root, (int64_t *)nest_buffer_data(buffer)};
  const nest_call call = method == UTS_BY_ATOMICS
                             ? NEST_CALL_WITH(uts_visit, nest_grid_1d(children), args)
                             : NEST_CALL_WITH(uts_sum, nest_grid_1d(children), args);
  const bool is_counted = nest_execute(runtime, call, error) == NEST_OK &&
                          nest_buffer_read(buffer, counters, error) == NEST_OK;
  nest_buffer_destroy(buffer);
  int64_t nodes = 1 + children;
  for (size_t i = 0; i < UTS_COUNTERS; i++) {
    nodes += counters[i * UTS_COUNTER_STRIDE];
  }
  return is_counted ? nodes : -1;
}
