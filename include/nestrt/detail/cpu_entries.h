/* The two functions through which the CPU back end runs a task. The one for a single instance has
 * the commonest join inlined, where the compiler knows what the body spawned. */
#ifndef NESTRT_DETAIL_CPU_ENTRIES_H
#define NESTRT_DETAIL_CPU_ENTRIES_H

#include <nestrt/detail/cpu.h>

/* Each returns true if the record has finished, with all its descendants, and is freed. After
 * false, whoever finishes it reports to its parent. */
NESTI_EXTERN bool nesti_cpu_execute_slowly(nesti_worker *worker, nesti_record *record);
NESTI_EXTERN bool nesti_cpu_finish_frame(nesti_worker *worker, nesti_record *frame,
                                         int64_t unfinished);

/* Ends a pop that may have met a thief, and returns whether the owner has the record. */
NESTI_SLOW bool nesti_cpu_contest_pop(nesti_worker *worker, int64_t last);
/* Pushes where a pop has just made room, or where nesti_deque_reserve has. */
NESTI_EXTERN void nesti_cpu_put_back(nesti_worker *worker, nesti_record *record);
/* Returns half of a full cache of records to the store. */
NESTI_SLOW void nesti_cpu_spill(nesti_worker *worker);

/* Frees a record that has no pending children, later stages or scratch. */
NESTI_CPU_INLINE void nesti_cpu_free_record(nesti_worker *worker, nesti_record *record) {
  if (__builtin_expect(worker->free_count == worker->free_limit, 0)) {
    nesti_cpu_spill(worker);
  }
  worker->free_records[worker->free_count++] = record;
}

/* Takes the newest record from the worker's own deque, if there is one. */
NESTI_CPU_INLINE bool nesti_cpu_pop(nesti_worker *worker, nesti_record **record) {
  const int64_t last = __atomic_load_n(&worker->bottom, __ATOMIC_RELAXED) - 1;
  *record = __atomic_load_n(&worker->slots[last & worker->mask], __ATOMIC_RELAXED);
  __atomic_store_n(&worker->bottom, last, __ATOMIC_SEQ_CST);
  return __builtin_expect(__atomic_load_n(&worker->top, __ATOMIC_SEQ_CST) < last, 1) ||
         nesti_cpu_contest_pop(worker, last);
}

/* The same, if it is a child of `frame`. A stack that got too deep leaves others on top. */
NESTI_CPU_INLINE bool nesti_cpu_pop_child(nesti_worker *worker, const nesti_record *frame,
                                          nesti_record **child) {
  if (!nesti_cpu_pop(worker, child)) {
    return false;
  }
  if (__builtin_expect((*child)->parent != frame, 0)) {
    nesti_cpu_put_back(worker, *child);
    return false;
  }
  return true;
}

NESTI_CPU_INLINE uintptr_t nesti_stack_pointer(void) {
#ifdef __x86_64__
  uintptr_t pointer; /* The builtin would cost every task a register. */
  __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
  return pointer;
#else
  return (uintptr_t)__builtin_frame_address(0);
#endif
}

NESTI_CPU_INLINE bool nesti_cpu_has_stack(const nesti_worker *worker) {
  return nesti_stack_pointer() > worker->stack_floor;
}

/* Whether the run is neither stopped nor watched. A nest_run begins with its flags. */
NESTI_CPU_INLINE bool nesti_cpu_is_plain_run(const nesti_worker *worker) {
  return __atomic_load_n((const unsigned *)worker->run, __ATOMIC_RELAXED) == 0;
}

NESTI_CPU_INLINE bool nesti_cpu_settle(nesti_worker *worker, nesti_record *record,
                                       nesti_outcome outcome) {
  if (__builtin_expect(outcome != 0, 0)) {
    return nesti_cpu_finish_frame(worker, record, outcome - 1);
  }
  nesti_cpu_free_record(worker, record);
  return true;
}

/* Runs a record of a plain run. */
NESTI_CPU_INLINE bool nesti_cpu_execute(nesti_worker *worker, nesti_record *record,
                                        const nesti_cpu_kind *kind) {
  if (__builtin_expect(record->form != 0, 0)) {
    return nesti_cpu_execute_slowly(worker, record);
  }
  return nesti_cpu_settle(worker, record, kind->run_one(worker, record));
}

/* Ends an instance: runs its first stage and a lone continuation, for as long as all goes well. */
NESTI_CPU_INLINE nesti_outcome nesti_cpu_join(const nest_task *t) {
  nesti_worker *worker = t->cpu.worker;
  nesti_record *frame = t->cpu.frame;
  const nesti_outcome outcome = nesti_cpu_end(t);
  if (outcome == 0 ||
      __builtin_expect(!nesti_cpu_has_stack(worker) || !nesti_cpu_is_plain_run(worker), 0)) {
    return outcome;
  }
  for (int64_t unfinished = t->cpu.pushed; unfinished > 0; unfinished--) {
    nesti_record *child = NULL;
    if (!nesti_cpu_pop_child(worker, frame, &child) ||
        !nesti_cpu_execute(worker, child, child->kind)) {
      return 1 + unfinished;
    }
  }
  if (t->cpu.later_count != 0) {
    if (t->cpu.later_count > 1 || !t->cpu.newest || !nesti_cpu_is_plain_run(worker)) {
      return 1;
    }
    frame->later = NULL;
    if (!nesti_cpu_execute(worker, t->cpu.newest, t->cpu.newest_kind)) {
      return 2;
    }
  }
  return t->cpu.owns_block;
}

/* Macros, because the body must be inlined into both, and C has no templates. */
#define NESTI_CPU_RUN_ONE(name, args_type)                                                         \
  static nesti_outcome nesti_one_##name(nesti_worker *worker, nesti_record *record) {              \
    nest_task t;                                                                                   \
    nesti_cpu_begin(&t, worker, record);                                                           \
    t.holds_something = t.cpu.owns_block = sizeof(args_type) > NESTI_RECORD_ARGS_BYTES;            \
    nesti_body_##name(&t, (const args_type *)nesti_cpu_args(record, sizeof(args_type)));           \
    return nesti_cpu_join(&t);                                                                     \
  }

#define NESTI_CPU_RUN_ROW(name, args_type)                                                         \
  static nesti_outcome nesti_row_##name(nest_task *next, nesti_record *record, int64_t x_end) {    \
    const args_type args = *(const args_type *)nesti_cpu_args(record, sizeof(args_type));          \
    const nest_task first = *next;                                                                 \
    const int64_t length = x_end - first.x;                                                        \
    nesti_outcome outcome = 0;                                                                     \
    int64_t step = 0;                                                                              \
    for (; step < length && outcome == 0; step++) {                                                \
      nest_task t;                                                                                 \
      nesti_cpu_begin_in_row(&t, &first, step);                                                    \
      nesti_body_##name(&t, &args);                                                                \
      outcome = nesti_cpu_end(&t);                                                                 \
    }                                                                                              \
    next->index += step;                                                                           \
    next->x += step;                                                                               \
    return outcome;                                                                                \
  }

#endif
