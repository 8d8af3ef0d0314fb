#include "rank/cpu/prune/plan.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/partition/partition.h"
#include "rank/cpu/prune/best.h"
#include "rank/cpu/prune/cutoff_plan.h"
#include "rank/cpu/prune/group_table.h"
#include "rank/cpu/prune/key_index.h"

#include <math.h>

enum {
  /* Pruning pays if a worker sees this many rows of a group for each that it keeps. */
  ROWS_PER_KEPT = 3,
  LOGGED_PER_KEPT = 4, /* A log starts with room for this many rows for each that is kept. */
  SHORTEST_RUN = 16,   /* Shorter runs of equal keys do not count as runs. */
  RUN_SAMPLES = 256,   /* How many rows are looked at to detect runs. */
  /* A dense table may have this many entries for each group that exists, and SMALL_TABLE more. */
  DENSE_ENTRIES_PER_GROUP = 8,
  SMALL_TABLE = 1 << 11,
  /* Its range is wider than the sample's by this many of the gaps between sampled keys. */
  MARGIN_IN_DRAWS = 8,
  /* The room in a table of hot keys, for each distinct key in the sample. */
  HOT_PER_SAMPLED_KEY = 3,
  WORKERS_PER_SAMPLE = 8, /* With n times as many workers, the plan's sample is n times smaller, */
  SMALL_SAMPLE = 1 << 11, /* down to this many draws. */
  MOST_SAMPLE_GROWTH = 5,
  MOST_GROUPS = 1 << 30
};

/* Statistics of the keys in a sample. */
typedef struct key_census {
  int64_t distinct;
  int64_t seen_once; /* Keys with exactly one sampled row. */
  int64_t seen_twice;
  int64_t in_heavy_groups; /* Sampled rows of groups that are surely worth pruning. */
  int64_t in_largest_group;
  uint64_t min;
  uint64_t max;
} key_census;

int64_t nesti_draws_to_plan(const nesti_ranker *ranker) {
  const nest_query *query = ranker->query;
  if (query->k > query->row_count / ROWS_PER_KEPT ||
      (query->ties == NEST_TIES_DENSE && query->k > NESTI_MOST_DISTINCT_BEST)) {
    return 0;
  }
  if (ranker->keys.bits == 0) {
    return query->filter_count > 0 ? 256 : 64;
  }
  /* The number of groups is estimated from keys that repeat in the sample. By the birthday bound,
   * that takes about its square root in draws. */
  const int64_t draws = nesti_max(nesti_draws_to_partition(ranker, query->row_count),
                                  (int64_t)(2.5 * sqrt((double)query->row_count)));
  /* One thread plans while the others wait. The more they are, the less a precise plan is worth. */
  const int64_t divisor = nesti_min(nesti_max(ranker->threads / WORKERS_PER_SAMPLE, 1), 4);
  return nesti_min(draws, nesti_max(draws / divisor, SMALL_SAMPLE));
}

/* A group is heavy if the sample suggests that it has at least `heavy_rows` rows in the table. */
static key_census count_keys(const nesti_item_layout *layout, const nesti_sample *sample,
                             int64_t heavy_rows) {
  int64_t heavy = nesti_max(3, heavy_rows * sample->count / sample->selected_rows);
  key_census census = {.min = nesti_item_key(layout, sample->items[0])};
  for (int64_t begin = 0, end = 1; begin < sample->count; begin = end++) {
    census.max = nesti_item_key(layout, sample->items[begin]);
    while (end < sample->count && nesti_item_key(layout, sample->items[end]) == census.max) {
      end++;
    }
    int64_t size = end - begin;
    census.distinct++;
    census.seen_once += size == 1;
    census.seen_twice += size == 2;
    census.in_heavy_groups += size >= heavy ? size : 0;
    census.in_largest_group = nesti_max(census.in_largest_group, size);
  }
  return census;
}

/* Estimates the share of the selected rows that lie in a run of equal keys with at least `reach`
 * rows to go. It compares sampled rows with the next, and with the one `reach` further on. Other
 * rows would mislead it, as interning gives them all one key. */
