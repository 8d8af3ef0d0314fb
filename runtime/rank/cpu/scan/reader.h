/* Reads a block of rows from a column of any form, so that the phases need not know about chunks,
 * strides, text layouts or dictionaries. Each function marks the block's null rows in `nulls`. */
#ifndef NESTRT_RANK_CPU_SCAN_READER_H
#define NESTRT_RANK_CPU_SCAN_READER_H

#include "rank/cpu/scan/wide.h"
#include "rank/cpu/simd/code_kernels.h"
#include "rank/cpu/simd/text_kernels.h"

/* A chunk, and the row of the table at which it begins. */
typedef struct nesti_placed_chunk {
  const nest_column *chunk;
  int64_t first_row;
} nesti_placed_chunk;

typedef struct nesti_reader {
  /* The type that is read: that of the values, or NEST_INT64 for wide decimals, which are narrowed
   * to it. */
  nest_type type;
  nesti_narrowing wide; /* Its limb_count is 0 unless the values are wide decimals. */
  bool nullable;
  const nesti_code_kernels *code_kernels;
  const nesti_text_kernels *text_kernels;
  int64_t chunk_count; /* Not counting empty chunks, which are left out. */
  const nesti_placed_chunk *chunks;
} nesti_reader;

/* `places` is storage for the reader, with an element for each of the column's chunks. */
nesti_reader nesti_make_reader(const nest_column *column, nesti_isa isa,
                               nesti_placed_chunk *places);

/* Whether to hash and compare the column through nesti_read_text, as for text and wide decimals. */
static inline bool nesti_reads_bytes(const nesti_reader *reader) {
  return nesti_type_is_text(reader->type) || reader->wide.limb_count > 0;
}

/* The chunk that holds a row. */
static inline const nesti_placed_chunk *nesti_chunk_of(const nesti_reader *reader, int64_t row) {
  const nesti_placed_chunk *place = reader->chunks;
  for (int64_t count = reader->chunk_count; count > 1; count -= count / 2) {
    place += place[count / 2].first_row <= row ? count / 2 : 0;
  }
  return place;
}

/* Returns the rows' values as nesti_load_raw gives them. The result points into the column if that
 * already has this form, and otherwise into `storage`. The values of null rows mean nothing. */
const uint64_t *nesti_read_numbers(const nesti_reader *reader, nesti_rows rows, uint64_t *storage,
                                   nesti_mask *nulls);

/* For a column of wide decimals: marks the rows that are not null and pass `test`. */
void nesti_test_wide(const nesti_reader *reader, const nesti_wide_test *test, nesti_rows rows,
                     nesti_mask *passing);

/* Points `texts` at each row's bytes, which for a wide decimal are those of its value. Null rows
 * read as empty text. */
void nesti_read_text(const nesti_reader *reader, nesti_rows rows, nest_text_buffer *texts,
                     nesti_mask *nulls);

/* nesti_read_text for the text kernels. A null row reads as some other row that is not null, so
 * that they need not skip it. Returns false if there is no such row. */
bool nesti_read_text_block(const nesti_reader *reader, nesti_rows rows, nesti_text_block *block,
                           nesti_mask *nulls);

/* The index of the first of `count` rows that is not missing, or -1. */
static inline int nesti_first_present(const nesti_mask *missing, int count) {
  for (int i = 0; i < count; i++) {
    if (!nesti_mask_has(missing, i)) {
      return i;
    }
  }
  return -1;
}

/* The eight bytes of a text from `start` on, padded with zeros, as a big-endian number, so that
 * words compare as the bytes do. It reads nothing beyond the text. */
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
