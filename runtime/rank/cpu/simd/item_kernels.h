/* The innermost loops that make items, and that deal, sort and rank them. */
#ifndef NESTRT_RANK_CPU_SIMD_ITEM_KERNELS_H
#define NESTRT_RANK_CPU_SIMD_ITEM_KERNELS_H

#include "rank/cpu/simd/isa.h"
#include "rank/cpu/simd/item.h"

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
} nesti_item_kernels;

NESTI_EXTERN_C const nesti_item_kernels *nesti_item_kernels_for(nesti_isa isa);

#endif
