/* Only compiled. It has no loop of its own, so what the compiler vectorises is the instances. */
#include <nestrt/task.h>

typedef struct add_args {
  int32_t *values;
  int32_t amount;
} add_args;

NEST_CPU_TASK(add_amount, add_args, NEST_THREAD) {
  args->values[nest_index(t)] += args->amount;
}
