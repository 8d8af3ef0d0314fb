/* A growable Chase-Lev deque: the owner pushes and pops at the bottom, and thieves take from the
 * top. The owner's fast paths are in nestrt/detail/cpu.h and cpu_entries.h.
 *
 * A pop needs a fence only if a thief may be taking the same record. So thieves keep to a "window"
 * of the few oldest positions, and pops beyond it have no fence. Whoever takes the oldest record
 * demands one more position. The owner's pops respect a demand from when they see it, and its slow
 * paths tell thieves so, by moving the window. If the window is used up while the owner is busy in
 * a task, a thief demands many positions, and has the kernel run the owner's fence for it. */
#ifndef NESTRT_CPU_DEQUE_H
#define NESTRT_CPU_DEQUE_H

#include "cpu/pool.h"

bool nesti_deque_init(nesti_cpu_worker *worker);
void nesti_deque_destroy(nesti_cpu_worker *worker);

/* Returns an empty deque to its first size. No worker may be awake. */
void nesti_deque_shrink(nesti_cpu_worker *worker);

/* For the checking mode. Between these two calls, pushes are hidden from thieves; the second
 * publishes them in a random order. */
void nesti_deque_defer_pushes(nesti_cpu_worker *worker);
void nesti_deque_publish_shuffled(nesti_cpu_worker *worker);

/* Has the owner's pops treat further positions as open to thieves, if they have emptied the window.
 * It interrupts every thread of the process, and takes microseconds. */
void nesti_deque_demand(nesti_cpu_worker *victim);

/* Moves the worker's own empty deque past the positions that thieves have demanded. */
void nesti_deque_skip_demanded(nesti_cpu_worker *worker);

/* Takes the oldest record, if it is open to thieves, and belongs to `family` or that is NULL. */
nesti_record *nesti_deque_steal(nesti_cpu_worker *victim, const nest_run *family);

static inline int64_t nesti_deque_top(const nesti_cpu_worker *worker) {
  return __atomic_load_n(&worker->fast.top, __ATOMIC_SEQ_CST);
}

/* For the deque's owner. */
static inline int64_t nesti_deque_length(const nesti_cpu_worker *worker) {
  return worker->fast.bottom - nesti_deque_top(worker);
}

static inline bool nesti_deque_is_empty(const nesti_cpu_worker *worker) {
  return nesti_deque_top(worker) >= __atomic_load_n(&worker->fast.bottom, __ATOMIC_SEQ_CST);
}

/* Opens all that is demanded to thieves. For the deque's owner, whose later pops respect it. */
static inline void nesti_deque_move_window(nesti_worker *fast) {
  const int64_t end = __atomic_load_n(&fast->demanded, __ATOMIC_RELAXED);
  __atomic_store_n(&fast->window_end, end, __ATOMIC_RELEASE);
}

/* Takes the newest record from the worker's own deque, if there is one. */
static inline bool nesti_cpu_pop(nesti_worker *fast, nesti_record **record) {
  const int64_t last = fast->bottom - 1;
  *record = __atomic_load_n(&fast->slots[last & fast->mask], __ATOMIC_RELAXED);
  nesti_deque_move_window(fast);
  return nesti_cpu_claim(fast, last);
}

/* A push that cannot fail, since a pop or nesti_deque_reserve has just made room. */
void nesti_cpu_put_back(nesti_worker *fast, nesti_record *record);

/* Makes room for `count` more records, or fails the worker's run. */
bool nesti_deque_reserve(nesti_cpu_worker *worker, int64_t count);

#endif
