/* The CPU back end's side of a spawn, which is inlined into tasks: take a record from the worker's
 * cache, fill it in, and push it on the worker's deque. cpu_entries.h has the join, and
 * runtime/cpu/pool.h the overview. */
#ifndef NESTRT_DETAIL_CPU_H
#define NESTRT_DETAIL_CPU_H

#include <nestrt/detail/context.h>

/* Marks the branch to a slow path. Marking the slow functions cold instead would make GCC treat the
 * joins as cold too. */
#define NESTI_RARELY(condition) __builtin_expect(!!(condition), 0)

enum {
  NESTI_RECORD_ARGS_BYTES = 96,
  NESTI_SMALL_SCRATCH_BYTES = 32,
  /* How many children the inlined join can run. Their records are "borrowed": taken from the cache
   * without lowering free_count, which is corrected only if they do not come straight back.
   * Counting them every time would add a sixth to a fork's cost. */
  NESTI_PAIR = 2,
  /* How many of a deque's oldest records are open to thieves: see runtime/cpu/deque.h. */
  NESTI_STEAL_WINDOW = 4,
  NESTI_STOPPED_FLAG = 1, /* In nesti_cpu_run_flags. */
};

/* The bits of a record's `form`. Zero is the fast case: one instance, which needs no admission. */
enum {
  NESTI_FORM_GRID = 1,     /* Several instances, or needs that the spawn declares. */
  NESTI_FORM_PIECE = 2,    /* A range split from its parent's grid, for a thief to take. */
  NESTI_FORM_ADMIT = 4,    /* It may have to wait for memory: see runtime/cpu/admission.h. */
  NESTI_FORM_AGAIN = 8,    /* A successor, which takes its frame's place. */
  NESTI_FORM_PRIORITY = 16 /* It has yet to wait its turn: see runtime/cpu/priority.h. */
};

/* A spawn that waits in a deque. While its instance runs, and until that instance's descendants
 * have finished, the same record is its "frame": what the children report to. Each instance of a
 * grid gets a separate frame.
 *
 * In a free record, `form`, `pending`, `later` and `scratch` are zero. */
typedef struct nesti_record {
  const struct nesti_cpu_kind *kind;
  struct nesti_record *parent; /* The frame that it reports to. NULL for the root of a run. */
  nest_run *run;
  struct nesti_record *next; /* In a cache, a `later` list, the parked list or a heap. */
  uint32_t form;
  bool starts_stage; /* In a `later` list: it is the first of its stage. */
  uint16_t depth;    /* Only while it waits for admission. */
  /* Atomic. A frame's unfinished children, or a grid's unfinished instances. */
  int64_t pending;
  struct nesti_record *later; /* The spawns of the stages that have not begun. */
  struct nesti_scratch_block *scratch;
  /* The spawn's arguments. The instance works on a copy, so that this space is free for the
   * arguments of a held continuation. */
  union {
    unsigned char bytes[NESTI_RECORD_ARGS_BYTES];
    void *elsewhere; /* Larger arguments lie in the record's scratch. */
  } args;
  union {
    unsigned char small_scratch[NESTI_SMALL_SCRATCH_BYTES];
    struct {
      double priority;
      struct nesti_record *child;
    } heap; /* Until a spawn with a priority begins. */
  };
  /* Only with NESTI_FORM_GRID or NESTI_FORM_PIECE. The instances from `begin` up to `end` have not
   * started. */
  nest_grid grid;
  union {
    int64_t end;
    int64_t step; /* Of a successor: how many steps of its loop came before it. */
  };
  union {
    int64_t begin;
    const struct nesti_event *slice; /* In the frame of an instance that is traced. */
  };
} __attribute__((aligned(64))) nesti_record;

NESTI_STATIC_ASSERT(offsetof(nesti_record, kind) == 0 &&
                        offsetof(nesti_record, parent) == sizeof(uintptr_t),
                    "nesti_cpu_borrow_record writes these two as one");

/* The part of a worker that inlined code touches. The rest is nesti_cpu_worker, in
 * runtime/cpu/pool.h. */
