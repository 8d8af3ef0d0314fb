/* Divides words, moving them between two arrays, until a sorting network can take each part. A
 * radix pass does the work of about three quicksort splits, so it is used where a sample shows that
 * it would divide the words into many parts. */
#include "rank/cpu/sort/scatter.h"
#include "rank/cpu/sort/sort.h"

enum {
  DRAWS = 16,
  SPREAD_DRAWS = 10,  /* A radix pass must put the draws in at least this many buckets. */
  RADIX_NETWORKS = 6, /* It takes at least this many networks' worth of words, */
  BUCKETS_PER_NETWORK = 4,
  MAX_BUCKETS = 1024,
  RADIX_LEVELS = 6 /* and counts as this many splits towards the limit on depth. */
};

typedef struct word_sort {
  const nesti_ranker *ranker;
  uint64_t *sorted; /* One of the two arrays. */
  const nesti_sort_hints *hints;
} word_sort;

/* The indices from `begin` up to `end`, whose words are now in `from`. */
typedef struct part {
  uint64_t *from;
  uint64_t *other;
  int64_t begin;
  int64_t end;
} part;

static void sort_part(const word_sort *sort, part words, int levels);

static int64_t median(int64_t a, int64_t b, int64_t c) {
  return nesti_max(nesti_min(a, b), nesti_min(nesti_max(a, b), c));
}

/* Tukey's median of three medians. */
static uint64_t ninther(const uint64_t *words, int64_t count) {
  const int64_t step = count / 9;
  const int64_t *at = (const int64_t *)words + step / 2;
  return (uint64_t)median(median(at[0], at[3 * step], at[6 * step]),
                          median(at[step], at[4 * step], at[7 * step]),
                          median(at[2 * step], at[5 * step], at[8 * step]));
}

/* The number above `low`, and at most `high`, that ends with the most zeros. As a pivot it falls
 * between two keys or signs, which leaves parts that a radix pass can divide. */
static uint64_t roundest(uint64_t low, uint64_t high) {
  return high & ~nesti_low_bits(nesti_bit_width((low ^ high) >> 1));
}

/* A pivot that halves the range of the values, whatever their order. */
static uint64_t midrange(const uint64_t *words, int64_t count) {
  int64_t min = INT64_MAX;
  int64_t max = 0;
  for (int64_t i = 0; i < count; i++) {
    min = nesti_min(min, (int64_t)words[i]);
    max = nesti_max(max, (int64_t)words[i]);
  }
  return (uint64_t)(max - (max - min) / 2);
}

/* Buckets over the likely range of `count` words. The extreme draws may be outliers. */
static nesti_bucket_map buckets_around(const word_sort *sort, const uint64_t *draws,
                                       int64_t count) {
  const int64_t networks = count / sort->ranker->word_kernels->network_words;
  const int64_t most = nesti_min(BUCKETS_PER_NETWORK * networks, MAX_BUCKETS);
  const uint64_t margin = (draws[DRAWS - 2] - draws[1]) / 4;
  const uint64_t min = draws[1] > margin ? draws[1] - margin : 0;
  const uint64_t max = draws[DRAWS - 2] + margin;
  int shift = nesti_bit_width((max - min) / (uint64_t)(most - 1));
  if (shift < sort->hints->key_shift &&
      (int64_t)((max - min) >> sort->hints->key_shift) > networks) {
    shift = sort->hints->key_shift; /* A network is likely to take a whole group. */
  }
  return (nesti_bucket_map){shift, min >> shift, (int64_t)((max >> shift) - (min >> shift))};
}

static bool spreads(nesti_bucket_map buckets, const uint64_t *draws) {
  int distinct = 1;
  for (int i = 1; i < DRAWS; i++) {
    distinct += nesti_find_bucket(buckets, draws[i]) != nesti_find_bucket(buckets, draws[i - 1]);
  }
  return distinct >= SPREAD_DRAWS;
}

