/* The planner: the parent kernel. It takes stock of the last wave, plans the next, launches its
 * grids, and tail-launches itself. Compiled with NESTI_HOST_LAUNCH, it contains no launch. */
#include "launch/log.cuh"
#include "launch/plan.cuh"
#include "launch/retire.cuh"

namespace nestrt {
__global__ void planner(nesti_orders orders);
}

namespace nesti_plan {

__device__ void begin_run(nesti_device_state *state, const nesti_mailbox *mailbox) {
  static_assert(sizeof *state % sizeof(uint64_t) == 0);
  for (uint32_t i = threadIdx.x; i < sizeof *state / sizeof(uint64_t); i += THREADS) {
    reinterpret_cast<uint64_t *>(state)[i] = 0;
  }
  __syncthreads();

  __shared__ uint64_t *root_args;
  __shared__ uint32_t root_words;
  if (threadIdx.x == 0) {
    state->resources = mailbox->resources;
    state->arena.end = state->resources.arena_units;
    state->arena.wave_scratch = NESTI_NONE;
    const nesti_device_kind *kind = mailbox->root_kind;
    void *args =
        kind ? nesti_device_spawn_under(state, NESTI_NONE, kind, mailbox->root_grid) : nullptr;
    root_args = static_cast<uint64_t *>(args);
    root_words = args ? (kind->args_bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t) : 0;
  }
  __syncthreads();
  if (threadIdx.x < root_words) {
    root_args[threadIdx.x] = mailbox->root_args[threadIdx.x];
  }
  __syncthreads();
}

/* Retires the last wave, and returns whether there is to be another. */
__device__ bool has_more_work(nesti_device_state *state, const nesti_mailbox *mailbox) {
  if (__syncthreads_or(threadIdx.x == 0 &&
                       (state->has_failed || nesti_peek(mailbox->is_cancelled)))) {
    return false;
  }
  retire_wave(state);
  const bool is_any_slot_live = state->slots.first_unused != state->slots.ring_count;
  if (threadIdx.x == 0 && state->stack_size == 0 && is_any_slot_live) {
    nesti_report_failure(state, NESTI_CAUSE_LOST_WORK, nullptr, 0);
  }
  return state->stack_size > 0;
}

__device__ void leave_to_host(const nesti_device_state *state, nesti_mailbox *mailbox) {
  if (threadIdx.x < state->launch_count) {
    mailbox->launches[threadIdx.x] = state->launches[threadIdx.x];
  }
  if (threadIdx.x == 0) {
    mailbox->launch_count = state->launch_count;
    mailbox->progress = NESTI_HOST_MUST_LAUNCH;
  }
}

#ifndef NESTI_HOST_LAUNCH

/* A refused grid has claimed nothing, so the next planner finds its work still on the stack. */
__device__ cudaError_t launch_grid(nesti_device_state *state, uint32_t number) {
  const nesti_launch &launch = state->launches[number];
  launch.wave.kind
      ->kernel<<<launch.blocks, launch.threads, launch.shared_bytes, cudaStreamFireAndForget>>>(
          launch.wave);
  const cudaError_t result = cudaGetLastError();
  if (result != cudaSuccess) {
    state->claimed[number] = 0;
  }
  return result;
}

__device__ void launch_wave(nesti_orders orders) {
  nesti_device_state *state = orders.state;
  const bool has_grid =
      threadIdx.x < state->launch_count && state->launches[threadIdx.x].blocks > 0;
  const cudaError_t result = has_grid ? launch_grid(state, threadIdx.x) : cudaSuccess;
  const bool has_launched = __syncthreads_or(has_grid && result == cudaSuccess);
  if (threadIdx.x != 0) {
    return;
  }
  if (!has_launched) {
    orders.mailbox->refusal = result;
    orders.mailbox->waves_left = orders.waves_left;
    orders.mailbox->progress = NESTI_NOTHING_LAUNCHED;
    return;
  }
  /* Each link of a tail chain holds a launch slot until the chain ends, so chains are kept short.
   */
  if (orders.waves_left > 1) {
    orders.begins_run = false;
    orders.waves_left--;
    nestrt::planner<<<1, THREADS, 0, cudaStreamTailLaunch>>>(orders);
    if (cudaGetLastError() == cudaSuccess) {
      return;
    }
  }
  orders.mailbox->progress = NESTI_PLANNER_YIELDED;
}

#endif

} // namespace nesti_plan

__global__ void __launch_bounds__(nesti_plan::THREADS) nestrt::planner(nesti_orders orders) {
  using namespace nesti_plan;
  if (orders.begins_run) {
    begin_run(orders.state, orders.mailbox);
  }
  if (!orders.plans) {
    return;
  }
  if (orders.is_traced) {
    log_last_wave(orders.state, &orders.mailbox->log);
  }
  if (!has_more_work(orders.state, orders.mailbox)) {
    if (threadIdx.x == 0) {
      orders.mailbox->progress = NESTI_RUN_IS_OVER;
    }
    return;
  }
  plan_wave(orders.state);
  if (orders.is_traced && threadIdx.x == 0) {
    orders.state->trace.began = device_clock();
  }
#ifndef NESTI_HOST_LAUNCH
  if (orders.waves_left > 0) {
    launch_wave(orders);
    return;
  }
#endif
  leave_to_host(orders.state, orders.mailbox);
}

const void *nesti_planner_kernel(void) {
  return reinterpret_cast<const void *>(nestrt::planner);
}

bool nesti_planner_can_launch(void) {
#ifdef NESTI_HOST_LAUNCH
  return false;
#else
  return true;
#endif
}
