#include "cpu/execute.h"

#include "core/task_failure.h"
#include "cpu/admission.h"
#include "cpu/check.h"
#include "cpu/deque.h"
#include "cpu/records.h"
#include "cpu/scratch.h"
#include "trace/cpu.h"

#include <string.h>

/* Frames on one C stack: under 100 KB, for the sake of callers that lend us their thread. */
enum {
  DEEPEST_STACK = 192
};

static inline bool end_instance(nesti_cpu_worker *worker, nesti_record *record,
                                nesti_outcome outcome, int depth) {
  if (outcome == 0) {
    nesti_record_free(worker, record);
    return true;
  }
  return nesti_finish_frame(worker, record, outcome - 1, depth);
}

static __attribute__((noinline)) bool execute_slowly(nesti_cpu_worker *worker, nesti_record *record,
                                                     int depth) {
  if (record->form & (NESTI_FORM_GRID | NESTI_FORM_PIECE)) {
    return nesti_execute_grid(worker, record, depth);
  }
  nesti_cpu_pool *pool = worker->pool;
  const nesti_reservation needs = nesti_reservation_for(pool, record);
  const bool needs_room = needs.bytes != 0 || needs.records != 0;
  if (needs_room && !nesti_admit(worker, needs)) {
    nesti_park(pool, record);
    return false;
  }
  nesti_outcome outcome = 1;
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
  return end_instance(worker, record, outcome, depth);
}

static inline __attribute__((always_inline)) bool execute(nesti_cpu_worker *worker,
                                                          nesti_record *record, int depth) {
  const unsigned attention = atomic_load_explicit(&record->run->attention, memory_order_relaxed);
  if (__builtin_expect(record->form | attention, 0)) {
    return execute_slowly(worker, record, depth);
  }
  return end_instance(worker, record, record->kind->run_one(&worker->fast, record), depth);
}

/* Runs the frame's children that are still in the deque, and returns how many have not finished. */
static inline __attribute__((always_inline)) int64_t
execute_children(nesti_cpu_worker *worker, const nesti_record *frame, int64_t pushed, int depth) {
  int64_t unfinished = pushed;
  if (depth >= DEEPEST_STACK) {
    return unfinished;
  }
  for (; pushed > 0; pushed--) {
    nesti_record *child = nesti_deque_pop(worker);
    if (!child) {
      break;
    }
    if (__builtin_expect(child->parent != frame, 0)) { /* Left by a stack that got too deep. */
      nesti_deque_put_back(worker, child);
      break;
    }
    unfinished -= execute(worker, child, depth + 1);
  }
  return unfinished;
}

/* Pushes the next stage's spawns, and returns their number. */
static __attribute__((noinline)) int64_t push_stage(nesti_cpu_worker *worker, nesti_record *frame) {
  if (worker->pool->check_seed) {
    nesti_deque_hold(worker);
  }
  int64_t pushed = 0;
  do {
    nesti_record *spawn = frame->later;
    frame->later = spawn->next;
    pushed += nesti_cpu_push(&worker->fast, spawn);
  } while (frame->later && !frame->later->starts_stage);
  if (worker->pool->check_seed) {
    nesti_deque_publish_shuffled(worker);
  }
  return pushed;
}

static inline bool hand_over(nesti_record *frame, int64_t unfinished) {
  return unfinished != 0 && __atomic_add_fetch(&frame->pending, unfinished, __ATOMIC_ACQ_REL) != 0;
}

bool nesti_finish_frame(nesti_cpu_worker *worker, nesti_record *frame, int64_t pushed, int depth) {
  if (hand_over(frame, execute_children(worker, frame, pushed, depth))) {
    return false;
  }
  while (frame->later) {
    nesti_record *spawn = frame->later;
    int64_t unfinished = 0;
    if ((!spawn->next || spawn->next->starts_stage) && depth < DEEPEST_STACK) {
      frame->later = spawn->next; /* Alone in its stage: nobody could run it sooner. */
      unfinished = !execute(worker, spawn, depth + 1);
    } else {
      unfinished = execute_children(worker, frame, push_stage(worker, frame), depth);
    }
    if (hand_over(frame, unfinished)) {
      return false;
    }
  }
  if (frame->scratch) {
    nesti_scratch_release(worker, frame);
  }
  nesti_record_free(worker, frame);
  return true;
}

void nesti_execute_detached(nesti_cpu_worker *worker, nesti_record *record) {
  nest_run *run = record->run;
  worker->fast.run = run;
  nesti_record *parent = record->form & NESTI_FORM_PIECE ? record->parent->parent : record->parent;
  if (!execute(worker, record, 0)) {
    return;
  }
  while (parent) {
    nesti_record *frame = parent;
    if (__atomic_sub_fetch(&frame->pending, 1, __ATOMIC_ACQ_REL) != 0) {
      return;
    }
    parent = frame->parent;
    if (!nesti_finish_frame(worker, frame, 0, 0)) {
      return;
    }
  }
  nesti_run_finish(run);
}

nesti_record *nesti_root_record(nesti_cpu_worker *worker, nest_run *run) {
  const nesti_call_detail *call = &run->call->detail;
  worker->fast.run = run;
  nesti_record *root =
      nesti_cpu_new_spawn(&worker->fast, NULL, call->cpu, run->call->grid, call->args_bytes);
  if (root) {
    memcpy(nesti_cpu_args(root, call->args_bytes), call->args, call->args_bytes);
  }
  return root;
}

void nesti_cpu_fail(nesti_worker *fast, const nesti_record *frame, int64_t index,
                    nest_status status, const char *message) {
  nesti_fail_task(fast->run, frame->kind->name, index, status, message);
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
