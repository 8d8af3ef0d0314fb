#include "rank/cpu/prune/group_table.h"

#include "rank/cpu/scan/select.h"

enum {
  COLD = 0, /* The group of a key that has no room. */
  /* After this many, a key is cold. So keys that collide cannot make a ranking slow. */
  MOST_PROBES = 16,
  ROOMY_SLOTS = 1 << 14,
  CACHED_GROUPS = 1 << 18 /* With more groups than this, their bounds are prefetched. */
};

/* A slot of the hash table. It is empty while its group is COLD. */
typedef struct nesti_key_slot {
  uint64_t key;
  uint64_t group;
} key_slot;

static int64_t slots_for(const nesti_prune_plan *plan) {
  bool hashed = plan->method == NESTI_RANK_HASHED_TABLE || plan->method == NESTI_RANK_HOT_KEYS;
  /* A key that is not in its home slot costs a mispredicted branch, so small tables are kept
   * emptier. */
  int64_t slots = nesti_max(2 * plan->groups, nesti_min(8 * plan->groups, ROOMY_SLOTS));
  return hashed ? slots + MOST_PROBES : 0;
}

size_t nesti_group_table_bytes(const nesti_prune_plan *plan, nesti_best_rules rules) {
  size_t bytes = (size_t)slots_for(plan) * sizeof(key_slot) +
                 (size_t)(plan->groups + 2) * ((size_t)rules.words * 8 + sizeof(uint32_t));
  return (bytes + 127) & ~(size_t)127;
}

nesti_group_table nesti_make_group_table(const nesti_ranker *ranker, const nesti_prune_plan *plan,
                                         nesti_best_rules rules, void *memory) {
  int64_t slots = slots_for(plan);
  nesti_group_table table = {
      .ranker = ranker, .plan = plan, .rules = rules, .group_count = plan->groups};
  table.best = (uint64_t *)((key_slot *)memory + slots);
  table.rough_bounds = (uint32_t *)(table.best + (plan->groups + 2) * rules.words);
  if (slots > 0) {
    table.slots = memset(memory, 0, (size_t)slots * sizeof(key_slot));
    table.slot_count = (uint64_t)(slots - MOST_PROBES);
    table.group_count = 0;
  }
  memset(table.rough_bounds, 0xff, (size_t)(plan->groups + 2) * sizeof(uint32_t));
  for (int64_t group = 0; group <= table.group_count + 1; group++) {
    nesti_best_reset(rules, table.best + group * rules.words);
  }
  return table;
}

/* Finds or inserts a key by linear probing from `slot`. Returns its group, or COLD. */
static uint32_t probe_further(nesti_group_table *table, key_slot *slot, uint64_t key) {
  for (int probes = 0; probes < MOST_PROBES; probes++, slot++) {
    if (slot->group == COLD && table->group_count < table->plan->groups) {
      *slot = (key_slot){key, (uint64_t)++table->group_count};
      nesti_best_reset(table->rules, table->best + table->group_count * table->rules.words);
    }
    if (slot->key == key || slot->group == COLD) {
      return (uint32_t)slot->group;
    }
  }
  return COLD;
}

static inline key_slot *home_of(key_slot *slots, uint64_t slot_count, uint64_t key) {
  return slots + (uint64_t)((__uint128_t)(key * NESTI_KEY_HASH) * slot_count >> 64);
}

/* Looks in every key's home slot without branches, and then probes for the keys that were not
 * there. */
static void find_hashed_groups(nesti_group_table *table, const uint64_t *keys, int count,
                               uint32_t *groups) {
  key_slot *slots = table->slots;
  uint64_t slot_count = table->slot_count;
  key_slot *homes[NESTI_BLOCK_ROWS];
#pragma GCC unroll 2
  for (int i = 0; i < count; i++) {
    homes[i] = home_of(slots, slot_count, keys[i]);
    __builtin_prefetch(homes[i]);
  }
#pragma GCC unroll 2
  for (int i = 0; i < count; i++) {
    groups[i] = (uint32_t)homes[i]->group & -(uint32_t)(homes[i]->key == keys[i]);
  }
  /* Once a table of hot keys is full, a miss is taken as cold. The commonest keys came first, so
   * they got their home slots. */
  if (table->plan->method == NESTI_RANK_HOT_KEYS && table->group_count == table->plan->groups) {
    return;
  }
  int missed[NESTI_BLOCK_ROWS];
  int64_t missed_count = 0;
  for (int i = 0; i < count; i++) {
    missed[missed_count] = i;
    missed_count += groups[i] == COLD;
  }
  for (int m = 0; m < missed_count; m++) {
    int i = missed[m];
    groups[i] = probe_further(table, homes[i], keys[i]);
  }
}

static void find_groups(nesti_group_table *table, const uint64_t *keys, int count,
                        uint32_t *groups) {
  if (table->slots) {
    find_hashed_groups(table, keys, count, groups);
  } else {
    nesti_bucket_map buckets = nesti_dense_buckets(table->plan);
    table->ranker->item_kernels->find_buckets(keys, 1, count, &buckets, groups);
  }
}

/* Lists the indices of the codes that are within their groups' bounds. The whole bound is read only
 * where its top half ties. */
static int list_admitted(const nesti_group_table *table, nesti_best_rules rules,
                         const uint64_t *codes, const uint32_t *groups, int count, int64_t *list) {
  const nesti_ranker *ranker = table->ranker;
  nesti_mask admitted = {{0}};
  nesti_mask unsure = {{0}};
  for (int i = 0; table->group_count > CACHED_GROUPS && i < count; i++) {
    __builtin_prefetch(table->rough_bounds + groups[i]);
  }
  ranker->scan_kernels->mark_bounded(codes, groups, count, table->rough_bounds, admitted.words,
                                     unsure.words);
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    for (uint64_t bits = unsure.words[word]; bits; bits &= bits - 1) {
      int bit = __builtin_ctzll(bits);
      const uint64_t *best = table->best + groups[64 * word + bit] * rules.words;
      admitted.words[word] |= (uint64_t)nesti_best_admits(rules, best, codes[64 * word + bit])
                              << bit;
    }
  }
  return ranker->scan_kernels->list_bits(admitted.words, 0, list);
}

