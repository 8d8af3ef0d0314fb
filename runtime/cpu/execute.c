#include "cpu/execute.h"

#include "core/task_failure.h"
#include "cpu/admission.h"
#include "cpu/check.h"
#include "cpu/deque.h"
#include "cpu/priority.h"
#include "cpu/records.h"
#include "cpu/scratch.h"
#include "cpu/trace.h"

#include <string.h>

static const nesti_outcome PARKED = -1;

/* Runs the function of one instance whose run is stopped or instrumented, or which needs admission.
 * The outcome is not zero, so that the general join releases any scratch that it inherited. */
static __attribute__((noinline)) nesti_outcome run_slowly(nesti_cpu_worker *worker,
                                                          nesti_record *record) {
  nesti_cpu_pool *pool = worker->pool;
  const nesti_reservation needs = nesti_reservation_for(pool, record);
  const bool needs_room = needs.bytes != 0 || needs.records != 0;
  if (needs_room && !nesti_admit(worker, needs)) {
    nesti_park(pool, record);
    return PARKED;
  }
  nesti_outcome outcome = 0;
  if (!nesti_run_stopped(record->run)) {
    if (pool->check_seed) {
      nesti_check_begin(worker, record, record);
    }
    outcome = record->run->span.trace ? nesti_run_one_traced(worker, record)
                                      : record->kind->run_one(&worker->fast, record);
    if (pool->check_seed) {
      nesti_check_end(worker, record, record);
    }
  }
  if (needs_room) {
    nesti_end_reservation(pool, needs);
  }
  return outcome == 0 ? 1 : outcome;
}

static __attribute__((noinline)) bool execute_slowly(nesti_cpu_worker *worker,
                                                     nesti_record *record) {
  if (record->form & NESTI_FORM_PRIORITY) {
    nesti_heap_add(worker, record);
    return false;
  }
  const nesti_outcome outcome = run_slowly(worker, record);
  return outcome != PARKED && nesti_cpu_finish_frame(&worker->fast, record, outcome - 1);
}

/* Runs any record. Returns whether it has finished with all its descendants. */
static inline bool execute(nesti_worker *fast, nesti_record *record) {
  if ((record->form & (NESTI_FORM_GRID | NESTI_FORM_PIECE)) &&
      !(record->form & NESTI_FORM_PRIORITY)) {
    return nesti_execute_grid(nesti_whole_worker(fast), record);
  }
  if (NESTI_RARELY(record->form != 0 || !nesti_cpu_is_plain_run(fast))) {
    return execute_slowly(nesti_whole_worker(fast), record);
  }
  return nesti_cpu_settle(fast, record, record->kind->run_one(fast, record));
}

/* Pops the newest record if it is a child of `frame`. It may not be: where the stack got too deep,
 * descendants were left in the deque. */
static inline bool pop_child(nesti_worker *fast, const nesti_record *frame, nesti_record **child) {
  if (!nesti_cpu_pop(fast, child)) {
    return false;
  }
  if (NESTI_RARELY((*child)->parent != frame)) {
    nesti_cpu_put_back(fast, *child);
    return false;
  }
  return true;
}

int64_t nesti_cpu_execute_children(nesti_worker *fast, const nesti_record *frame,
                                   int64_t unfinished) {
  nesti_record *child = NULL;
  for (int64_t tries = nesti_cpu_has_stack(fast) ? unfinished : 0;
       tries > 0 && pop_child(fast, frame, &child); tries--) {
    unfinished -= execute(fast, child);
  }
  return unfinished;
}

/* Takes the next stage's spawns from the frame, as a list that begins with the last. */
static nesti_record *take_stage_reversed(nesti_record *frame) {
  nesti_record *reversed = NULL;
  do {
    nesti_record *spawn = frame->later;
    frame->later = spawn->next;
    spawn->next = reversed;
    reversed = spawn;
  } while (frame->later && !frame->later->starts_stage);
  return reversed;
}

/* Pushes the next stage's spawns, so that the first is popped first, and returns their number. */
static __attribute__((noinline)) int64_t push_stage(nesti_cpu_worker *worker, nesti_record *frame) {
  if (worker->pool->check_seed) {
    nesti_deque_defer_pushes(worker);
  }
  int64_t pushed = 0;
  for (nesti_record *spawns = take_stage_reversed(frame); spawns;) {
    nesti_record *spawn = spawns;
    spawns = spawn->next;
    pushed += nesti_cpu_push(&worker->fast, spawn);
  }
  if (worker->pool->check_seed) {
    nesti_deque_publish_shuffled(worker);
  }
  return pushed;
}

/* Ends a step of a loop, whose successor is its only remaining stage. The successor takes its place
 * under the same parent, and its function is run. The outcome is as run_slowly's. */
