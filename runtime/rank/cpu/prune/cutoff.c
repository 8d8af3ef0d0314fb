#include "rank/cpu/prune/cutoff.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/prune/group_table.h"
#include "rank/cpu/scan/select.h"
#include "rank/cpu/sort/scatter.h"

#include <math.h>

enum {
  /* A cut-off that admits fewer of the sample's rows would be too noisy. */
  FEWEST_SAMPLED_WITHIN = 32,
  COUNTS_PER_PIECE = 1 << 15
};

/* A cut-off that lets more of the rows through is no better than the table alone. */
static const double LARGEST_SHARE = 0.25;
/* Up to this share, it is cheaper to sort all the rows within it than to offer them to a table. */
static const double LARGEST_SORTED_SHARE = 0.08;

/* The `place`-th best order code in the sample. `list` is storage for sample->count + 2 words. */
static uint64_t sampled_code(const nesti_item_layout *layout, const nesti_sample *sample,
                             int64_t place, uint64_t *list) {
  list[1] = (uint64_t)sample->count;
  for (int64_t i = 0; i < sample->count; i++) {
    uint64_t code = nesti_item_code(layout, sample->items[i]);
    list[2 + i] = code - (code == UINT64_MAX);
  }
  nesti_best_cut(list, place, 0);
  return list[0];
}

/* Whether the groups have like values. If they do, half of the pairs of rows within a group lie on
 * opposite sides of the overall median. This asks for 40%. */
static bool groups_are_alike(const nesti_item_layout *layout, const nesti_sample *sample,
                             uint64_t median) {
  int64_t pairs = 0;
  int64_t split_pairs = 0;
  int64_t sides[2] = {0, 0};
  for (int64_t i = 0; i < sample->count; i++) {
    nesti_rank_item item = sample->items[i];
    if (i > 0 && nesti_item_key(layout, item) != nesti_item_key(layout, sample->items[i - 1])) {
      sides[0] = sides[1] = 0;
    }
    bool side = nesti_item_code(layout, item) > median;
    pairs += sides[0] + sides[1];
    split_pairs += sides[!side];
    sides[side]++;
  }
  return split_pairs * 5 > pairs * 2;
}

static int64_t count_within(const nesti_item_layout *layout, const nesti_sample *sample,
                            uint64_t cutoff) {
  int64_t within = 0;
  for (int64_t i = 0; i < sample->count; i++) {
    within += nesti_item_code(layout, sample->items[i]) <= cutoff;
  }
  return within;
}

/* Whether the keys may be all the integers in a range, which is what lets the second round be
 * skipped. The margin allows for a rough estimate of the groups. */
static bool may_have_no_gaps(const nesti_ranker *ranker, double groups,
                             const nesti_prune_plan *plan) {
  return plan->method == NESTI_RANK_DENSE_TABLE && ranker->query->key_count == 1 &&
         !nesti_type_is_text(ranker->key_readers->type) && (double)plan->groups < 1.3 * groups + 64;
}

bool nesti_plan_cutoff(nesti_ranker *ranker, const nesti_sample *sample, double groups,
                       nesti_prune_plan *plan) {
  const nesti_item_layout *layout = &ranker->layout;
  double k = (double)ranker->query->k;
  /* The share of the rows that the cut-off should admit: k for each group, and 4.5 standard
   * deviations more, so that hardly any group is short. `place` adds one deviation for the sample's
   * own error. */
  double share = (k + 4.5 * sqrt(k) + 8) * groups / (double)sample->selected_rows;
  double expected = fmax(share * (double)sample->count, FEWEST_SAMPLED_WITHIN);
  int64_t place = (int64_t)(expected + sqrt(expected));
  bool notes_key_range = may_have_no_gaps(ranker, groups, plan);
  int64_t per_worker = 2 * place * sample->selected_rows / sample->count / plan->workers;
  bool feeds_table =
      expected > LARGEST_SORTED_SHARE * (double)sample->count || per_worker > 4 * plan->log_items;
  if (ranker->query->ties == NEST_TIES_DENSE || expected > LARGEST_SHARE * (double)sample->count ||
      (feeds_table && !notes_key_range)) {
    return true;
  }
  uint64_t *list = nesti_ranker_allocate(ranker, sample->count + 2, sizeof *list);
  if (!list) {
    return false;
  }
  uint64_t median = sampled_code(layout, sample, sample->count / 2, list);
  uint64_t cutoff = sampled_code(layout, sample, place, list);
  nesti_ranker_release(ranker, list);
  plan->has_cutoff = nesti_leading_test(ranker, &cutoff, &plan->cutoff_test) &&
                     count_within(layout, sample, cutoff) < 2 * place &&
                     groups_are_alike(layout, sample, median);
  plan->cutoff = cutoff;
  plan->notes_key_range = plan->has_cutoff && notes_key_range;
  plan->feeds_table = feeds_table;
  plan->log_items = plan->has_cutoff && !feeds_table ? per_worker : plan->log_items;
  return true;
}

