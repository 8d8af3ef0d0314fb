#include "rank/cpu/words/ties.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/sort/marks.h"

/* The next class of several rows, from `*begin` on: moves that to its start, and returns its end.
 * With none, both are `count`. */
static int64_t next_tied_rows(const nesti_ranker *ranker, const uint64_t *marked, int64_t count,
                              int64_t *begin) {
  int64_t end = *begin + ranker->word_kernels->find_tie(marked + *begin, count - *begin);
  *begin = end < count ? end - 1 : count;
  while (end < count && !(marked[end] & NESTI_BEGINS_CLASS)) {
    end++;
  }
  return end;
}

/* Gives some marked rows the bits of their codes that follow the first `used_bits`. */
static void reload_block(nesti_ranker *ranker, uint64_t *const *places, int count, int used_bits) {
  const nesti_item_layout layout = ranker->layout;
  int64_t rows[NESTI_BLOCK_ROWS];
  _Alignas(64) uint64_t codes[NESTI_BLOCK_ROWS];
  for (int i = 0; i < count; i++) {
    rows[i] = nesti_marked_row(&layout, *places[i]);
  }
  nesti_encode(ranker, &ranker->order, (nesti_rows){0, rows, count}, codes);
  for (int i = 0; i < count; i++) {
    *places[i] = (*places[i] & (NESTI_MARKS | layout.row_mask)) |
                 (codes[i] << used_bits >> (64 - NESTI_WORD_BITS) & ~layout.row_mask);
  }
}

/* The rows of many classes are read together, so that their cache misses overlap. */
static void reload_tied_rows(nesti_ranker *ranker, uint64_t *marked, int64_t count, int used_bits) {
  uint64_t *places[NESTI_BLOCK_ROWS];
  int listed = 0;
  for (int64_t at = 0; at < count;) {
    for (const int64_t end = next_tied_rows(ranker, marked, count, &at); at < end; at++) {
      if (listed == NESTI_BLOCK_ROWS) {
        reload_block(ranker, places, listed, used_bits);
        listed = 0;
      }
      places[listed++] = marked + at;
    }
  }
  reload_block(ranker, places, listed, used_bits);
}

/* The commonest class. Marks the second word, and returns whether the two still tie. */
static bool sort_pair(uint64_t *pair, uint64_t row_mask) {
  const uint64_t change = pair[0] ^ pair[1];
  pair[0] = pair[0] < pair[1] ? pair[0] : pair[1];
  pair[1] = (pair[0] ^ change) | (change > row_mask ? NESTI_BEGINS_CLASS : 0);
  return change <= row_mask;
}

/* Sorts and marks each class anew. Returns whether any rows still tie. */
static bool sort_tied_rows(const nesti_ranker *ranker, uint64_t *marked, int64_t count,
                           uint64_t *spare) {
  bool has_ties = false;
  for (int64_t begin = 0, end = 0; (end = next_tied_rows(ranker, marked, count, &begin)) > begin;
       begin = end) {
    const uint64_t marks = marked[begin] & NESTI_MARKS;
    marked[begin] ^= marks;
    if (end - begin == 2) {
      has_ties |= sort_pair(marked + begin, ranker->layout.row_mask);
    } else {
      nesti_sort_words(ranker, marked + begin, end - begin, spare, &(nesti_sort_hints){0});
      has_ties |= ranker->word_kernels->mark_words(marked + begin, end - begin, NESTI_WORD_BITS,
                                                   ranker->layout.row_mask);
    }
    marked[begin] = (marked[begin] & ~NESTI_MARKS) | marks;
  }
  return has_ties;
}

bool nesti_break_ties(nesti_ranker *ranker, int used_bits, uint64_t *marked, int64_t count,
                      uint64_t *spare) {
  bool has_ties = true;
  for (; has_ties && used_bits < ranker->order.bits;
       used_bits += NESTI_WORD_BITS - nesti_bit_width(ranker->layout.row_mask)) {
    reload_tied_rows(ranker, marked, count, used_bits);
    has_ties = sort_tied_rows(ranker, marked, count, spare);
  }
  return has_ties;
}
