#include "cpu/records.h"

#include "core/task_failure.h"
#include "cpu/scratch.h"
#include "cpu/trace.h"

#include <stdlib.h>

enum {
  SLAB_RECORDS = 1024,
  MOST_CACHED = 256,
  KEPT_SLABS = 8 /* A store with no more slabs than this is not worth trimming. */
};

typedef struct nesti_slab {
  nesti_record records[SLAB_RECORDS];
  struct nesti_slab *next;
} slab;

void nesti_records_init(nesti_cpu_pool *pool, int64_t capacity) {
  int64_t cache = capacity / 8 / pool->worker_count;
  cache = cache < 2 ? 2 : cache;
  cache = cache > MOST_CACHED ? MOST_CACHED : cache;
  for (int i = 0; i < pool->worker_count; i++) {
    pool->workers[i].fast.free_limit = cache;
  }
  /* What lies idle in caches must not count against the caller's capacity. */
  pool->records.limit = capacity + cache * pool->worker_count;
  pthread_mutex_init(&pool->records.lock, NULL);
}

size_t nesti_slabs_free(slab *slabs) {
  size_t bytes = 0;
  for (; slabs; bytes += sizeof *slabs) {
    slab *first = slabs;
    slabs = first->next;
    free(first);
  }
  return bytes;
}

bool nesti_records_take_slabs(nesti_cpu_pool *pool, slab **slabs) {
  nesti_record_store *store = &pool->records;
  int64_t cached = 0;
  for (int i = 0; i < pool->worker_count; i++) {
    for (const nesti_record *record = pool->workers[i].fast.free; record; record = record->next) {
      cached++;
    }
  }
  pthread_mutex_lock(&store->lock);
  const bool are_all_free = cached == store->issued;
  if (are_all_free) {
    *slabs = store->slabs;
    store->slabs = NULL;
    store->free = NULL;
    store->issued = store->slab_count = store->unused_in_slab = 0;
    for (int i = 0; i < pool->worker_count; i++) {
      pool->workers[i].fast.free = NULL;
      pool->workers[i].fast.free_count = 0;
    }
  }
  pthread_mutex_unlock(&store->lock);
  return are_all_free;
}

void nesti_records_destroy(nesti_cpu_pool *pool) {
  nesti_slabs_free(pool->records.slabs);
  pthread_mutex_destroy(&pool->records.lock);
}

int64_t nesti_records_left(nesti_cpu_pool *pool) {
  pthread_mutex_lock(&pool->records.lock);
  const int64_t left = pool->records.limit - pool->records.issued;
  pthread_mutex_unlock(&pool->records.lock);
  return left;
}

static nesti_record *issue(nesti_record_store *store) {
  nesti_record *record = store->free;
  if (record) {
    store->free = record->next;
    return record;
  }
  if (store->unused_in_slab == 0) {
    slab *fresh = aligned_alloc(_Alignof(slab), sizeof *fresh);
    if (!fresh) {
      return NULL;
    }
    fresh->next = store->slabs;
    store->slabs = fresh;
    store->slab_count++;
    store->unused_in_slab = SLAB_RECORDS;
  }
  record = &store->slabs->records[SLAB_RECORDS - store->unused_in_slab--];
  record->run = NULL;
  record->form = 0;
  record->pending = 0;
  record->later = NULL;
  record->scratch = NULL;
  return record;
}

bool nesti_cpu_refill(nesti_worker *fast, const nesti_cpu_kind *kind) {
  nesti_cpu_pool *pool = nesti_whole_worker(fast)->pool;
  nesti_record_store *store = &pool->records;
  pthread_mutex_lock(&store->lock);
  const bool is_full = store->issued == store->limit;
  for (int64_t i = 0; i < fast->free_limit / 2 && store->issued < store->limit; i++) {
    nesti_record *record = issue(store);
    if (!record) {
      break;
    }
    store->issued++;
    fast->free_count++;
    nesti_cpu_return_record(fast, record);
  }
  if (store->slab_count > KEPT_SLABS) {
    nesti_note_idle_memory(pool->runtime);
  }
  if (fast->run->span.trace) {
    nesti_trace_records(fast->run->span.trace, store->issued);
  }
  pthread_mutex_unlock(&store->lock);

  if (fast->free) {
    return true;
  }
  fast->free_count++; /* The caller lowers the count even for a record that it did not get. */
  if (is_full) {
    nesti_fail_queue_full(fast->run, kind->name);
  } else {
    nesti_run_fail(fast->run, NEST_ERROR_MEMORY, "no memory to spawn task '%s'", kind->name);
  }
  return false;
}

/* This counts the cache anew, without the borrowed records: with those, a deep stack would make
 * every free spill. The cache may then exceed its limit by their number, which the bound on the
 * stack keeps small. */
void nesti_cpu_spill(nesti_worker *fast) {
  nesti_record **end_of_kept = &fast->free;
  for (fast->free_count = 0; *end_of_kept && fast->free_count < fast->free_limit / 2;
       fast->free_count++) {
    end_of_kept = &(*end_of_kept)->next;
  }
  nesti_record *first = *end_of_kept;
  if (!first) {
    return;
  }
  *end_of_kept = NULL;
  nesti_record *last = first;
  int64_t count = 1;
  for (; last->next; last = last->next) {
    count++;
  }

  nesti_record_store *store = &nesti_whole_worker(fast)->pool->records;
  pthread_mutex_lock(&store->lock);
  last->next = store->free;
  store->free = first;
  store->issued -= count;
  pthread_mutex_unlock(&store->lock);
}

nesti_outcome nesti_cpu_queue_held(nesti_worker *fast, nesti_record *frame,
                                   const nesti_cpu_kind *kind, nesti_outcome outcome) {
  nesti_record *record = nesti_cpu_take_record(fast, kind, frame);
  if (record) {
    record->args = frame->args;
    record->next = NULL;
    frame->later = record;
  }
  return outcome;
}

void nesti_cpu_release_scratch(nesti_worker *fast, nesti_record *frame) {
  nesti_scratch_release(nesti_whole_worker(fast), frame);
}

bool nesti_cpu_place_args(nesti_worker *fast, nesti_record *record, size_t bytes) {
  record->args.elsewhere = nesti_scratch_take(nesti_whole_worker(fast), record, (int64_t)bytes);
  if (!record->args.elsewhere) {
    nesti_record_discard(nesti_whole_worker(fast), record);
    return false;
  }
  return true;
}
