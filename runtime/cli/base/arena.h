/* Memory in huge pages. With small ones, the faults of a large array cost as much as filling it. */
#ifndef NEST_RANK_ARENA_H
#define NEST_RANK_ARENA_H

#include "buffer.h"

/* As malloc, but zero bytes are allowed. */
void *allocate_array(size_t bytes);

/* Many arrays that share huge pages, and are freed together. Start from zeros. */
typedef struct arena {
  buffer slabs; /* Their addresses. */
  char *next;
  size_t left;
} arena;

/* NULL if memory is out. An array is aligned as the sizes of those before it allow. */
void *arena_take(arena *from, size_t bytes);
void arena_free(arena *used);

#endif