typedef struct nesti_worker {
  /* The owner's end of a Chase-Lev deque. Atomic, but for the owner's own reads. */
  int64_t bottom;
  int64_t window_end; /* Thieves may take the positions below this. Atomic. */
  nesti_record **slots;
  int64_t mask;
  /* Atomic. A push with `bottom` at or above this takes the slow path, which grows the deque,
   * moves the window and wakes sleepers. Thieves, and workers that go to sleep, lower it. */
  int64_t limit;
  nest_run *run; /* The run that the worker is working for now. */
  void *team_memory;
  /* Once the stack is below this address, joins leave children in the deque, and do not call
   * them. */
  uintptr_t stack_floor;
  nesti_record *free; /* A cache of records. */
  int64_t free_count; /* The cache's size, counting borrowed records. */
  int64_t free_limit;
  int64_t top __attribute__((aligned(128))); /* The thieves' end. Atomic. */
  /* Atomic, and never lowered. The positions below `demanded` are wanted for thieves, so their pops
   * have a fence. Thieves may take those below `granted`, whatever the window is. */
  int64_t demanded;
  int64_t granted;
} nesti_worker;

/* What is left to do after an instance: zero if nothing, and else 1 + the number of its unfinished
 * children, for nesti_cpu_finish_frame. Those that no thief has taken are at the bottom of the
 * deque. */
typedef int64_t nesti_outcome;

/* A task, as the CPU back end knows it. NEST_TASK defines one. */
typedef struct nesti_cpu_kind {
  nesti_outcome (*run_one)(nesti_worker *worker, nesti_record *record);
  /* Runs instances along x, from `*next` up to x = `x_end` and then any that it may claim, and
   * advances `*next`. It stops early after an instance whose outcome is not zero, and returns that.
   */
  nesti_outcome (*run_row)(nest_task *next, nesti_record *record, int64_t x_end);
  const char *name;
  int32_t team;
  uint32_t args_bytes;
  nesti_needs needs;
} nesti_cpu_kind;

/* The slow paths, in runtime/cpu. Each fails the run if it cannot do its job. */
NESTI_EXTERN bool nesti_cpu_refill(nesti_worker *worker, const nesti_cpu_kind *kind);
NESTI_EXTERN void nesti_cpu_refuse_grid(nesti_worker *worker, const nesti_cpu_kind *kind);
NESTI_EXTERN void nesti_cpu_refuse_args(nesti_worker *worker, const nesti_cpu_kind *kind);
NESTI_EXTERN bool nesti_cpu_place_args(nesti_worker *worker, nesti_record *record, size_t bytes);
NESTI_EXTERN bool nesti_cpu_push_slowly(nesti_worker *worker, nesti_record *record);
/* Gives the held continuation a record, as the frame's first later stage. It returns `outcome`
 * unchanged, so that a task can end with a tail call of it. */
NESTI_EXTERN nesti_outcome nesti_cpu_queue_held(nesti_worker *worker, nesti_record *frame,
                                                const nesti_cpu_kind *kind, nesti_outcome outcome);
NESTI_EXTERN void *nesti_cpu_scratch(nesti_worker *worker, nesti_record *frame, int64_t count,
                                     size_t size);
NESTI_EXTERN void nesti_cpu_release_early(nesti_worker *worker, nesti_record *frame, int64_t index,
                                          const void *memory, bool is_small);
NESTI_EXTERN void nesti_cpu_stop(nesti_worker *worker);
NESTI_EXTERN void nesti_cpu_count_open(nesti_worker *worker, int32_t change);
/* Stand in for the body of a task that has only a CUDA one. */
NESTI_EXTERN nesti_outcome nesti_cpu_refuse_one(nesti_worker *worker, nesti_record *record);
NESTI_EXTERN nesti_outcome nesti_cpu_refuse_row(nest_task *next, nesti_record *record,
                                                int64_t x_end);
NESTI_EXTERN void nesti_cpu_fail(nesti_worker *worker, const nesti_record *frame, int64_t index,
                                 nest_status status, const char *message);

/* Reads nest_run.slow_path_flags, the first field of a type that is not visible here. */
NESTI_CPU_INLINE unsigned nesti_cpu_run_flags(const nesti_worker *worker) {
  return __atomic_load_n((const unsigned *)worker->run, __ATOMIC_RELAXED);
}

