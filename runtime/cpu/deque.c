#include "cpu/deque.h"

#include "core/system.h"
#include "cpu/idle.h"
#include "cpu/records.h"

#include <stdlib.h>

enum {
  FIRST_CAPACITY = 1024
};

static int64_t own_bottom(const nesti_cpu_worker *worker) {
  return __atomic_load_n(&worker->fast.bottom, __ATOMIC_RELAXED);
}

static bool grow(nesti_cpu_worker *worker, int64_t capacity) {
  nesti_ring *ring = calloc(1, sizeof *ring + (size_t)capacity * sizeof(nesti_record *));
  if (!ring) {
    return false;
  }
  ring->outgrown = atomic_load(&worker->ring);
  ring->mask = capacity - 1;
  for (int64_t i = nesti_deque_top(worker); i < own_bottom(worker) + worker->deferred_count; i++) {
    ring->slots[i & ring->mask] = worker->fast.slots[i & worker->fast.mask];
  }
  worker->fast.slots = ring->slots;
  worker->fast.mask = ring->mask;
  atomic_store(&worker->ring, ring);
  return true;
}

bool nesti_deque_init(nesti_cpu_worker *worker) {
  worker->fast.demanded = NESTI_STEAL_WINDOW;
  nesti_deque_move_window(&worker->fast);
  return grow(worker, FIRST_CAPACITY);
}

static void free_rings(nesti_ring *ring) {
  while (ring) {
    nesti_ring *outgrown = ring->outgrown;
    free(ring);
    ring = outgrown;
  }
}

void nesti_deque_destroy(nesti_cpu_worker *worker) {
  free_rings(atomic_load(&worker->ring));
}

void nesti_deque_shrink(nesti_cpu_worker *worker) {
  if (worker->fast.mask >= FIRST_CAPACITY && grow(worker, FIRST_CAPACITY)) {
    nesti_force_slow_push(worker); /* Its `limit` was for the larger ring. */
    nesti_ring *ring = atomic_load(&worker->ring);
    free_rings(ring->outgrown);
    ring->outgrown = NULL;
  }
}

bool nesti_deque_reserve(nesti_cpu_worker *worker, int64_t count) {
  const int64_t needed =
      own_bottom(worker) + worker->deferred_count - nesti_deque_top(worker) + count;
  int64_t capacity = worker->fast.mask + 1;
  if (needed <= capacity) {
    return true;
  }
  while (capacity < needed) {
    capacity *= 2;
  }
  if (!grow(worker, capacity)) {
    nesti_run_fail(worker->fast.run, NEST_ERROR_MEMORY, "no memory to queue the spawns of '%s'",
                   worker->fast.run->name);
    return false;
  }
  return true;
}

/* Publishes pushes on the slow path: resets `limit`, moves the window and the bottom, and wakes a
 * worker if one is needed. */
static void publish_slowly(nesti_cpu_worker *worker, int64_t bottom) {
  const int64_t limit = nesti_deque_top(worker) + worker->fast.mask + 1;
  __atomic_store_n(&worker->fast.limit, limit, __ATOMIC_SEQ_CST);
  nesti_deque_move_window(&worker->fast);
  __atomic_store_n(&worker->fast.bottom, bottom, __ATOMIC_SEQ_CST);
  nesti_announce_work(worker->pool);
}

static void publish(nesti_cpu_worker *worker, int64_t bottom) {
  nesti_deque_move_window(&worker->fast);
  if (bottom > __atomic_load_n(&worker->fast.limit, __ATOMIC_RELAXED)) {
    publish_slowly(worker, bottom);
  } else {
    __atomic_store_n(&worker->fast.bottom, bottom, __ATOMIC_RELEASE);
  }
}

static nesti_record *own_slot(const nesti_cpu_worker *worker, int64_t position) {
  return worker->fast.slots[position & worker->fast.mask];
}

static void store_slot(nesti_cpu_worker *worker, int64_t position, nesti_record *record) {
  __atomic_store_n(&worker->fast.slots[position & worker->fast.mask], record, __ATOMIC_RELAXED);
}

static void swap_slots(nesti_cpu_worker *worker, int64_t one, int64_t other) {
  nesti_record *record = own_slot(worker, one);
  store_slot(worker, one, own_slot(worker, other));
  store_slot(worker, other, record);
}

void nesti_cpu_put_back(nesti_worker *fast, nesti_record *record) {
  nesti_cpu_worker *worker = nesti_whole_worker(fast);
  const int64_t bottom = own_bottom(worker);
  if (worker->is_deferring) {
    store_slot(worker, bottom + worker->deferred_count++, record);
    return;
  }
  store_slot(worker, bottom, record);
  publish(worker, bottom + 1);
}

bool nesti_cpu_push_slowly(nesti_worker *fast, nesti_record *record) {
  nesti_cpu_worker *worker = nesti_whole_worker(fast);
  if (!nesti_deque_reserve(worker, 1)) {
    nesti_record_discard(worker, record);
    return false;
  }
  nesti_cpu_put_back(fast, record);
  return true;
}

void nesti_deque_defer_pushes(nesti_cpu_worker *worker) {
  worker->is_deferring = true;
  nesti_force_slow_push(worker);
}

void nesti_deque_publish_shuffled(nesti_cpu_worker *worker) {
  const int64_t bottom = own_bottom(worker);
  for (int64_t i = 1; i < worker->deferred_count; i++) {
    const int64_t other = (int64_t)(nesti_worker_random(worker) % (uint64_t)(i + 1));
    swap_slots(worker, bottom + i, bottom + other);
  }
  if (worker->deferred_count > 0) {
    publish(worker, bottom + worker->deferred_count);
  }
  worker->is_deferring = false;
  worker->deferred_count = 0;
}

