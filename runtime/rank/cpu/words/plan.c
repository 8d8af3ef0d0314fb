#include "rank/cpu/words/plan.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/scan/select.h"
#include "rank/cpu/sort/sort.h"

#include <math.h>

enum {
  PARTITION_WORDS = 1 << 14, /* The size to aim for, unless that makes too few to share. */
  MIN_PARTITION_WORDS = 1 << 12,
  FEW_PARTITIONS = 64, /* So many may be smaller than that. */
  PARTITIONS_PER_WORKER = 16,
  /* In the sample, no partition may exceed this part of a worker's share. */
  SAMPLED_PER_SHARE = 4,
  /* The buckets reach beyond the sample by this part of its range on each side. */
  MARGIN_PARTS = 8,
  /* Reading a row's order columns again costs about this many times what words save on a row. */
  ROWS_PER_TIE = 12,
  STRETCHES = 8, /* See neighbours_would_tie. */
  STRETCH_ROWS = 32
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
  nesti_sort_words(ranker, words, count, spare, &(nesti_sort_hints){0});
  int64_t pairs = 0;
  for (int64_t i = 1, alike = 0; lost && i < count; i++) {
    alike = (words[i] ^ words[i - 1]) < NESTI_BLOCK_ROWS ? alike + 1 : 0;
    pairs += alike;
  }
  return 2 * (double)pairs / (double)(count * count);
}

/* Whether two rows' words would tie, and their codes have to be read again. */
static bool would_tie(const nesti_item_layout *layout, nesti_rank_item a, nesti_rank_item b,
                      int code_bits) {
  const uint64_t code = nesti_item_code(layout, a);
  return nesti_item_key(layout, a) == nesti_item_key(layout, b) &&
         (code ^ nesti_item_code(layout, b)) >> (64 - code_bits) == 0 && code << code_bits != 0;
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
      pairs += alike;
      neighbours++;
      tied_neighbours += would_tie(&layout, before, item, code_bits);
    }
  }
  const double shares_key =
      fmax(2 * (double)pairs / (double)(sample->count * sample->count), 1 / key_span);
  const double group_rows = shares_key * (double)sample->selected_rows;
  return ROWS_PER_TIE * (tied_neighbours - 1) > neighbours ||
         ROWS_PER_TIE * chance_of_tie(ranker, sample, code_bits) * group_rows > 1;
}

/* Whether many rows would tie with the row before, as in a table sorted by key and time. A sample's
 * rows lie too far apart to show that, so this reads a few stretches of the table. */
static bool neighbours_would_tie(nesti_ranker *ranker, int code_bits) {
  int64_t rows[STRETCHES * STRETCH_ROWS];
  for (int i = 0; i < STRETCHES * STRETCH_ROWS; i++) {
    rows[i] = (ranker->query->row_count / STRETCHES) * (i / STRETCH_ROWS) + i % STRETCH_ROWS;
  }
  nesti_row_list list;
  const nesti_rows selected =
      nesti_select(ranker, (nesti_rows){0, rows, STRETCHES * STRETCH_ROWS}, NULL, &list);
  nesti_rank_item items[STRETCHES * STRETCH_ROWS];
  nesti_encode_items(ranker, selected, items);
  int tied = 0;
  for (int i = 1; i < selected.count; i++) {
    tied += would_tie(&ranker->layout, items[i - 1], items[i], code_bits);
  }
  return ROWS_PER_TIE * tied > selected.count;
}

static int64_t partitions_for(const nesti_ranker *ranker, int64_t rows) {
  const int64_t to_share = nesti_min(PARTITIONS_PER_WORKER * (int64_t)ranker->threads,
                                     nesti_max(rows / MIN_PARTITION_WORDS, FEW_PARTITIONS));
  return nesti_min(nesti_max(rows / PARTITION_WORDS, to_share), NESTI_MAX_PARTITIONS);
}

/* Whether one bucket holds more than `most` of the sample's rows. */
static bool has_overfull_bucket(const nesti_item_layout *layout, const nesti_sample *sample,
                                int shift, int64_t most) {
  bool is_overfull = false;
  for (int64_t i = most; i < sample->count; i++) {
    is_overfull |= nesti_item_key(layout, sample->items[i]) >> shift ==
                   nesti_item_key(layout, sample->items[i - most]) >> shift;
  }
  return is_overfull;
}

bool nesti_lay_out_words(nesti_ranker *ranker, const nesti_sample *sample,
                         nesti_word_layout *layout) {
  const nesti_item_layout *items = &ranker->layout;
  if (sample->count == 0 || !ranker->order.exact || items->row_mask > UINT32_MAX) {
    return false;
  }
  const uint64_t min = nesti_item_key(items, sample->items[0]);
  const uint64_t max = nesti_item_key(items, sample->items[sample->count - 1]);
  const int shift =
      nesti_bit_width((max - min) / (uint64_t)partitions_for(ranker, sample->selected_rows));
  const int code_bits = NESTI_WORD_BITS - shift - nesti_bit_width(items->row_mask);
  /* A bucket's number is found by a signed subtraction, which must not wrap. */
  if (code_bits < 0 || items->key_bits - shift > NESTI_WORD_BITS ||
      has_overfull_bucket(items, sample, shift,
                          sample->count / ranker->threads / SAMPLED_PER_SHARE)) {
    return false;
  }
  const int64_t span = (int64_t)((max >> shift) - (min >> shift));
  const int64_t margin = span / MARGIN_PARTS + 2;
  *layout = (nesti_word_layout){{shift, (min >> shift) - (uint64_t)margin, span + 2 * margin},
                                NESTI_WORD_BITS - shift,
                                code_bits,
                                items->row_mask,
                                items->row_flip};
  return code_bits >= ranker->order.bits ||
         (code_bits > 0 && !many_would_tie(ranker, sample, code_bits, (double)(max - min) + 1) &&
          !neighbours_would_tie(ranker, code_bits));
}
