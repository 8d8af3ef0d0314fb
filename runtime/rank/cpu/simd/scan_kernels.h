/* The innermost loops of filtering and pruning. They test a block of rows, and mark them in a mask.
 *
 * A mask has one bit for each row. A kernel writes the words that hold its `count` bits, and clears
 * the rest of the last. A raw number is a column's element widened to 64 bits, as nesti_load_raw
 * gives it. */
#ifndef NESTRT_RANK_CPU_SIMD_SCAN_KERNELS_H
#define NESTRT_RANK_CPU_SIMD_SCAN_KERNELS_H

#include "cpu/simd/isa.h"
#include "rank/cpu/simd/block.h"

#include <stdbool.h>

enum {
  NESTI_LIST_SLACK = 16, /* list_bits may write this many elements past its last one. */
  NESTI_BUCKET_SLOTS = 8,
  NESTI_LONGEST_GRADE_LIST = 16,
  NESTI_NO_GRADE = UINT16_MAX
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

/* Where the first key column and the first order column go on, beyond what the loops that read them
 * prefetch. A loop that keeps a scan busy fetches from there, so that memory is not idle meanwhile.
 */
typedef struct nesti_upcoming {
  const char *keys;
  const char *order;
} nesti_upcoming;

/* For a loop that is not part of a scan: `words` is in the cache already. */
static inline nesti_upcoming nesti_nothing_upcoming(const uint64_t *words) {
  const nesti_upcoming nothing = {(const char *)words, (const char *)words};
  return nothing;
}

/* Fetches a cache line of each: as many as eight rows take. */
static inline __attribute__((always_inline)) void nesti_fetch_ahead(nesti_upcoming ahead,
                                                                    int line) {
  nesti_prefetch(ahead.keys, 64 * (size_t)line);
  nesti_prefetch(ahead.order, 64 * (size_t)line);
}

/* The lengths of list that add_to_sorted takes. */
enum {
  NESTI_SHORTEST_VECTOR_LIST = 5,
  NESTI_LONGEST_VECTOR_LIST = 13
};

/* A slot of a hash table of bounds. */
typedef struct nesti_keyed_bound {
  uint64_t key;
  uint64_t bound;
} nesti_keyed_bound;

/* For each group, the lowest grades so far, in rising order and filled up with NESTI_NO_GRADE. */
typedef struct nesti_grade_lists {
  uint16_t *grades;
  int length; /* Of each list: 2, 4, 8 or 16. */
  int k;      /* A grade is listed if it is no higher than the k-th. */
  /* Group 0 and those after this one mix several keys, so every grade counts as listed there. */
  uint32_t last_group;
} nesti_grade_lists;

/* The raw numbers of a key column and an order column, for the rows from `first` on. */
typedef struct nesti_keyed_block {
  const uint64_t *keys;
  const uint64_t *order;
  int64_t first;
  int count;
  nesti_raw_range key_range; /* It has no cap. */
  nesti_raw_range order_range;
  bool has_stray_keys; /* list_within sets this if some lie outside their range. */
} nesti_keyed_block;

/* Room for a block of rows and their raw numbers. `rows` needs NESTI_LIST_SLACK more. */
typedef struct nesti_raw_rows {
  int64_t *rows;
  uint64_t *keys; /* NULL if the numbers are not wanted. */
  uint64_t *order;
} nesti_raw_rows;

typedef struct nesti_scan_kernels {
  /* Marks the numbers that lie outside `range`. */
  void (*mark_outside)(const uint64_t *raw, int count, const nesti_raw_range *range,
                       uint64_t *outside);
  /* Clears their bits in a mask instead. */
  void (*clear_outside)(const uint64_t *raw, int count, const nesti_raw_range *range,
                        uint64_t *kept);
  /* Copies out the rows of a block that are marked in `present` and within its order range, and
   * returns how many. It checks the range of all the keys in the same loop. */
  int (*list_within)(nesti_keyed_block *block, const uint64_t *present, nesti_raw_rows to);
  /* Compares the top 32 bits of codes[i] with bounds[groups[i]], and marks the rows that are below
   * it and those that are equal. */
  void (*mark_bounded)(const uint64_t *codes, const uint32_t *groups, int count,
                       const uint32_t *bounds, nesti_upcoming ahead, uint64_t *below,
                       uint64_t *equal);
  /* nesti_home_of for each key, but from only the top half of its hash. */
  void (*find_homes)(const uint64_t *keys, int count, uint32_t homes, uint32_t *found);
  /* Marks as found the rows whose key is in their slot. Marks as admitted the others, and those
   * whose code is below the slot's bound; or equal to it, unless ties lose to a bound below
   * UINT64_MAX. */
  void (*mark_keyed)(const uint64_t *keys, const uint64_t *codes, const nesti_keyed_bound *slots,
                     int count, bool ties_lose, uint64_t *found, uint64_t *admitted);
  /* Adds each code to its group's list of the k lowest, which is in falling order. Sets `bounds` to
   * the highest that the list then holds. */
  void (*add_to_sorted)(uint64_t *lists, int k, const uint32_t *groups, const uint64_t *codes,
                        int count, uint64_t *bounds);
  /* Looks for each key in bucket nesti_home_of(key, bucket_count) of `slots`, which is aligned as
   * a bucket. A byte of `matches` has a bit for each slot that holds the key. */
  void (*match_buckets)(const uint64_t *slots, uint64_t bucket_count, const uint64_t *keys,
                        int count, nesti_upcoming ahead, uint8_t *matches);
  /* Marks the rows whose grades are listed in their groups. */
  void (*mark_listed)(const nesti_grade_lists *lists, const uint32_t *groups,
                      const uint32_t *grades, int count, uint64_t *listed);
  /* The same, but inserts each grade in its list before it looks at the next. */
  void (*add_grades)(const nesti_grade_lists *lists, const uint32_t *groups, const uint32_t *grades,
                     int count, uint64_t *listed);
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
