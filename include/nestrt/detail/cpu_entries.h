/* The two functions through which the CPU back end runs a task (at the end of this file), and
 * nesti_cpu_join, which follows the task's body in both.
 *
 * The join is inlined because there the compiler knows what the body spawned: one or two single
 * children and a continuation become direct calls. Any other case goes to runtime/cpu/execute.c. */
#ifndef NESTRT_DETAIL_CPU_ENTRIES_H
#define NESTRT_DETAIL_CPU_ENTRIES_H

#include <nestrt/detail/cpu.h>

/* The general join: runs a frame's `unfinished` children and its later stages, as far as thieves
 * have left them. Returns true if all have finished, and the frame is freed. After false, whoever
 * finishes the frame's last child carries on with it, and reports to its parent. */
NESTI_EXTERN bool nesti_cpu_finish_frame(nesti_worker *worker, nesti_record *frame,
                                         int64_t unfinished);

/* Runs the frame's children that are still in the deque, and returns how many have not finished. */
NESTI_EXTERN int64_t nesti_cpu_execute_children(nesti_worker *worker, const nesti_record *frame,
                                                int64_t unfinished);

NESTI_EXTERN void nesti_cpu_release_scratch(nesti_worker *worker, nesti_record *frame);

/* Ends a pop of a position that a thief may be taking too. Returns whether the owner has it. */
NESTI_EXTERN bool nesti_cpu_contest_pop(nesti_worker *worker, int64_t last);

/* Reverses the records from position `first` on, so that pops give them in the order in which they
 * were pushed. */
NESTI_EXTERN void nesti_cpu_reverse_from(nesti_worker *worker, int64_t first);

/* Puts a free record in the cache, without raising free_count. */
NESTI_CPU_INLINE void nesti_cpu_return_record(nesti_worker *worker, nesti_record *record) {
  record->next = worker->free;
  worker->free = record;
}

/* Corrects free_count for the borrowed records of `children` that will not come straight back. */
NESTI_CPU_INLINE void nesti_cpu_end_loans(nesti_worker *worker, int64_t children) {
  worker->free_count -= children < NESTI_PAIR ? children : (int64_t)NESTI_PAIR;
}

/* The first step of a pop. Returns true if no thief can take the positions from `bottom` on, and
 * so the pop needs no fence. */
NESTI_CPU_INLINE bool nesti_cpu_lower_bottom(nesti_worker *worker, int64_t bottom) {
  nesti_cpu_set_bottom(worker, bottom);
  __atomic_signal_fence(__ATOMIC_SEQ_CST); /* A thief that demands positions supplies the fence. */
  return !NESTI_RARELY(bottom < __atomic_load_n(&worker->demanded, __ATOMIC_RELAXED));
}

/* Pops position `last`, the bottom of the worker's own deque. False if a thief has taken it. */
NESTI_CPU_INLINE bool nesti_cpu_claim(nesti_worker *worker, int64_t last) {
  return nesti_cpu_lower_bottom(worker, last) || nesti_cpu_contest_pop(worker, last);
}

NESTI_CPU_INLINE uintptr_t nesti_stack_pointer(void) {
#ifdef __x86_64__
  uintptr_t pointer; /* The builtin would cost every task a register. */
  __asm__ volatile("mov {%%rsp, %0|%0, rsp}" : "=r"(pointer));
  return pointer;
#else
  return (uintptr_t)__builtin_frame_address(0);
#endif
}

NESTI_CPU_INLINE bool nesti_cpu_has_stack(const nesti_worker *worker) {
  return nesti_stack_pointer() > worker->stack_floor;
}

/* Whether the run may use the fast paths. */
NESTI_CPU_INLINE bool nesti_cpu_is_plain_run(const nesti_worker *worker) {
  return nesti_cpu_run_flags(worker) == 0;
}

/* Joins the children of a borrowed record, whose outcome is not zero. Returns whether it has
 * finished with all its descendants. */
NESTI_CPU_INLINE bool nesti_cpu_finish_borrowed(nesti_worker *worker, nesti_record *record,
                                                nesti_outcome outcome) {
  nesti_cpu_end_loans(worker, 1);
  return nesti_cpu_finish_frame(worker, record, outcome - 1);
}

