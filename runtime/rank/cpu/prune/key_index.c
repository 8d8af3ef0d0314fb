#include "rank/cpu/prune/key_index.h"

#include "rank/cpu/simd/key_hash.h"

#include <math.h>

/* A key's search begins at the start of a bucket, which is a cache line of slots, so that one
 * comparison of vectors finds nearly every key. */
enum {
  SLOTS_PER_KEY = 3,
  BUCKET_BYTES = NESTI_BUCKET_SLOTS * sizeof(uint64_t),
  SLOTS_PER_PIECE = 1 << 13
};

double nesti_slots_to_index(double keys) {
  return NESTI_BUCKET_SLOTS * ceil(SLOTS_PER_KEY * keys / NESTI_BUCKET_SLOTS) + NESTI_FEWEST_HOMES +
         NESTI_MOST_PROBES;
}

static uint64_t bucket_count(const nesti_key_index *index) {
  return (uint64_t)(index->plan->groups - NESTI_MOST_PROBES) / NESTI_BUCKET_SLOTS;
}

static inline uint64_t home_of(uint64_t key, uint64_t buckets) {
  return nesti_home_of(key, buckets) * NESTI_BUCKET_SLOTS;
}

static int64_t pieces_per_table(const nesti_prune_plan *plan) {
  return (plan->groups - 1) / SLOTS_PER_PIECE + 1;
}

/* Clears a piece of the shared slots, or of one of the copies that follow them. */
static void clear_slots(void *context, int64_t piece, int worker) {
  (void)worker;
  const nesti_key_index *index = context;
  const int64_t pieces = pieces_per_table(index->plan);
  uint64_t *slots = index->copies + (piece / pieces - 1) * index->plan->groups;
  const int64_t first = piece % pieces * SLOTS_PER_PIECE;
  const int64_t end = nesti_min(first + SLOTS_PER_PIECE, index->plan->groups);
  memset(slots + first, 0, (size_t)(end - first) * sizeof *slots);
  for (int64_t slot = first; slot < NESTI_MOST_PROBES; slot++) {
    slots[slot] = nesti_unused_key((uint64_t)slot);
  }
}

bool nesti_make_key_index(nesti_ranker *ranker, const nesti_prune_plan *plan,
                          nesti_key_index *index) {
  *index = (nesti_key_index){.ranker = ranker, .plan = plan, .room = plan->groups * 2 / 3};
  if (plan->method == NESTI_RANK_DENSE_TABLE) {
    return true;
  }
  const int64_t tables = plan->workers + 1;
  char *memory =
      nesti_ranker_allocate(ranker, tables * plan->groups + NESTI_BUCKET_SLOTS, sizeof(uint64_t));
  if (!memory) {
    return false;
  }
  uint64_t *slots = (uint64_t *)(memory + -(uintptr_t)memory % BUCKET_BYTES);
  index->memory = memory;
  index->slots = (_Atomic uint64_t *)slots;
  index->copies = slots + plan->groups;
  return nesti_ranker_for(ranker, tables * pieces_per_table(plan), clear_slots, index);
}

static inline uint64_t shared_key(const nesti_key_index *index, uint64_t slot) {
  return atomic_load_explicit(&index->slots[slot], memory_order_relaxed);
}

/* Finds a key's group by probing, and brings the worker's copy of those slots up to date. If the
 * key is new and `added` is not NULL, it takes a slot, which is counted there. */
static uint32_t probe(nesti_key_index *index, uint64_t *copy, uint64_t key, int64_t *added) {
  const uint64_t home = home_of(key, bucket_count(index));
  for (uint64_t slot = home; slot < home + NESTI_MOST_PROBES; slot++) {
    if (copy[slot] == nesti_unused_key(slot)) {
      uint64_t found = shared_key(index, slot);
      if (found == nesti_unused_key(slot) && !added) {
        break;
      }
      if (found == nesti_unused_key(slot) &&
          atomic_compare_exchange_strong_explicit(&index->slots[slot], &found, key,
                                                  memory_order_relaxed, memory_order_relaxed)) {
        found = key;
        ++*added;
      }
      copy[slot] = found;
    }
    if (copy[slot] == key) {
      return (uint32_t)slot + 1;
    }
  }
  if (!atomic_load_explicit(&index->has_overflowed, memory_order_relaxed)) {
    index->has_overflowed = true;
  }
  return 0;
}

/* Probes for the keys that `matches` shows were not in their buckets. */
static void index_missed_keys(nesti_key_index *index, uint64_t *copy, const uint64_t *keys,
                              const uint8_t *matches, int count, uint32_t *groups) {
  int missed[NESTI_BLOCK_ROWS];
  int missed_count = 0;
  for (const uint8_t *at = matches; (at = memchr(at, 0, (size_t)(matches + count - at))); at++) {
    missed[missed_count++] = (int)(at - matches);
    __builtin_prefetch((void *)&index->slots[home_of(keys[at - matches], bucket_count(index))]);
  }
  const bool has_room = atomic_load_explicit(&index->room, memory_order_relaxed) > 0;
  int64_t added = 0;
  for (int m = 0; m < missed_count; m++) {
    const uint32_t group = probe(index, copy, keys[missed[m]], has_room ? &added : NULL);
    if (groups) {
      groups[missed[m]] = group;
    }
  }
  if (added > 0) {
    atomic_fetch_sub_explicit(&index->room, added, memory_order_relaxed);
  }
}

static void index_hashed_keys(nesti_key_index *index, int64_t number, const uint64_t *keys,
                              int count, nesti_upcoming ahead, uint32_t *groups) {
  uint64_t *copy = index->copies + number * index->plan->groups;
  const uint64_t buckets = bucket_count(index);
  uint8_t matches[NESTI_BLOCK_ROWS];
  index->ranker->scan_kernels->match_buckets(copy, buckets, keys, count, ahead, matches);
  for (int i = 0; groups && i < count; i++) {
    groups[i] =
        (uint32_t)home_of(keys[i], buckets) + (uint32_t)__builtin_ctz(matches[i] | 256U) + 1;
  }
  index_missed_keys(index, copy, keys, matches, count, groups);
}

void nesti_index_keys(nesti_key_index *index, int64_t number, const uint64_t *keys, int count,
                      uint32_t *groups) {
  if (index->slots) {
    index_hashed_keys(index, number, keys, count, nesti_nothing_upcoming(keys), groups);
  } else {
    const nesti_bucket_map buckets = nesti_dense_buckets(index->plan);
    index->ranker->item_kernels->find_buckets(keys, 1, count, &buckets, groups);
  }
}

void nesti_add_hashed_keys(nesti_key_index *index, int64_t number, const uint64_t *keys, int count,
                           nesti_upcoming ahead) {
  index_hashed_keys(index, number, keys, count, ahead, NULL);
}

bool nesti_index_has_group(const nesti_key_index *index, int64_t group) {
  const uint64_t slot = (uint64_t)group - 1;
  return shared_key(index, slot) != nesti_unused_key(slot);
}
