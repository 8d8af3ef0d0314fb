/* The kernels for text. They put one text in each lane of a vector, and take it eight bytes at a
 * time, so texts of unequal lengths cost no branches. */
#ifndef NESTRT_RANK_CPU_SIMD_TEXT_KERNELS_H
#define NESTRT_RANK_CPU_SIMD_TEXT_KERNELS_H

#include "column/layout.h"
#include "cpu/simd/isa.h"
#include "rank/cpu/simd/block.h"

enum {
  NESTI_HEAD_BYTES = 64, /* A text's head is this many leading bytes. The kernels see no more. */
  NESTI_HEAD_WORDS = NESTI_HEAD_BYTES / 8,
  NESTI_TEXT_STEP = 8 /* The most texts that a kernel takes at once. */
};

/* A block of texts that the kernels can read with no care for its ends. Each text begins at least
 * NESTI_HEAD_BYTES before the end of its buffer, and the last is repeated up to a multiple of
 * NESTI_TEXT_STEP. The kernels write as many results. */
typedef struct nesti_text_block {
  nest_text_buffer texts[NESTI_BLOCK_ROWS] __attribute__((aligned(64)));
  int count;
  size_t ahead; /* How far beyond each text the next block's is likely to lie, or 0. */
  char copies[NESTI_BLOCK_ROWS][NESTI_HEAD_BYTES]; /* Of the texts that lie too near the end. */
} nesti_text_block;

/* The lengths of some texts, and the bytes that they have at each position. Where there are none,
 * the least is above the greatest. */
typedef struct nesti_text_range {
  int64_t shortest;
  int64_t longest;
  uint8_t low[NESTI_HEAD_BYTES];
  uint8_t high[NESTI_HEAD_BYTES];
} nesti_text_range;

/* Reads the first `positions` bytes of a text as the digits of a number, with a radix for each
 * position. A digit is byte - low + may_end, or 0 after the text's end. The arrays are 0 beyond. */
typedef struct nesti_text_coding {
  int positions;
  int64_t shortest;
  int64_t longest;
  uint8_t low[NESTI_HEAD_BYTES];
  uint8_t span[NESTI_HEAD_BYTES];    /* The greatest byte, less `low`. */
  uint8_t may_end[NESTI_HEAD_BYTES]; /* 0 or 1. The radix, span + may_end + 1, is at most 256. */
  /* What nesti_weigh_digits derives for each word. */
  struct {
    uint64_t excess[3]; /* For joining 1, 2 and 4 digits to as many more. */
    uint64_t radix;     /* Of all eight, modulo 2^64. */
  } words[NESTI_HEAD_WORDS];
} nesti_text_coding;

/* Completes a coding. Eight digits are loaded as a number in radix 256. Each half of a pair, then
 * of a four, then of the eight, is brought to its true weight by subtracting the excess. */
static inline void nesti_weigh_digits(nesti_text_coding *coding) {
  for (int word = 0; word == 0 || 8 * word < coding->positions; word++) {
    uint64_t radices[8]; /* From the least significant digit, and then of groups of digits. */
    for (int i = 0; i < 8; i++) {
      radices[i] = 1U + coding->span[8 * word + 7 - i] + coding->may_end[8 * word + 7 - i];
    }
    for (int level = 0; level < 3; level++) {
      const int bits = 8 << level;
      coding->words[word].excess[level] = 0;
      for (int i = 0; i < 4 >> level; i++) {
        const uint64_t lower = radices[i + i];
        coding->words[word].excess[level] |= (((uint64_t)1 << bits) - lower) << 2 * bits * i;
        radices[i] = lower * radices[i + i + 1];
      }
    }
    coding->words[word].radix = radices[0];
  }
}

/* Random words, which pick one function of a universal family. */
typedef struct nesti_hash_key {
  uint64_t words[NESTI_HEAD_WORDS];
  uint64_t length;
} nesti_hash_key;

typedef struct nesti_text_kernels {
  /* Points `texts` at consecutive rows, given count + 1 offsets of 4 or 8 bytes each. */
  void (*locate)(const char *offsets, int offset_bytes, const char *bytes, int count,
                 nest_text_buffer *texts);
  /* The same for an array of views. Returns false, having written nonsense, unless each text lies
   * in its view, or in `buffer`, which has that `number`, and not too near its end. */
  bool (*locate_views)(const char *views, int count, int32_t number, nest_text_buffer buffer,
                       nest_text_buffer *texts);
  /* Widens `range` to hold the texts. */
  void (*measure)(const nesti_text_block *block, nesti_text_range *range);
  /* Writes the number that each text spells. Returns whether the coding had room for all. */
  bool (*to_numbers)(const nesti_text_block *block, const nesti_text_coding *coding,
                     uint64_t *numbers);
  /* Hashes each text's length and head, with no final mixing. Returns the greatest length. */
  int64_t (*hash)(const nesti_text_block *block, const nesti_hash_key *key, uint64_t *hashes);
  /* Sets a bit for each pair of texts whose lengths or heads differ, and clears none. Returns the
   * greatest length in `own`. */
  int64_t (*mark_different)(const nesti_text_block *own, const nesti_text_block *other,
                            uint64_t *different);
} nesti_text_kernels;

NESTI_EXTERN_C const nesti_text_kernels *nesti_text_kernels_for(nesti_isa isa);

#endif
