/* simd/ holds the innermost loops of ranking on the CPU, here called kernels, each in a portable
 * form and for AVX2. They work on plain arrays, and know nothing of columns. Read item.h first,
 * then the table of kernels below; kernels_portable.c is the plainest statement of what each
 * does. */
#ifndef NESTRT_RANK_CPU_SIMD_KERNELS_H
#define NESTRT_RANK_CPU_SIMD_KERNELS_H

#include "column/chunk.h"
#include "rank/cpu/simd/code_kernels.h"
#include "rank/cpu/simd/item_kernels.h"
#include "rank/cpu/simd/scan_kernels.h"
#include "rank/rules.h"

enum {
  NESTI_SMALL_SORT = 256 /* The most items that sort_roughly takes. */
};

/* The settings of rank_in_order, and the state that it carries from one item to the next. */
typedef struct nesti_rank_cursor {
  uint64_t key_mask; /* The key's bits in an item's `high`. */
  uint64_t row_mask;
  int64_t k;
  uint64_t key;   /* The previous item's `high` & key_mask. */
  int64_t rank;   /* The previous item's rank. */
  int64_t groups; /* How many groups have begun. */
} nesti_rank_cursor;

/* A raw number is a column's element widened to 64 bits, as nesti_load_raw gives it. A mask has one
 * bit for each row, and the bits beyond `count` in its last word are cleared. A count that is an
 * int is at most NESTI_BLOCK_ROWS. */
typedef struct nesti_kernels {
  /* Writes each number's code << shift. Returns the OR of the unshifted codes, which shows whether
   * any overflowed its field. */
  uint64_t (*encode)(const uint64_t *raw, int count, const nesti_coding *coding, int shift,
                     uint64_t *codes);
  /* Inserts a bit field into each code: codes ^= (words >> from & mask) << to. */
  void (*splice)(const uint64_t *words, int count, int from, uint64_t mask, int to,
                 uint64_t *codes);
  /* Marks the numbers that lie outside `range`. */
  void (*mark_outside)(const uint64_t *raw, int count, const nesti_raw_range *range,
                       uint64_t *outside);
  /* Compares the top 32 bits of codes[i] with bounds[groups[i]], and marks the rows that are below
   * it and those that are equal. */
  void (*mark_bounded)(const uint64_t *codes, const uint32_t *groups, int count,
                       const uint32_t *bounds, uint64_t *below, uint64_t *equal);
  /* Marks the rows whose bucket has its bit set in the bitmap `set`. */
  void (*mark_members)(const uint32_t *buckets, int count, const uint32_t *set, uint64_t *members);
  /* Lists first + the index of each set bit, and returns how many. `list` needs NESTI_LIST_SLACK
   * spare elements. */
  int (*list_bits)(const uint64_t *mask, int64_t first, int64_t *list);
  /* Widens [*min, *max] to hold the codes. */
  void (*widen_range)(const uint64_t *codes, int count, uint64_t *min, uint64_t *max);
  /* nesti_make_item for each row. */
  void (*make_items)(const nesti_item_layout *layout, const uint64_t *keys, const uint64_t *codes,
                     nesti_rows rows, nesti_rank_item *items);
  /* nesti_item_key and nesti_item_code for each item. */
  void (*split_items)(const nesti_item_layout *layout, const nesti_rank_item *items, int count,
                      uint64_t *keys, uint64_t *codes);
  /* Finds the bucket of each word. `step` is 1 for an array of words, and 2 for one word of each
   * item. */
  void (*find_buckets)(const uint64_t *words, int step, int count, const nesti_bucket_map *buckets,
                       uint32_t *found);
  /* Finds the first bit in which the items differ. */
  nesti_digits (*find_digits)(const nesti_rank_item *items, int64_t count);
  /* Copies 8 to NESTI_SMALL_SORT items, ordered by at least the first 24 bits from where they begin
   * to differ. Returns true only if that is sure to have sorted them wholly. */
  bool (*sort_roughly)(const nesti_rank_item *from, int count, nesti_digits digits,
                       nesti_rank_item *to);
  /* Ranks sorted items 1, 2, 3... within each key, as NEST_TIES_FIRST does. Writes those within k
   * as nesti_kept_row, and returns how many. `kept` may overlap `items` if it begins no later. */
  int64_t (*rank_in_order)(const nesti_rank_item *items, int64_t count, nesti_rank_cursor *ranks,
                           nesti_rank_item *kept);
  /* Copies kept rows to a result's arrays, with `carried_ranks` added to each rank. The two arrays
   * must be aligned alike. The AVX2 version uses non-temporal stores, which bypass the caches. */
  void (*write_rows)(const nesti_rank_item *kept, int64_t count, int64_t carried_ranks,
                     int64_t *rows, double *ranks);
} nesti_kernels;

extern const nesti_kernels nesti_portable_kernels;

/* The AVX2 kernels if this processor can run them, and otherwise the portable ones. */
const nesti_kernels *nesti_fastest_kernels(void);

#endif
