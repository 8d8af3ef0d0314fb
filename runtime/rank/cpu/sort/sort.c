/* Items are not moved while they are sorted. Each is abridged to a word, of its first varying bits
 * and its index; the words are sorted, and the items are then gathered in that order. Where that
 * leaves some out of order, those whose words tied are sorted again. */
#include "rank/cpu/sort/sort.h"

enum {
  INSERTION_SORT = 4, /* Up to this many items are sorted by insertion. */
  /* A wide key is cut to leave the order code this many bits of a word, */
  CODE_BITS = 28,
  KEY_BITS_BEYOND_INDEX = 4, /* provided that keys at random then seldom collide. */
  READ_AHEAD_FROM = 2048,    /* The fewest items for which reading ahead pays. */
  GATHERED_AT_ONCE = 4
};

static void insertion_sort(nesti_rank_item *items, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    nesti_rank_item item = items[i];
    int64_t place = i;
    for (; place > 0 && nesti_item_less(item, items[place - 1]); place--) {
      items[place] = items[place - 1];
    }
    items[place] = item;
  }
}

/* How some items are abridged. */
typedef struct word_plan {
  nesti_abridgement fields;
  int index_bits;
  int key_shift;
  int free_bits;           /* Between the fields so far and the index. */
  nesti_rank_item ignored; /* The bits that may vary, but are in no field. */
} word_plan;

/* Appends to the word up to `most` bits of `varying`, from its highest, and clears them there. */
static nesti_moved_field take_field(word_plan *plan, uint64_t *varying, int most) {
  most = (int)nesti_min(most, plan->free_bits);
  if (*varying == 0 || most == 0) {
    return (nesti_moved_field){0};
  }
  const int top = nesti_bit_width(*varying);
  const int bits = (int)nesti_min(top - __builtin_ctzll(*varying), most);
  *varying &= nesti_low_bits(top - bits);
  plan->free_bits -= bits;
  const int place = plan->index_bits + plan->free_bits;
  return (nesti_moved_field){64 - top, 64 - place - bits, nesti_low_bits(bits) << place};
}

static word_plan plan_words(const nesti_item_layout *layout, nesti_rank_item varying,
                            int64_t count) {
  word_plan plan = {.index_bits = nesti_bit_width((uint64_t)count - 1)};
  plan.free_bits = NESTI_WORD_BITS - plan.index_bits;
  uint64_t key = varying.high & ~layout->high_code_mask;
  uint64_t high = varying.high & layout->high_code_mask;
  const bool codes_vary = high || varying.low & layout->low_code_mask;
  const int64_t key_bits =
      nesti_max(plan.free_bits - CODE_BITS, plan.index_bits + KEY_BITS_BEYOND_INDEX);
  plan.fields.key = take_field(&plan, &key, codes_vary ? (int)key_bits : 64);
  plan.key_shift = plan.index_bits + plan.free_bits;
  plan.fields.high = take_field(&plan, &high, 64);
  plan.fields.low = take_field(&plan, &varying.low, 64);
  plan.ignored = (nesti_rank_item){key | high, varying.low};
  return plan;
}

/* `words` may be the second half of `to`, as the items never overtake them. */
static void gather(const nesti_rank_item *from, const uint64_t *words, uint64_t index_mask,
                   int64_t count, nesti_rank_item *to) {
  int64_t i = 0;
  for (; i + GATHERED_AT_ONCE <= count; i += GATHERED_AT_ONCE) {
    nesti_item_bytes moved[GATHERED_AT_ONCE];
    for (int j = 0; j < GATHERED_AT_ONCE; j++) {
      memcpy(&moved[j], &from[words[i + j] & index_mask], sizeof *moved);
    }
    for (int j = 0; j < GATHERED_AT_ONCE; j++) {
      memcpy(&to[i + j], &moved[j], sizeof *moved);
    }
  }
  for (; i < count; i++) {
    memcpy(&to[i], &from[words[i] & index_mask], sizeof *to);
  }
}

static bool agree(nesti_rank_item a, nesti_rank_item b, nesti_rank_item ignored) {
  return !((a.high ^ b.high) & ~ignored.high) && !((a.low ^ b.low) & ~ignored.low);
}

