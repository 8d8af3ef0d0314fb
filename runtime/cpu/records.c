#include "cpu/records.h"

#include "core/task_failure.h"
#include "cpu/scratch.h"
#include "trace/cpu.h"

#include <stdlib.h>

enum {
  SLAB_RECORDS = 1024
};

typedef struct nesti_slab {
  nesti_record records[SLAB_RECORDS];
  struct nesti_slab *next;
} slab;

void nesti_records_init(nesti_cpu_pool *pool, int64_t capacity) {
  int64_t cache = capacity / 8 / pool->worker_count;
  cache = cache < 2 ? 2 : cache;
  cache = cache > NESTI_RECORD_CACHE ? NESTI_RECORD_CACHE : cache;
  for (int i = 0; i < pool->worker_count; i++) {
    pool->workers[i].fast.free_limit = cache;
  }
  /* What lies idle in caches must not count against the caller's capacity. */
  pool->records.limit = capacity + cache * pool->worker_count;
  pthread_mutex_init(&pool->records.lock, NULL);
}

void nesti_records_destroy(nesti_cpu_pool *pool) {
  while (pool->records.slabs) {
    slab *first = pool->records.slabs;
    pool->records.slabs = first->next;
    free(first);
  }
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
    store->unused_in_slab = SLAB_RECORDS;
  }
  record = &store->slabs->records[SLAB_RECORDS - store->unused_in_slab--];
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
  while (fast->free_count < fast->free_limit / 2 && store->issued < store->limit) {
    nesti_record *record = issue(store);
    if (!record) {
      break;
    }
    store->issued++;
    fast->free_records[fast->free_count++] = record;
  }
  if (fast->run->span.trace) {
    nesti_trace_records(fast->run->span.trace, store->issued);
  }
  pthread_mutex_unlock(&store->lock);

  if (is_full) {
    nesti_fail_queue_full(fast->run, kind->name);
  } else if (fast->free_count == 0) {
    nesti_run_fail(fast->run, NEST_ERROR_MEMORY, "no memory to spawn task '%s'", kind->name);
  }
  return fast->free_count > 0;
}

void nesti_cpu_spill(nesti_worker *fast) {
  nesti_record_store *store = &nesti_whole_worker(fast)->pool->records;
  pthread_mutex_lock(&store->lock);
  while (fast->free_count > fast->free_limit / 2) {
    nesti_record *record = fast->free_records[--fast->free_count];
    record->next = store->free;
    store->free = record;
    store->issued--;
  }
  pthread_mutex_unlock(&store->lock);
}

void nesti_record_discard(nesti_cpu_worker *worker, nesti_record *record) {
  nesti_scratch_release(worker, record);
  record->pending = 0;
  nesti_cpu_free_record(&worker->fast, record);
}

bool nesti_cpu_set_grid(nesti_worker *fast, nesti_record *record, const nest_grid *grid) {
  const int64_t count = nesti_grid_count(*grid, record->kind->team, &record->kind->needs);
  if (count <= 0) {
    if (count < 0) {
      nesti_fail_bad_grid(fast->run, record->kind->name);
    }
    nesti_cpu_free_record(fast, record);
    return false;
  }
  record->form |= NESTI_FORM_GRID;
  if (grid->scratch_bytes >= NESTI_NOTABLE_SCRATCH_BYTES) {
    record->form |= NESTI_FORM_ADMIT;
  }
  record->grid = *grid;
  record->begin = 0;
  record->end = count;
  record->pending = count;
  return true;
}

bool nesti_cpu_place_args(nesti_worker *fast, nesti_record *record, size_t bytes) {
  record->args.elsewhere = nesti_scratch_take(nesti_whole_worker(fast), record, (int64_t)bytes);
  if (!record->args.elsewhere) {
    nesti_record_discard(nesti_whole_worker(fast), record);
    return false;
  }
  return true;
}
