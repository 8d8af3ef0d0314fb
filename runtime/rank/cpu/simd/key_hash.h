/* Hashing keys by linear probing, in tables that have no room to mark a slot as unused. */
#ifndef NESTRT_RANK_CPU_SIMD_KEY_HASH_H
#define NESTRT_RANK_CPU_SIMD_KEY_HASH_H

#include <stdint.h>

#define NESTI_KEY_HASH 0x9e3779b97f4a7c15 /* 2^64 / the golden ratio, for Fibonacci hashing. */

enum {
  /* A key that finds no slot in this many goes without. So keys that collide cannot make a ranking
   * slow. A table has this many slots after its last home. */
  NESTI_MOST_PROBES = 128,
  NESTI_FEWEST_HOMES = 2 * NESTI_MOST_PROBES /* The least that the homes span, in slots. */
};

/* At which of `homes` evenly spaced slots the search for a key begins. */
static inline uint64_t nesti_home_of(uint64_t key, uint64_t homes) {
  return (uint64_t)((__uint128_t)(key * NESTI_KEY_HASH) * homes >> 64);
}

/* What an unused slot holds: a key whose search never reaches it. The home of 0 is the first slot,
 * and that of 1 is past the middle. */
static inline uint64_t nesti_unused_key(uint64_t slot) {
  return slot < NESTI_MOST_PROBES;
}

#endif
