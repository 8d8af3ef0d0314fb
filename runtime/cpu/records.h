/* Records come from a worker's own cache, which trades batches with one shared store. */
#ifndef NESTRT_CPU_RECORDS_H
#define NESTRT_CPU_RECORDS_H

#include "cpu/pool.h"

/* Sizes the store and the workers' caches. */
void nesti_records_init(nesti_cpu_pool *pool, int64_t capacity);
void nesti_records_destroy(nesti_cpu_pool *pool);

/* Empties the store and the caches, and hands over their memory. Returns false, and does nothing,
 * if a record is in use. No worker may be awake. */
bool nesti_records_take_slabs(nesti_cpu_pool *pool, struct nesti_slab **slabs);

/* Returns how many bytes that frees. */
size_t nesti_slabs_free(struct nesti_slab *slabs);

/* How many more records the store can issue. */
int64_t nesti_records_left(nesti_cpu_pool *pool);

/* Returns records to the store, until the worker's cache is half full. */
void nesti_cpu_spill(nesti_worker *fast);

/* Frees a record that has no pending children, later stages or scratch. */
static inline void nesti_cpu_free_record(nesti_worker *fast, nesti_record *record) {
  record->form = 0;
  nesti_cpu_return_record(fast, record);
  if (NESTI_RARELY(++fast->free_count > fast->free_limit)) {
    nesti_cpu_spill(fast);
  }
}

/* Frees a record that has no children, whatever else it holds. */
static inline void nesti_record_discard(nesti_cpu_worker *worker, nesti_record *record) {
  if (record->scratch) {
    nesti_cpu_release_scratch(&worker->fast, record);
  }
  record->pending = 0;
  nesti_cpu_free_record(&worker->fast, record);
}

#endif
