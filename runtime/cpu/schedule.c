#include "cpu/schedule.h"

#include "core/system.h"
#include "cpu/admission.h"
#include "cpu/deque.h"
#include "cpu/execute.h"
#include "cpu/idle.h"
#include "cpu/priority.h"

#include <sched.h>

enum {
  SEARCH_NANOSECONDS = 100000,   /* A few times what it costs to sleep and be woken. */
  HEAD_START_NANOSECONDS = 2000, /* A few times what a steal costs. */
  PAUSES_PER_HEAD_START = 32,
  LOOKS_PER_YIELD = 64,
  LOOKS_FOR_A_SEARCHER = 32,
  /* The most stack that joins may use to call children. It is little, because workers also run on
   * callers' threads. */
  STACK_BYTES = 64 << 10
};

/* The state of a spin that yields the processor now and then, and gives up after
 * SEARCH_NANOSECONDS. */
typedef struct backoff {
  int looks;
  int64_t deadline;
} backoff;

/* Leaves the core to its other hardware thread for a moment. */
static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

static bool pause_and_go_on(backoff *search) {
  relax();
  if (++search->looks % LOOKS_PER_YIELD != 0) {
    return true;
  }
  sched_yield();
  const int64_t now = nesti_nanoseconds();
  if (search->deadline == 0) {
    search->deadline = now + SEARCH_NANOSECONDS;
  }
  return now < search->deadline;
}

static void add_waiting_run(nesti_cpu_pool *pool, nest_run *run) {
  pthread_mutex_lock(&pool->lock);
  nesti_queue_add(&pool->waiting, run);
  atomic_store(&pool->has_waiting, true);
  pthread_mutex_unlock(&pool->lock);
  nesti_announce_work(pool);
}

static nest_run *take_waiting_run(nesti_cpu_pool *pool, const nest_run *family) {
  if (!atomic_load(&pool->has_waiting)) {
    return NULL;
  }
  pthread_mutex_lock(&pool->lock);
  nest_run *run = nesti_queue_take(&pool->waiting, family);
  if (!pool->waiting.first) {
    atomic_store(&pool->has_waiting, false);
  }
  pthread_mutex_unlock(&pool->lock);
  return run;
}

void nesti_cpu_finish_stopped(nesti_backend *backend) {
  nesti_cpu_pool *pool = (nesti_cpu_pool *)backend;
  pthread_mutex_lock(&pool->lock);
  const nesti_run_queue stopped = nesti_queue_take_stopped(&pool->waiting);
  atomic_store(&pool->has_waiting, pool->waiting.first != NULL);
  pthread_mutex_unlock(&pool->lock);
  nesti_queue_finish(stopped);
  if (nesti_may_have_parked_stopped(pool)) {
    nesti_announce_work(pool);
  }
}

/* Returns whether the worker has a head start, after a short pause if so. */
static bool wait_on_head_start(const nesti_cpu_worker *worker) {
  const int64_t end = atomic_load_explicit(&worker->head_start_ends, memory_order_relaxed);
  const bool has_one = end != 0 && nesti_nanoseconds() < end;
  for (int i = 0; has_one && i < PAUSES_PER_HEAD_START; i++) {
    relax();
  }
  return has_one;
}

/* Between the victim and the thief's `family`, stolen work is visible in neither. Admission
 * must not take that for an idle pool, so the steal is bracketed by steal_phase. */
static nesti_record *steal_from(nesti_cpu_worker *thief, nesti_cpu_worker *victim,
                                const nest_run *family, bool may_demand) {
  if (wait_on_head_start(victim) || (nesti_deque_is_empty(victim) && nesti_heap_is_empty(victim))) {
    return NULL;
  }
  if (may_demand) {
    nesti_deque_demand(victim);
  }
  const uint64_t phase = atomic_load_explicit(&thief->steal_phase, memory_order_relaxed);
  atomic_store_explicit(&thief->steal_phase, phase + 1, memory_order_release);
  nesti_record *record = nesti_deque_steal(victim, family);
  if (!record) {
    record = nesti_heap_take(victim, family);
  }
  if (record) {
    atomic_store_explicit(&thief->family, record->run->family, memory_order_release);
  }
  atomic_store_explicit(&thief->steal_phase, phase + 2, memory_order_release);
  return record;
}

static nesti_record *steal(nesti_cpu_worker *thief, const nest_run *family, bool may_demand) {
  nesti_cpu_pool *pool = thief->pool;
  int victim = (int)(nesti_worker_random(thief) % (uint64_t)pool->worker_count);
  for (int i = 0; i < pool->worker_count; i++) {
    nesti_record *record = steal_from(thief, &pool->workers[victim], family, may_demand);
    if (record) {
      return record;
    }
    victim = victim + 1 == pool->worker_count ? 0 : victim + 1;
  }
  return NULL;
}

/* A run that has yet to begin, or else a record. */
typedef struct work {
  nest_run *run;
  nesti_record *record;
} work;

/* Whether a searcher should go to sleep, for borrow_searcher. */
static bool should_give_way(nesti_cpu_pool *pool) {
  const int wanted = atomic_load_explicit(&pool->places_wanted, memory_order_relaxed);
  return wanted > 0 && wanted > atomic_load(&pool->asleep);
}

/* Looks for work, and returns false if it finds none in time, or before a caller wants its place.
 * With `awaited`, it takes only that run's family's work, and stops when that run has finished. */