static void raise_to(int64_t *position, int64_t least) {
  int64_t seen = __atomic_load_n(position, __ATOMIC_RELAXED);
  while (seen < least && !__atomic_compare_exchange_n(position, &seen, least, true,
                                                      __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
  }
}

/* Whoever moves the top demands that the window follow it. */
static bool take_top(nesti_worker *fast, int64_t top) {
  if (!__atomic_compare_exchange_n(&fast->top, &top, top + 1, false, __ATOMIC_SEQ_CST,
                                   __ATOMIC_SEQ_CST)) {
    return false;
  }
  raise_to(&fast->demanded, top + 1 + NESTI_STEAL_WINDOW);
  return true;
}

/* Reads the top after a fence, so that the load cannot pass the store that lowered the bottom. The
 * assembly is in AT&T and Intel syntax, since users' flags choose between them. */
static int64_t top_after_fence(nesti_worker *fast) {
#ifdef __x86_64__
  /* Compilers would use an exchange, whose result Intel's cores are slow to read back. */
  __asm__ volatile("lock or{q $0, -8(%%rsp)| qword ptr [rsp - 8], 0}" ::: "memory", "cc");
#else
  __atomic_store_n(&fast->bottom, fast->bottom, __ATOMIC_SEQ_CST);
#endif
  return __atomic_load_n(&fast->top, __ATOMIC_SEQ_CST);
}

bool nesti_cpu_contest_pop(nesti_worker *fast, int64_t last) {
  int64_t top = __atomic_load_n(&fast->top, __ATOMIC_ACQUIRE);
  if (top < last) {
    top = top_after_fence(fast);
  }
  if (top < last) {
    return true;
  }
  /* The only record goes to whoever moves the top, which needs no other fence. */
  const bool is_ours = top == last && take_top(fast, last);
  __atomic_store_n(&fast->bottom, last + 1, __ATOMIC_RELEASE);
  nesti_deque_move_window(fast);
  return is_ours;
}

/* This pops all the records at once, and pushes them again. Of those, a thief can still be taking
 * only the one at the top. */
void nesti_cpu_reverse_from(nesti_worker *fast, int64_t first) {
  nesti_cpu_worker *worker = nesti_whole_worker(fast);
  const int64_t end = own_bottom(worker);
  if (first >= end - 1) {
    return;
  }
  const int64_t top = nesti_cpu_lower_bottom(fast, first) ? first - 1 : top_after_fence(fast);
  const bool has_won_top = first <= top && top < end && take_top(fast, top);
  if (has_won_top) {
    store_slot(worker, end, own_slot(worker, top));
  }
  for (int64_t low = top < first ? first : top + 1, high = end - 1; low < high; low++, high--) {
    swap_slots(worker, low, high);
  }
  publish(worker, end + has_won_top);
}

static bool is_open_to_thieves(const nesti_worker *fast, int64_t position) {
  return position < __atomic_load_n(&fast->window_end, __ATOMIC_ACQUIRE) ||
         position < __atomic_load_n(&fast->granted, __ATOMIC_ACQUIRE);
}

/* A thief asks for half of the records, so that a long deque takes few demands. Without the
 * kernel's fence nothing is granted, and thieves wait until the owner moves the window. */
void nesti_deque_demand(nesti_cpu_worker *victim) {
  nesti_worker *fast = &victim->fast;
  const int64_t top = nesti_deque_top(victim);
  const int64_t count = __atomic_load_n(&fast->bottom, __ATOMIC_RELAXED) - top;
  int64_t demanded = __atomic_load_n(&fast->demanded, __ATOMIC_RELAXED);
  const bool is_under_way = demanded > top + NESTI_STEAL_WINDOW; /* Another thief's demand. */
  if (count <= 0 || is_under_way || is_open_to_thieves(fast, top)) {
    return;
  }
  const int64_t end = top + NESTI_STEAL_WINDOW + (count + 1) / 2;
  if (__atomic_compare_exchange_n(&fast->demanded, &demanded, end, false, __ATOMIC_SEQ_CST,
                                  __ATOMIC_RELAXED) &&
      nesti_fence_all_threads()) {
    raise_to(&fast->granted, end);
  }
}

void nesti_deque_skip_demanded(nesti_cpu_worker *worker) {
  const int64_t top =
      __atomic_load_n(&worker->fast.demanded, __ATOMIC_RELAXED) - NESTI_STEAL_WINDOW;
  if (top > own_bottom(worker)) {
    __atomic_store_n(&worker->fast.top, top, __ATOMIC_SEQ_CST);
    __atomic_store_n(&worker->fast.bottom, top, __ATOMIC_SEQ_CST);
  }
  nesti_deque_move_window(&worker->fast);
}

nesti_record *nesti_deque_steal(nesti_cpu_worker *victim, const nest_run *family) {
  const int64_t top = nesti_deque_top(victim);
  /* The bottom is read last: a position may have been popped, with no fence, before it opened. */
  if (!is_open_to_thieves(&victim->fast, top) ||
      top >= __atomic_load_n(&victim->fast.bottom, __ATOMIC_SEQ_CST)) {
    return NULL;
  }
  /* The family is read before the steal, and that is safe: it changes only when the deque is empty,
   * and then the top has moved, so the steal fails. */
  if (family && atomic_load(&victim->family) != family) {
    return NULL;
  }
  nesti_ring *ring = atomic_load(&victim->ring);
  nesti_record *record = __atomic_load_n(&ring->slots[top & ring->mask], __ATOMIC_RELAXED);
  if (!take_top(&victim->fast, top)) {
    return NULL;
  }
  nesti_force_slow_push(victim); /* That push moves the window. */
  return record;
}