static __attribute__((noinline)) nesti_outcome run_successor(nesti_cpu_worker *worker,
                                                             nesti_record *frame) {
  nesti_record *successor = frame->later;
  frame->later = NULL;
  successor->parent = frame->parent;
  successor->slice = frame->slice;
  successor->step = frame->form & NESTI_FORM_AGAIN ? frame->step + 1 : 1;
  const int64_t limit = worker->pool->runtime->options.step_limit;
  if (limit >= 0 && successor->step > limit) {
    nesti_fail_step_limit(successor->run, successor->kind->name);
  }
  nesti_scratch_bequeath(worker, frame, successor);
  if (successor->form != NESTI_FORM_AGAIN || !nesti_cpu_is_plain_run(&worker->fast)) {
    return run_slowly(worker, successor);
  }
  const nesti_outcome outcome = successor->kind->run_one(&worker->fast, successor);
  return outcome == 0 ? 1 : outcome;
}

/* Adds a frame's unfinished children to its `pending`. Returns true if some are still running: the
 * last of those carries on with the frame, and the caller must not touch it again. */
static inline bool hand_over(nesti_record *frame, int64_t unfinished) {
  return unfinished != 0 && __atomic_add_fetch(&frame->pending, unfinished, __ATOMIC_ACQ_REL) != 0;
}

bool nesti_cpu_finish_frame(nesti_worker *fast, nesti_record *frame, int64_t unfinished) {
  if (hand_over(frame, nesti_cpu_execute_children(fast, frame, unfinished))) {
    return false;
  }
  while (frame->later) {
    nesti_record *spawn = frame->later;
    const bool is_alone_in_stage = !spawn->next || spawn->next->starts_stage;
    if (NESTI_RARELY(spawn->form & NESTI_FORM_AGAIN) && !spawn->next) {
      const nesti_outcome outcome = run_successor(nesti_whole_worker(fast), frame);
      if (outcome == PARKED) {
        return false;
      }
      frame = spawn;
      unfinished = nesti_cpu_execute_children(fast, frame, outcome - 1);
    } else if (is_alone_in_stage && nesti_cpu_has_stack(fast)) {
      frame->later = spawn->next; /* No thief could run it sooner, so it skips the deque. */
      unfinished = !execute(fast, spawn);
    } else {
      unfinished =
          nesti_cpu_execute_children(fast, frame, push_stage(nesti_whole_worker(fast), frame));
    }
    if (hand_over(frame, unfinished)) {
      return false;
    }
  }
  if (frame->scratch) {
    nesti_scratch_release(nesti_whole_worker(fast), frame);
  }
  nesti_cpu_free_record(fast, frame);
  return true;
}

void nesti_execute_detached(nesti_cpu_worker *worker, nesti_record *record) {
  nest_run *run = record->run;
  worker->fast.run = run;
  nesti_record *parent = record->form & NESTI_FORM_PIECE ? record->parent->parent : record->parent;
  if (!execute(&worker->fast, record)) {
    return;
  }
  while (parent) {
    nesti_record *frame = parent;
    if (__atomic_sub_fetch(&frame->pending, 1, __ATOMIC_ACQ_REL) != 0) {
      return;
    }
    parent = frame->parent;
    if (!nesti_cpu_finish_frame(&worker->fast, frame, 0)) {
      return;
    }
  }
  nesti_run_finish(run);
}

nesti_record *nesti_root_record(nesti_cpu_worker *worker, nest_run *run) {
  const nesti_call_detail *call = &run->call->detail;
  worker->fast.run = run;
  const int64_t count = nesti_cpu_count(&worker->fast, call->cpu, run->call->grid);
  if (count == 0) {
    return NULL;
  }
  worker->fast.free_count--;
  nesti_record *root =
      nesti_cpu_new_spawn(&worker->fast, NULL, call->cpu, run->call->grid, count, call->args_bytes);
  if (root) {
    memcpy(nesti_cpu_args(root, call->args_bytes), call->args, call->args_bytes);
  }
  return root;
}

void nesti_cpu_fail(nesti_worker *fast, const nesti_record *frame, int64_t index,
                    nest_status status, const char *message) {
  nesti_fail_task(fast->run, frame->kind->name, index, status, message);
}

void nesti_cpu_stop(nesti_worker *fast) {
  nesti_run_end_early(fast->run);
}

void nesti_cpu_count_open(nesti_worker *fast, int32_t change) {
  atomic_fetch_add_explicit(&fast->run->open_counters, change, memory_order_relaxed);
}

void nesti_cpu_refuse_grid(nesti_worker *fast, const nesti_cpu_kind *kind) {
  nesti_fail_bad_grid(fast->run, kind->name);
}

void nesti_cpu_refuse_args(nesti_worker *fast, const nesti_cpu_kind *kind) {
  nesti_run_fail(fast->run, NEST_ERROR_ARGUMENT, NESTI_OTHER_ARGS, kind->name);
}

nesti_outcome nesti_cpu_refuse_one(nesti_worker *fast, nesti_record *record) {
  nesti_run_fail(fast->run, NEST_ERROR_UNSUPPORTED, "task '%s' has no body for the CPU back end",
                 record->kind->name);
  return 1;
}

nesti_outcome nesti_cpu_refuse_row(nest_task *next, nesti_record *record, int64_t x_end) {
  next->index += x_end - next->x;
  return nesti_cpu_refuse_one(next->cpu.worker, record);
}
