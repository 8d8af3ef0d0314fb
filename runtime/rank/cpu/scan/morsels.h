/* A pass in which each worker has state of its own is a loop of one index for each worker. They
 * take morsels, or slices of the table, from a counter, so that a slow one does less. */
#ifndef NESTRT_RANK_CPU_SCAN_MORSELS_H
#define NESTRT_RANK_CPU_SCAN_MORSELS_H

#include "rank/cpu/scan/ranker.h"

typedef struct nesti_morsels {
  const nesti_ranker *ranker;
  int64_t count;
  int64_t most_for_one; /* How many a worker may take. Times the workers, at least `count`. */
  bool backwards;       /* They are taken from the end of the table. */
  _Atomic int64_t taken;
} nesti_morsels;

/* One worker's latest morsel. It starts zeroed. */
typedef struct nesti_morsel {
  int64_t begin;
  int64_t end;
  int64_t taken; /* How many the worker has had. */
} nesti_morsel;

/* Divides the table into as many morsels for each worker, of which any may take them all. */
void nesti_cut_morsels(const nesti_ranker *ranker, int64_t workers, nesti_morsels *morsels);

/* Moves `morsel` on to the next. Returns false if there is none for this worker, or if the ranker
 * is halted. */
bool nesti_take_morsel(nesti_morsels *morsels, nesti_morsel *morsel);

#endif
