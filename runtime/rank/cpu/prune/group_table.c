#include "rank/cpu/prune/group_table.h"

#include "rank/cpu/scan/select.h"
#include "rank/cpu/simd/key_hash.h"

enum {
  COLD = 0, /* The group of a key that has no room. */
  ROOMY_SLOTS = 1 << 15,
  CACHED_BYTES = 1 << 20 /* Bounds that take more are prefetched. */
};

static int64_t slots_for(const nesti_prune_plan *plan) {
  if (plan->method != NESTI_RANK_HASHED_TABLE && plan->method != NESTI_RANK_HOT_KEYS) {
    return 0;
  }
  /* A key that is not in its home slot costs a mispredicted branch, so small tables are kept
   * emptier. */
  return nesti_max(2 * plan->groups, nesti_min(4 * plan->groups, ROOMY_SLOTS)) +
         NESTI_FEWEST_HOMES + NESTI_MOST_PROBES;
}

size_t nesti_group_table_bytes(const nesti_prune_plan *plan, nesti_best_rules rules) {
  const size_t slots = (size_t)slots_for(plan);
  const size_t lists = (size_t)plan->groups + 2;
  const size_t bytes = slots * sizeof(nesti_keyed_bound) + lists * (size_t)rules.words * 8 +
                       (slots > 0 ? slots : lists) * sizeof(uint32_t);
  return (bytes + 127) & ~(size_t)127;
}

nesti_group_table nesti_make_group_table(const nesti_ranker *ranker, const nesti_prune_plan *plan,
                                         nesti_best_rules rules, void *memory) {
  const int64_t slots = slots_for(plan);
  nesti_group_table table = {.ranker = ranker, .plan = plan, .rules = rules};
  table.best = (uint64_t *)((nesti_keyed_bound *)memory + slots);
  uint32_t *last_array = (uint32_t *)(table.best + (plan->groups + 2) * rules.words);
  if (slots > 0) {
    table.slots = memory;
    table.slot_groups = memset(last_array, COLD, (size_t)slots * sizeof *last_array);
    table.homes = (uint64_t)(slots - NESTI_MOST_PROBES);
    for (int64_t slot = 0; slot < slots; slot++) {
      table.slots[slot] = (nesti_keyed_bound){nesti_unused_key((uint64_t)slot), UINT64_MAX};
    }
  } else {
    table.rough_bounds = memset(last_array, 0xff, (size_t)(plan->groups + 2) * sizeof *last_array);
    table.group_count = plan->groups;
  }
  for (int64_t group = 0; group <= table.group_count + 1; group++) {
    nesti_best_reset(rules, table.best + group * rules.words);
  }
  return table;
}

static bool has_room(const nesti_group_table *table) {
  return table->group_count < table->plan->groups;
}

static void add_group(nesti_group_table *table, uint32_t slot) {
  table->slot_groups[slot] = (uint32_t)++table->group_count;
  nesti_best_reset(table->rules, table->best + table->group_count * table->rules.words);
}

/* Looks for a key from its home slot on, and inserts it if there is room. Returns whether `slot` is
 * then the key's. */
static bool probe(nesti_group_table *table, uint64_t key, uint32_t *slot) {
  for (int probes = 0; probes < NESTI_MOST_PROBES; probes++, ++*slot) {
    if (table->slots[*slot].key == key) {
      return true;
    }
    if (table->slots[*slot].key == nesti_unused_key(*slot)) {
      if (!has_room(table)) {
        return false;
      }
      table->slots[*slot].key = key;
      add_group(table, *slot);
      return true;
    }
  }
  return false;
}

/* What a table knows of a block of rows. */
typedef struct lookup {
  _Alignas(64) uint32_t places[NESTI_BLOCK_ROWS]; /* Slots if it is hashed, or else groups. */
  nesti_mask found;                               /* The rows whose place is their key's. */
  nesti_mask admitted; /* Those within their bounds, and all that were not found. */
} lookup;

/* Looks in every key's home slot without branches, and then probes for the keys that were not
 * there. Hot keys are only ever at home. */
static void look_up_hashed(nesti_group_table *table, bool ties_lose, const uint64_t *keys,
                           const uint64_t *codes, int count, nesti_upcoming ahead, lookup *rows) {
  const nesti_scan_kernels *kernels = table->ranker->scan_kernels;
  const nesti_keyed_bound *slots = table->slots;
  kernels->find_homes(keys, count, (uint32_t)table->homes, rows->places);
  _Alignas(64) nesti_keyed_bound copies[NESTI_BLOCK_ROWS];
  int i = 0;
  for (; i + 8 <= count; i += 8) {
    nesti_fetch_ahead(ahead, i / 8);
#pragma GCC unroll 8
    for (int j = i; j < i + 8; j++) {
      copies[j] = slots[rows->places[j]];
    }
  }
  for (; i < count; i++) {
    copies[i] = slots[rows->places[i]];
  }
  rows->found = rows->admitted = (nesti_mask){{0}};
  kernels->mark_keyed(keys, codes, copies, count, ties_lose, rows->found.words,
                      rows->admitted.words);
  if (table->plan->method == NESTI_RANK_HOT_KEYS) {
    return;
  }
  nesti_mask missed = nesti_full_mask(count);
  nesti_clear_marked(&missed, &rows->found);
  nesti_row_list places;
  const int missed_count = kernels->list_bits(missed.words, 0, places.rows);
  for (int m = 0; m < missed_count; m++) {
    const int64_t place = places.rows[m];
    if (probe(table, keys[place], &rows->places[place])) {
      copies[place] = slots[rows->places[place]];
    }
  }
  if (missed_count > 0) {
    kernels->mark_keyed(keys, codes, copies, count, ties_lose, rows->found.words,
                        rows->admitted.words);
  }
}

