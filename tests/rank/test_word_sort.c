/* The CPU's sort of words, with the unluckiest of samples. */
#include "rank/cpu/sort/sort.h"

#include <criterion/criterion.h>

enum {
  WORDS = 1 << 15,
  /* Words come in clusters, which are far apart, so that a radix pass never looks promising. */
  CLUSTER = 8
};

static uint64_t arrays[2][WORDS];
static const nesti_word_kernels *real;
static int64_t split_off;   /* How many words have fallen below a pivot. */
static int64_t words_moved; /* By all the splits. */

static uint64_t word_at(int64_t rank) {
  return (uint64_t)(rank / CLUSTER) << 30 | (uint64_t)(rank % CLUSTER);
}

static int64_t counted_split(const uint64_t *from, int64_t count, uint64_t pivot, uint64_t *to) {
  const int64_t below = real->split_words(from, count, pivot, to);
  split_off += below;
  words_moved += count;
  return below;
}

/* Words that lie outside the arrays are a sample. It is replaced by the least words left. */
static void unlucky_sort(const uint64_t *from, int count, uint64_t *to) {
  if ((uintptr_t)from - (uintptr_t)arrays <= sizeof arrays) {
    real->sort_few(from, count, to);
    return;
  }
  for (int i = 0; i < count; i++) {
    to[i] = word_at(split_off + i);
  }
}

Test(word_sort, bad_pivots_do_not_make_it_quadratic) {
  for (int isa = 0; isa <= (int)nesti_best_isa(); isa++) {
    real = nesti_word_kernels_for((nesti_isa)isa);
    nesti_word_kernels kernels = *real;
    kernels.split_words = counted_split;
    kernels.sort_few = unlucky_sort;
    const nesti_ranker ranker = {.item_kernels = nesti_item_kernels_for((nesti_isa)isa),
                                 .word_kernels = &kernels};
    for (int64_t i = 0; i < WORDS; i++) {
      arrays[0][i] = word_at(i * 12345 % WORDS);
    }
    split_off = words_moved = 0;
    nesti_sort_words(&ranker, arrays[0], WORDS, arrays[1], &(nesti_sort_hints){0});
    int64_t misplaced = 0;
    for (int64_t i = 0; i < WORDS; i++) {
      misplaced += arrays[0][i] != word_at(i);
    }
    cr_expect_eq(misplaced, 0);
    /* Good pivots would move each word about 10 times, and bad ones with no guard 2,000 times. */
    cr_expect_gt(words_moved / WORDS, 20);
    cr_expect_lt(words_moved / WORDS, 64);
  }
}
