/* Splitters: keys, drawn from a sample, that cut a sort into buckets of about equal size. A value
 * that is frequent gets a bucket to itself, which needs no sorting. */
#ifndef NESTRT_OPS_CPU_SPLITTERS_H
#define NESTRT_OPS_CPU_SPLITTERS_H

#include "ops/cpu/order.h"

enum {
  NESTI_MOST_BUCKETS = 2048,
  NESTI_SAMPLES_PER_BUCKET = 8,
  NESTI_MOST_CELLS = 1 << 16
};

/* A key's bucket is the number of splitters that are not above it. A table over equal cells of the
 * keys' range gives that number at the start of each cell, and a short search does the rest. */
typedef struct nesti_splitters {
  int64_t least;    /* The first splitter. */
  int64_t greatest; /* The last. */
  int cell_shift;
  int first_step; /* Of the search: a power of two. */
  int last_bucket;
  int64_t keys[2 * NESTI_MOST_BUCKETS];
  uint16_t cells[NESTI_MOST_CELLS];
  uint64_t sample[NESTI_MOST_BUCKETS * NESTI_SAMPLES_PER_BUCKET];
} nesti_splitters;

/* Chooses splitters for from 2 to `buckets` buckets. */
void nesti_choose_splitters(nesti_splitters *splitters, const nesti_sort_job *job, int buckets);

/* Writes the bucket of each of the job's values from `begin` up to `end` to buckets[begin] on. */
void nesti_find_buckets(const nesti_splitters *splitters, const nesti_sort_job *job, int64_t begin,
                        int64_t end, uint16_t *buckets);

#endif
