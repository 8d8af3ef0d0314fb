#include "rank/cpu/sort/scatter.h"

#include <string.h>

enum {
  AHEAD = 8 /* How many items are read before any is stored. */
};

/* Whether the next AHEAD items are all in one bucket. They are then handled at once, because
 * increments of one counter would wait for each other. */
static inline bool is_run(const uint32_t *buckets) {
  uint64_t pairs[AHEAD / 2];
  memcpy(pairs, buckets, sizeof pairs);
  const uint64_t first = nesti_rotate_right(pairs[0], 32);
  /* One branch, as a branch for each pair would be mispredicted where two buckets alternate. */
  return !((pairs[0] ^ first) | (pairs[1] ^ first) | (pairs[2] ^ first) | (pairs[3] ^ first));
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

void nesti_scatter(const nesti_rank_item *items, const uint32_t *buckets, int count, int64_t *ends,
                   nesti_rank_item *to) {
  int i = 0;
  for (; i + AHEAD <= count; i += AHEAD) {
    if (is_run(buckets + i)) {
      nesti_rank_item *place = to + ends[buckets[i]];
      ends[buckets[i]] += AHEAD;
      memcpy(place, items + i, AHEAD * sizeof *items);
      nesti_prefetch(place, 4 * sizeof *items * AHEAD);
      continue;
    }
    int64_t places[AHEAD];
    nesti_item_bytes moved[AHEAD];
    for (int j = 0; j < AHEAD; j++) {
      places[j] = buckets[i + j];
      memcpy(&moved[j], &items[i + j], sizeof *moved);
    }
    nesti_compiler_barrier();
    for (int j = 0; j < AHEAD; j++) {
      places[j] = ends[places[j]]++;
    }
    nesti_compiler_barrier();
    for (int j = 0; j < AHEAD; j++) {
      memcpy(&to[places[j]], &moved[j], sizeof *moved);
      nesti_prefetch(&to[places[j]], 64);
    }
  }
  for (; i < count; i++) {
    to[ends[buckets[i]]++] = items[i];
  }
}

static inline void scatter_four(const uint64_t *words, const uint32_t *buckets, int64_t *ends,
                                uint64_t *to) {
  int64_t places[4];
  uint64_t moved[4];
  for (int j = 0; j < 4; j++) {
    places[j] = buckets[j];
    moved[j] = words[j];
  }
  nesti_compiler_barrier();
  for (int j = 0; j < 4; j++) {
    places[j] = ends[places[j]]++;
  }
  for (int j = 0; j < 4; j++) {
    to[places[j]] = moved[j];
  }
}

void nesti_scatter_words(const uint64_t *words, const uint32_t *buckets, int count, int64_t *ends,
                         uint64_t *to) {
  int i = 0;
  for (; i + AHEAD <= count; i += AHEAD) {
    if (is_run(buckets + i)) {
      memcpy(to + ends[buckets[i]], words + i, AHEAD * sizeof *words);
      ends[buckets[i]] += AHEAD;
      continue;
    }
    /* There are too few registers for all of them at once. */
    scatter_four(words + i, buckets + i, ends, to);
    scatter_four(words + i + 4, buckets + i + 4, ends, to);
  }
  for (; i < count; i++) {
    to[ends[buckets[i]]++] = words[i];
  }
}
