/* A sample of the table's rows, as sorted items. Pruning and partitioning choose their methods from
 * it, so it affects speed, but never the result. */
#ifndef NESTRT_RANK_CPU_ENCODE_SAMPLE_H
#define NESTRT_RANK_CPU_ENCODE_SAMPLE_H

#include "rank/cpu/scan/ranker.h"

typedef struct nesti_sample {
  /* The items of the drawn rows that pass nesti_select, sorted. The caller releases them. */
  nesti_rank_item *items;
  int64_t count;         /* Of `items`. */
  int64_t draws;         /* How many rows were drawn, selected or not. */
  int64_t selected_rows; /* An estimate of how many rows of the whole table pass nesti_select. */
  bool improving;        /* Later rows tend to rank better. */
} nesti_sample;

/* Stratified sampling: divides `total` positions into `draws` equal parts, and picks a
 * pseudo-random one in part `index`. A fixed step could be fooled by periodic data. */
int64_t nesti_sample_place(int64_t total, int64_t draws, int64_t index);

/* Lists, in `list`, the table's rows that one `block` of a sample's `draws` picks. */
nesti_rows nesti_sample_rows(const nesti_ranker *ranker, int64_t draws, nesti_rows block,
                             int64_t *list);

/* Makes sure that `sample`, which starts zeroed, has at least `draws` draws. A smaller one is
 * replaced. */
bool nesti_take_sample(nesti_ranker *ranker, int64_t draws, nesti_sample *sample);

/* For a sample that was drawn in another way. Its items must have room for twice its draws. */
void nesti_sort_sample(const nesti_ranker *ranker, const nesti_sample *sample);

#endif
