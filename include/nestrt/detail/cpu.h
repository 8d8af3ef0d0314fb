/* The CPU back end's fast paths, which are inlined into tasks. */
#ifndef NESTRT_DETAIL_CPU_H
#define NESTRT_DETAIL_CPU_H

#include <nestrt/detail/context.h>

#define NESTI_CPU_INLINE static inline __attribute__((always_inline, unused))
#define NESTI_SLOW NESTI_EXTERN __attribute__((cold))

enum {
  NESTI_RECORD_ARGS_BYTES = 96,
  NESTI_SMALL_SCRATCH_BYTES = 32,
  NESTI_RECORD_CACHE = 128,
  /* Instances that declare less scratch than this are admitted without a look at the arena, unless
   * the caller has set its size. */
  NESTI_NOTABLE_SCRATCH_BYTES = 65536
};

/* What is unusual about a record. Zero: one instance, and nothing to admit. */
enum {
  NESTI_FORM_GRID = 1,
  NESTI_FORM_PIECE = 2, /* A part of its parent's grid. */
  NESTI_FORM_ADMIT = 4
};

/* A spawn. It is also the frame of an instance: what its children report to. A free record has no
 * pending children, no later stages and no scratch. */
typedef struct nesti_record {
  const struct nesti_cpu_kind *kind;
  struct nesti_record *parent;
  nest_run *run;
  struct nesti_record *next;
  uint32_t form;
  bool starts_stage;
  uint16_t depth;  /* Only while it waits for admission. */
  int64_t pending; /* Atomic. */
  struct nesti_record *later;
  struct nesti_scratch_block *scratch;
  union {
    unsigned char bytes[NESTI_RECORD_ARGS_BYTES];
    void *elsewhere; /* Larger arguments lie in the record's scratch. */
  } args;
  unsigned char small_scratch[NESTI_SMALL_SCRATCH_BYTES];
  /* Only with NESTI_FORM_GRID or NESTI_FORM_PIECE. */
  nest_grid grid;
  int64_t end;
  union {
    int64_t begin;
    const struct nesti_event *slice; /* In the frame of an instance that is traced. */
  };
} __attribute__((aligned(64))) nesti_record;

/* The part of a worker that tasks touch. */
typedef struct nesti_worker {
  /* The owner's end of a Chase-Lev deque. Atomic. */
  int64_t bottom;
  nesti_record **slots;
  int64_t mask;
  /* A push at or above this takes the slow path. Others lower it, to hear of new work. Atomic. */
  int64_t limit;
  nest_run *run;
  void *team_memory;
  uintptr_t stack_floor; /* Below this, children are left in the deque. */
  int64_t free_count;
  int64_t free_limit;
  nesti_record *free_records[NESTI_RECORD_CACHE];
  int64_t top __attribute__((aligned(128))); /* The thieves' end. Atomic. */
} nesti_worker;

/* What an instance left behind: zero for nothing, else 1 + the number of its unfinished
 * children. Those that nobody has taken are at the bottom of the deque. */
typedef int64_t nesti_outcome;

typedef struct nesti_cpu_kind {
  nesti_outcome (*run_one)(nesti_worker *worker, nesti_record *record);
  /* Runs instances along x, from `*next` up to x = `x_end`, and advances `*next`. It stops early
   * after one that leaves something behind. */
  nesti_outcome (*run_row)(nest_task *next, nesti_record *record, int64_t x_end);
  const char *name;
  int32_t team;
  nesti_needs needs;
} nesti_cpu_kind;

/* The slow paths. Each fails the run if it cannot do its job. */
NESTI_SLOW bool nesti_cpu_refill(nesti_worker *worker, const nesti_cpu_kind *kind);
NESTI_EXTERN bool nesti_cpu_set_grid(nesti_worker *worker, nesti_record *record,
                                     const nest_grid *grid);
NESTI_EXTERN bool nesti_cpu_place_args(nesti_worker *worker, nesti_record *record, size_t bytes);
NESTI_SLOW bool nesti_cpu_push_slowly(nesti_worker *worker, nesti_record *record);
NESTI_EXTERN void *nesti_cpu_scratch(nesti_worker *worker, nesti_record *frame, int64_t count,
                                     size_t size);
/* Stand in for the body of a task that has only a CUDA one. */
NESTI_EXTERN nesti_outcome nesti_cpu_refuse_one(nesti_worker *worker, nesti_record *record);
NESTI_EXTERN nesti_outcome nesti_cpu_refuse_row(nest_task *next, nesti_record *record,
                                                int64_t x_end);
NESTI_SLOW void nesti_cpu_fail(nesti_worker *worker, const nesti_record *frame, int64_t index,
                               nest_status status, const char *message);

NESTI_CPU_INLINE bool nesti_cpu_try_push(nesti_worker *worker, nesti_record *record) {
  const int64_t bottom = __atomic_load_n(&worker->bottom, __ATOMIC_RELAXED);
  if (__builtin_expect(bottom >= __atomic_load_n(&worker->limit, __ATOMIC_RELAXED), 0)) {
    return false;
  }
  __atomic_store_n(&worker->slots[bottom & worker->mask], record, __ATOMIC_RELAXED);
  __atomic_store_n(&worker->bottom, bottom + 1, __ATOMIC_RELEASE);
  return true;
}