NESTI_CPU_INLINE void nesti_cpu_set_bottom(nesti_worker *worker, int64_t bottom) {
  __atomic_store_n(&worker->bottom, bottom, __ATOMIC_RELEASE);
}

NESTI_CPU_INLINE bool nesti_cpu_try_push(nesti_worker *worker, nesti_record *record) {
  const int64_t bottom = worker->bottom;
  if (NESTI_RARELY(bottom >= __atomic_load_n(&worker->limit, __ATOMIC_RELAXED))) {
    return false;
  }
  __atomic_store_n(&worker->slots[bottom & worker->mask], record, __ATOMIC_RELAXED);
  nesti_cpu_set_bottom(worker, bottom + 1);
  return true;
}

/* Returns false, with the record freed and the run failed, if the deque cannot grow. */
NESTI_CPU_INLINE bool nesti_cpu_push(nesti_worker *worker, nesti_record *record) {
  return nesti_cpu_try_push(worker, record) || nesti_cpu_push_slowly(worker, record);
}

/* Takes a record from the cache, or returns NULL. Either way the caller must lower free_count by
 * one: at once, or later if the record does not come straight back (see NESTI_PAIR). */
NESTI_CPU_INLINE nesti_record *
nesti_cpu_borrow_record(nesti_worker *worker, const nesti_cpu_kind *kind, nesti_record *parent) {
  if (NESTI_RARELY(!worker->free) && !nesti_cpu_refill(worker, kind)) {
    return NULL;
  }
  nesti_record *record = worker->free;
  worker->free = record->next;
  /* Stores limit the speed of small forks. So the first two fields are written as one, and the run
   * only if it differs from that of the record's last use. */
  typedef uintptr_t two_fields __attribute__((vector_size(2 * sizeof(uintptr_t)), may_alias));
  const two_fields kind_and_parent = {(uintptr_t)kind, (uintptr_t)parent};
  *(two_fields *)record = kind_and_parent;
  if (NESTI_RARELY(record->run != worker->run)) {
    record->run = worker->run;
  }
  return record;
}

NESTI_CPU_INLINE nesti_record *
nesti_cpu_take_record(nesti_worker *worker, const nesti_cpu_kind *kind, nesti_record *parent) {
  worker->free_count--;
  return nesti_cpu_borrow_record(worker, kind, parent);
}

NESTI_CPU_INLINE void *nesti_cpu_args(nesti_record *record, size_t bytes) {
  return bytes <= NESTI_RECORD_ARGS_BYTES ? record->args.bytes : record->args.elsewhere;
}

NESTI_CPU_INLINE bool nesti_cpu_is_single(nest_grid grid) {
  return grid.x == 1 && grid.y == 1 && grid.z == 1 && grid.team_bytes == 0 &&
         grid.scratch_bytes == 0 && grid.spawns == 0;
}

NESTI_CPU_INLINE bool nesti_cpu_needs_admission(const nesti_cpu_kind *kind, nest_grid grid) {
  return kind->needs.scratch_bytes >= NESTI_NOTABLE_SCRATCH_BYTES ||
         grid.scratch_bytes >= NESTI_NOTABLE_SCRATCH_BYTES;
}

/* The number of instances. A grid that is not valid has none, and fails the run. */
NESTI_CPU_INLINE int64_t nesti_cpu_count(nesti_worker *worker, const nesti_cpu_kind *kind,
                                         nest_grid grid) {
  const int64_t count = nesti_grid_count(grid, kind->team, &kind->needs);
  if (NESTI_RARELY(count < 0)) {
    nesti_cpu_refuse_grid(worker, kind);
    return 0;
  }
  return count;
}

