/* A cut-off is one order code, guessed from a sample, that serves as the bound of every group. It
 * suits groups that are large and have like values.
 *
 * The first round finds the candidates, which are the rows within the cut-off, as cheaply as a
 * filter would. Only their filter columns are read. Of every other row it merely notes the key, to
 * learn which groups exist. A group with k candidates is complete; the others are short, and a
 * second round must find the rest of their rows. So a bad cut-off costs time, but never loses a
 * row.
 *
 * For a small k, each worker lists the best k grades of each group's candidates, and logs only
 * those that enter a list. A grade is a code rounded to 16 bits, so that the lists fit in a cache.
 * For a larger k it counts and logs all the candidates. */
#ifndef NESTRT_RANK_CPU_PRUNE_CUTOFF_H
#define NESTRT_RANK_CPU_PRUNE_CUTOFF_H

#include "rank/cpu/prune/key_index.h"
#include "rank/cpu/prune/pass.h"
#include "rank/cpu/scan/select.h"

/* What the first round leaves for the second. */
typedef struct nesti_short_groups {
  nesti_key_index index;
  uint32_t *bits; /* A bit for each group, set if it is short or cold. */
  int64_t count;  /* Of the short groups. */
  bool has_cold;  /* Some keys may have had no group. */
} nesti_short_groups;

/* The bytes of one worker's table in the first round. */
int64_t nesti_cutoff_table_bytes(const nesti_prune_plan *plan);

/* The first round. Call nesti_release_short_groups afterwards, even if it fails. */
bool nesti_log_candidates(nesti_prune_pass *pass, nesti_short_groups *short_groups);
void nesti_release_short_groups(const nesti_ranker *ranker, nesti_short_groups *short_groups);

/* The second round's selection from a block: the rows of short groups that are beyond the cut-off,
 * and pass nesti_select. `number` is the worker's. */
nesti_rows nesti_rest_of_short_groups(const nesti_prune_pass *pass,
                                      nesti_short_groups *short_groups, int64_t number,
                                      nesti_rows block, nesti_row_list *list);

#endif
