/* The kernels that take an enqueued run to its end. backend/relay.h has the overview.
 *
 * A chain holds its launch slots until it ends, so one chain cannot last for ever. But a grid's
 * tail launches run in turn, each with all its descendants, and a finished one holds nothing. So
 * the chains are the leaves of trees of tail launches, and each relay's trees are one level higher
 * than the last one's. A run of n chains takes log(n) levels, slots and needless launches. */
#include "backend/relay.h"

#ifdef NESTI_HOST_LAUNCH

const void *nesti_relay_kernel(nesti_relay_role) {
  return nullptr;
}

#else

namespace nestrt {
__global__ void planner(nesti_planner_args planner_args);
}

namespace {

constexpr int FAN_OUT = 8;
/* More than a minute in all. */
constexpr uint32_t NAP_NANOSECONDS = 2000;
constexpr uint32_t MOST_NAPS = 1 << 26;

__device__ uint32_t load(const uint32_t &word) {
  return *static_cast<const volatile uint32_t *>(&word);
}

__device__ void store(uint32_t &word, uint32_t value) {
  *static_cast<volatile uint32_t *>(&word) = value;
}

__device__ bool may_resume(const nesti_mailbox *mailbox, const uint32_t *stop) {
  return mailbox->progress == NESTI_PLANNER_YIELDED && !load(*stop);
}

/* `failure` is NULL if the device did not run what it was given. */
__device__ void report_failure(const nesti_relay_args &args, nesti_progress progress,
                               const nesti_failure *failure) {
  nesti_branch_outcome *outcome = args.outcome;
  store(*args.stop, 1);
  if (load(outcome->has_failed)) {
    return;
  }
  outcome->progress = progress;
  outcome->failure.cause = NESTI_CAUSE_NONE;
  if (failure) {
    outcome->failure = *failure;
  }
  outcome->is_node = args.is_node;
  memcpy(outcome->name, args.name, sizeof outcome->name);
  __threadfence_system();
  store(outcome->has_failed, 1);
}

__device__ void report(const nesti_relay_args &args) {
  const nesti_mailbox *mailbox = args.resume.mailbox;
  if (mailbox->failure.cause != NESTI_CAUSE_NONE) {
    report_failure(args, NESTI_RUN_IS_OVER, &mailbox->failure);
  } else if (load(*args.stop)) {
    store(args.outcome->was_stopped, 1);
  } else if (mailbox->progress != NESTI_RUN_IS_OVER) {
    report_failure(args, mailbox->progress, nullptr);
  }
  __threadfence_system();
  store(args.outcome->is_open, 0);
}

/* A chain that is refused leaves no report, which ends the run. */
__device__ void start_chain(nesti_planner_args planner_args) {
  planner_args.depth++;
  planner_args.mailbox->progress = NESTI_NO_REPORT;
  nestrt::planner<<<1, NESTI_BLOCK_THREADS, 0, cudaStreamTailLaunch>>>(planner_args);
}

} // namespace

namespace nestrt {

__global__ void __launch_bounds__(NESTI_OPENING_THREADS)
    open_run(const __grid_constant__ nesti_relay_args args,
             const __grid_constant__ nesti_opening opening) {
  nesti_mailbox *mailbox = args.resume.mailbox;
  for (uint32_t i = threadIdx.x; i < sizeof opening.input / sizeof *opening.input;
       i += blockDim.x) {
    reinterpret_cast<uint32_t *>(mailbox)[i] = opening.input[i];
  }
  __syncthreads();
  if (threadIdx.x != 0) {
    return;
  }
  mailbox->progress = NESTI_NO_REPORT;
  mailbox->failure.cause = NESTI_CAUSE_NONE;
  if (opening.clears_stop) {
    store(*args.stop, 0);
  } else if (load(args.outcome->is_open)) { /* The call before lost its last relay. */
    report_failure(args, NESTI_NO_REPORT, nullptr);
  }
  if (load(*args.stop)) {
    mailbox->root_kind = nullptr;
  }
}

/* Runs FAN_OUT to the power of `height` chains, or fewer if the run ends. */
__global__ void __launch_bounds__(1)
    resume_run(nesti_planner_args resume, const uint32_t *stop, uint32_t height) {
  if (!may_resume(resume.mailbox, stop)) {
    return;
  }
  if (height == 0) {
    start_chain(resume);
    return;
  }
  resume.depth++;
  for (int i = 0; i < FAN_OUT; i++) {
    resume_run<<<1, 1, 0, cudaStreamTailLaunch>>>(resume, stop, height - 1);
  }
}

__global__ void __launch_bounds__(1) relay(nesti_relay_args args) {
  if (may_resume(args.resume.mailbox, args.stop)) {
    store(args.outcome->is_open, 1);
    args.resume.depth++;
    for (int i = 0; i < FAN_OUT; i++) {
      resume_run<<<1, 1, 0, cudaStreamTailLaunch>>>(args.resume, args.stop, args.height);
    }
    args.height++;
    relay<<<1, 1, 0, cudaStreamTailLaunch>>>(args);
    if (cudaGetLastError() == cudaSuccess) {
      return;
    }
  }
  report(args);
}

__global__ void __launch_bounds__(1)
    start_captured(nesti_relay_args args, nesti_planner_args begin) {
  store(args.outcome->is_open, 1);
  start_chain(begin);
  args.resume.depth++;
  relay<<<1, 1, 0, cudaStreamTailLaunch>>>(args);
  if (cudaGetLastError() != cudaSuccess) {
    report(args);
  }
}

/* By CUDA's rules the run is over before this starts, and it never loops. But a graph's node has
 * been seen to start before the children of the node before it had finished. */
__global__ void __launch_bounds__(1) join_captured(const __grid_constant__ nesti_relay_args args) {
  for (uint32_t naps = 0; load(args.outcome->is_open); naps++) {
    if (naps == MOST_NAPS) {
      report_failure(args, NESTI_NO_REPORT, nullptr);
      store(args.outcome->is_open, 0);
      return;
    }
    __nanosleep(NAP_NANOSECONDS);
  }
  __threadfence_system();
}

} // namespace nestrt

const void *nesti_relay_kernel(nesti_relay_role role) {
  switch (role) {
  case NESTI_OPEN_RUN:
    return reinterpret_cast<const void *>(nestrt::open_run);
  case NESTI_RELAY:
    return reinterpret_cast<const void *>(nestrt::relay);
  case NESTI_RESUME_RUN:
    return reinterpret_cast<const void *>(nestrt::resume_run);
  case NESTI_START_CAPTURED:
    return reinterpret_cast<const void *>(nestrt::start_captured);
  default:
    return reinterpret_cast<const void *>(nestrt::join_captured);
  }
}

#endif