/* Copies the words to the other array by bucket, and leaves in `ends` where each bucket ends. */
static void distribute(const nesti_item_kernels *kernels, part words, nesti_bucket_map buckets,
                       int64_t *ends) {
  _Alignas(64) uint32_t found[NESTI_BLOCK_ROWS];
  memset(ends, 0, (size_t)(buckets.last + 1) * sizeof *ends);
  for (int64_t first = words.begin; first < words.end; first += NESTI_BLOCK_ROWS) {
    const int size = nesti_block(first, words.end).count;
    kernels->find_buckets(words.from + first, 1, size, &buckets, found);
    nesti_count_buckets(found, size, ends);
  }
  for (int64_t bucket = 0, total = words.begin; bucket <= buckets.last; bucket++) {
    const int64_t size = ends[bucket];
    ends[bucket] = total;
    total += size;
  }
  for (int64_t first = words.begin; first < words.end; first += NESTI_BLOCK_ROWS) {
    const int size = nesti_block(first, words.end).count;
    kernels->find_buckets(words.from + first, 1, size, &buckets, found);
    nesti_scatter_words(words.from + first, found, size, ends, words.other);
  }
}

/* Neighbouring buckets are sorted together, as many as fill a network. */
static __attribute__((noinline)) void radix_sort(const word_sort *sort, part words,
                                                 nesti_bucket_map buckets, int levels) {
  const int network = sort->ranker->word_kernels->network_words;
  int64_t ends[buckets.last + 1];
  distribute(sort->ranker->item_kernels, words, buckets, ends);
  part batch = {words.other, words.from, words.begin, words.begin};
  for (int64_t bucket = 0; bucket <= buckets.last; bucket++) {
    if (ends[bucket] - batch.begin > network && batch.end > batch.begin) {
      sort_part(sort, batch, levels);
      batch.begin = batch.end;
    }
    batch.end = ends[bucket];
  }
  sort_part(sort, batch, levels);
}

/* After `levels` more splits, each pivot halves the range of the values, so no input is
 * quadratic. */
static void sort_part(const word_sort *sort, part words, int levels) {
  const nesti_word_kernels *kernels = sort->ranker->word_kernels;
  const int64_t network = kernels->network_words;
  for (; words.end - words.begin > network; levels--) {
    const uint64_t *from = words.from + words.begin;
    const int64_t count = words.end - words.begin;
    uint64_t pivot = 0;
    if (levels <= 0) {
      pivot = midrange(from, count);
    } else if (count < RADIX_NETWORKS * network) {
      pivot = ninther(from, count);
    } else {
      uint64_t draws[DRAWS];
      for (int i = 0; i < DRAWS; i++) {
        draws[i] = from[(2 * i + 1) * count / (2 * (int64_t)DRAWS)];
      }
      kernels->sort_few(draws, DRAWS, draws);
      const nesti_bucket_map buckets = buckets_around(sort, draws, count);
      if (spreads(buckets, draws)) {
        radix_sort(sort, words, buckets, levels - RADIX_LEVELS);
        return;
      }
      pivot = roundest(draws[DRAWS / 4], draws[DRAWS - 1 - DRAWS / 4]);
    }
    const int64_t middle =
        words.begin + kernels->split_words(from, count, pivot, words.other + words.begin);
    sort_part(sort, (part){words.other, words.from, words.begin, middle}, levels - 1);
    words = (part){words.other, words.from, middle, words.end};
  }
  if (sort->hints->read_ahead) {
    sort->hints->read_ahead(sort->hints->context, words.end - words.begin);
  }
  kernels->sort_few(words.from + words.begin, (int)(words.end - words.begin),
                    sort->sorted + words.begin);
}

void nesti_sort_words(const nesti_ranker *ranker, uint64_t *words, int64_t count, uint64_t *spare,
                      const nesti_sort_hints *hints) {
  const word_sort sort = {ranker, words, hints};
  const int levels = 2 * nesti_bit_width((uint64_t)(count / ranker->word_kernels->network_words));
  sort_part(&sort, (part){words, spare, 0, count}, levels + RADIX_LEVELS);
}