static double share_in_runs(nesti_ranker *ranker, const nesti_sample *sample, int64_t reach) {
  const int64_t draws = nesti_min(sample->count, RUN_SAMPLES);
  int64_t rows[2][RUN_SAMPLES];
  uint64_t keys[RUN_SAMPLES];
  int count = 0;
  for (int64_t i = 0; i < draws; i++) {
    const nesti_rank_item item = sample->items[nesti_sample_place(sample->count, draws, i)];
    keys[count] = nesti_item_key(&ranker->layout, item);
    rows[0][count] = nesti_item_row(&ranker->layout, item) + 1;
    rows[1][count] = nesti_item_row(&ranker->layout, item) + reach;
    count += rows[1][count] < ranker->query->row_count;
  }
  if (count == 0) {
    return 0;
  }
  uint64_t later[2][RUN_SAMPLES];
  for (int step = 0; step < 2; step++) {
    nesti_encode(ranker, &ranker->keys, (nesti_rows){0, rows[step], count}, later[step]);
  }
  int within = 0;
  for (int i = 0; i < count; i++) {
    within += keys[i] == later[0][i] && keys[i] == later[1][i];
  }
  return (double)within / count;
}

/* Half of the bytes that a ranking may use, by the bound in docs/ranking.md. The group tables get
 * one half, and the logs the other. */
static int64_t half_of_memory(const nesti_ranker *ranker, int64_t workers) {
  const nest_query *query = ranker->query;
  int64_t row_bytes = sizeof(nesti_rank_item);
  for (size_t number = 0; number < query->key_count + query->order_count; number++) {
    const nest_column *column = nesti_query_column(query, number);
    row_bytes += nesti_type_bits(column->type) / 8;
  }
  return (query->row_count * (row_bytes - 1) + (workers << 19)) / 2;
}

/* Whether the workers' group tables fit, with the plan's method and this many groups. */
static bool table_fits(const nesti_ranker *ranker, nesti_prune_plan plan, nesti_rank_method method,
                       double groups) {
  if (groups >= MOST_GROUPS) {
    return false;
  }
  plan.method = method;
  plan.groups = (int64_t)groups;
  const size_t bytes =
      nesti_group_table_bytes(&plan, nesti_best_rules_of(ranker->query, true, false));
  return (int64_t)bytes <= half_of_memory(ranker, plan.workers) / plan.workers;
}

/* Chao's estimator of the number of distinct keys. It is close if the groups are of like size, and
 * far too low if there is a long tail of rare keys. */
static double estimate_groups(const key_census *census) {
  double once = (double)census->seen_once;
  return (double)census->distinct + once * (once - 1) / (2 * (double)census->seen_twice + 2);
}

/* Whether heavy groups hold at least 40% of the rows. */
static bool has_heavy_groups(const key_census *census, const nesti_sample *sample) {
  return census->in_heavy_groups * 5 >= sample->count * 2;
}

/* Whether there are many rare keys beside the heavy groups, as in a Zipf distribution. */
static bool has_long_tail(const key_census *census, const nesti_sample *sample) {
  return has_heavy_groups(census, sample) && census->seen_once > 4 * census->seen_twice &&
         census->seen_once > sample->count / 50;
}

/* `room` is the table's capacity, and `groups` how many are expected. */
static void choose_table(const nesti_ranker *ranker, nesti_rank_method method, double room,
                         double groups, nesti_prune_plan *plan) {
  plan->method = method;
  plan->groups = (int64_t)room;
  plan->log_items = LOGGED_PER_KEPT * ranker->query->k * (int64_t)groups;
}

/* Plans a hashed table with room for only some keys, if heavy groups make that pay. It fills with
 * the first keys that a worker meets, which are likely to include the common ones. */
static bool plan_hot_keys(const nesti_ranker *ranker, const nesti_sample *sample,
                          const key_census *census, nesti_prune_plan *plan) {
  double groups = (double)(HOT_PER_SAMPLED_KEY * census->distinct);
  if (!has_heavy_groups(census, sample) ||
      !table_fits(ranker, *plan, NESTI_RANK_HOT_KEYS, groups)) {
    return false;
  }
  choose_table(ranker, NESTI_RANK_HOT_KEYS, groups, groups, plan);
  int64_t cold_rows = sample->selected_rows * census->seen_once / sample->count;
  plan->cold_log_items = (cold_rows + cold_rows / 4) / plan->workers + NESTI_BLOCK_ROWS;
  return true;
}

