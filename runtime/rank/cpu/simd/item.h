/* The item: what the CPU sorts in place of a row. It is one 128-bit number, from the top bit down:
 *
 *   | packed keys | order code | row number |
 *
 * The order code is the row's order columns packed into a word, lower meaning better (see
 * encode/packing.h). So sorting items as numbers groups the rows, orders each group, and leaves
 * tied rows in input order. If the three do not fit, the order code loses its lowest bits. */
#ifndef NESTRT_RANK_CPU_SIMD_ITEM_H
#define NESTRT_RANK_CPU_SIMD_ITEM_H

#include "ops/bit_width.h"
#include "rank/cpu/simd/block.h"

#include <stdbool.h>

/* A set of `count` row numbers: those in `list` or, if that is NULL, the consecutive ones from
 * `first` on. */
typedef struct nesti_rows {
  int64_t first;
  const int64_t *list;
  int count;
} nesti_rows;

static inline int64_t nesti_row(nesti_rows rows, int index) {
  return rows.list ? rows.list[index] : rows.first + index;
}

static inline nesti_rows nesti_rows_between(nesti_rows rows, int begin, int end) {
  return (nesti_rows){rows.first + begin, rows.list ? rows.list + begin : NULL, end - begin};
}

typedef struct nesti_rank_item {
  uint64_t high;
  uint64_t low;
} nesti_rank_item;

/* An array of items, such as a worker's log of the rows that survive pruning. */
typedef struct nesti_item_list {
  nesti_rank_item *items;
  int64_t count;
} nesti_item_list;

/* An item as a vector, so that copying it takes one load and one store. */
typedef uint64_t nesti_item_bytes __attribute__((vector_size(sizeof(nesti_rank_item))));

/* Which bits of an item hold what. It is the same for all the items of a ranking. */
typedef struct nesti_item_layout {
  int key_bits;            /* The key is this many top bits of `high`. */
  uint64_t high_code_mask; /* The order code begins in the rest of `high`, */
  uint64_t low_code_mask;  /* and continues at the top of `low`. */
  uint64_t row_mask;       /* The row number is the bottom of `low`. */
  uint64_t row_flip;       /* Inverts the row number under NEST_TIES_LAST; otherwise 0. */
  /* The order code is whole, so items that differ only in their row numbers are tied rows. */
  bool exact;
} nesti_item_layout;

static inline uint64_t nesti_rotate_right(uint64_t value, int bits) {
  return value >> (bits & 63) | value << (-bits & 63);
}

/* `key` is aligned to the low end of its word, and `code` to the high end, as nesti_encode gives
 * them. */
static inline nesti_rank_item nesti_make_item(const nesti_item_layout *layout, uint64_t key,
                                              uint64_t code, int64_t row) {
  uint64_t turned = nesti_rotate_right(code, layout->key_bits);
  return (nesti_rank_item){key << (-layout->key_bits & 63) | (turned & layout->high_code_mask),
                           (turned & layout->low_code_mask) | ((uint64_t)row ^ layout->row_flip)};
}

static inline uint64_t nesti_item_key(const nesti_item_layout *layout, nesti_rank_item item) {
  return (item.high & ~layout->high_code_mask) >> (-layout->key_bits & 63);
}

static inline int64_t nesti_item_row(const nesti_item_layout *layout, nesti_rank_item item) {
  return (int64_t)((item.low & layout->row_mask) ^ layout->row_flip);
}

static inline uint64_t nesti_item_code(const nesti_item_layout *layout, nesti_rank_item item) {
  uint64_t turned = (item.high & layout->high_code_mask) | (item.low & layout->low_code_mask);
  return nesti_rotate_right(turned, -layout->key_bits);
}

static inline bool nesti_item_less(nesti_rank_item a, nesti_rank_item b) {
  return ((__uint128_t)a.high << 64 | a.low) < ((__uint128_t)b.high << 64 | b.low);
}

static inline bool nesti_differ_only_in_row(const nesti_item_layout *layout, nesti_rank_item a,
                                            nesti_rank_item b) {
  return a.high == b.high && (a.low ^ b.low) <= layout->row_mask;
}

/* The indices from `begin` up to `end` of a short array of items. */
typedef struct nesti_index_range {
  int begin;
  int end;
} nesti_index_range;

/* A binary search: the first index in `range` whose item is above `item` (or equal to it, with
 * `or_equal`), or else range.end. */
static inline int nesti_first_above(const nesti_rank_item *sorted, nesti_index_range range,
                                    nesti_rank_item item, bool or_equal) {
  int place = range.begin;
  for (int left = range.end - range.begin; left > 0; left /= 2) {
    int half = left - left / 2;
    nesti_rank_item middle = sorted[place + half - 1];
    bool is_passed = or_equal ? nesti_item_less(middle, item) : !nesti_item_less(item, middle);
    place += is_passed ? half : 0;
  }
  return place;
}

#endif