/* The search for short groups with a dense table: counts each log's rows by key, and adds up the
 * counts. */
typedef struct short_groups_pass {
  const nesti_ranker *ranker;
  const nesti_item_list *logs;
  int64_t workers;
  nesti_short_groups *short_groups;
  int64_t *counts; /* Indexed by log * the number of buckets + bucket. */
  int64_t piece_count;
} short_groups_pass;

static void count_log(void *context, int64_t log_index, int worker) {
  (void)worker;
  const short_groups_pass *pass = context;
  const nesti_ranker *ranker = pass->ranker;
  nesti_item_list log = pass->logs[log_index];
  int64_t bucket_count = pass->short_groups->buckets.last + 1;
  int64_t *counts =
      memset(pass->counts + log_index * bucket_count, 0, (size_t)bucket_count * sizeof *counts);
  for (int64_t first = 0; first < log.count; first += NESTI_BLOCK_ROWS) {
    _Alignas(32) uint64_t keys[NESTI_BLOCK_ROWS];
    _Alignas(32) uint64_t codes[NESTI_BLOCK_ROWS];
    _Alignas(32) uint32_t buckets[NESTI_BLOCK_ROWS];
    int size = nesti_block(first, log.count).count;
    ranker->item_kernels->split_items(&ranker->layout, log.items + first, size, keys, codes);
    ranker->item_kernels->find_buckets(keys, 1, size, &pass->short_groups->buckets, buckets);
    nesti_count_buckets(buckets, size, counts);
  }
}

static bool is_short(const short_groups_pass *pass, int64_t bucket) {
  int64_t last = pass->short_groups->buckets.last;
  /* The first and last buckets mix all the keys beyond the table, so their counts prove nothing. */
  if (bucket == 0 || bucket >= last) {
    return true;
  }
  int64_t count = 0;
  for (int64_t log_index = 0; log_index < pass->workers; log_index++) {
    count += pass->counts[log_index * (last + 1) + bucket];
  }
  return count < pass->ranker->query->k;
}

static int64_t words_of(const nesti_short_groups *short_groups) {
  return short_groups->buckets.last / 32 + 1;
}

static void mark_short(void *context, int64_t piece, int worker) {
  (void)worker;
  const short_groups_pass *pass = context;
  int64_t words = words_of(pass->short_groups);
  int64_t end = words * (piece + 1) / pass->piece_count;
  for (int64_t word = words * piece / pass->piece_count; word < end; word++) {
    uint32_t bits = 0;
    for (int bit = 0; bit < 32; bit++) {
      bits |= (uint32_t)is_short(pass, 32 * word + bit) << bit;
    }
    pass->short_groups->bits[word] = bits;
  }
}

/* Notes whether the complete groups are one range of keys, which is cheaper to test than the
 * bitmap. */
static void look_for_complete_range(nesti_short_groups *short_groups) {
  int64_t first = INT64_MAX;
  int64_t last = 0;
  int64_t complete = 0;
  for (int64_t word = 0; word < words_of(short_groups); word++) {
    uint32_t others = ~short_groups->bits[word];
    if (others) {
      first = nesti_min(first, 32 * word + __builtin_ctz(others));
      last = 32 * word + nesti_bit_width(others) - 1;
      complete += __builtin_popcount(others);
    }
  }
  short_groups->complete_is_range = complete > 0 && complete == last - first + 1;
  short_groups->complete_range = (nesti_key_span){short_groups->buckets.first + (uint64_t)first,
                                                  short_groups->buckets.first + (uint64_t)last};
}

static inline uint64_t home_of(const nesti_short_groups *short_groups, uint64_t key) {
  return key * NESTI_KEY_HASH >> short_groups->hash_shift;
}

/* Counts a log's rows by key, in a hash table. A key that finds both of its slots taken goes
 * uncounted, and so is treated as short. */
static void count_hashed_keys(const nesti_item_layout *layout, nesti_item_list log,
                              const nesti_short_groups *short_groups, int64_t *counts) {
  for (int64_t i = 0; i < log.count; i++) {
    uint64_t key = nesti_item_key(layout, log.items[i]);
    uint64_t slot = home_of(short_groups, key);
    slot += counts[slot] > 0 && short_groups->complete_keys[slot] != key;
    if (counts[slot] == 0 || short_groups->complete_keys[slot] == key) {
      short_groups->complete_keys[slot] = key;
      counts[slot]++;
    }
  }
}

