/* Taking one run to its end, on the thread that waits for it or on its run slot's: launching the
 * planner, and launching it again whenever it yields. Start at nesti_drive_run. */
#include "backend/host/host.h"

#include "backend/host/wave_trace.h"
#include "core/error.h"
#include "core/system.h"

enum {
  /* After a chain that took longer, the time that a sleeping thread takes to wake is no loss. */
  LONGEST_SPIN_NANOSECONDS = 1000000
};

/* A stream's synchronisation spins, unless the application has set the device's flags otherwise.
 * The slot's event puts its waiter to sleep. */
static nest_status await_chain(nesti_run_slot *slot, bool spins, nest_error *error) {
  cudaError_t result =
      spins ? cudaStreamSynchronize(slot->stream) : cudaEventRecord(slot->event, slot->stream);
  if (result == cudaSuccess && !spins) {
    result = cudaEventSynchronize(slot->event);
  }
  if (result == cudaSuccess && slot->mailbox->progress == NESTI_NO_REPORT) {
    return NESTI_FAIL(error, NEST_ERROR_DEVICE,
                      "the device accepted a launch of the planner, and never ran it");
  }
  return nesti_cuda_check(slot->cuda, result, "wait for the planner", error);
}

/* The launcher that the host is to run itself, or NULL. A trace counts only what a wave runs. */
static const nesti_cuda_kind *launcher_to_begin_with(const nesti_run_slot *slot,
                                                     const nest_run *run) {
  if (!run->call || !run->may_begin_on_host || run->span.trace ||
      nesti_call_instances(run->call) != 1) {
    return NULL;
  }
  const nesti_cuda_kind *kind = nesti_kind_named(slot->cuda, run->call->detail.name)->host;
  return kind->launch_from_host ? kind : NULL;
}

/* The host launches a known row of kernels sooner than a planner and a launcher on the device
 * would. As with a spawner, the run begins empty, and what those kernels spawn are its roots. */
static nest_status begin_on_host(nesti_run_slot *slot, nest_run *run, const nesti_cuda_kind *kind,
                                 nest_error *error) {
  nesti_planner_args planner_args = nesti_planner_args_of(slot, true);
  planner_args.plans = false;
  slot->mailbox->root_kind = NULL;
  slot->mailbox->next_blocks = 1; /* They spawn little or nothing. */
  const nest_status status = nesti_launch_planner(slot, slot->stream, planner_args, error);
  if (status == NEST_OK) {
    nesti_launch_root(slot, run, kind);
  }
  return status;
}

static nest_status run_waves(nesti_run_slot *slot, nest_run *run, nest_error *error) {
  const nesti_mailbox *mailbox = slot->mailbox;
  const nesti_cuda_kind *launcher = launcher_to_begin_with(slot, run);
  bool begins_run = run->call && !launcher;
  bool was_quick = true;
  nesti_wave_trace tracing = {.slot = slot, .trace = run->span.trace, .began = nesti_nanoseconds()};
  nest_status status = launcher ? begin_on_host(slot, run, launcher, error) : NEST_OK;
  while (status == NEST_OK && !nesti_run_stopped(run)) {
    const int64_t began = nesti_nanoseconds();
    status =
        nesti_launch_planner(slot, slot->stream, nesti_planner_args_of(slot, begins_run), error);
    if (status == NEST_OK) {
      status = await_chain(slot, slot->is_driven_by_caller && was_quick, error);
    }
    was_quick = nesti_nanoseconds() - began < LONGEST_SPIN_NANOSECONDS;
    if (status == NEST_OK) {
      nesti_trace_planner(&tracing);
    }
    if (status != NEST_OK || mailbox->progress == NESTI_RUN_IS_OVER) {
      break;
    }
    begins_run = false;
    if (mailbox->progress == NESTI_HOST_MUST_LAUNCH) {
      nesti_trace_host_wave(&tracing);
      status = nesti_launch_wave(slot, run, error);
    }
  }
  nesti_end_wave_trace(&tracing);
  return status;
}

void nesti_drive_run(nesti_run_slot *slot, nest_run *run) {
  nesti_cuda *cuda = slot->cuda;
  nest_error error;
  nesti_saved_context saved;
  nest_status status = nesti_enter_device(cuda, &saved, &error);
  if (status == NEST_OK && run->call) {
    status = nesti_run_slot_prepare(slot, run->call, &error);
  }
  if (status == NEST_OK) {
    status = nesti_order_streams(cuda, cuda->entry_stream, slot->stream, &error);
  }
  if (status == NEST_OK) {
    status = run_waves(slot, run, &error);
  }
  /* Nothing may still be using the caller's memory once the run has finished. */
  if (status != NEST_OK || nesti_run_stopped(run)) {
    if (slot->mailbox) {
      __atomic_store_n(&slot->mailbox->is_cancelled, 1, __ATOMIC_SEQ_CST);
      (void)nesti_drain_stream(cuda, slot->stream, NULL);
    }
    (void)nesti_drain_stream(cuda, cuda->entry_stream, NULL);
  } else {
    nesti_grow_run_memory(slot);
  }
  nesti_leave_device(cuda, saved);
  if (status == NEST_OK && slot->mailbox) {
    nesti_explain_failure(cuda, run, &slot->mailbox->failure);
  } else if (status != NEST_OK) {
    nesti_run_fail(run, status, "the run of '%s' failed: %s", run->name, error.message);
  }
}
