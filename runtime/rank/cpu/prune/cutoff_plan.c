#include "rank/cpu/prune/cutoff_plan.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/prune/best.h"
#include "rank/cpu/prune/cutoff.h"

#include <math.h>

enum {
  /* A cut-off that admits fewer of the sample's rows would be too noisy. */
  FEWEST_SAMPLED_WITHIN = 32,
  /* If the sample has fewer pairs of rows with the same key, pairs of neighbours are drawn. */
  FEWEST_PAIRS = 32,
  NEIGHBOUR_PAIRS = 256,
  NEIGHBOUR_GAP = 8,
  RARELY_PASSED = 16 /* Filters go first if they pass under one row in this many. */
};

/* A cut-off that lets more of the rows through is no better than a table of bounds. */
static const double LARGEST_LISTED_SHARE = 0.4;
static const double LARGEST_COUNTED_SHARE = 0.2;
/* A lower chance of a second round would cost more in candidates than it saves. */
static const double CHANCE_OF_A_SHORT_GROUP = 0.05;

/* How many candidates a group needs on average, if hardly any is to have fewer than k. Their number
 * is Poisson, so this is a quantile of a gamma distribution, here by Wilson and Hilferty's formula.
 */
static double candidates_per_group(double k, double groups) {
  const double surprise = 2 * log(groups / CHANCE_OF_A_SHORT_GROUP);
  const double deviations = sqrt(surprise - log(6.28 * surprise));
  const double root = 1 - 1 / (9 * k) + deviations / (3 * sqrt(k));
  return k * root * root * root;
}

/* Some of the sample's order codes. */
typedef struct quantiles {
  uint64_t best;
  uint64_t cutoff;
  uint64_t median;
} quantiles;

/* The cut-off is the `place`-th best code. `list` is storage for sample->count + 2 words. */
static quantiles find_quantiles(const nesti_item_layout *layout, const nesti_sample *sample,
                                int64_t place, uint64_t *list) {
  quantiles found = {.best = UINT64_MAX};
  list[1] = (uint64_t)sample->count;
  for (int64_t i = 0; i < sample->count; i++) {
    const uint64_t code = nesti_item_code(layout, sample->items[i]);
    list[2 + i] = code - (code == UINT64_MAX);
    found.best = code < found.best ? code : found.best;
  }
  nesti_best_cut(list, sample->count / 2, sample->count / 32);
  found.median = list[0];
  nesti_best_cut(list, place, 0);
  found.cutoff = list[0];
  return found;
}

/* Pairs of rows with the same key, and how many of them lie on opposite sides of the median. */
typedef struct pair_counts {
  int64_t all;
  int64_t split;
} pair_counts;

static pair_counts count_sampled_pairs(const nesti_item_layout *layout, const nesti_sample *sample,
                                       uint64_t median) {
  pair_counts pairs = {0, 0};
  int64_t size = 0;  /* Of the group so far, */
  int64_t worse = 0; /* and its rows beyond the median. */
  uint64_t previous = 0;
  for (int64_t i = 0; i < sample->count; i++) {
    const uint64_t key = nesti_item_key(layout, sample->items[i]);
    const int64_t goes_on = -(int64_t)(key == previous);
    const bool is_worse = nesti_item_code(layout, sample->items[i]) > median;
    size &= goes_on;
    worse &= goes_on;
    pairs.all += size;
    pairs.split += (size - worse) & -(int64_t)is_worse; /* A group's better rows come first. */
    size++;
    worse += is_worse;
    previous = key;
  }
  return pairs;
}

