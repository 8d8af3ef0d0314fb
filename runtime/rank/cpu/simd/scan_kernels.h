/* The innermost loops of filtering and pruning. They test a block of rows, and mark them in a mask.
 *
 * A mask has one bit for each row. A kernel writes the words that hold its `count` bits, and clears
 * the rest of the last. A raw number is a column's element widened to 64 bits, as nesti_load_raw
 * gives it. */
#ifndef NESTRT_RANK_CPU_SIMD_SCAN_KERNELS_H
#define NESTRT_RANK_CPU_SIMD_SCAN_KERNELS_H

#include "rank/cpu/simd/block.h"
#include "rank/cpu/simd/isa.h"

enum {
  NESTI_LIST_SLACK = 16 /* list_bits may write this many elements past its last one. */
};

/* A range of raw numbers, in a form that needs only signed comparisons, as AVX2 has no others. A
 * number is outside if raw + addend > span or raw > cap. */
typedef struct nesti_raw_range {
  uint64_t addend;
  int64_t span;
  int64_t cap;
} nesti_raw_range;

/* The raw numbers from `low` to `high`, both included. */
static inline nesti_raw_range nesti_raw_between(uint64_t low, uint64_t high) {
  const uint64_t sign = (uint64_t)1 << 63;
  const nesti_raw_range range = {sign - low, (int64_t)((high - low) ^ sign), INT64_MAX};
  return range;
}

typedef struct nesti_scan_kernels {
  /* Marks the numbers that lie outside `range`. */
  void (*mark_outside)(const uint64_t *raw, int count, const nesti_raw_range *range,
                       uint64_t *outside);
  /* Compares the top 32 bits of codes[i] with bounds[groups[i]], and marks the rows that are below
   * it and those that are equal. */
  void (*mark_bounded)(const uint64_t *codes, const uint32_t *groups, int count,
                       const uint32_t *bounds, uint64_t *below, uint64_t *equal);
  /* Marks the rows whose bucket has its bit set in the bitmap `set`. */
  void (*mark_members)(const uint32_t *buckets, int count, const uint32_t *set, uint64_t *members);
  /* Lists first + the index of each set bit of a whole block's mask, and returns how many. `list`
   * needs NESTI_LIST_SLACK spare elements. */
  int (*list_bits)(const uint64_t *mask, int64_t first, int64_t *list);
  /* Widens [*min, *max] to hold the codes. */
  void (*widen_range)(const uint64_t *codes, int count, uint64_t *min, uint64_t *max);
} nesti_scan_kernels;

NESTI_EXTERN_C const nesti_scan_kernels *nesti_scan_kernels_for(nesti_isa isa);

#endif
