/* Each key's leading bits and its position are packed in one word. No two words are equal, so any
 * sort of them is stable, and 32-bit words sort twice as fast as the keys would. Words whose
 * leading bits tie are then packed and sorted again, by the bits that tell them apart. */
#include "ops/cpu/order.h"

#include "ops/cpu/words.h"

enum {
  MOST_FOR_INSERTION = 6,
  MOST_FOR_COUNTING = 256,
  MOST_FOR_NARROW_WORDS = 1 << 15,
  COUNTING_LANES = 16
};

NESTI_CPU_INLINE void make_typed_keys(nesti_keys *made, nest_type type, bool descending,
                                      const void *in) {
  int64_t *restrict keys = made->keys;
  const int64_t count = made->count;
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
#pragma omp simd reduction(min : least) reduction(max : greatest)
  for (int64_t i = 0; i < count; i++) {
    const int64_t key = nesti_signed_key(type, descending, nesti_load(type, in, i));
    keys[i] = key;
    least = key < least ? key : least;
    greatest = key > greatest ? key : greatest;
  }
  int64_t in_order = keys[0] == least ? 1 : 0;
  while (in_order > 0 && in_order < count && keys[in_order - 1] <= keys[in_order]) {
    in_order++;
  }
  *made = (nesti_keys){keys, count, least, greatest, in_order == count};
}

NESTI_VECTORISED(make_keys, (nesti_keys * keys, nest_type type, bool descending, const void *in),
                 (keys, type, descending, in)) {
  NESTI_WITH_TYPE(type, fixed, make_typed_keys(keys, fixed, descending, in))
}

void nesti_make_keys(nesti_keys *keys, nest_type type, bool descending, const void *in) {
  make_keys(keys, type, descending, in);
}

/* A word's place is the number of words below it. For a few, that beats any sort that branches. */
NESTI_VECTORISED(sort_by_counting, (uint32_t * words, int64_t count), (words, count)) {
  int32_t copies[MOST_FOR_COUNTING + COUNTING_LANES];
  for (int64_t i = 0; i < count; i++) {
    copies[i] = (int32_t)(words[i] ^ 0x80000000U);
  }
  memset(&copies[count], 0, COUNTING_LANES * sizeof *copies);
  for (int64_t first = 0; first < count; first += COUNTING_LANES) {
    int32_t places[COUNTING_LANES] = {0};
    for (int64_t other = 0; other < count; other++) {
#pragma omp simd
      for (int lane = 0; lane < COUNTING_LANES; lane++) {
        places[lane] += copies[other] < copies[first + lane];
      }
    }
    for (int64_t i = first; i < nesti_lesser(first + COUNTING_LANES, count); i++) {
      words[places[i - first]] = (uint32_t)copies[i] ^ 0x80000000U;
    }
  }
}

static void sort_words(nest_type word_type, void *words, int64_t count) {
  if (word_type == NEST_UINT64) {
    nesti_sort_words64(words, count);
  } else if (count > MOST_FOR_COUNTING) {
    nesti_sort_words32(words, count);
  } else {
    sort_by_counting(words, count);
  }
}

/* Words that are to be put in the order of their positions' keys. */
typedef struct stretch {
  const int64_t *keys; /* All of them. */
  void *words;
  int64_t count;
  nest_type word_type;
  int position_bits;
} stretch;

static inline uint64_t position_in(stretch run, uint64_t word) {
  return word & nesti_low_bits(run.position_bits);
}

static inline int64_t key_in(stretch run, uint64_t word) {
  return run.keys[position_in(run, word)];
}

/* How many of a key's low bits find no room in a word. */
static inline int bits_dropped(stretch run, int64_t least, int64_t greatest) {
  const int room = nesti_type_bits(run.word_type) - run.position_bits;
  const int needed = nesti_bit_width((uint64_t)greatest - (uint64_t)least);
  return needed > room ? needed - room : 0;
}

static inline uint64_t pack(stretch run, int64_t least, int dropped, uint64_t position) {
  return ((uint64_t)run.keys[position] - (uint64_t)least) >> dropped << run.position_bits |
         position;
}