/* For rows that are clustered by key, of which a sample seldom has two. */
static pair_counts count_neighbour_pairs(nesti_ranker *ranker, uint64_t median) {
  int64_t list[2 * NEIGHBOUR_PAIRS];
  for (int64_t i = 0; i < NEIGHBOUR_PAIRS; i++) {
    list[2 * i] = nesti_sample_place(ranker->query->row_count - NEIGHBOUR_GAP, NEIGHBOUR_PAIRS, i);
    list[2 * i + 1] = list[2 * i] + NEIGHBOUR_GAP;
  }
  uint64_t words[2 * NEIGHBOUR_PAIRS];
  nesti_encode(ranker, &ranker->keys, (nesti_rows){0, list, 2 * NEIGHBOUR_PAIRS}, words);
  int count = 0;
  for (int i = 0; i < 2 * NEIGHBOUR_PAIRS; i += 2) {
    list[count] = list[i];
    list[count + 1] = list[i + 1];
    count += words[i] == words[i + 1] ? 2 : 0;
  }
  nesti_encode(ranker, &ranker->order, (nesti_rows){0, list, count}, words);
  pair_counts pairs = {count / 2, 0};
  for (int i = 0; i < count; i += 2) {
    pairs.split += (words[i] > median) != (words[i + 1] > median);
  }
  return pairs;
}

/* Whether the groups have like values. If they do, half of the pairs of rows within a group lie on
 * opposite sides of the overall median. This asks for 40%. */
static bool groups_are_alike(nesti_ranker *ranker, const nesti_sample *sample, uint64_t median) {
  pair_counts pairs = count_sampled_pairs(&ranker->layout, sample, median);
  if (pairs.all < FEWEST_PAIRS) {
    const pair_counts more = count_neighbour_pairs(ranker, median);
    pairs = (pair_counts){pairs.all + more.all, pairs.split + more.split};
  }
  return pairs.split * 5 > pairs.all * 2;
}

static int64_t count_within(const nesti_item_layout *layout, const nesti_sample *sample,
                            uint64_t cutoff) {
  int64_t within = 0;
  for (int64_t i = 0; i < sample->count; i++) {
    within += nesti_item_code(layout, sample->items[i]) <= cutoff;
  }
  return within;
}

/* Spreads the codes from `best` to `worst` over the grades. */
static nesti_bucket_map map_grades(uint64_t best, uint64_t worst) {
  int shift = 1;
  while ((worst >> shift) - (best >> shift) >= NESTI_NO_GRADE) {
    shift++;
  }
  return (nesti_bucket_map){shift, best >> shift, NESTI_NO_GRADE - 1};
}

bool nesti_plan_cutoff(nesti_ranker *ranker, const nesti_sample *sample, double groups,
                       double group_rows, int64_t most_bytes, nesti_prune_plan *plan) {
  const nest_query *query = ranker->query;
  nesti_cutoff *cutoff = &plan->cutoff;
  cutoff->filters_first = query->filter_count > 0 && sample->count * RARELY_PASSED < sample->draws;
  if (query->k <= NESTI_LONGEST_GRADE_LIST) {
    cutoff->list_length = 1 << nesti_bit_width((uint64_t)(query->k - 1) | 1);
  }
  const double share = candidates_per_group((double)query->k, groups) / group_rows;
  const double expected = fmax(share * (double)sample->count, FEWEST_SAMPLED_WITHIN);
  const double largest = cutoff->list_length > 0 ? LARGEST_LISTED_SHARE : LARGEST_COUNTED_SHARE;
  if (query->ties == NEST_TIES_DENSE || expected > largest * (double)sample->count ||
      nesti_cutoff_table_bytes(plan) > most_bytes / plan->workers) {
    return true;
  }
  /* The margin allows for the sample's own error. */
  const int64_t place = (int64_t)(expected + 1.5 * sqrt(expected));
  uint64_t *list = nesti_ranker_allocate(ranker, sample->count + 2, sizeof *list);
  if (!list) {
    return false;
  }
  const quantiles codes = find_quantiles(&ranker->layout, sample, place, list);
  nesti_ranker_release(ranker, list);
  cutoff->code = codes.cutoff;
  plan->has_cutoff = nesti_leading_test(ranker, &cutoff->code, &cutoff->test) &&
                     count_within(&ranker->layout, sample, cutoff->code) < 2 * place &&
                     groups_are_alike(ranker, sample, codes.median);
  cutoff->grades = map_grades(codes.best, cutoff->code);
  const int64_t candidates = place * sample->selected_rows / sample->count;
  plan->log_items = (cutoff->list_length > 0 ? 1 : 2) * candidates / plan->workers;
  return true;
}
