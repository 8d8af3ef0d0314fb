/* Numbers the keys alike for all workers, so that their tables can be merged. Keys in a small range
 * are numbered in order. Others take the number of a slot in a hash table, which the workers fill
 * together as they meet new keys. Each reads its own copy of that table, and goes to the shared one
 * only for the keys that the copy lacks.
 *
 * The groups are numbered from 1 to plan->groups. A key that has no number is cold, and shares with
 * others like it group 0 or the group after the last. */
#ifndef NESTRT_RANK_CPU_PRUNE_KEY_INDEX_H
#define NESTRT_RANK_CPU_PRUNE_KEY_INDEX_H

#include "rank/cpu/prune/plan.h"

typedef struct nesti_key_index {
  const nesti_ranker *ranker;
  const nesti_prune_plan *plan;
  void *memory;               /* The caller releases it. */
  _Atomic uint64_t *slots;    /* The key of each group from 1 on, or NULL if they are in order. */
  uint64_t *copies;           /* Of the slots, for each of plan->workers. */
  _Atomic int64_t room;       /* How many more keys may take slots. */
  atomic_bool has_overflowed; /* A key found no slot. */
} nesti_key_index;

/* The plan->groups that a hashed index needs for about this many keys. */
double nesti_slots_to_index(double keys);

bool nesti_make_key_index(nesti_ranker *ranker, const nesti_prune_plan *plan,
                          nesti_key_index *index);

/* Finds the group of each of a block of keys, and gives slots to new ones. `number` is the
 * worker's, below plan->workers. */
void nesti_index_keys(nesti_key_index *index, int64_t number, const uint64_t *keys, int count,
                      uint32_t *groups);

/* The same for a hashed index, when the groups are not wanted. */
void nesti_add_hashed_keys(nesti_key_index *index, int64_t number, const uint64_t *keys, int count,
                           nesti_upcoming ahead);

/* For a hashed index: whether a key has taken a group's slot. */
bool nesti_index_has_group(const nesti_key_index *index, int64_t group);

#endif