/* Borrows a record for a spawn, and fills in all but its arguments. NULL on failure. */
NESTI_CPU_INLINE nesti_record *nesti_cpu_new_spawn(nesti_worker *worker, nesti_record *parent,
                                                   const nesti_cpu_kind *kind, nest_grid grid,
                                                   int64_t count, size_t args_bytes) {
  nesti_record *record = nesti_cpu_borrow_record(worker, kind, parent);
  if (!record) {
    return NULL;
  }
  if (!nesti_cpu_is_single(grid)) {
    record->form = NESTI_FORM_GRID;
    record->grid = grid;
    record->begin = 0;
    record->end = count;
    record->pending = count;
  }
  if (nesti_cpu_needs_admission(kind, grid)) {
    record->form |= NESTI_FORM_ADMIT;
  }
  if (args_bytes > NESTI_RECORD_ARGS_BYTES && !nesti_cpu_place_args(worker, record, args_bytes)) {
    return NULL;
  }
  return record;
}

/* Counts a failed spawn as a child that was stolen and has finished. So the number of an instance's
 * children does not depend on failures, and is a constant to the compiler. */
NESTI_CPU_INLINE void nesti_cpu_write_off_child(nesti_record *frame) {
  __atomic_fetch_sub(&frame->pending, 1, __ATOMIC_RELAXED);
}

/* Called when a later spawn cannot be held. Moves the held continuation, if there is one, to the
 * frame's list of later stages, where the new spawn will follow it. */
NESTI_CPU_INLINE void nesti_cpu_stop_holding(nest_task *t) {
  nesti_record *frame = t->cpu.frame;
  if (t->cpu.held_kind) {
    nesti_cpu_queue_held(t->cpu.worker, frame, t->cpu.held_kind, 0);
    t->cpu.later_end = frame->later ? &frame->later->next : &frame->later;
    t->cpu.held_kind = NULL;
  }
  t->cpu.has_later = true;
}

/* Remembers a spawn of the first stage, for the inlined join. */
NESTI_CPU_INLINE void nesti_cpu_note_child(nest_task *t, const nesti_cpu_kind *plain_kind) {
  t->cpu.previous.record = t->cpu.newest.record;
  t->cpu.previous.plain_kind = t->cpu.newest.plain_kind;
  t->cpu.newest.record = t->cpu.unsent;
  t->cpu.newest.plain_kind = plain_kind;
  t->cpu.pushed++;
  if (!t->cpu.unsent) {
    nesti_cpu_write_off_child(t->cpu.frame);
  }
}

/* Where to write the arguments of a new spawn, or NULL. nesti_cpu_end_spawn follows them. `form` is
 * zero, NESTI_FORM_AGAIN or NESTI_FORM_PRIORITY. */
NESTI_CPU_INLINE void *nesti_cpu_begin_spawn(nest_task *t, const nesti_cpu_kind *kind,
                                             nest_grid grid, size_t args_bytes, uint32_t form) {
  if (NESTI_RARELY(args_bytes != kind->args_bytes)) {
    nesti_cpu_refuse_args(t->cpu.worker, kind);
    return NULL;
  }
  const int64_t count = nesti_cpu_count(t->cpu.worker, kind, grid);
  if (count == 0) {
    return NULL;
  }
  t->holds_something = true;
  const bool is_plain =
      form == 0 && nesti_cpu_is_single(grid) && !nesti_cpu_needs_admission(kind, grid);
  if (t->cpu.later_end) {
    const bool fits_in_frame = is_plain && args_bytes <= NESTI_RECORD_ARGS_BYTES;
    if (fits_in_frame && !t->cpu.held_kind && !t->cpu.has_later) {
      t->cpu.held_kind = kind;
      t->cpu.held_bytes = (uint32_t)args_bytes;
      t->cpu.new_stage = false;
      return t->cpu.frame->args.bytes;
    }
    nesti_cpu_stop_holding(t);
  }
  /* Only the first stage's first two records are borrowed. The others are counted at once. */
  if (t->cpu.later_end || t->cpu.pushed >= NESTI_PAIR) {
    t->cpu.worker->free_count--;
  }
  t->cpu.unsent = nesti_cpu_new_spawn(t->cpu.worker, t->cpu.frame, kind, grid, count, args_bytes);
  if (form != 0 && t->cpu.unsent) {
    t->cpu.unsent->form |= form;
  }
  if (!t->cpu.later_end) {
    nesti_cpu_note_child(t, is_plain ? kind : NULL);
  }
  return t->cpu.unsent ? nesti_cpu_args(t->cpu.unsent, args_bytes) : NULL;
}