/* How many times smaller than the mean a cut-off should expect some groups to be. With groups of
 * one size, each is sampled 2 * seen_twice / seen_once times on average. If that is clearly below
 * the true mean, their sizes vary; and the smallest lie about as far below it again. */
static double smallness_of(const key_census *census, const nesti_sample *sample, double groups) {
  const double once = (double)census->seen_once + 1;
  const double twice = (double)census->seen_twice + 1;
  const double mean = (double)sample->count / groups;
  const double ratio = mean / (2 * twice / once);
  /* With a lower mean, few keys are seen twice if their rows are clustered. */
  const bool is_clear =
      mean > 1.5 && census->seen_once > 0 && ratio > 1 + 3 * sqrt(1 / once + 1 / twice);
  return is_clear ? fmin(ratio * ratio, 3) : 1;
}

/* What a sample suggests of all the keys. */
typedef struct key_estimate {
  uint64_t first; /* They lie in a range that begins here, */
  double span;    /* and is this long. */
  double groups;
  double small_group; /* The selected rows of one, allowing for the error of the estimate. */
  bool has_long_tail;
  bool is_dense; /* A table with an entry for the whole range is not too empty. */
  bool may_have_no_gaps;
} key_estimate;

static key_estimate estimate_keys(const key_census *census, const nesti_sample *sample) {
  const uint64_t seen = census->max - census->min;
  const uint64_t margin = seen / (uint64_t)nesti_min(sample->count / MARGIN_IN_DRAWS + 1, 256) + 16;
  key_estimate keys = {.first = census->min > margin ? census->min - margin : 0,
                       .span = (double)seen + 2 * (double)margin + 1,
                       .has_long_tail = has_long_tail(census, sample)};
  keys.groups = keys.has_long_tail ? keys.span : fmin(keys.span, estimate_groups(census));
  keys.is_dense = keys.span <= DENSE_ENTRIES_PER_GROUP * keys.groups + SMALL_TABLE;
  /* The error of Chao's estimate lies in the keys that were not seen. */
  const double error =
      (keys.groups - (double)census->distinct) / sqrt((double)census->seen_twice + 1);
  keys.may_have_no_gaps = keys.groups + 6 * error >= (double)seen + 1;
  keys.small_group = (double)sample->selected_rows / fmin(keys.span, keys.groups + 1.5 * error) /
                     smallness_of(census, sample, keys.groups);
  return keys;
}

/* Returns whether a cut-off pays; false also after a failure. */
static bool plan_cutoff(nesti_ranker *ranker, const nesti_sample *sample, const key_estimate *keys,
                        nesti_prune_plan *plan) {
  const double entries = keys->is_dense ? keys->span : nesti_slots_to_index(keys->groups);
  if (keys->has_long_tail || entries >= MOST_GROUPS) {
    return false;
  }
  plan->method = keys->is_dense ? NESTI_RANK_DENSE_TABLE : NESTI_RANK_HASHED_TABLE;
  plan->groups = (int64_t)entries;
  plan->first_key = keys->first;
  const nesti_reader *reader = ranker->key_readers;
  plan->cutoff.expects_no_gaps =
      keys->is_dense && keys->may_have_no_gaps && ranker->query->key_count == 1 &&
      !nesti_type_is_text(reader->type) && !nesti_type_is_float(reader->type) && !reader->nullable;
  const int64_t index_bytes = keys->is_dense ? 0 : 8 * plan->groups * (plan->workers + 1);
  const int64_t most_bytes = half_of_memory(ranker, plan->workers) - index_bytes;
  return nesti_plan_cutoff(ranker, sample, keys->groups, keys->small_group, most_bytes, plan) &&
         plan->has_cutoff;
}

/* Tries a dense table, then a hashed one, then hot keys. Returns whether one pays. */
static bool plan_table(const nesti_ranker *ranker, const nesti_sample *sample,
                       const key_census *census, const key_estimate *keys, nesti_prune_plan *plan) {
  const bool bounds_pay =
      keys->groups * (double)(ROWS_PER_KEPT * ranker->query->k * plan->workers) <=
      (double)sample->selected_rows;
  if (bounds_pay && keys->is_dense &&
      table_fits(ranker, *plan, NESTI_RANK_DENSE_TABLE, keys->span)) {
    choose_table(ranker, NESTI_RANK_DENSE_TABLE, keys->span, keys->groups, plan);
    plan->first_key = keys->first;
    return true;
  }
  const double room = 1.5 * keys->groups + 64;
  if (bounds_pay && table_fits(ranker, *plan, NESTI_RANK_HASHED_TABLE, room)) {
    choose_table(ranker, NESTI_RANK_HASHED_TABLE, room, keys->groups, plan);
    return true;
  }
  return plan_hot_keys(ranker, sample, census, plan);
}

