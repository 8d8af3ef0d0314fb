/* The innermost loops that make, deal, sort and mark items (item.h). */
#ifndef NESTRT_RANK_CPU_SIMD_ITEM_KERNELS_H
#define NESTRT_RANK_CPU_SIMD_ITEM_KERNELS_H

#include "cpu/simd/isa.h"
#include "rank/cpu/simd/word.h"

/* Some bits of a word, in a new place: word << left >> right & mask. */
typedef struct nesti_moved_field {
  int left;
  int right;
  uint64_t mask;
} nesti_moved_field;

/* The parts of an item that make its word. The first two come from `high`. */
typedef struct nesti_abridgement {
  nesti_moved_field key;
  nesti_moved_field high;
  nesti_moved_field low;
} nesti_abridgement;

enum {
  NESTI_TREE_WIDTH = 8
};

/* A search tree, level by level; each but the last has room to be full. A node is a cache line of
 * words that divide its children, padded with the greatest word. All have their top bit flipped, as
 * AVX2 compares only signed numbers. */
typedef struct nesti_wide_tree {
  uint64_t *words;
  int levels;
} nesti_wide_tree;

typedef struct nesti_item_kernels {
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
  /* Counts the tree's words that are below each item's `high`. */
  void (*search_tree)(nesti_wide_tree tree, const nesti_rank_item *items, int count,
                      uint32_t *found);
  /* The bits in which any two of one or more items differ. */
  nesti_rank_item (*find_varying)(const nesti_rank_item *items, int64_t count);
  /* Makes a word of each item's fields and its index. */
  void (*abridge_items)(const nesti_rank_item *items, int64_t count,
                        const nesti_abridgement *fields, uint64_t *words);
  /* The first index from `begin` on, which is at least 1, whose item is less than the one before
   * it. With none, the result is at least `count`. */
  int64_t (*find_descent)(const nesti_rank_item *items, int64_t begin, int64_t count);
  /* The index of the first item that differs from the next only in its row, or else `count`. */
  int64_t (*find_tied_item)(const nesti_item_layout *layout, const nesti_rank_item *items,
                            int64_t count);
  /* Makes marked rows (word.h) of one or more sorted items. `marked` may overlap the items if it
   * begins no later. */
  void (*mark_items)(const nesti_item_layout *layout, const nesti_rank_item *items, int64_t count,
                     uint64_t first_marks, uint64_t *marked);
} nesti_item_kernels;

NESTI_EXTERN_C const nesti_item_kernels *nesti_item_kernels_for(nesti_isa isa);

#endif
