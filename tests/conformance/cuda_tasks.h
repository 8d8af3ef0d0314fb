/* The conformance suite's CUDA-only tasks. */
#ifndef NESTRT_TESTS_CUDA_TASKS_H
#define NESTRT_TESTS_CUDA_TASKS_H

#include "tasks.h"

#include <nestrt/cuda.h>

/* Each instance has n places. A stage counts them, a launcher fills them with 1, 2, 3... by CUB's
 * scan, its kernel's spawns add 10 to each, and a continuation doubles them. */
NEST_DECLARE_TASK(scan_rows, number_args);
/* A launcher whose launch is not valid if n is 0, which throws on the host if n is negative, and
 * whose instance n fails by itself otherwise. */
NEST_DECLARE_TASK(launch_badly, number_args);
/* *result = the sum of a warp's lane numbers on CUDA, and -1 on the CPU. */
NEST_DECLARE_TASK(specialised, number_args);
/* Spawns specialised; then launch_badly, if n is not 0. */
NEST_DECLARE_TASK(spawn_specialised, number_args);
/* Adds 2n to *result, by way of all the team memory and the shared variables that it may have. */
NEST_DECLARE_TASK(use_most_shared_memory, number_args);
/* If n is 0, adds 8 to *result by way of its 64 bytes of team memory. Otherwise spawns that. */
NEST_DECLARE_TASK(use_declared_memory, number_args);
/* A task that is defined only for the CPU. */
NEST_DECLARE_TASK(cpu_only, number_args);

/* Launches a 2D kernel, whose threads each spawn a task that adds 1 + its number to a place. */
NESTI_EXTERN void launch_spawning_kernel(nest_spawner spawner, int width, int height,
                                         int64_t *places, void *stream);
/* One warp's lanes take turns between the spawners. Each spawns a task with arguments too large for
 * a queue's slot, which sets the lane's place to 1 + its number. There are 64 places. */
NESTI_EXTERN void launch_with_two_spawners(nest_spawner even, nest_spawner odd, int64_t *places);

#endif
