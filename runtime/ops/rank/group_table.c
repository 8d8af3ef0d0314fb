#include "ops/rank/group_table.h"

enum {
  COLD = 0,
  MOST_PROBES = 16
};

/* Empty while its group is COLD. */
typedef struct nesti_key_slot {
  uint64_t key;
  uint64_t group;
} key_slot;

static int64_t slots_for(const nesti_plan *plan) {
  bool hashed = plan->method == NESTI_RANK_HASHED_TABLE || plan->method == NESTI_RANK_HOT_KEYS;
  return hashed ? 2 * plan->groups + MOST_PROBES : 0;
}

size_t nesti_group_table_bytes(const nesti_plan *plan, nesti_best_rules rules) {
  size_t bytes = (size_t)slots_for(plan) * sizeof(key_slot) +
                 (size_t)(plan->groups + 1) * ((size_t)rules.words * 8 + sizeof(uint32_t));
  return (bytes + 127) & ~(size_t)127;
}

nesti_group_table nesti_make_group_table(const nesti_plan *plan, nesti_best_rules rules,
                                         void *memory) {
  int64_t slots = slots_for(plan);
  nesti_group_table table = {.plan = plan, .rules = rules, .group_count = plan->groups};
  table.best = (uint64_t *)((key_slot *)memory + slots);
  table.rough_bounds = (uint32_t *)(table.best + (plan->groups + 1) * rules.words);
  if (slots > 0) {
    table.slots = memset(memory, 0, (size_t)slots * sizeof(key_slot));
    table.slot_count = (uint64_t)(slots - MOST_PROBES);
    table.group_count = 0;
  }
  memset(table.rough_bounds, 0xff, (size_t)(plan->groups + 1) * sizeof(uint32_t));
  for (int64_t group = 0; group <= table.group_count; group++) {
    nesti_best_reset(rules, table.best + group * rules.words);
  }
  return table;
}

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

static void find_hashed_groups(nesti_group_table *table, const uint64_t *keys, int count,
                               uint32_t *groups) {
  key_slot *homes[NESTI_BLOCK];
  key_slot *slots = table->slots;
  uint64_t slot_count = table->slot_count;
  for (int i = 0; i < count; i++) {
    uint64_t hash = keys[i] * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    homes[i] = slots + (uint64_t)((__uint128_t)hash * slot_count >> 64);
    __builtin_prefetch(homes[i]);
  }
  int missed[NESTI_BLOCK];
  int missed_count = 0;
  for (int i = 0; i < count; i++) {
    groups[i] = (uint32_t)homes[i]->group & -(uint32_t)(homes[i]->key == keys[i]);
    missed[missed_count] = i;
    missed_count += groups[i] == COLD;
  }
  /* The commonest keys came first, and so lie in their own slots. */
  if (table->plan->method == NESTI_RANK_HOT_KEYS && table->group_count == table->plan->groups) {
    return;
  }
  for (int m = 0; m < missed_count; m++) {
    groups[missed[m]] = probe_further(table, homes[missed[m]], keys[missed[m]]);
  }
}

static void find_groups(nesti_group_table *table, const uint64_t *keys, int count,
                        uint32_t *groups) {
  if (table->slots) {
    find_hashed_groups(table, keys, count, groups);
    return;
  }
  uint64_t before_first = table->plan->first_key - 1;
  uint64_t last = (uint64_t)table->group_count;
  for (int i = 0; i < count; i++) {
    uint64_t group = keys[i] - before_first;
    groups[i] = (uint32_t)(group <= last ? group : COLD);
  }
}

int nesti_group_table_offer(nesti_group_table *table, const nesti_layout *layout, nesti_rows rows,
                            const uint64_t *keys, const uint64_t *codes, nesti_item *kept) {
  uint32_t groups[NESTI_BLOCK];
  find_groups(table, keys, rows.count, groups);

  uint32_t *rough_bounds = table->rough_bounds;
  int hopeful[NESTI_BLOCK];
  int64_t hopeful_count = 0;
  for (int i = 0; i < rows.count; i++) {
    hopeful[hopeful_count] = i;
    hopeful_count += (uint32_t)(codes[i] >> 32) <= rough_bounds[groups[i]];
  }

  const nesti_best_rules rules = table->rules;
  const nesti_layout local_layout = *layout;
  uint64_t *all_best = table->best;
  for (int h = 0; h < hopeful_count; h++) {
    __builtin_prefetch(all_best + groups[hopeful[h]] * rules.words, 1);
  }
  int kept_count = 0;
  for (int h = 0; h < hopeful_count; h++) {
    int i = hopeful[h];
    uint64_t *best = all_best + groups[i] * rules.words;
    kept[kept_count] = nesti_make_item(&local_layout, keys[i], codes[i], nesti_row(rows, i));
    kept_count += nesti_best_admits(rules, best, codes[i]);
    nesti_best_add(rules, best, codes[i] | -(uint64_t)(groups[i] == COLD));
    rough_bounds[groups[i]] = (uint32_t)(best[0] >> 32);
  }
  return kept_count;
}

void nesti_group_table_settle(nesti_group_table *table) {
  for (int64_t group = 1; !table->rules.sorted && group <= table->group_count; group++) {
    nesti_best_settle(table->rules, table->best + group * table->rules.words);
  }
}

int64_t nesti_group_table_sift(nesti_group_table *table, const nesti_layout *layout,
                               nesti_item *items, int64_t count) {
  const nesti_layout local_layout = *layout;
  const uint64_t *best = table->best;
  int64_t words = table->rules.words;
  int64_t kept = 0;
  for (int64_t first = 0; first < count; first += NESTI_BLOCK) {
    uint64_t keys[NESTI_BLOCK];
    uint32_t groups[NESTI_BLOCK];
    int size = nesti_block(first, count).count;
    for (int i = 0; i < size; i++) {
      keys[i] = nesti_item_key(&local_layout, items[first + i]);
    }
    find_groups(table, keys, size, groups);
    for (int i = 0; i < size; i++) {
      nesti_item item = items[first + i];
      items[kept] = item;
      kept += nesti_item_code(&local_layout, item) <= best[groups[i] * words];
    }
  }
  return kept;
}
