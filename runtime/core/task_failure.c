#include "core/task_failure.h"

#include "core/runtime.h"

#include <nestrt/detail/context.h>

#include <inttypes.h>

void nesti_fail_task(nest_run *run, const char *task, int64_t index, nest_status status,
                     const char *message) {
  nesti_run_fail(run, status, "task '%s' (instance %" PRId64 ") failed: %.200s", task, index,
                 message ? message : "");
}

void nesti_fail_queue_full(nest_run *run, const char *task) {
  nesti_run_fail(run, NEST_ERROR_CAPACITY,
                 "task '%s' cannot be spawned: the queue of %" PRId64
                 " spawns is full; raise nest_options.queue_capacity, or declare .spawns",
                 task, run->runtime->options.queue_capacity);
}

void nesti_fail_arena_full(nest_run *run, const char *task, int64_t bytes, int64_t arena_bytes) {
  nesti_run_fail(run, NEST_ERROR_CAPACITY,
                 "task '%s' needs %" PRId64 " bytes of scratch, and the arena of %" PRId64
                 " has no room; raise nest_options.arena_bytes, or declare .scratch_bytes",
                 task, bytes, arena_bytes);
}

void nesti_fail_bad_grid(nest_run *run, const char *task) {
  nesti_run_fail(run, NEST_ERROR_ARGUMENT, "task '%s' cannot be spawned: " NESTI_BAD_GRID, task);
}

void nesti_fail_bad_size(nest_run *run, const char *task) {
  nesti_run_fail(run, NEST_ERROR_ARGUMENT,
                 "task '%s' asked for scratch of a negative size, or one that overflows", task);
}
