/* The word: a number of NESTI_WORD_BITS bits, which is all that the CPU's sort compares. It begins
 * with as much of a row's key and order code as fits, and ends with a number that leads back to the
 * row. Rows whose words tie are then sorted again, by the bits that were left out.
 *
 * A sorted row is a marked row: a word that ends with its row number, under two marks. A class is a
 * set of rows that tie. The marks alone decide the ranks, and which rows are kept. */
#ifndef NESTRT_RANK_CPU_SIMD_WORD_H
#define NESTRT_RANK_CPU_SIMD_WORD_H

#include "rank/cpu/simd/item.h"

enum {
  NESTI_WORD_BITS = 62
};

#define NESTI_BEGINS_GROUP ((uint64_t)1 << 63)
#define NESTI_BEGINS_CLASS ((uint64_t)1 << 62)
#define NESTI_MARKS (NESTI_BEGINS_GROUP | NESTI_BEGINS_CLASS)

/* The marks of the row that follows `before`. */
static inline uint64_t nesti_marks_after(const nesti_item_layout *layout, nesti_rank_item before,
                                         nesti_rank_item item) {
  return ((before.high ^ item.high) & ~layout->high_code_mask ? NESTI_BEGINS_GROUP : 0) |
         (nesti_differ_only_in_row(layout, before, item) ? 0 : NESTI_BEGINS_CLASS);
}

/* For a table that is ranked as words in place of items. From the top down, a word is
 *
 *   | the key's bits below buckets.shift | the start of the order code | row number |
 */
typedef struct nesti_word_layout {
  nesti_bucket_map buckets; /* From keys to partitions. */
  int key_shift;            /* Where the key's lowest bit lies. */
  int code_bits;
  uint64_t row_mask; /* These two are as in nesti_item_layout. */
  uint64_t row_flip;
} nesti_word_layout;

#endif
