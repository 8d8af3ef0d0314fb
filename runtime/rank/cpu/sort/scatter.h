/* The two loops of a counting sort: counting the items in each bucket, and copying them there.
 *
 * Cloud hosts often disable speculative store bypass, so that a load must wait for every earlier
 * store's address. The plain loops then stall on each item. These read several items' buckets
 * before they store anything. */
#ifndef NESTRT_RANK_CPU_SORT_SCATTER_H
#define NESTRT_RANK_CPU_SORT_SCATTER_H

#include "rank/cpu/simd/item.h"

/* Adds 1 to sizes[buckets[i]] for each i. */
void nesti_count_buckets(const uint32_t *buckets, int count, int64_t *sizes);

/* Copies items[i] to to[ends[buckets[i]]++] for each i. */
void nesti_scatter(const nesti_rank_item *items, const uint32_t *buckets, int count, int64_t *ends,
                   nesti_rank_item *to);

/* The same for words, and a `to` that is in the cache. */
void nesti_scatter_words(const uint64_t *words, const uint32_t *buckets, int count, int64_t *ends,
                         uint64_t *to);

#endif
