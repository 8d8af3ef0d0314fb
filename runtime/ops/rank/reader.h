/* Reads a block of rows from a column of any form. Nothing else knows about chunks, strides, text
 * layouts or dictionaries. */
#ifndef NESTRT_OPS_RANK_READER_H
#define NESTRT_OPS_RANK_READER_H

#include "ops/rank/kernels.h"

typedef struct nesti_placed_chunk {
  const nest_column *chunk;
  int64_t first_row;
} nesti_placed_chunk;

typedef struct nesti_reader {
  nest_type type; /* Of the values, not of a dictionary's indices. */
  bool nullable;
  int64_t chunk_count; /* Empty ones are left out. */
  const nesti_placed_chunk *chunks;
} nesti_reader;

/* `places` has room for each of the column's chunks. */
nesti_reader nesti_make_reader(const nest_column *column, nesti_placed_chunk *places);

/* A bit for each row of a block. */
typedef struct nesti_mask {
  uint64_t words[NESTI_BLOCK_WORDS];
} nesti_mask;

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

/* Gives the marked rows one code. */
static inline void nesti_overwrite(uint64_t *codes, const nesti_mask *marked, uint64_t code) {
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    for (uint64_t bits = marked->words[word]; bits; bits &= bits - 1) {
      codes[64 * word + __builtin_ctzll(bits)] = code;
    }
  }
}

/* Returns the rows' numbers as nesti_load_raw gives them: in place, or else in `storage`. Those of
 * null rows mean nothing. */
const uint64_t *nesti_read_numbers(const nesti_reader *reader, nesti_rows rows, uint64_t *storage,
                                   nesti_mask *nulls);

/* Null rows read as empty text. */
void nesti_read_text(const nesti_reader *reader, nesti_rows rows, nest_text_buffer *texts,
                     nesti_mask *nulls);

/* The length that all the texts have, or -1. */
int64_t nesti_common_length(const nest_text_buffer *texts, int count);

/* nesti_text_word for each of a block of texts. */
void nesti_text_words(const nest_text_buffer *texts, int count, int64_t common_length,
                      int64_t start, uint64_t *words);

/* Eight bytes from `start` on, padded with zeros, as a number in the order of the bytes. */
static inline uint64_t nesti_text_word(nest_text_buffer text, int64_t start) {
  const char *bytes = text.bytes;
  int64_t length = text.length;
  if (length >= 8) {
    int64_t from = nesti_min(start, length - 8);
    uint64_t word = __builtin_bswap64(nesti_load_raw(NEST_UINT64, bytes + from));
    return start < length ? word << 8 * (start - from) : 0;
  }
  if (start >= length) {
    return 0;
  }
  uint64_t word = 0;
  if (length >= 4) {
    word = nesti_load_raw(NEST_UINT32, bytes) | nesti_load_raw(NEST_UINT32, bytes + length - 4)
                                                    << 8 * (length - 4);
  } else {
    word = (uint8_t)bytes[0] | (uint64_t)(uint8_t)bytes[length / 2] << 8 * (length / 2) |
           (uint64_t)(uint8_t)bytes[length - 1] << 8 * (length - 1);
  }
  return __builtin_bswap64(word) << 8 * start;
}

#endif
