/* The list of one group's best order codes so far. It is kept only to know the group's bound: a
 * code that at least k of its rows match or beat, or UINT64_MAX until there is one. A row with a
 * higher code cannot be kept, whatever the tie method.
 *
 * A list is an array of words, `best`, in one of two forms. In both, best[0] is the bound.
 *   Sorted, for a small k:  the k best codes, the worst first.
 *   Unsorted:               the bound, a count, and up to 2k codes, cut back when full. */
#ifndef NESTRT_RANK_CPU_PRUNE_BEST_H
#define NESTRT_RANK_CPU_PRUNE_BEST_H

#include "rank/query.h"

enum {
  /* The largest k that has sorted lists. They are half the size, which matters in a table; but
   * each run must fill its list anew. */
  NESTI_SORTED_BEST_IN_TABLE = 12,
  NESTI_SORTED_BEST_IN_RUN = 8,
  /* Dense ties always need sorted lists, so are not pruned beyond this k. */
  NESTI_MOST_DISTINCT_BEST = 64
};

/* The form of the lists, which is the same for all the groups of a ranking. */
typedef struct nesti_best_rules {
  int64_t k;
  int64_t words; /* The length of one list. */
  bool sorted;
  bool distinct; /* A list holds no code twice, as dense ranks count values and not rows. */
  /* A new row that equals the bound can be dropped, because it comes after the k rows that set
   * it. */
  bool ties_lose;
} nesti_best_rules;

static inline nesti_best_rules nesti_best_rules_of(const nest_query *query, bool in_table,
                                                   bool ties_lose) {
  bool distinct = query->ties == NEST_TIES_DENSE;
  bool sorted =
      distinct || query->k <= (in_table ? NESTI_SORTED_BEST_IN_TABLE : NESTI_SORTED_BEST_IN_RUN);
  return (nesti_best_rules){query->k, sorted ? query->k : 2 + 2 * query->k, sorted, distinct,
                            ties_lose};
}

static inline void nesti_best_reset(nesti_best_rules rules, uint64_t *best) {
  for (int64_t i = 0; i < (rules.sorted ? rules.k : 1); i++) {
    best[i] = UINT64_MAX;
  }
  if (!rules.sorted) {
    best[1] = 0;
  }
}

/* The worst code that a further row may have and still be kept. */
static inline uint64_t nesti_best_limit(nesti_best_rules rules, const uint64_t *best) {
  /* UINT64_MAX is no bound at all, and nothing lies below 0. */
  const bool can_be_lowered = best[0] != 0 && best[0] != UINT64_MAX;
  return best[0] - (rules.ties_lose & can_be_lowered);
}

/* Whether a row with this code may be kept. */
static inline bool nesti_best_admits(nesti_best_rules rules, const uint64_t *best, uint64_t code) {
  const bool admits_a_tie = !rules.ties_lose | (code == UINT64_MAX);
  return (code < best[0]) | ((code == best[0]) & admits_a_tie);
}

/* Cuts an unsorted list back to its best codes, between k and k + slack of them, and lowers its
 * bound to match. */
void nesti_best_cut(uint64_t *best, int64_t k, int64_t slack);

/* Adds a row's code to a list. One that is no better than the bound changes nothing. */
static inline void nesti_best_add(nesti_best_rules rules, uint64_t *best, uint64_t code) {
  if (!rules.sorted) {
    uint64_t count = best[1];
    best[2 + count] = code;
    count += code < best[0];
    best[1] = count;
    if (count == 2 * (uint64_t)rules.k) {
      nesti_best_cut(best, rules.k, rules.k / 4);
    }
    return;
  }
  for (int64_t i = 0; rules.distinct && i < rules.k; i++) {
    code = best[i] == code ? UINT64_MAX : code;
  }
  uint64_t lowered = code < best[0] ? code : best[0];
  for (int64_t i = 1; i < rules.k; i++) {
    uint64_t next = best[i];
    best[i - 1] = lowered > next ? lowered : next;
    lowered = code < next ? code : next;
  }
  best[rules.k - 1] = lowered;
}

/* Cuts an unsorted list before it is full, so that its bound is close to the k-th best code. */
static inline void nesti_best_tighten(nesti_best_rules rules, uint64_t *best) {
  if (!rules.sorted && best[1] > (uint64_t)(rules.k + rules.k / 8)) {
    nesti_best_cut(best, rules.k, rules.k / 8);
  }
}

#endif