nesti_prune_plan nesti_plan_second_round(const nesti_ranker *ranker, const nesti_prune_plan *first,
                                         int64_t groups) {
  nesti_prune_plan plan = *first;
  if (plan.method == NESTI_RANK_DENSE_TABLE && groups * DENSE_ENTRIES_PER_GROUP > plan.groups &&
      table_fits(ranker, plan, plan.method, (double)plan.groups)) {
    return plan;
  }
  plan.method = NESTI_RANK_HASHED_TABLE;
  plan.groups = groups;
  while (plan.groups > 1 && !table_fits(ranker, plan, plan.method, 1.5 * (double)plan.groups)) {
    plan.groups /= 2;
  }
  return plan;
}

/* If rows come clustered by key, changes the plan to keep one bound, for the current run, and
 * returns true. */
static bool plan_runs(nesti_ranker *ranker, const nesti_sample *sample, const key_census *census,
                      nesti_prune_plan *plan) {
  /* One very common key would look like runs. */
  if (census->in_largest_group >= sample->count / 3) {
    return false;
  }
  int64_t rows = ranker->query->row_count;
  int64_t k = ranker->query->k;
  int64_t reach = nesti_max(SHORTEST_RUN, 2 * k) * (rows / sample->selected_rows);
  double share = share_in_runs(ranker, sample, reach);
  if (share < 0.6) {
    return false;
  }
  double kept = (1.02 - share) * (double)rows / (double)reach * (double)k;
  plan->method = NESTI_RANK_RUNS;
  plan->groups = 0;
  plan->log_items = 8 * k + (int64_t)(2 * kept) / plan->workers;
  return true;
}

/* Chooses the method for a query with keys, and returns whether any pays. A cut-off is
 * fastest, then runs, then a table. */
static bool plan_keys(nesti_ranker *ranker, const nesti_sample *sample, nesti_prune_plan *plan) {
  key_census census =
      count_keys(&ranker->layout, sample, ROWS_PER_KEPT * ranker->query->k * plan->workers);
  const key_estimate keys = estimate_keys(&census, sample);
  return plan_cutoff(ranker, sample, &keys, plan) || plan_runs(ranker, sample, &census, plan) ||
         plan_table(ranker, sample, &census, &keys, plan);
}

/* If few rows are selected, a sample needs more draws to see keys repeat. */
static bool enlarge_thin_sample(nesti_ranker *ranker, nesti_sample *sample) {
  const double growth = sqrt((double)sample->draws / (double)(sample->count + 1));
  return ranker->keys.bits == 0 || growth < 2 ||
         nesti_take_sample(
             ranker, (int64_t)(fmin(growth, MOST_SAMPLE_GROWTH) * (double)sample->draws), sample);
}

bool nesti_plan_pruning(nesti_ranker *ranker, nesti_sample *sample, nesti_prune_plan *plan) {
  if (!enlarge_thin_sample(ranker, sample)) {
    return false;
  }
  int64_t k = ranker->query->k;
  int64_t workers = nesti_min(ranker->threads, nesti_slice_count(ranker, ranker->query->row_count));
  *plan = (nesti_prune_plan){.method = NESTI_RANK_ONE_GROUP,
                             .backwards = sample->improving,
                             .workers = workers,
                             .log_items = 8 * k};
  if (sample->count == 0 || sample->selected_rows / workers < ROWS_PER_KEPT * k ||
      (ranker->keys.bits > 0 && !plan_keys(ranker, sample, plan))) {
    plan->workers = 0;
    return ranker->status == NEST_OK;
  }
  plan->most_log_items = half_of_memory(ranker, workers) / (int64_t)sizeof(nesti_rank_item);
  const int64_t share = plan->most_log_items / workers;
  plan->cold_log_items = nesti_min(plan->cold_log_items, share * 3 / 4);
  plan->log_items =
      nesti_min(plan->log_items + 4 * (int64_t)NESTI_BLOCK_ROWS, share - plan->cold_log_items);
  return true;
}