/* Leaves only the keys with at least k rows, and returns whether there are any. All other slots get
 * a copy of one of those, so that no key value is needed to mean "empty". */
static bool keep_complete_keys(uint64_t *keys, const int64_t *counts, int64_t slots, int64_t k) {
  int64_t first = 0;
  while (first < slots && counts[first] < k) {
    first++;
  }
  for (int64_t slot = 0; first < slots && slot < slots; slot++) {
    keys[slot] = keys[counts[slot] < k ? first : slot];
  }
  return first < slots;
}

/* The search for short groups with a hashed table. */
static bool find_complete_keys(nesti_ranker *ranker, const nesti_prune_plan *plan,
                               const nesti_item_list *logs, nesti_short_groups *short_groups) {
  int bits = nesti_bit_width((uint64_t)plan->groups) + 2;
  int64_t slots = ((int64_t)1 << bits) + 1;
  *short_groups = (nesti_short_groups){.hash_shift = 64 - bits};
  short_groups->complete_keys =
      nesti_ranker_allocate(ranker, slots, sizeof *short_groups->complete_keys);
  int64_t *counts = nesti_ranker_allocate(ranker, slots, sizeof *counts);
  if (!counts) {
    return false;
  }
  memset(counts, 0, (size_t)slots * sizeof *counts);
  for (int64_t log_index = 0; log_index < plan->workers; log_index++) {
    count_hashed_keys(&ranker->layout, logs[log_index], short_groups, counts);
  }
  if (!keep_complete_keys(short_groups->complete_keys, counts, slots, ranker->query->k)) {
    nesti_ranker_release(ranker, short_groups->complete_keys);
    short_groups->complete_keys = NULL;
  }
  nesti_ranker_release(ranker, counts);
  return true;
}

static void mark_short_keys(const nesti_short_groups *short_groups, const uint64_t *keys, int count,
                            nesti_mask *marked) {
  for (int begin = 0; begin < count; begin += 64) {
    uint64_t bits = 0;
    for (int64_t i = nesti_min(begin + 64, count) - 1; i >= begin; i--) {
      const uint64_t *home = short_groups->complete_keys + home_of(short_groups, keys[i]);
      bits = 2 * bits + ((home[0] != keys[i]) & (home[1] != keys[i]));
    }
    marked->words[begin / 64] = bits;
  }
}

bool nesti_find_short_groups(nesti_ranker *ranker, const nesti_prune_plan *plan,
                             const nesti_item_list *logs, nesti_short_groups *short_groups) {
  if (plan->method == NESTI_RANK_HASHED_TABLE) {
    return find_complete_keys(ranker, plan, logs, short_groups);
  }
  *short_groups = (nesti_short_groups){.buckets = nesti_dense_buckets(plan)};
  int64_t bucket_count = short_groups->buckets.last + 1;
  short_groups_pass pass = {ranker,        logs,
                            plan->workers, short_groups,
                            NULL,          1 + plan->workers * bucket_count / COUNTS_PER_PIECE};
  short_groups->bits =
      nesti_ranker_allocate(ranker, words_of(short_groups), sizeof *short_groups->bits);
  pass.counts = nesti_ranker_allocate(ranker, plan->workers * bucket_count, sizeof *pass.counts);
  bool done = pass.counts && nesti_ranker_for(ranker, plan->workers, count_log, &pass) &&
              nesti_ranker_for(ranker, pass.piece_count, mark_short, &pass);
  nesti_ranker_release(ranker, pass.counts);
  if (done) {
    look_for_complete_range(short_groups);
  }
  return done;
}

nesti_rows nesti_short_group_rows(nesti_ranker *ranker, const nesti_short_groups *short_groups,
                                  nesti_rows block, nesti_row_list *list) {
  if (!short_groups->complete_keys && !short_groups->bits) {
    return block;
  }
  _Alignas(32) uint64_t keys[NESTI_BLOCK_ROWS];
  nesti_mask marked = {{0}};
  nesti_encode(ranker, &ranker->keys, block, keys);
  if (short_groups->complete_keys) {
    mark_short_keys(short_groups, keys, block.count, &marked);
  } else if (short_groups->complete_is_range) {
    nesti_raw_range others =
        nesti_raw_between(short_groups->complete_range.min, short_groups->complete_range.max);
    ranker->scan_kernels->mark_outside(keys, block.count, &others, marked.words);
  } else {
    _Alignas(32) uint32_t buckets[NESTI_BLOCK_ROWS];
    ranker->item_kernels->find_buckets(keys, 1, block.count, &short_groups->buckets, buckets);
    ranker->scan_kernels->mark_members(buckets, block.count, short_groups->bits, marked.words);
  }
  return nesti_marked_rows(ranker, block, &marked, list);
}