/* Runs a borrowed record of one instance, and returns whether it has finished with all its
 * descendants. Where the compiler knows the kind, the call is direct. */
NESTI_CPU_INLINE bool nesti_cpu_execute_borrowed(nesti_worker *worker, nesti_record *record,
                                                 const nesti_cpu_kind *kind) {
  const nesti_outcome outcome = kind->run_one(worker, record);
  if (NESTI_RARELY(outcome != 0)) {
    return nesti_cpu_finish_borrowed(worker, record, outcome);
  }
  nesti_cpu_return_record(worker, record);
  return true;
}

/* Pops the child that lies at the first stage's first position, if that is still the bottom of the
 * deque. Comparing positions is enough to know that: once a thief has taken a position, no push
 * uses it again. */
NESTI_CPU_INLINE bool nesti_cpu_claim_last_child(const nest_task *t) {
  nesti_worker *worker = t->cpu.worker;
  const int64_t position = t->cpu.first_position;
  if (NESTI_RARELY(worker->bottom != position + 1 || !nesti_cpu_claim(worker, position))) {
    nesti_cpu_end_loans(worker, 1);
    return false;
  }
  return true;
}

/* Takes the first of two children from the deque, and moves the second to its position. False, with
 * nothing changed, if thieves could reach them. */
NESTI_CPU_INLINE bool nesti_cpu_take_first_of_pair(const nest_task *t) {
  nesti_worker *worker = t->cpu.worker;
  const int64_t first = t->cpu.first_position;
  if (NESTI_RARELY(worker->bottom != first + 2)) {
    return false;
  }
  if (!nesti_cpu_lower_bottom(worker, first)) {
    nesti_cpu_set_bottom(worker, first + 2);
    return false;
  }
  __atomic_store_n(&worker->slots[first & worker->mask], t->cpu.newest.record, __ATOMIC_RELAXED);
  nesti_cpu_set_bottom(worker, first + 1);
  return true;
}

/* Readies the first stage for the general join, which pops its spawns one by one. */
NESTI_CPU_INLINE void nesti_cpu_leave_children(const nest_task *t) {
  nesti_cpu_end_loans(t->cpu.worker, t->cpu.pushed);
  if (t->cpu.pushed > 1) {
    nesti_cpu_reverse_from(t->cpu.worker, t->cpu.first_position);
  }
}

/* Runs two children, of which the first has been taken from the deque, and returns how many have
 * not finished. Their records go back to the cache together, which saves a store. */
NESTI_CPU_INLINE int64_t nesti_cpu_execute_pair(const nest_task *t) {
  nesti_worker *worker = t->cpu.worker;
  nesti_record *first = t->cpu.previous.record;
  nesti_record *second = t->cpu.newest.record;
  nesti_outcome outcome = t->cpu.previous.plain_kind->run_one(worker, first);
  if (NESTI_RARELY(outcome != 0)) {
    nesti_cpu_end_loans(worker, 1);
    return nesti_cpu_finish_borrowed(worker, first, outcome)
               ? nesti_cpu_execute_children(worker, t->cpu.frame, 1)
               : 2;
  }
  if (!nesti_cpu_claim_last_child(t)) {
    nesti_cpu_return_record(worker, first);
    return 1;
  }
  outcome = t->cpu.newest.plain_kind->run_one(worker, second);
  if (NESTI_RARELY(outcome != 0)) {
    nesti_cpu_return_record(worker, first);
    return !nesti_cpu_finish_borrowed(worker, second, outcome);
  }
  nesti_cpu_return_record(worker, second);
  nesti_cpu_return_record(worker, first);
  return 0;
}

