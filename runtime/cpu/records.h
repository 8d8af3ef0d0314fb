/* Records come from a worker's own cache, which trades batches with one shared store. */
#ifndef NESTRT_CPU_RECORDS_H
#define NESTRT_CPU_RECORDS_H

#include "cpu/pool.h"

/* Sizes the store and the workers' caches. */
void nesti_records_init(nesti_cpu_pool *pool, int64_t capacity);
void nesti_records_destroy(nesti_cpu_pool *pool);

/* How many more records the store can issue. */
int64_t nesti_records_left(nesti_cpu_pool *pool);

/* Frees a record that has no children, whatever else it holds. */
void nesti_record_discard(nesti_cpu_worker *worker, nesti_record *record);

#endif
