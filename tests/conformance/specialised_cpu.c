#include "cuda_tasks.h"

NEST_CPU_TASK(specialised, number_args, NEST_THREAD) {
  *args->result = -1;
}

NEST_CPU_TASK(cpu_only, number_args, NEST_THREAD) {
  *args->result = 1;
}
