/* A growable Chase-Lev deque. Its push is in detail/cpu.h, for tasks to inline. */
#ifndef NESTRT_CPU_DEQUE_H
#define NESTRT_CPU_DEQUE_H

#include "cpu/pool.h"

bool nesti_deque_init(nesti_cpu_worker *worker);
void nesti_deque_destroy(nesti_cpu_worker *worker);

/* Between these two, pushes stay out of sight. The second publishes them in a random order. */
void nesti_deque_hold(nesti_cpu_worker *worker);
void nesti_deque_publish_shuffled(nesti_cpu_worker *worker);

/* Takes the oldest record, if it belongs to `family` or that is NULL. */
nesti_record *nesti_deque_steal(nesti_cpu_worker *victim, const nest_run *family);

static inline bool nesti_deque_is_empty(const nesti_cpu_worker *worker) {
  return atomic_load(&worker->top) >= __atomic_load_n(&worker->fast.bottom, __ATOMIC_SEQ_CST);
}

/* Takes the newest record. Only for the owner. */
static inline nesti_record *nesti_deque_pop(nesti_cpu_worker *worker) {
  nesti_worker *fast = &worker->fast;
  const int64_t last = __atomic_load_n(&fast->bottom, __ATOMIC_RELAXED) - 1;
  nesti_record *record = __atomic_load_n(&fast->slots[last & fast->mask], __ATOMIC_RELAXED);
  __atomic_store_n(&fast->bottom, last, __ATOMIC_SEQ_CST);
  int64_t top = atomic_load(&worker->top);
  if (__builtin_expect(top < last, 1)) {
    return record;
  }
  /* The only record goes to whoever moves the top. */
  if (top > last || !atomic_compare_exchange_strong(&worker->top, &top, top + 1)) {
    record = NULL;
  }
  __atomic_store_n(&fast->bottom, last + 1, __ATOMIC_RELEASE);
  return record;
}

/* Pushes where a pop has just made room, or where nesti_deque_reserve has. */
void nesti_deque_put_back(nesti_cpu_worker *worker, nesti_record *record);

/* Makes room for `count` more records, or fails the worker's run. */
bool nesti_deque_reserve(nesti_cpu_worker *worker, int64_t count);

#endif
