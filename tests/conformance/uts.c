#include "uts.h"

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

int64_t uts_count(nest_runtime *runtime, uts_shape shape, uint32_t seed, nest_error *error) {
  int64_t counters[UTS_COUNTERS * UTS_COUNTER_STRIDE] = {0};
  nest_buffer *buffer = NULL;
  if (nest_buffer_wrap(runtime, counters, sizeof counters, &buffer, error) != NEST_OK) {
    return -1;
  }
  const uts_node root = uts_root(seed);
  const int32_t children = uts_child_count(&shape, &root);
  const nest_call call = NEST_CALL(uts_visit, children, .shape = shape, .parent = root,
                                   .counters = (int64_t *)nest_buffer_data(buffer));
  const bool is_counted = nest_execute(runtime, call, error) == NEST_OK &&
                          nest_buffer_read(buffer, counters, error) == NEST_OK;
  nest_buffer_destroy(buffer);
  int64_t nodes = 1 + children;
  for (size_t i = 0; i < UTS_COUNTERS; i++) {
    nodes += counters[i * UTS_COUNTER_STRIDE];
  }
  return is_counted ? nodes : -1;
}