/* A key is taken to be hot when it is met a second time, before another has taken its slot. */
static void learn_hot_keys(nesti_group_table *table, const uint64_t *keys, const lookup *rows) {
  nesti_row_list list;
  const int count = table->ranker->scan_kernels->list_bits(rows->admitted.words, 0, list.rows);
  for (int i = 0; i < count && has_room(table); i++) {
    const uint32_t slot = rows->places[list.rows[i]];
    const uint64_t is_free = -(uint64_t)(table->slot_groups[slot] == COLD);
    const uint64_t difference = table->slots[slot].key ^ keys[list.rows[i]];
    table->slots[slot].key ^= difference & is_free;
    if ((difference | ~is_free) == 0) {
      add_group(table, slot);
    }
  }
}

/* For a dense table: finds the rows' groups, and marks those within their bounds. The whole bound
 * is read only where its top half ties. */
static nesti_mask mark_admitted(const nesti_group_table *table, bool ties_lose,
                                const uint64_t *keys, const uint64_t *codes, int count,
                                nesti_upcoming ahead, uint32_t *groups) {
  const nesti_ranker *ranker = table->ranker;
  const nesti_bucket_map buckets = nesti_dense_buckets(table->plan);
  ranker->item_kernels->find_buckets(keys, 1, count, &buckets, groups);
  if ((size_t)table->group_count * sizeof *table->rough_bounds > CACHED_BYTES) {
    for (int i = 0; i < count; i++) {
      __builtin_prefetch(table->rough_bounds + groups[i]);
    }
  }
  nesti_mask admitted = {{0}};
  nesti_mask unsure = {{0}};
  ranker->scan_kernels->mark_bounded(codes, groups, count, table->rough_bounds, ahead,
                                     admitted.words, unsure.words);
  nesti_best_rules rules = table->rules;
  rules.ties_lose = ties_lose;
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    for (uint64_t bits = unsure.words[word]; bits; bits &= bits - 1) {
      int bit = __builtin_ctzll(bits);
      const uint64_t *best = table->best + groups[64 * word + bit] * rules.words;
      admitted.words[word] |= (uint64_t)nesti_best_admits(rules, best, codes[64 * word + bit])
                              << bit;
    }
  }
  return admitted;
}

static void look_up(nesti_group_table *table, bool ties_lose, const uint64_t *keys,
                    const uint64_t *codes, int count, nesti_upcoming ahead, lookup *rows) {
  if (table->slots) {
    look_up_hashed(table, ties_lose, keys, codes, count, ahead, rows);
  } else {
    rows->admitted = rows->found =
        mark_admitted(table, ties_lose, keys, codes, count, ahead, rows->places);
  }
}

/* Codes to add to the lists of groups that are not cold. */
typedef struct additions {
  uint64_t codes[NESTI_BLOCK_ROWS];
  uint32_t groups[NESTI_BLOCK_ROWS];
  uint32_t slots[NESTI_BLOCK_ROWS];
  int count;
} additions;

static inline __attribute__((always_inline)) void
add_codes(nesti_group_table *table, nesti_best_rules rules, const additions *added) {
  uint64_t *all_best = table->best;
  uint32_t *rough_bounds = table->rough_bounds;
  nesti_keyed_bound *slots = table->slots;
  for (int i = 0; i < added->count; i++) {
    const size_t group = added->groups[i];
    uint64_t *best = all_best + group * (size_t)rules.words;
    nesti_best_add(rules, best, added->codes[i]);
    if (slots) {
      slots[added->slots[i]].bound = best[0];
    } else {
      rough_bounds[group] = (uint32_t)(best[0] >> 32);
    }
  }
}

static void add_by_vectors(nesti_group_table *table, const additions *added) {
  uint64_t bounds[NESTI_BLOCK_ROWS];
  table->ranker->scan_kernels->add_to_sorted(table->best, (int)table->rules.k, added->groups,
                                             added->codes, added->count, bounds);
  nesti_keyed_bound *slots = table->slots;
  uint32_t *rough_bounds = table->rough_bounds;
  for (int i = 0; i < added->count; i++) {
    if (slots) {
      slots[added->slots[i]].bound = bounds[i];
    } else {
      rough_bounds[added->groups[i]] = (uint32_t)(bounds[i] >> 32);
    }
  }
}

