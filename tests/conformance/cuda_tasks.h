/* The conformance suite's CUDA-only tasks. */
#ifndef NESTRT_TESTS_CUDA_TASKS_H
#define NESTRT_TESTS_CUDA_TASKS_H

#include "tasks.h"

#include <nestrt/cuda.h>

/* Each instance has n places. A stage counts them, a launcher fills them with 1, 2, 3... by CUB's
 * scan, its kernel's spawns add 10 to each, and a continuation doubles them. */
NEST_DECLARE_TASK(scan_rows, number_args);
/* A launcher whose launch is not valid if n is 0, and which fails by itself otherwise. */
NEST_DECLARE_TASK(launch_badly, number_args);
/* *result = the sum of a warp's lane numbers on CUDA, and -1 on the CPU. */
NEST_DECLARE_TASK(specialised, number_args);
/* Spawns specialised; then launch_badly, if n is not 0. */
NEST_DECLARE_TASK(spawn_specialised, number_args);
/* A task that is defined only for the CPU. */
NEST_DECLARE_TASK(cpu_only, number_args);

/* Launches a 2D kernel, whose threads each spawn a task that adds 1 + its number to a place. */
NESTI_EXTERN void launch_spawning_kernel(nest_spawner spawner, int width, int height,
                                         int64_t *places, void *stream);

#endif
