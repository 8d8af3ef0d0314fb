/* An in-place radix sort, from the highest byte that varies down. */
#include "ops/cpu/words.h"
#include "ops/elements.h"

enum {
  DIGITS = 256,
  MOST_FOR_INSERTION = 32
};

static void insertion_sort(nest_type type, void *words, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    const uint64_t word = nesti_load(type, words, i);
    int64_t place = i;
    for (; place > 0 && nesti_load(type, words, place - 1) > word; place--) {
      nesti_store(type, words, place, nesti_load(type, words, place - 1));
    }
    nesti_store(type, words, place, word);
  }
}

/* Moves the words of each digit together, and sets where each digit's words end. */
static void distribute(nest_type type, void *words, int64_t count, int shift, int64_t *ends) {
  int64_t next[DIGITS] = {0};
  for (int64_t i = 0; i < count; i++) {
    next[(nesti_load(type, words, i) >> shift) % DIGITS]++;
  }
  for (int64_t digit = 0, begin = 0; digit < DIGITS; begin = ends[digit++]) {
    ends[digit] = begin + next[digit];
    next[digit] = begin;
  }
  for (uint64_t digit = 0; digit < DIGITS; digit++) {
    for (; next[digit] < ends[digit]; next[digit]++) {
      uint64_t word = nesti_load(type, words, next[digit]);
      while ((word >> shift) % DIGITS != digit) {
        const int64_t home = next[(word >> shift) % DIGITS]++;
        const uint64_t displaced = nesti_load(type, words, home);
        nesti_store(type, words, home, word);
        word = displaced;
      }
      nesti_store(type, words, next[digit], word);
    }
  }
}

/* Recurses once for each byte, at most. */
static void sort_words(nest_type type, void *words, int64_t count) {
  if (count <= MOST_FOR_INSERTION) {
    insertion_sort(type, words, count);
    return;
  }
  uint64_t varying = 0;
  for (int64_t i = 1; i < count; i++) {
    varying |= nesti_load(type, words, i) ^ nesti_load(type, words, 0);
  }
  if (varying == 0) {
    return;
  }
  const int shift = varying < DIGITS ? 0 : 56 - __builtin_clzll(varying);
  int64_t ends[DIGITS];
  distribute(type, words, count, shift, ends);
  for (int64_t digit = 0, begin = 0; shift > 0 && digit < DIGITS; begin = ends[digit++]) {
    sort_words(type, (char *)words + begin * nesti_element_bytes(type), ends[digit] - begin);
  }
}

void nesti_sort_words32(uint32_t *words, int64_t count) {
  sort_words(NEST_UINT32, words, count);
}

void nesti_sort_words64(uint64_t *words, int64_t count) {
  sort_words(NEST_UINT64, words, count);
}