/* Each branch inlines add_codes with constant rules, so that its loop is specialised for that form
 * of list. */
static void add_to_lists(nesti_group_table *table, const additions *added) {
  nesti_best_rules rules = table->rules;
  if (!rules.sorted) {
    add_codes(table, (nesti_best_rules){.k = rules.k, .words = rules.words}, added);
  } else if (rules.distinct) {
    add_codes(table, rules, added);
  } else if (rules.k >= NESTI_SHORTEST_VECTOR_LIST && rules.k <= NESTI_LONGEST_VECTOR_LIST) {
    add_by_vectors(table, added);
  } else if (rules.k == 1) {
    add_codes(table, (nesti_best_rules){.k = 1, .words = 1, .sorted = true}, added);
  } else if (rules.k == 2) {
    add_codes(table, (nesti_best_rules){.k = 2, .words = 2, .sorted = true}, added);
  } else {
    add_codes(table, (nesti_best_rules){.k = rules.k, .words = rules.k, .sorted = true}, added);
  }
}

/* Collects the marked rows' codes, and starts to fetch their lists. `places` has each row's slot if
 * the table is hashed, and otherwise its group. */
static void collect_additions(const nesti_group_table *table, const nesti_mask *marked,
                              const uint64_t *codes, const uint32_t *places, additions *added) {
  nesti_row_list list;
  const int count = table->ranker->scan_kernels->list_bits(marked->words, 0, list.rows);
  const uint32_t *slot_groups = table->slot_groups;
  const uint64_t *best = table->best;
  const size_t words = (size_t)table->rules.words;
  const uint32_t last = (uint32_t)table->plan->groups;
  for (int i = 0; i < count; i++) {
    const uint32_t place = places[list.rows[i]];
    const uint32_t group = slot_groups ? slot_groups[place] : place;
    __builtin_prefetch(best + group * words);
    __builtin_prefetch(best + group * words + words - 1);
    /* The cold groups' lists must stay empty, and the worst code changes no list. */
    added->codes[i] = codes[list.rows[i]] | -(uint64_t)(group - 1 >= last);
    added->groups[i] = group;
    added->slots[i] = place;
  }
  added->count = count;
}

static void log_marked(const nesti_group_table *table, nesti_rows rows, const uint64_t *keys,
                       const uint64_t *codes, const nesti_mask *marked, nesti_log *log) {
  log->count +=
      nesti_make_marked_items(table->ranker, rows, keys, codes, marked, log->items + log->count);
}

void nesti_group_table_offer(nesti_group_table *table, nesti_rows rows, const uint64_t *keys,
                             const uint64_t *codes, nesti_log *log, nesti_log *cold_log) {
  lookup looked;
  look_up(table, table->rules.ties_lose, keys, codes, rows.count,
          nesti_upcoming_of(table->ranker, rows), &looked);
  nesti_mask warm = looked.admitted;
  nesti_keep_marked(&warm, &looked.found);
  additions added;
  collect_additions(table, &warm, codes, looked.places, &added);
  if (table->plan->method == NESTI_RANK_HOT_KEYS) {
    if (has_room(table)) {
      learn_hot_keys(table, keys, &looked);
    }
    nesti_clear_marked(&looked.admitted, &warm);
    log_marked(table, rows, keys, codes, &looked.admitted, cold_log);
    looked.admitted = warm;
  }
  log_marked(table, rows, keys, codes, &looked.admitted, log);
  add_to_lists(table, &added);
}

void nesti_group_table_tighten(nesti_group_table *table) {
  if (table->rules.sorted) {
    return;
  }
  const int64_t places =
      table->slots ? (int64_t)table->homes + NESTI_MOST_PROBES : table->group_count + 1;
  for (int64_t place = 0; place < places; place++) {
    uint64_t *best =
        table->best + (table->slots ? table->slot_groups[place] : place) * table->rules.words;
    nesti_best_tighten(table->rules, best);
    if (table->slots) {
      table->slots[place].bound = best[0];
    } else {
      table->rough_bounds[place] = (uint32_t)(best[0] >> 32);
    }
  }
}

/* Ties never lose here, as the rows that set the bounds are in the log, and must stay. */
int64_t nesti_group_table_sift(nesti_group_table *table, nesti_rank_item *items, int64_t count) {
  const nesti_ranker *ranker = table->ranker;
  int64_t kept = 0;
  for (int64_t first = 0; first < count && !nesti_ranker_halted(ranker);
       first += NESTI_BLOCK_ROWS) {
    _Alignas(64) uint64_t keys[NESTI_BLOCK_ROWS];
    _Alignas(64) uint64_t codes[NESTI_BLOCK_ROWS];
    const int size = nesti_block(first, count).count;
    ranker->item_kernels->split_items(&ranker->layout, items + first, size, keys, codes);
    lookup looked;
    look_up(table, false, keys, codes, size, nesti_nothing_upcoming(keys), &looked);
    kept += nesti_copy_marked_items(ranker, items + first, &looked.admitted, items + kept);
  }
  return kept;
}