/* Frees the record if it cannot be pushed. */
NESTI_CPU_INLINE bool nesti_cpu_push(nesti_worker *worker, nesti_record *record) {
  return nesti_cpu_try_push(worker, record) || nesti_cpu_push_slowly(worker, record);
}

NESTI_CPU_INLINE nesti_record *
nesti_cpu_take_record(nesti_worker *worker, const nesti_cpu_kind *kind, nesti_record *parent) {
  if (__builtin_expect(worker->free_count == 0, 0) && !nesti_cpu_refill(worker, kind)) {
    return NULL;
  }
  nesti_record *record = worker->free_records[--worker->free_count];
  record->kind = kind;
  record->parent = parent;
  record->run = worker->run;
  record->form = kind->needs.scratch_bytes >= NESTI_NOTABLE_SCRATCH_BYTES ? NESTI_FORM_ADMIT : 0;
  return record;
}

NESTI_CPU_INLINE void *nesti_cpu_args(nesti_record *record, size_t bytes) {
  return bytes <= NESTI_RECORD_ARGS_BYTES ? record->args.bytes : record->args.elsewhere;
}

/* A record that lacks only its arguments, or NULL if there is nothing to spawn. */
NESTI_CPU_INLINE nesti_record *nesti_cpu_new_spawn(nesti_worker *worker, nesti_record *parent,
                                                   const nesti_cpu_kind *kind, nest_grid grid,
                                                   size_t args_bytes) {
  nesti_record *record = nesti_cpu_take_record(worker, kind, parent);
  if (!record) {
    return NULL;
  }
  const bool is_plain = grid.x == 1 && grid.y == 1 && grid.z == 1 && grid.team_bytes == 0 &&
                        grid.scratch_bytes == 0 && grid.spawns == 0 &&
                        (uint64_t)kind->needs.team_bytes <= NEST_MAX_TEAM_BYTES / 32;
  if (!is_plain) {
    const nest_grid in_memory = grid;
    if (!nesti_cpu_set_grid(worker, record, &in_memory)) {
      return NULL;
    }
  }
  if (args_bytes > NESTI_RECORD_ARGS_BYTES && !nesti_cpu_place_args(worker, record, args_bytes)) {
    return NULL;
  }
  return record;
}

NESTI_CPU_INLINE void nesti_cpu_submit(nest_task *t, nesti_record *record) {
  t->holds_something = true;
  if (!t->cpu.later_end) {
    t->cpu.pushed += nesti_cpu_push(t->cpu.worker, record);
    return;
  }
  record->next = NULL;
  record->starts_stage = t->cpu.new_stage;
  *t->cpu.later_end = record;
  t->cpu.later_end = &record->next;
  t->cpu.new_stage = false;
  t->cpu.later_count++;
}

NESTI_CPU_INLINE void nesti_cpu_next_stage(nest_task *t) {
  if (!t->cpu.later_end) {
    t->cpu.later_end = &t->cpu.frame->later;
  }
  t->cpu.new_stage = true;
}

NESTI_CPU_INLINE void *nesti_cpu_take_scratch(nest_task *t, int64_t count, size_t size) {
  t->holds_something = true;
  if (!t->cpu.took_small_scratch && (uint64_t)count <= NESTI_SMALL_SCRATCH_BYTES / size) {
    t->cpu.took_small_scratch = true;
    return t->cpu.frame->small_scratch;
  }
  t->cpu.owns_block = true;
  return nesti_cpu_scratch(t->cpu.worker, t->cpu.frame, count, size);
}

/* Field by field: after a memset, compilers no longer keep the struct in registers. */
NESTI_CPU_INLINE void nesti_cpu_clear(nest_task *t) {
  t->index = t->x = t->y = t->z = 0;
  t->scope = NESTI_WHOLE_TEAM;
  t->holds_something = false;
  t->cpu.later_end = NULL;
  t->cpu.pushed = 0;
  t->cpu.later_count = 0;
  t->cpu.newest = NULL;
  t->cpu.newest_kind = NULL;
  t->cpu.owns_block = false;
  t->cpu.new_stage = false;
  t->cpu.took_small_scratch = false;
}

NESTI_CPU_INLINE void nesti_cpu_begin(nest_task *t, nesti_worker *worker, nesti_record *frame) {
  nesti_cpu_clear(t);
  t->count = 1;
  t->team_memory = worker->team_memory;
  t->cpu.worker = worker;
  t->cpu.frame = frame;
}

NESTI_CPU_INLINE nesti_outcome nesti_cpu_end(const nest_task *t) {
  if (t->scope != NESTI_WHOLE_TEAM) {
    nesti_cpu_fail(t->cpu.worker, t->cpu.frame, t->index, NEST_ERROR_TASK,
                   "it left a team loop by return or goto, which hangs a team on a GPU");
  }
  return t->holds_something ? 1 + t->cpu.pushed : 0;
}

/* A copy whose fresh state the compiler can see. */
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