/* Runs the first stage in the order of its spawns, and returns how many have not finished. */
NESTI_CPU_INLINE int64_t nesti_cpu_execute_first_stage(const nest_task *t) {
  const int64_t pushed = t->cpu.pushed;
  const nesti_cpu_kind *newest = t->cpu.newest.plain_kind;
  if (pushed == 0) {
    return 0;
  }
  /* Only one or two children, each of which can be called directly, are run here. */
  if (pushed == 1 && newest) {
    return !nesti_cpu_claim_last_child(t) ||
           !nesti_cpu_execute_borrowed(t->cpu.worker, t->cpu.newest.record, newest);
  }
  if (pushed == NESTI_PAIR && newest && t->cpu.previous.plain_kind &&
      nesti_cpu_take_first_of_pair(t)) {
    return nesti_cpu_execute_pair(t);
  }
  nesti_cpu_leave_children(t);
  return nesti_cpu_execute_children(t->cpu.worker, t->cpu.frame, pushed);
}

/* Ends an instance whose descendants have all finished. */
NESTI_CPU_INLINE nesti_outcome nesti_cpu_end_in_place(const nest_task *t) {
  if (t->cpu.owns_block) {
    nesti_cpu_release_scratch(t->cpu.worker, t->cpu.frame);
  }
  return 0;
}

/* Whether a task, as a continuation, may run in its parent's frame: it may if it never spawns. It
 * must then leave the frame's small scratch alone, which may hold its inputs. */
NESTI_CPU_INLINE bool nesti_cpu_may_share_frame(const nesti_cpu_kind *kind) {
  return kind->needs.spawns == NEST_NO_SPAWNS;
}

/* Runs the held continuation, once the first stage has finished. */
NESTI_CPU_INLINE nesti_outcome nesti_cpu_execute_held(const nest_task *t) {
  const nesti_cpu_kind *kind = t->cpu.held_kind;
  nesti_record *frame = t->cpu.frame;
  if (nesti_cpu_may_share_frame(kind) && !t->cpu.owns_block) {
    frame->kind = kind;
    return kind->run_one(t->cpu.worker, frame);
  }
  nesti_record *record = nesti_cpu_borrow_record(t->cpu.worker, kind, frame);
  if (!record) {
    nesti_cpu_end_loans(t->cpu.worker, 1);
    return 1;
  }
  __builtin_memcpy(record->args.bytes, frame->args.bytes, t->cpu.held_bytes);
  if (!nesti_cpu_execute_borrowed(t->cpu.worker, record, kind)) {
    return 2;
  }
  return nesti_cpu_end_in_place(t);
}

/* Gives up on the inlined join: the outcome sends the rest to nesti_cpu_finish_frame. */
NESTI_CPU_INLINE nesti_outcome nesti_cpu_leave(const nest_task *t, int64_t unfinished) {
  if (t->cpu.held_kind) {
    return nesti_cpu_queue_held(t->cpu.worker, t->cpu.frame, t->cpu.held_kind, 1 + unfinished);
  }
  return 1 + unfinished;
}

/* The inlined join. Runs the instance's first stage and then its held continuation, unless a child
 * was stolen, the stack is deep, or the run needs the slow path. */
NESTI_CPU_INLINE nesti_outcome nesti_cpu_join(const nest_task *t) {
  nesti_worker *worker = t->cpu.worker;
  if (t->scope != NESTI_WHOLE_TEAM) {
    nesti_cpu_fail(worker, t->cpu.frame, t->index, NEST_ERROR_TASK,
                   "it left a team loop by return or goto, which hangs a team on a GPU");
  }
  if (!t->holds_something) {
    return 0;
  }
  if (NESTI_RARELY(!nesti_cpu_has_stack(worker) || !nesti_cpu_is_plain_run(worker))) {
    nesti_cpu_leave_children(t);
    return nesti_cpu_leave(t, t->cpu.pushed);
  }
  const int64_t unfinished = nesti_cpu_execute_first_stage(t);
  if (NESTI_RARELY(unfinished != 0)) {
    return nesti_cpu_leave(t, unfinished);
  }
  if (!t->cpu.held_kind) {
    return t->cpu.has_later ? 1 : nesti_cpu_end_in_place(t);
  }
  return NESTI_RARELY(!nesti_cpu_is_plain_run(worker)) ? nesti_cpu_leave(t, 0)
                                                       : nesti_cpu_execute_held(t);
}

/* The join for an instance of a grid. The next instance reuses the frame, so this restores its
 * kind, which a continuation that ran in it has overwritten. */