static inline __attribute__((always_inline)) void add_codes(nesti_group_table *table,
                                                            nesti_best_rules rules,
                                                            const uint64_t *codes,
                                                            const uint32_t *groups, int count) {
  uint64_t *all_best = table->best;
  uint32_t *rough_bounds = table->rough_bounds;
  for (int i = 0; i < count; i++) {
    size_t group = groups[i];
    uint64_t *best = all_best + group * (size_t)rules.words;
    nesti_best_add(rules, best, codes[i]);
    rough_bounds[group] = (uint32_t)(best[0] >> 32);
  }
}

/* Each branch inlines add_codes with constant rules, so that its loop is specialised for that form
 * of list. */
static void add_to_lists(nesti_group_table *table, const uint64_t *codes, const uint32_t *groups,
                         int count) {
  nesti_best_rules rules = table->rules;
  if (!rules.sorted) {
    add_codes(table, (nesti_best_rules){.k = rules.k, .words = rules.words}, codes, groups, count);
  } else if (rules.distinct) {
    add_codes(table, rules, codes, groups, count);
  } else if (rules.k == 1) {
    add_codes(table, (nesti_best_rules){.k = 1, .words = 1, .sorted = true}, codes, groups, count);
  } else if (rules.k == 2) {
    add_codes(table, (nesti_best_rules){.k = 2, .words = 2, .sorted = true}, codes, groups, count);
  } else {
    add_codes(table, (nesti_best_rules){.k = rules.k, .words = rules.k, .sorted = true}, codes,
              groups, count);
  }
}

/* Removes the rows of cold groups, whose lists must stay empty, and returns how many remain. Most
 * blocks have none, unless the table is of hot keys. */
static int drop_cold(const nesti_group_table *table, uint64_t *codes, uint32_t *groups, int count) {
  uint32_t last = (uint32_t)table->plan->groups;
  int any_cold = 0;
  for (int i = 0; i < count; i++) {
    any_cold |= groups[i] - 1 >= last;
  }
  if (!any_cold) {
    return count;
  }
  int64_t warm = 0;
  for (int i = 0; i < count; i++) {
    uint32_t group = groups[i];
    codes[warm] = codes[i];
    groups[warm] = group;
    warm += group - 1 < last;
  }
  return (int)warm;
}

int nesti_group_table_offer(nesti_group_table *table, nesti_rows rows, const uint64_t *keys,
                            const uint64_t *codes, nesti_rank_item *kept) {
  _Alignas(32) uint32_t groups[NESTI_BLOCK_ROWS];
  nesti_row_list admitted;
  find_groups(table, keys, rows.count, groups);
  int count = list_admitted(table, table->rules, codes, groups, rows.count, admitted.rows);

  _Alignas(32) uint64_t own_keys[NESTI_BLOCK_ROWS];
  _Alignas(32) uint64_t own_codes[NESTI_BLOCK_ROWS];
  _Alignas(32) uint32_t own_groups[NESTI_BLOCK_ROWS];
  const uint64_t *best = table->best;
  size_t words = (size_t)table->rules.words;
  for (int i = 0; i < count; i++) {
    int64_t place = admitted.rows[i];
    __builtin_prefetch(best + groups[place] * words);
    own_keys[i] = keys[place];
    own_codes[i] = codes[place];
    own_groups[i] = groups[place];
    admitted.rows[i] = rows.list ? rows.list[place] : rows.first + place;
  }
  const nesti_ranker *ranker = table->ranker;
  ranker->item_kernels->make_items(&ranker->layout, own_keys, own_codes,
                                   (nesti_rows){0, admitted.rows, count}, kept);
  add_to_lists(table, own_codes, own_groups, drop_cold(table, own_codes, own_groups, count));
  return count;
}

void nesti_group_table_tighten(nesti_group_table *table) {
  for (int64_t group = 1; !table->rules.sorted && group <= table->group_count; group++) {
    uint64_t *best = table->best + group * table->rules.words;
    nesti_best_tighten(table->rules, best);
    table->rough_bounds[group] = (uint32_t)(best[0] >> 32);
  }
}

int64_t nesti_group_table_sift(nesti_group_table *table, nesti_rank_item *items, int64_t count) {
  const nesti_ranker *ranker = table->ranker;
  nesti_best_rules rules = table->rules;
  rules.ties_lose = false; /* The rows that set the bounds are in the log, and must stay. */
  int64_t kept = 0;
  for (int64_t first = 0; first < count && !nesti_ranker_halted(ranker);
       first += NESTI_BLOCK_ROWS) {
    _Alignas(32) uint64_t keys[NESTI_BLOCK_ROWS];
    _Alignas(32) uint64_t codes[NESTI_BLOCK_ROWS];
    _Alignas(32) uint32_t groups[NESTI_BLOCK_ROWS];
    nesti_row_list admitted;
    int size = nesti_block(first, count).count;
    ranker->item_kernels->split_items(&ranker->layout, items + first, size, keys, codes);
    find_groups(table, keys, size, groups);
    size = list_admitted(table, rules, codes, groups, size, admitted.rows);
    for (int i = 0; i < size; i++) {
      items[kept++] = items[first + admitted.rows[i]];
    }
  }
  return kept;
}
