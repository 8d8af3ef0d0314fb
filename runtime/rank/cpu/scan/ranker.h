/* scan/ is what every phase uses to pass over the table. Read this file first: it has the state of
 * one ranking, its memory and its parallel loops. reader.h reads a block of rows from a column,
 * and select.h applies the filters.
 *
 * A pass divides the table into slices, one for each index of a parallel loop, and a slice into
 * blocks of NESTI_BLOCK_ROWS rows.
 *
 * In all of rank/cpu, unless a function says otherwise, one that takes a writable ranker returns
 * false or NULL when it has recorded a failure there, or has found `wrong_guess` set. */
#ifndef NESTRT_RANK_CPU_SCAN_RANKER_H
#define NESTRT_RANK_CPU_SCAN_RANKER_H

#include "core/runtime.h"
#include "cpu/job_for.h"
#include "rank/backends.h"
#include "rank/cpu/scan/reader.h"
#include "rank/cpu/simd/code_kernels.h"
#include "rank/cpu/simd/item_kernels.h"
#include "rank/cpu/simd/scan_kernels.h"
#include "rank/cpu/simd/word_kernels.h"
#include "rank/filter.h"

enum {
  /* Scattering to more would write to more lines than the caches hold. */
  NESTI_MAX_PARTITIONS = 1024
};

/* How some columns' codes are packed into one 64-bit word that sorts as the columns do. See
 * encode/packing.h. */
typedef struct nesti_packing {
  struct nesti_field *fields;
  int field_count;
  int bits;   /* How many bits of the word are in use. */
  bool exact; /* Nothing was cut off, so rows with the same word are equal in all the columns. */
} nesti_packing;

/* One ranking in progress. */
typedef struct nesti_ranker {
  nest_run *job;
  nest_task *task; /* If not NULL, the ranking is part of this task, and `job` is the task's run. */
  const nest_query *query;
  const nesti_code_kernels *code_kernels;
  const nesti_item_kernels *item_kernels;
  const nesti_scan_kernels *scan_kernels;
  const nesti_word_kernels *word_kernels;
  nesti_rank_hooks *hooks;
  int threads;
  nest_status status; /* The first failure. After it, allocations and loops do nothing. */
  nest_error *error;
  uint32_t *ranks_by_row; /* If not NULL, the kept rows' ranks go here, and no result is made. */
  nesti_group_census *census; /* May be NULL. */
  const nesti_lines *lines;   /* If not NULL, these are the groups, and no result is made. */

  /* One for each column. These four arrays and the sets are one allocation, which begins here. */
  nesti_reader *key_readers;
  nesti_reader *order_readers;
  nesti_reader *filter_readers;
  nesti_filter_test *filter_tests; /* One for each filter; not set for a constant that is text. */

  nesti_packing keys;
  nesti_packing order;
  nesti_item_layout layout;
  /* A value did not fit the packing that a sample suggested, so the ranking must start again. */
  atomic_bool wrong_guess;
} nesti_ranker;

/* Sets up a ranker whose job, task, query, hooks, threads and error are filled in. Call
 * nesti_ranker_close afterwards even if it fails; that returns the ranking's status. */
bool nesti_ranker_open(nesti_ranker *ranker);
nest_status nesti_ranker_close(nesti_ranker *ranker);

/* Uninitialised memory for `count` elements. It returns NULL after any earlier failure too, so a
 * caller need only check the last of several allocations. For the job's thread, not for loop
 * bodies. */
void *nesti_ranker_allocate(nesti_ranker *ranker, int64_t count, size_t size);
void nesti_ranker_release(const nesti_ranker *ranker, void *memory);

/* A parallel loop, as nesti_job_for. It also returns false, with no failure, once `wrong_guess` is
 * set. */
bool nesti_ranker_for(nesti_ranker *ranker, int64_t count, nesti_loop_body body, void *context);

/* Ranks `query` instead of the ranker's own, to the same destination. driver.c defines this and the
 * next, which let encode/ start a ranking from within one. */
bool nesti_rank_nested(nesti_ranker *ranker, const nest_query *query, nesti_result **result);

/* Ranks `query` as a step of this ranking, and stores the rank of each kept row in ranks[row]. */
bool nesti_rank_rows(nesti_ranker *ranker, const nest_query *query, uint32_t *ranks);

/* Whether a cancellation or a wrong guess has made more work useless. Long loops ask between
 * blocks. */
static inline bool nesti_ranker_halted(const nesti_ranker *ranker) {
  return nesti_run_stopped(ranker->job) ||
         atomic_load_explicit(&ranker->wrong_guess, memory_order_relaxed);
}

/* How many slices a pass over `rows` rows has: enough to balance the workers, or one if waking a
 * worker would take longer than the pass. */
int64_t nesti_slice_count(const nesti_ranker *ranker, int64_t rows);

/* The first row of a slice, which is the start of a block. With slice == slice_count, it gives
 * `rows`. */
int64_t nesti_slice_begin(int64_t rows, int64_t slice_count, int64_t slice);

/* The block of rows that begins at `first`, cut short at `end`. */
static inline nesti_rows nesti_block(int64_t first, int64_t end) {
  return (nesti_rows){first, NULL, (int)nesti_min(NESTI_BLOCK_ROWS, end - first)};
}

#endif
