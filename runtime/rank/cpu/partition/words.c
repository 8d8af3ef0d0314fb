#include "rank/cpu/partition/words.h"

#include "rank/cpu/encode/packing.h"

#include <math.h>

enum {
  /* Reading a row's order columns again costs about this many times what words save on a row. */
  ROWS_PER_TIE = 8
};

/* The chance that two of a sample's rows have codes that begin alike. It is 0 if the codes lose no
 * set bit, as then no tie need be looked into. */
static double chance_of_tie(const nesti_ranker *ranker, const nesti_sample *sample, int code_bits) {
  uint64_t words[NESTI_BLOCK_ROWS];
  uint64_t spare[NESTI_BLOCK_ROWS];
  const int64_t count = nesti_min(sample->count, NESTI_BLOCK_ROWS);
  const int64_t step = sample->count / count;
  uint64_t lost = 0;
  for (int64_t i = 0; i < count; i++) {
    const uint64_t code = nesti_item_code(&ranker->layout, sample->items[i * step]);
    words[i] = (code >> (64 - code_bits)) * NESTI_BLOCK_ROWS + (uint64_t)i;
    lost |= code << code_bits;
  }
  nesti_sort_words(ranker, words, count, spare, (nesti_read_ahead){0});
  int64_t pairs = 0;
  for (int64_t i = 1, alike = 0; lost && i < count; i++) {
    alike = (words[i] ^ words[i - 1]) < NESTI_BLOCK_ROWS ? alike + 1 : 0;
    pairs += alike;
  }
  return 2 * (double)pairs / (double)(count * count);
}

/* Whether many rows would have to be read again. Codes may tie by chance, which is likelier in a
 * large group, or because those of one group are alike. */
static bool many_would_tie(const nesti_ranker *ranker, const nesti_sample *sample, int code_bits,
                           double key_span) {
  const nesti_item_layout layout = ranker->layout;
  int64_t pairs = 0; /* These three count rows with one key. */
  int64_t neighbours = 0;
  int64_t tied_neighbours = 0;
  for (int64_t i = 1, alike = 0; i < sample->count; i++) {
    const nesti_rank_item item = sample->items[i];
    const nesti_rank_item before = sample->items[i - 1];
    alike = (item.high ^ before.high) & ~layout.high_code_mask ? 0 : alike + 1;
    if (alike > 0) {
      const uint64_t code = nesti_item_code(&layout, item);
      pairs += alike;
      neighbours++;
      tied_neighbours +=
          (code ^ nesti_item_code(&layout, before)) >> (64 - code_bits) == 0 && code << code_bits;
    }
  }
  const double shares_key =
      fmax(2 * (double)pairs / (double)(sample->count * sample->count), 1 / key_span);
  const double group_rows = shares_key * (double)sample->selected_rows;
  return ROWS_PER_TIE * (tied_neighbours - 1) > neighbours ||
         ROWS_PER_TIE * chance_of_tie(ranker, sample, code_bits) * group_rows > 1;
}

bool nesti_lay_out_words(const nesti_ranker *ranker, const nesti_sample *sample,
                         nesti_bucket_map buckets, uint64_t min_key, uint64_t max_key,
                         nesti_word_layout *layout) {
  /* The first and last buckets also take the keys beyond the sample's. */
  const uint64_t first_key = buckets.first << buckets.shift;
  const uint64_t last_key = (buckets.first + (uint64_t)buckets.last) << buckets.shift;
  const uint64_t bias = first_key - (min_key < first_key ? min_key : first_key);
  const uint64_t span = (max_key - last_key) | nesti_low_bits(buckets.shift);
  if (!ranker->order.exact || (bias | span) >> NESTI_WORD_BITS) {
    return false;
  }
  const int key_shift = NESTI_WORD_BITS - nesti_bit_width(bias + span);
  const int code_bits = key_shift - nesti_bit_width(ranker->layout.row_mask);
  *layout = (nesti_word_layout){
      buckets, bias, key_shift, code_bits, ranker->layout.row_mask, ranker->layout.row_flip};
  return code_bits >= ranker->order.bits ||
         (code_bits > 0 &&
          !many_would_tie(ranker, sample, code_bits, (double)(max_key - min_key) + 1));
}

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

/* Sorts and marks each class anew. Returns whether any rows still tie. */
static bool sort_tied_rows(const nesti_ranker *ranker, uint64_t *marked, int64_t count,
                           uint64_t *spare) {
  bool has_ties = false;
  for (int64_t begin = 0, end = 0; (end = next_tied_rows(ranker, marked, count, &begin)) > begin;
       begin = end) {
    const uint64_t absent_marks = ~marked[begin] & NESTI_MARKS;
    marked[begin] &= ~NESTI_MARKS;
    nesti_sort_words(ranker, marked + begin, end - begin, spare, (nesti_read_ahead){0});
    has_ties |= ranker->word_kernels->mark_words(marked + begin, end - begin, NESTI_WORD_BITS,
                                                 ranker->layout.row_mask);
    marked[begin] &= ~absent_marks;
  }
  return has_ties;
}

nesti_sorted_rows nesti_mark_words(nesti_ranker *ranker, const nesti_word_layout *layout,
                                   bool is_cut, uint64_t *words, int64_t count, uint64_t *spare) {
  /* What follows the words is the next partition. */
  nesti_sort_words(ranker, words, count, spare, (nesti_read_ahead){words + count, sizeof *words});
  bool has_ties =
      ranker->word_kernels->mark_words(words, count, layout->key_shift, layout->row_mask);
  for (int used_bits = layout->code_bits; is_cut && has_ties && used_bits < ranker->order.bits;
       used_bits += NESTI_WORD_BITS - nesti_bit_width(layout->row_mask)) {
    reload_tied_rows(ranker, words, count, used_bits);
    has_ties = sort_tied_rows(ranker, words, count, spare);
  }
  return (nesti_sorted_rows){.marked = words,
                             .count = count,
                             .has_ties = has_ties && nesti_shares_ranks(ranker->query->ties)};
}
