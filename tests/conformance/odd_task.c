#include "tasks.h"

NEST_TASK(is_odd, number_args, NEST_BLOCK) {
  if (args->n > 0) {
    NEST_SPAWN(t, is_even, 1, .n = args->n - 1, .result = args->result);
    return;
  }
  NEST_ONCE(t) {
    *args->result = 0;
  }
}
