#include "ops/cpu/splitters.h"

#include "ops/cpu/words.h"

enum {
  BLOCK = 512,
  CELLS_PER_BUCKET = 64,
  ABREAST = 8
};

/* One value from each of `size` equal parts, at a place that no period in the data shares. */
static void draw_sample(uint64_t *sample, int64_t size, const nesti_sort_job *job) {
  const int64_t part = job->count / size;
  uint64_t random = 1;
  for (int64_t i = 0; i < size; i++) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    const int64_t place = i * part + (part > 1 ? (int64_t)(random >> 24) % part : 0);
    sample[i] = nesti_load(job->type, job->in, nesti_lesser(place, job->count - 1));
  }
  for (int64_t i = 0; i < size; i++) {
    sample[i] = nesti_sort_key(job->type, job->descending, sample[i]);
  }
  nesti_sort_words64(sample, size);
}

static void pick_keys(nesti_splitters *splitters, int buckets) {
  int64_t *keys = splitters->keys;
  int count = 0;
  for (int64_t i = 1; i < buckets; i++) {
    const uint64_t drawn = splitters->sample[i * NESTI_SAMPLES_PER_BUCKET];
    const int64_t key = (int64_t)(drawn ^ ((uint64_t)1 << 63));
    if (count == 0 || key > keys[count - 1]) {
      keys[count++] = key;
    } else if (key == keys[count - 1] && key < INT64_MAX) {
      keys[count++] = key + 1;
    }
  }
  splitters->last_bucket = count;
  splitters->least = keys[0];
  splitters->greatest = keys[count - 1];
  for (int i = count; i < 2 * NESTI_MOST_BUCKETS; i++) {
    keys[i] = INT64_MAX;
  }
}

static inline uint64_t cell_of(int64_t least, int shift, int64_t key) {
  return ((uint64_t)key - (uint64_t)least) >> shift;
}

/* Each cell gets the number of splitters in the cells before it. */
static void fill_cells(nesti_splitters *splitters, int buckets) {
  const int64_t most_cells = nesti_lesser((int64_t)buckets * CELLS_PER_BUCKET, NESTI_MOST_CELLS);
  const int range_bits = nesti_bit_width(cell_of(splitters->least, 0, splitters->greatest));
  const int shift = (int)nesti_greater(range_bits - (nesti_bit_width(most_cells) - 1), 0);
  int64_t most_in_cell = 1;
  int before = 0;
  for (uint64_t cell = 0; before < splitters->last_bucket; cell++) {
    splitters->cells[cell] = (uint16_t)before;
    while (before < splitters->last_bucket &&
           cell_of(splitters->least, shift, splitters->keys[before]) == cell) {
      before++;
    }
    most_in_cell = nesti_greater(most_in_cell, before - splitters->cells[cell]);
  }
  splitters->cell_shift = shift;
  splitters->first_step = 1 << (nesti_bit_width(most_in_cell) - 1);
}

void nesti_choose_splitters(nesti_splitters *splitters, const nesti_sort_job *job, int buckets) {
  draw_sample(splitters->sample, (int64_t)buckets * NESTI_SAMPLES_PER_BUCKET, job);
  pick_keys(splitters, buckets);
  fill_cells(splitters, buckets);
}

/* Searches for several keys side by side, as each step waits for a load. */
NESTI_CPU_INLINE void search(const nesti_splitters *splitters, const int64_t *keys,
                             const uint32_t *cells, uint16_t *buckets) {
  const int64_t *found[ABREAST];
#pragma GCC unroll 8
  for (int i = 0; i < ABREAST; i++) {
    found[i] = splitters->keys + splitters->cells[cells[i]];
  }
  for (int64_t step = splitters->first_step; step > 0; step /= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < ABREAST; i++) {
      found[i] += step & -(int64_t)(found[i][step - 1] <= keys[i]);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < ABREAST; i++) {
    buckets[i] = (uint16_t)(found[i] - splitters->keys);
  }
}

/* `keys` has room for a whole block. */
NESTI_VECTORISED(find_in_block,
                 (const nesti_splitters *splitters, const int64_t *keys, uint16_t *buckets),
                 (splitters, keys, buckets)) {
  const int64_t least = splitters->least;
  const int64_t greatest = splitters->greatest;
  const int shift = splitters->cell_shift;
  const uint16_t last = (uint16_t)splitters->last_bucket;
  uint32_t cells[BLOCK];
  for (int i = 0; i < BLOCK; i++) {
    cells[i] =
        (uint32_t)cell_of(least, shift, nesti_lesser(nesti_greater(keys[i], least), greatest));
  }
  for (int i = 0; i < BLOCK; i += ABREAST) {
    search(splitters, keys + i, cells + i, buckets + i);
  }
  /* The greatest key that there can be passes the padding too. */
  for (int i = 0; i < BLOCK; i++) {
    buckets[i] = buckets[i] < last ? buckets[i] : last;
  }
}

void nesti_find_buckets(const nesti_splitters *splitters, const nesti_sort_job *job, int64_t begin,
                        int64_t end, uint16_t *buckets) {
  int64_t block[BLOCK] = {0};
  uint16_t found[BLOCK];
  for (; begin < end; begin += BLOCK) {
    nesti_keys keys = {.keys = block, .count = nesti_lesser(end - begin, BLOCK)};
    nesti_make_keys(&keys, job->type, job->descending, nesti_element_at(job->type, job->in, begin));
    find_in_block(splitters, block, found);
    memcpy(buckets + begin, found, (size_t)keys.count * sizeof *found);
  }
}
