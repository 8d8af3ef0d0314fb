/* Runs whose first spawns come from the caller's own kernels. */
#include "backend/host.h"

#include "core/error.h"

#include <nestrt/cuda.h>

/* Empties the lane's queue, in the caller's stream. */
static nest_status open_queue(nesti_lane *lane, nest_error *error) {
  nesti_cuda *cuda = lane->cuda;
  cudaStream_t stream = cuda->runtime->options.stream;
  int previous = 0;
  nest_status status = nesti_enter_device(cuda, &previous, error);
  if (status == NEST_OK) {
    status = nesti_follow_caller(cuda, error);
  }
  if (status == NEST_OK) {
    status = nesti_equip_lane(lane, 0, error);
  }
  if (status == NEST_OK) {
    status = nesti_order_streams(cuda, cuda->entry, stream, error);
  }
  if (status == NEST_OK) {
    status = nesti_launch_planner(lane, stream, true, false, error);
  }
  nesti_leave_device(cuda, previous);
  return status;
}

nest_status nest_spawner_open(nest_runtime *runtime, nest_spawner *spawner, nest_error *error) {
  if (!runtime || !spawner) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "nest_spawner_open: an argument is NULL");
  }
  *spawner = (nest_spawner){0};
  if (!nesti_is_cuda(runtime) || runtime->link != &NESTI_LINK) {
    return NESTI_FAIL(error, NEST_ERROR_UNSUPPORTED,
                      "a spawner needs a CUDA runtime, created in this program or library");
  }
  nesti_lane *lane = NULL;
  nest_status status = nesti_reserve_lane(nesti_cuda_of(runtime->backend), &lane, error);
  if (status != NEST_OK) {
    return status;
  }
  status = open_queue(lane, error);
  if (status != NEST_OK) {
    nesti_resume_lane(lane, NULL);
    return status;
  }
  nesti_runtime_retain(runtime);
  *spawner = (nest_spawner){lane->state, NESTI_NONE, lane};
  return NEST_OK;
}

nest_status nest_spawner_close(nest_spawner spawner, nest_run **run, nest_error *error) {
  if (run) {
    *run = NULL;
  }
  if (!run || !spawner.host || spawner.parent != NESTI_NONE) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "nest_spawner_close needs a spawner from nest_spawner_open, and a run");
  }
  nesti_lane *lane = spawner.host;
  nest_runtime *runtime = lane->cuda->runtime;
  nest_status status = nesti_cuda_follow_stream(runtime->backend, runtime->options.stream, error);
  if (status == NEST_OK) {
    status = nesti_run_create(runtime, "spawner", 0, run, error);
  }
  if (status == NEST_OK) {
    nesti_run_observe(*run, NESTI_SPAN_RUN);
  } else { /* The caller's kernels may still be writing to the lane's queue. */
    (void)nesti_drain_stream(lane->cuda, runtime->options.stream, NULL);
  }
  nesti_resume_lane(lane, *run);
  nesti_runtime_release(runtime);
  return status;
}
