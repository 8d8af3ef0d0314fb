#include "rank/cpu/sort/scatter.h"

#include <string.h>

enum {
  AHEAD = 8 /* How many items are read before any is stored. */
};

/* Whether the next AHEAD items are all in one bucket. They are then handled at once, because
 * increments of one counter would wait for each other. */
static inline bool is_run(const uint32_t *buckets) {
  return buckets[0] == buckets[AHEAD - 1] &&
         memcmp(buckets, buckets + 1, (AHEAD - 2) * sizeof *buckets) == 0;
}

void nesti_count_buckets(const uint32_t *buckets, int count, int64_t *sizes) {
  int i = 0;
  for (; i + AHEAD <= count; i += AHEAD) {
    if (is_run(buckets + i)) {
      sizes[buckets[i]] += AHEAD;
      continue;
    }
    size_t ahead[AHEAD];
    for (int j = 0; j < AHEAD; j++) {
      ahead[j] = buckets[i + j];
    }
    nesti_compiler_barrier();
    for (int j = 0; j < AHEAD; j++) {
      sizes[ahead[j]]++;
    }
  }
  for (; i < count; i++) {
    sizes[buckets[i]]++;
  }
}

/* It is inlined for each size of element. */
static inline __attribute__((always_inline)) void scatter(const char *from, size_t size,
                                                          const uint32_t *buckets, int count,
                                                          int64_t *ends, char *to,
                                                          bool prefetches) {
  int i = 0;
  for (; i + AHEAD <= count; i += AHEAD) {
    if (is_run(buckets + i)) {
      char *place = to + (size_t)ends[buckets[i]] * size;
      ends[buckets[i]] += AHEAD;
      memcpy(place, from + i * size, AHEAD * size);
      nesti_prefetch(place, 4 * size * AHEAD);
      continue;
    }
    size_t places[AHEAD];
    nesti_item_bytes moved[AHEAD];
    for (int j = 0; j < AHEAD; j++) {
      places[j] = buckets[i + j];
      moved[j] = (nesti_item_bytes){0};
      memcpy(&moved[j], from + (i + j) * size, size);
    }
    nesti_compiler_barrier();
    for (int j = 0; j < AHEAD; j++) {
      places[j] = (size_t)ends[places[j]]++;
    }
    nesti_compiler_barrier();
    for (int j = 0; j < AHEAD; j++) {
      memcpy(to + places[j] * size, &moved[j], size);
      if (prefetches) {
        nesti_prefetch(to + places[j] * size, 64);
      }
    }
  }
  for (; i < count; i++) {
    memcpy(to + (size_t)ends[buckets[i]]++ * size, from + i * size, size);
  }
}

void nesti_scatter(const nesti_rank_item *items, const uint32_t *buckets, int count, int64_t *ends,
                   nesti_rank_item *to) {
  scatter((const char *)items, sizeof *items, buckets, count, ends, (char *)to, true);
}

void nesti_scatter_words(const uint64_t *words, const uint32_t *buckets, int count, int64_t *ends,
                         uint64_t *to) {
  scatter((const char *)words, sizeof *words, buckets, count, ends, (char *)to, true);
}

void nesti_scatter_cached_words(const uint64_t *words, const uint32_t *buckets, int count,
                                int64_t *ends, uint64_t *to) {
  scatter((const char *)words, sizeof *words, buckets, count, ends, (char *)to, false);
}
