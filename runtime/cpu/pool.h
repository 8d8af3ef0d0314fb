/* The CPU back end: a pool of workers, each with a deque that the others steal from. Read this file
 * first, for the state. backend.c has the table that the core calls.
 *
 * A spawn is a nesti_record (nestrt/detail/cpu.h). From a spawn to its child:
 *
 * 1. NEST_SPAWN fills in a record, and pushes it on the worker's deque (nesti_cpu_begin_spawn and
 *    nesti_cpu_end_spawn). A spawn of a later stage waits in its parent's frame instead.
 * 2. When the parent's function returns, its worker pops the record and calls the task's run_one:
 *    in nesti_cpu_join (nestrt/detail/cpu_entries.h) for one or two children, and else in
 *    execute.c. A spawn of many instances goes on to grid.c.
 * 3. Or an idle worker steals the record first (schedule.c), and runs it with
 *    nesti_execute_detached.
 * 4. Whoever finishes a frame's last child runs its next stage, or frees it and reports to its
 *    parent (nesti_cpu_finish_frame). The end of the root ends the run.
 *
 * idle.h puts workers to sleep, records.h and scratch.h manage memory, admission.h holds back what
 * may not fit, priority.h orders the spawns that have a priority, and check.h is the checking
 * mode. */
#ifndef NESTRT_CPU_POOL_H
#define NESTRT_CPU_POOL_H

#include "core/run_queue.h"
#include "core/runtime.h"

#include <nestrt/detail/cpu_entries.h>

enum {
  NESTI_SCRATCH_CLASSES = 9
};

typedef enum nesti_worker_state {
  NESTI_AWAKE,
  NESTI_ASLEEP,
  NESTI_BORROWED /* Its thread sleeps, while a caller that waits for a run works in its place. */
} nesti_worker_state;

/* A deque's array. Outgrown ones are kept, as a thief may still be reading them. */
typedef struct nesti_ring {
  struct nesti_ring *outgrown;
  int64_t mask;
  nesti_record *slots[];
} nesti_ring;

/* A worker's spawns that wait their turn by priority. The atomics can be read without the lock. */
typedef struct nesti_heap {
  pthread_mutex_t lock;
  nesti_record *root;
  atomic_bool has_records;
  _Atomic double best; /* The root's priority. */
} nesti_heap;

typedef struct nesti_cpu_worker {
  _Alignas(128) nesti_worker fast; /* The part that code inlined into tasks uses. */
  struct nesti_cpu_pool *pool;
  int number;
  uint64_t random;
  bool has_unparked; /* nesti_unpark has admitted the next instance already. */
  /* Bytes that are counted in the pool's arena_used, and not yet allocated. */
  int64_t arena_credit;
  struct nesti_scratch_block *spare_scratch[NESTI_SCRATCH_CLASSES];
  int spare_scratch_count[NESTI_SCRATCH_CLASSES];

  /* For the checking mode: pushes that lie beyond the deque's bottom, where thieves cannot see them
   * yet, and the scratch that the running instance has taken: what it holds now, and the most. */
  bool is_deferring;
  int64_t deferred_count;
  int64_t scratch_held;
  int64_t most_scratch_held;

  /* Odd from before a steal until `family` shows its result. Only this worker writes it. */
  _Atomic uint64_t steal_phase;

  /* What thieves read. */
  _Alignas(128) _Atomic(nesti_ring *) ring;
  /* The family of all the work in the deque and the heap. NULL while the worker is idle. */
  _Atomic(nest_run *) family;
  _Atomic int64_t head_start_ends; /* Until then, thieves keep away. 0 if there is none. */

  _Alignas(128) nesti_heap heap;

  /* Guarded by the pool's lock. */
  _Alignas(128) nesti_worker_state state;
  pthread_cond_t wake;
  pthread_t thread;
} nesti_cpu_worker;

/* The records that no worker's cache holds. They are allocated in slabs. */
typedef struct nesti_record_store {
  pthread_mutex_t lock;
  nesti_record *free;
  int64_t issued; /* In use, or in a worker's cache. */
  int64_t limit;
  struct nesti_slab *slabs;
  int64_t slab_count;
  int64_t unused_in_slab;
} nesti_record_store;

/* The records that are parked because their declared needs do not fit yet, and what running
 * instances have reserved. */
typedef struct nesti_admission {
  pthread_mutex_t lock;
  nesti_record *parked;
  atomic_int parked_count;
  /* The runtime's stop_count when `parked` was last seen to hold no record of a stopped run. */
  _Atomic uint64_t stops_seen;
  int64_t reserved_bytes;
  int64_t reserved_records;
} nesti_admission;

typedef struct nesti_cpu_pool {
  nesti_backend backend;
  nest_runtime *runtime;
  nesti_cpu_worker *workers;
  int worker_count;
  int started_count;
  /* In the checking mode, or under limits that the caller set: every run takes the slow path. */
  bool is_instrumented;
  bool has_chosen_arena; /* The caller set arena_bytes. */
  uint64_t check_seed;

  _Alignas(128) atomic_int searching; /* Workers that are awake, and looking for work. */
  atomic_int asleep;
  atomic_int places_wanted;              /* By callers that would borrow a worker, if one slept. */
  _Alignas(128) atomic_bool has_waiting; /* Whether `waiting` has a run, without the lock. */
  atomic_bool stopping;
  _Alignas(128) pthread_mutex_t lock;
  nesti_run_queue waiting; /* Runs that no worker has taken yet. */

  _Alignas(128) atomic_int_least64_t arena_used;
  nesti_record_store records;
  nesti_admission admission;
} nesti_cpu_pool;

_Static_assert(offsetof(nest_run, slow_path_flags) == 0 &&
                   (int)NESTI_STOPPED_FLAG == NESTI_RUN_STOPPED,
               "tasks read a run's flags without its type");

static inline nesti_cpu_worker *nesti_whole_worker(nesti_worker *fast) {
  return (nesti_cpu_worker *)fast;
}

/* xorshift64* */
static inline uint64_t nesti_worker_random(nesti_cpu_worker *worker) {
  worker->random ^= worker->random >> 12;
  worker->random ^= worker->random << 25;
  worker->random ^= worker->random >> 27;
  return (worker->random * UINT64_C(0x2545F4914F6CDD1D)) >> 16;
}

#endif