/* Pushes a spawn of the first stage on the deque, where thieves can take it at once. One of a later
 * stage is added to the frame's list. */
NESTI_CPU_INLINE void nesti_cpu_end_spawn(nest_task *t) {
  nesti_record *record = t->cpu.unsent;
  if (!t->cpu.later_end) {
    if (t->cpu.pushed == 1) {
      t->cpu.first_position = t->cpu.worker->bottom;
    }
    if (!nesti_cpu_push(t->cpu.worker, record)) {
      nesti_cpu_write_off_child(t->cpu.frame);
    }
  } else if (!t->cpu.held_kind) {
    record->next = NULL;
    record->starts_stage = t->cpu.new_stage;
    *t->cpu.later_end = record;
    t->cpu.later_end = &record->next;
    t->cpu.new_stage = false;
  }
}

NESTI_CPU_INLINE void nesti_cpu_next_stage(nest_task *t) {
  if (!t->cpu.later_end) {
    t->cpu.later_end = &t->cpu.frame->later;
  }
  t->cpu.new_stage = true;
}

/* An instance's first small request is served from its frame, and the others from the arena. */
NESTI_CPU_INLINE void *nesti_cpu_take_scratch(nest_task *t, int64_t count, size_t size) {
  t->holds_something = true;
  if (!t->cpu.took_small_scratch && (uint64_t)count <= NESTI_SMALL_SCRATCH_BYTES / size) {
    t->cpu.took_small_scratch = t->cpu.holds_small_scratch = true;
    return t->cpu.frame->small_scratch;
  }
  t->cpu.owns_block = true;
  return nesti_cpu_scratch(t->cpu.worker, t->cpu.frame, count, size);
}

NESTI_CPU_INLINE void nesti_cpu_give_up_scratch(nest_task *t, const void *memory) {
  const bool is_small = t->cpu.holds_small_scratch && memory == t->cpu.frame->small_scratch;
  if (is_small) {
    t->cpu.holds_small_scratch = false;
  }
  /* In the checking mode, the frame keeps what is released for a while. */
  t->holds_something = t->cpu.owns_block = true;
  nesti_cpu_release_early(t->cpu.worker, t->cpu.frame, t->index, memory, is_small);
}

/* Resets `t` for a new instance. Field by field: after a memset, compilers no longer keep the
 * struct in registers. */
NESTI_CPU_INLINE void nesti_cpu_clear(nest_task *t) {
  t->index = t->x = t->y = t->z = 0;
  t->scope = NESTI_WHOLE_TEAM;
  t->holds_something = false;
  t->has_successor = false;
  t->cpu.later_end = NULL;
  t->cpu.pushed = 0;
  t->cpu.newest.record = t->cpu.previous.record = t->cpu.unsent = NULL;
  t->cpu.newest.plain_kind = t->cpu.previous.plain_kind = NULL;
  t->cpu.first_position = INT64_MIN;
  t->cpu.held_kind = NULL;
  t->cpu.held_bytes = 0;
  t->cpu.has_later = false;
  t->cpu.owns_block = false;
  t->cpu.new_stage = false;
  t->cpu.took_small_scratch = false;
  t->cpu.holds_small_scratch = false;
}

NESTI_CPU_INLINE void nesti_cpu_begin(nest_task *t, nesti_worker *worker, nesti_record *frame) {
  nesti_cpu_clear(t);
  t->count = 1;
  t->team_memory = worker->team_memory;
  t->cpu.worker = worker;
  t->cpu.frame = frame;
}

/* Sets `t` up for the instance `step` places after `first`. It is built anew for each, so that the
 * compiler can see that it has spawned nothing yet. */
NESTI_CPU_INLINE void nesti_cpu_begin_in_row(nest_task *t, const nest_task *first, int64_t step) {
  nesti_cpu_clear(t);
  t->index = first->index + step;
  t->count = first->count;
  t->x = first->x + step;
  t->y = first->y;
  t->z = first->z;
  t->team_memory = first->team_memory;
  t->cpu.worker = first->cpu.worker;
  t->cpu.frame = first->cpu.frame;
}

#endif
