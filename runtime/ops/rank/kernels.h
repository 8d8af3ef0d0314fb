/* The innermost loops of the CPU's ranking, in a portable form and for AVX2. */
#ifndef NESTRT_OPS_RANK_KERNELS_H
#define NESTRT_OPS_RANK_KERNELS_H

#include "ops/rank/item.h"

enum {
  NESTI_BLOCK = 512, /* Rows go through every step in blocks that stay in the first cache. */
  NESTI_BLOCK_WORDS = NESTI_BLOCK / 64,
  NESTI_LIST_SLACK = 4,
  NESTI_SMALL_SORT = 256
};

/* The code of a number is (ordered ^ flip) - base, and that of NaN is `missing`. */
typedef struct nesti_coding {
  nest_type type;
  uint64_t flip;
  uint64_t base;
  uint64_t missing;
} nesti_coding;

/* `raw` is what nesti_load_raw gives. No count is over NESTI_BLOCK. */
typedef struct nesti_kernels {
  /* Writes each code << shift, and returns the union of the codes' bits. */
  uint64_t (*encode)(const uint64_t *raw, int count, const nesti_coding *coding, int shift,
                     uint64_t *codes);
  /* Clears the bits of the numbers that fail the test or are NaN. */
  void (*test)(const uint64_t *raw, int count, nest_type type, nesti_range_test test,
               uint64_t *mask);
  /* Lists first + the place of each set bit, and counts them. `list` has NESTI_LIST_SLACK. */
  int (*list_bits)(const uint64_t *mask, int64_t first, int64_t *list);
  /* Widens [*min, *max] to hold the codes. */
  void (*widen_range)(const uint64_t *codes, int count, uint64_t *min, uint64_t *max);
  /* Makes the items of `rows`. */
  void (*make_items)(const nesti_layout *layout, const uint64_t *keys, const uint64_t *codes,
                     nesti_rows rows, nesti_item *items);
  /* Copies up to NESTI_SMALL_SORT items in the order of the first 24 or more bits of their digits,
   * keeping the order of those that tie. */
  void (*sort_roughly)(const nesti_item *from, int count, nesti_digits digits, nesti_item *to);
} nesti_kernels;

const nesti_kernels *nesti_portable_kernels(void);

/* The portable ones unless this processor has AVX2. */
const nesti_kernels *nesti_fastest_kernels(void);

#endif