/* Sorts again each run of items that is out of order, and whose words could not show it. */
static void sort_tied_runs(const nesti_sorter *sorter, nesti_rank_item ignored,
                           nesti_rank_item *items, int64_t count) {
  const nesti_item_kernels *kernels = sorter->ranker->item_kernels;
  const uint64_t code_mask = sorter->ranker->layout.high_code_mask;
  for (int64_t end = 1; (end = kernels->find_descent(items, end, count)) < count;) {
    const nesti_rank_item item = items[end];
    /* If two keys had one field, the rows of both are mixed. */
    const bool keys_collide = (item.high ^ items[end - 1].high) & ~code_mask;
    const nesti_rank_item unsorted = keys_collide
                                         ? (nesti_rank_item){ignored.high | code_mask, UINT64_MAX}
                                         : (nesti_rank_item){ignored.high & code_mask, ignored.low};
    int64_t begin = end - 1;
    while (begin > 0 && agree(items[begin - 1], item, unsorted)) {
      begin--;
    }
    while (end < count && agree(items[end], item, unsorted)) {
      end++;
    }
    nesti_sort(sorter, items + begin, end - begin);
  }
}

/* `context` points at the address of the next item to prefetch. */
static void read_ahead(void *context, int64_t count) {
  uintptr_t *next = context;
  const size_t bytes = (size_t)count * sizeof(nesti_rank_item);
  nesti_prefetch_bytes((const void *)*next, bytes);
  *next += bytes;
}

/* Sorts the items into the sorter's spare ones, and overwrites them. */
static void sort_into_spare(const nesti_sorter *sorter, nesti_rank_item *items, int64_t count) {
  const nesti_ranker *ranker = sorter->ranker;
  const nesti_item_kernels *kernels = ranker->item_kernels;
  const word_plan plan = plan_words(&ranker->layout, kernels->find_varying(items, count), count);
  uint64_t *spare_words = (uint64_t *)sorter->spare;
  uint64_t *words = spare_words + count;
  kernels->abridge_items(items, count, &plan.fields, words);
  /* What follows the items is usually the next partition. */
  uintptr_t next = (uintptr_t)(items + count);
  const nesti_sort_hints hints = {.key_shift = plan.key_shift,
                                  .read_ahead = count >= READ_AHEAD_FROM ? read_ahead : NULL,
                                  .context = &next};
  nesti_sort_words(ranker, words, count, spare_words, &hints);
  gather(items, words, nesti_low_bits(plan.index_bits), count, sorter->spare);
  if (plan.ignored.high | plan.ignored.low) {
    sort_tied_runs(&(nesti_sorter){ranker, items, count}, plan.ignored, sorter->spare, count);
  }
}

/* Moves the items whose first varying bit is clear to the front, and counts them. */
static int64_t split(const nesti_item_kernels *kernels, nesti_rank_item *items, int64_t count) {
  const nesti_rank_item varying = kernels->find_varying(items, count);
  const uint64_t bit = (uint64_t)1
                       << nesti_bit_width((varying.high ? varying.high : varying.low) >> 1);
  int64_t front = 0;
  for (int64_t i = 0; i < count; i++) {
    nesti_rank_item item = items[i];
    items[i] = items[front];
    items[front] = item;
    front += !((varying.high ? item.high : item.low) & bit);
  }
  return front;
}

nesti_rank_item *nesti_sort_anywhere(const nesti_sorter *sorter, nesti_rank_item *items,
                                     int64_t count) {
  const nesti_item_kernels *kernels = sorter->ranker->item_kernels;
  if (count <= INSERTION_SORT) {
    insertion_sort(items, count);
    return items;
  }
  if (nesti_ranker_halted(sorter->ranker) || kernels->find_descent(items, 1, count) >= count) {
    return items;
  }
  if (count <= sorter->spare_count) {
    sort_into_spare(sorter, items, count);
    return sorter->spare;
  }
  int64_t front = split(kernels, items, count);
  nesti_sort(sorter, items, front);
  nesti_sort(sorter, items + front, count - front);
  return items;
}

void nesti_sort(const nesti_sorter *sorter, nesti_rank_item *items, int64_t count) {
  const nesti_rank_item *sorted = nesti_sort_anywhere(sorter, items, count);
  if (sorted != items) {
    memcpy(items, sorted, (size_t)count * sizeof *items);
  }
}