static inline void insertion_sort(stretch run) {
  for (int64_t i = 1; i < run.count; i++) {
    const uint64_t word = nesti_load(run.word_type, run.words, i);
    int64_t place = i;
    for (; place > 0; place--) {
      const uint64_t before = nesti_load(run.word_type, run.words, place - 1);
      if (key_in(run, before) <= key_in(run, word)) {
        break;
      }
      nesti_store(run.word_type, run.words, place, before);
    }
    nesti_store(run.word_type, run.words, place, word);
  }
}

static void settle_ties(stretch run);

/* Orders words whose positions ascend. Each level of recursion uses at least 17 bits of the keys.
 */
static void order_tied(stretch run) {
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  for (int64_t i = 0; i < run.count; i++) {
    const int64_t key = key_in(run, nesti_load(run.word_type, run.words, i));
    least = nesti_lesser(least, key);
    greatest = nesti_greater(greatest, key);
  }
  if (least == greatest) {
    return;
  }
  const int dropped = bits_dropped(run, least, greatest);
  for (int64_t i = 0; i < run.count; i++) {
    const uint64_t position = position_in(run, nesti_load(run.word_type, run.words, i));
    nesti_store(run.word_type, run.words, i, pack(run, least, dropped, position));
  }
  sort_words(run.word_type, run.words, run.count);
  if (dropped > 0) {
    settle_ties(run);
  }
}

NESTI_CPU_INLINE bool ties_with_next(stretch run, int64_t i) {
  const uint64_t differences =
      nesti_load(run.word_type, run.words, i) ^ nesti_load(run.word_type, run.words, i + 1);
  return differences >> run.position_bits == 0;
}

NESTI_CPU_INLINE void settle_typed_ties(stretch run, nest_type word_type) {
  run.word_type = word_type;
  for (int64_t begin = 0; begin + 1 < run.count; begin++) {
    if (!ties_with_next(run, begin)) {
      continue;
    }
    int64_t last = begin + 1;
    while (last + 1 < run.count && ties_with_next(run, last)) {
      last++;
    }
    stretch tied = run;
    tied.words = nesti_element_at(word_type, run.words, begin);
    tied.count = last + 1 - begin;
    if (tied.count <= MOST_FOR_INSERTION) {
      insertion_sort(tied);
    } else {
      order_tied(tied);
    }
    begin = last;
  }
}

static void settle_ties(stretch run) {
  if (run.word_type == NEST_UINT32) {
    settle_typed_ties(run, NEST_UINT32);
  } else {
    settle_typed_ties(run, NEST_UINT64);
  }
}

NESTI_VECTORISED(pack_all, (const stretch *all, int64_t least, int dropped),
                 (all, least, dropped)) {
  const stretch run = *all;
  if (run.word_type == NEST_UINT32) {
#pragma omp simd
    for (int64_t i = 0; i < run.count; i++) {
      ((uint32_t *)run.words)[i] = (uint32_t)pack(run, least, dropped, i);
    }
  } else {
#pragma omp simd
    for (int64_t i = 0; i < run.count; i++) {
      ((uint64_t *)run.words)[i] = pack(run, least, dropped, i);
    }
  }
}

void nesti_find_order(const nesti_keys *keys, nesti_order *order) {
  const stretch all = {keys->keys, order->words, keys->count,
                       keys->count <= MOST_FOR_NARROW_WORDS ? NEST_UINT32 : NEST_UINT64,
                       nesti_bit_width(keys->count - 1)};
  order->word_type = all.word_type;
  order->position_mask = nesti_low_bits(all.position_bits);
  const int dropped = bits_dropped(all, keys->least, keys->greatest);
  pack_all(&all, keys->least, dropped);
  if (keys->are_in_order) {
    return;
  }
  if (all.count <= MOST_FOR_INSERTION) {
    insertion_sort(all);
    return;
  }
  sort_words(all.word_type, all.words, all.count);
  if (dropped > 0) {
    settle_ties(all);
  }
}
