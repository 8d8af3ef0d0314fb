/* A set of rows within one block, as a bit mask. */
#ifndef NESTRT_RANK_CPU_SIMD_MASK_H
#define NESTRT_RANK_CPU_SIMD_MASK_H

#include "column/chunk.h"
#include "rank/cpu/simd/item.h"
#include "rank/rules.h"

/* Bit i stands for the block's i-th row. */
typedef struct nesti_mask {
  uint64_t words[NESTI_BLOCK_WORDS];
} nesti_mask;

/* Marks the first `count` rows. */
static inline nesti_mask nesti_full_mask(int count) {
  nesti_mask mask;
  memset(&mask, 0xff, sizeof mask);
  for (int word = count / 64; word < NESTI_BLOCK_WORDS; word++) {
    mask.words[word] = nesti_low_bits((int)nesti_max(count - 64 * word, 0));
  }
  return mask;
}

static inline bool nesti_mask_has(const nesti_mask *mask, int index) {
  return mask->words[index / 64] >> (index % 64) & 1;
}

static inline bool nesti_mask_is_empty(const nesti_mask *mask) {
  uint64_t any = 0;
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    any |= mask->words[word];
  }
  return !any;
}

static inline int nesti_mask_count(const nesti_mask *mask) {
  int count = 0;
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    count += __builtin_popcountll(mask->words[word]);
  }
  return count;
}

static inline void nesti_clear_marked(nesti_mask *mask, const nesti_mask *marked) {
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    mask->words[word] &= ~marked->words[word];
  }
}

static inline void nesti_keep_marked(nesti_mask *mask, const nesti_mask *marked) {
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    mask->words[word] &= marked->words[word];
  }
}

/* Sets codes[i] to `code` for each marked row i. */
static inline void nesti_overwrite(uint64_t *codes, const nesti_mask *marked, uint64_t code) {
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    for (uint64_t bits = marked->words[word]; bits; bits &= bits - 1) {
      codes[64 * word + __builtin_ctzll(bits)] = code;
    }
  }
}

#endif