static bool search(nesti_cpu_worker *worker, const nest_run *awaited, work *found) {
  nesti_cpu_pool *pool = worker->pool;
  const nest_run *family = awaited ? awaited->family : NULL;
  backoff looking = {0};
  while (!atomic_load(awaited ? &awaited->finished : &pool->stopping)) {
    *found = (work){.run = take_waiting_run(pool, family)};
    if (!found->run) {
      /* It waits about as long as a demand takes before it makes one. */
      found->record = steal(worker, family, looking.looks >= LOOKS_PER_YIELD);
    }
    if (!found->run && !found->record) {
      found->record = nesti_unpark(worker, family);
    }
    if (found->run || found->record) {
      return true;
    }
    if ((!awaited && should_give_way(pool)) || !pause_and_go_on(&looking)) {
      break;
    }
  }
  return false;
}

/* The worker's own next record: from its deque, or else by priority. */
static nesti_record *take_own(nesti_cpu_worker *worker) {
  nesti_record *record = NULL;
  if (!nesti_deque_is_empty(worker) && nesti_cpu_pop(&worker->fast, &record)) {
    return record;
  }
  return nesti_heap_take_next(worker);
}

/* Does the work, and all that it leaves in the deque and the heap. */
static void perform(nesti_cpu_worker *worker, work found) {
  const nest_run *run = found.run ? found.run : found.record->run;
  atomic_store_explicit(&worker->family, run->family, memory_order_release);
  if (found.run) {
    nesti_take_head_start(worker, nesti_nanoseconds() + HEAD_START_NANOSECONDS);
  }
  nesti_current_worker = worker;
  worker->fast.stack_floor = nesti_stack_pointer() - STACK_BYTES;
  nesti_record *record = found.run ? nesti_root_record(worker, found.run) : found.record;
  if (record) {
    nesti_execute_detached(worker, record);
  } else {
    nesti_run_finish(found.run);
  }
  while ((record = take_own(worker))) {
    nesti_execute_detached(worker, record);
  }
  nesti_deque_skip_demanded(worker);
  nesti_current_worker = NULL;
  nesti_take_head_start(worker, 0);
  atomic_store(&worker->family, NULL);
}

void *nesti_worker_main(void *context) {
  nesti_cpu_worker *worker = context;
  nesti_cpu_pool *pool = worker->pool;
  nesti_stay_asleep(worker);
  while (!atomic_load(&pool->stopping)) {
    work found;
    if (search(worker, NULL, &found)) {
      nesti_stop_searching(pool);
      perform(worker, found);
      atomic_fetch_add(&pool->searching, 1);
    } else {
      nesti_sleep(worker);
    }
  }
  return NULL;
}

/* Pushes a new run's root straight on the calling worker's deque, if that is working for the same
 * family, as when one node of a graph starts the next. Not under limits that the caller set: a wide
 * graph would fill the queue. */
static bool start_here(nesti_cpu_pool *pool, nest_run *run) {
  nesti_cpu_worker *worker = nesti_current_worker;
  if (!worker || worker->pool != pool || pool->is_instrumented ||
      atomic_load_explicit(&worker->family, memory_order_relaxed) != run->family) {
    return false;
  }
  nest_run *interrupted = worker->fast.run;
  nesti_record *root = nesti_root_record(worker, run);
  const bool is_started = root && nesti_cpu_push(&worker->fast, root);
  worker->fast.run = interrupted;
  return is_started;
}

nest_status nesti_cpu_start(nesti_backend *backend, nest_run *run, bool then_help,
                            nest_error *error) {
  (void)error;
  nesti_cpu_pool *pool = (nesti_cpu_pool *)backend;
  if (pool->is_instrumented || run->span.trace) {
    atomic_fetch_or(&run->slow_path_flags, NESTI_RUN_INSTRUMENTED);
  }
  if (then_help) {
    run->backend_state = pool; /* Marks it as not begun, for nesti_cpu_help to begin. */
  } else if (!start_here(pool, run)) {
    add_waiting_run(pool, run);
  }
  return NEST_OK;
}

/* A caller can run its own run only in place of a sleeping worker. So this asks a searcher to go to
 * sleep, and borrows it; NULL if none does. Queueing the run instead would keep the searcher awake,
 * and every later run would be queued too. The first looks wait for a worker that has just ended a
 * run, and is not yet counted as a searcher. */
static nesti_cpu_worker *borrow_searcher(nesti_cpu_pool *pool) {
  nesti_cpu_worker *worker = NULL;
  backoff waiting = {0};
  atomic_fetch_add(&pool->places_wanted, 1);
  for (bool may_come = true; may_come && !worker;) {
    may_come = (waiting.looks < LOOKS_FOR_A_SEARCHER || atomic_load(&pool->searching) > 0) &&
               pause_and_go_on(&waiting);
    worker = nesti_borrow_worker(pool);
  }
  atomic_fetch_sub(&pool->places_wanted, 1);
  return worker;
}

void nesti_cpu_help(nesti_backend *backend, nest_run *run) {
  nesti_cpu_pool *pool = (nesti_cpu_pool *)backend;
  if (run->job_body) {
    return; /* A job has a thread of its own, which helps with the job's calls. */
  }
  bool has_begun = !run->backend_state;
  nesti_cpu_worker *worker = nesti_borrow_worker(pool);
  if (!worker && !has_begun) {
    worker = borrow_searcher(pool);
  }
  if (!worker && !has_begun) {
    add_waiting_run(pool, run);
    has_begun = true;
  }
  for (backoff waiting = {0}; !worker; worker = nesti_borrow_worker(pool)) {
    if (atomic_load(&run->finished) || !pause_and_go_on(&waiting)) {
      return;
    }
  }
  if (!has_begun) {
    perform(worker, (work){.run = run});
  }
  for (work found; search(worker, run, &found);) {
    perform(worker, found);
  }
  nesti_return_worker(worker);
}