NESTI_CPU_INLINE nesti_outcome nesti_cpu_join_in_row(const nest_task *t,
                                                     const nesti_cpu_kind *kind) {
  const nesti_outcome outcome = nesti_cpu_join(t);
  if (t->cpu.held_kind && outcome == 0) {
    t->cpu.frame->kind = kind;
  }
  return outcome;
}

/* Claims the instance `next` of a small grid, whose spawn waits in the deque with that one first.
 * False if the spawn is not the newest record, or thieves could reach it. This saves a return to
 * runtime/cpu/grid.c and a call for each instance. */
NESTI_CPU_INLINE bool nesti_cpu_claim_instance(const nest_task *next, nesti_record *spawn) {
  if (!next->cpu.may_claim_more || next->index == next->count) {
    return false;
  }
  nesti_worker *worker = next->cpu.worker;
  const int64_t last = worker->bottom - 1;
  if (NESTI_RARELY(!nesti_cpu_lower_bottom(worker, last) ||
                   worker->slots[last & worker->mask] != spawn)) {
    nesti_cpu_set_bottom(worker, last + 1);
    return false;
  }
  spawn->begin = next->index + 1;
  nesti_cpu_set_bottom(worker, last + (next->index + 1 < next->count));
  return true;
}

/* A kind's run_one and run_row. They are macros because the body must be inlined into both, and C
 * has no templates. The inner loop of run_row is kept simple enough to vectorise. Their variables
 * are prefixed so that none hides the type of the arguments. */
#define NESTI_CPU_RUN_ONE(name, args_type)                                                         \
  static nesti_outcome nesti_one_##name(nesti_worker *nesti_self, nesti_record *nesti_spawn) {     \
    nest_task nesti_t;                                                                             \
    nesti_cpu_begin(&nesti_t, nesti_self, nesti_spawn);                                            \
    nesti_t.cpu.took_small_scratch = nesti_cpu_may_share_frame(&nesti_cpu_of_##name);              \
    nesti_t.holds_something = nesti_t.cpu.owns_block =                                             \
        sizeof(args_type) > NESTI_RECORD_ARGS_BYTES;                                               \
    const args_type *nesti_stored =                                                                \
        (const args_type *)nesti_cpu_args(nesti_spawn, sizeof(args_type));                         \
    const args_type nesti_args = *nesti_stored;                                                    \
    (nesti_body_##name)(&nesti_t, sizeof nesti_args <= NESTI_RECORD_ARGS_BYTES ? &nesti_args       \
                                                                               : nesti_stored);    \
    return nesti_cpu_join(&nesti_t);                                                               \
  }

#define NESTI_CPU_RUN_ROW(name, args_type)                                                         \
  static nesti_outcome nesti_row_##name(nest_task *nesti_next, nesti_record *nesti_spawn,          \
                                        int64_t nesti_x_end) {                                     \
    const args_type nesti_args =                                                                   \
        *(const args_type *)nesti_cpu_args(nesti_spawn, sizeof(args_type));                        \
    nest_task nesti_first = *nesti_next;                                                           \
    nesti_outcome nesti_left = 0;                                                                  \
    do {                                                                                           \
      const int64_t nesti_length = nesti_x_end - nesti_first.x;                                    \
      int64_t nesti_step = 0;                                                                      \
      for (nesti_left = 0; nesti_step < nesti_length && nesti_left == 0; nesti_step++) {           \
        nest_task nesti_t;                                                                         \
        nesti_cpu_begin_in_row(&nesti_t, &nesti_first, nesti_step);                                \
        (nesti_body_##name)(&nesti_t, &nesti_args);                                                \
        nesti_left = nesti_cpu_join_in_row(&nesti_t, &nesti_cpu_of_##name);                        \
      }                                                                                            \
      nesti_first.index += nesti_step;                                                             \
      nesti_first.x += nesti_step;                                                                 \
      nesti_x_end++;                                                                               \
    } while (nesti_left == 0 && nesti_cpu_claim_instance(&nesti_first, nesti_spawn));              \
    nesti_next->index = nesti_first.index;                                                         \
    nesti_next->x = nesti_first.x;                                                                 \
    return nesti_left;                                                                             \
  }

#endif
