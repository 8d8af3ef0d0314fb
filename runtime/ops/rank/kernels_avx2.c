/* Each kernel leaves the rows that do not fill a vector to its portable twin. */
#include "ops/rank/kernels.h"

#ifdef __x86_64__

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define AVX2_INLINE AVX2 __attribute__((always_inline)) inline

enum {
  /* Columns take turns, a block each, and that hides their streams from the processor. */
  READ_AHEAD = NESTI_BLOCK * sizeof(uint64_t)
};

static AVX2_INLINE __m256i splat(uint64_t value) {
  return _mm256_set1_epi64x((long long)value);
}

static AVX2_INLINE __m256i load(const void *from) {
  return _mm256_loadu_si256(from);
}

static AVX2_INLINE void store(void *to, __m256i value) {
  _mm256_storeu_si256(to, value);
}

/* Vectors compare as signed numbers; this turns the unsigned order into that one, and back. */
static AVX2_INLINE __m256i flip_sign(__m256i value) {
  return value ^ splat((uint64_t)1 << 63);
}

/* One half of each of eight words, in the order 0 1 4 5 2 3 6 7. */
static AVX2_INLINE __m256i low_halves(__m256i first, __m256i second) {
  return (__m256i)_mm256_shuffle_ps((__m256)first, (__m256)second, 0x88);
}

static AVX2_INLINE __m256i high_halves(__m256i first, __m256i second) {
  return (__m256i)_mm256_shuffle_ps((__m256)first, (__m256)second, 0xdd);
}

static AVX2_INLINE __m256i unshuffle(__m256i halves) {
  return _mm256_permute4x64_epi64(halves, 0xd8);
}

static AVX2_INLINE uint64_t sign_bits(__m256i halves) {
  return (uint64_t)_mm256_movemask_ps((__m256)halves);
}

/* One word of each of four items, in the order 0 2 1 3. */
static AVX2_INLINE __m256i item_words(const nesti_item *items, int word) {
  return word ? _mm256_unpackhi_epi64(load(items), load(items + 2))
              : _mm256_unpacklo_epi64(load(items), load(items + 2));
}

/* Puts the halves of two results of item_words in order. */
static AVX2_INLINE __m256i unshuffle_items(__m256i halves) {
  return _mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

static AVX2_INLINE __m256i magnitude_of(__m256i raw, nest_type type) {
  return raw & splat(nesti_ordered_zero(type) - 1);
}

static AVX2_INLINE __m256i is_nan(__m256i raw, nest_type type) {
  return _mm256_cmpgt_epi64(magnitude_of(raw, type), splat(nesti_infinity_bits(type)));
}

/* The ordered form, less that of zero. Any type of integer may stand for all of them. */
static AVX2_INLINE __m256i centred(__m256i raw, nest_type type) {
  if (!nesti_type_is_float(type)) {
    return raw;
  }
  __m256i negative = _mm256_cmpgt_epi64(_mm256_setzero_si256(), raw);
  return _mm256_sub_epi64(magnitude_of(raw, type) ^ negative, negative);
}

static AVX2_INLINE uint64_t encode_as(nest_type type, const uint64_t *raw, int count,
                                      const nesti_coding *coding, int shift, uint64_t *codes) {
  uint64_t zero = nesti_ordered_zero(coding->type);
  __m256i flip = splat(coding->flip);
  __m256i addend = splat((coding->flip ? 0 - zero : zero) - coding->base);
  __m256i missing = splat(coding->missing);
  __m256i shifts = splat((uint64_t)shift);
  __m256i seen = _mm256_setzero_si256();
#pragma GCC unroll 2
  for (int i = 0; i < count; i += 4) {
    nesti_prefetch(raw + i, READ_AHEAD);
    __m256i values = load(raw + i);
    __m256i code = _mm256_add_epi64(centred(values, type) ^ flip, addend);
    if (nesti_type_is_float(type)) {
      code = _mm256_blendv_epi8(code, missing, is_nan(values, type));
    }
    seen |= code;
    store(codes + i, _mm256_sllv_epi64(code, shifts));
  }
  return (uint64_t)(seen[0] | seen[1] | seen[2] | seen[3]);
}

static AVX2 uint64_t encode(const uint64_t *raw, int count, const nesti_coding *coding, int shift,
                            uint64_t *codes) {
  int whole = count & ~3;
  uint64_t seen =
      nesti_portable_kernels.encode(raw + whole, count - whole, coding, shift, codes + whole);
  switch (coding->type) {
  case NEST_FLOAT32:
    return seen | encode_as(NEST_FLOAT32, raw, whole, coding, shift, codes);
  case NEST_FLOAT64:
    return seen | encode_as(NEST_FLOAT64, raw, whole, coding, shift, codes);
  default:
    return seen | encode_as(NEST_INT64, raw, whole, coding, shift, codes);
  }
}

static AVX2 void splice(const uint64_t *words, int count, int from, uint64_t mask, int to,
                        uint64_t *codes) {
  int whole = count & ~3;
#pragma GCC unroll 2
  for (int i = 0; i < whole; i += 4) {
    __m256i bits = _mm256_srlv_epi64(load(words + i), splat((uint64_t)from)) & splat(mask);
    store(codes + i, load(codes + i) ^ _mm256_sllv_epi64(bits, splat((uint64_t)to)));
  }
  nesti_portable_kernels.splice(words + whole, count - whole, from, mask, to, codes + whole);
}

static AVX2_INLINE __m256i is_outside(__m256i raw, nesti_raw_range range, bool capped) {
  __m256i moved = _mm256_add_epi64(raw, splat(range.addend));
  __m256i outside = _mm256_cmpgt_epi64(moved, splat((uint64_t)range.span));
  if (capped) {
    outside |= _mm256_cmpgt_epi64(raw, splat((uint64_t)range.cap));
  }
  return outside;
}

static AVX2_INLINE void mark_words(const uint64_t *raw, int words, nesti_raw_range range,
                                   bool capped, uint64_t *outside) {
  for (int word = 0; word < words; word++, raw += 64) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 64; i += 8) {
      nesti_prefetch(raw + i, READ_AHEAD);
      __m256i first = is_outside(load(raw + i), range, capped);
      __m256i second = is_outside(load(raw + i + 4), range, capped);
      bits |= sign_bits(unshuffle(low_halves(first, second))) << i;
    }
    outside[word] = bits;
  }
}

static AVX2 void mark_outside(const uint64_t *raw, int count, const nesti_raw_range *range,
                              uint64_t *outside) {
  int words = count / 64;
  int whole = 64 * words;
  if (range->cap < INT64_MAX) {
    mark_words(raw, words, *range, true, outside);
  } else {
    mark_words(raw, words, *range, false, outside);
  }
  nesti_portable_kernels.mark_outside(raw + whole, count - whole, range, outside + words);
}

static AVX2 void mark_bounded(const uint64_t *codes, const uint32_t *groups, int count,
                              const uint32_t *bounds, uint64_t *below, uint64_t *equal) {
  int whole = count & ~7;
  uint64_t last_below = 0;
  uint64_t last_equal = 0;
  nesti_portable_kernels.mark_bounded(codes + whole, groups + whole, count - whole, bounds,
                                      &last_below, &last_equal);
  if (count % 64 != 0) {
    below[count / 64] = last_below << whole % 64;
    equal[count / 64] = last_equal << whole % 64;
  }
  for (int i = 0; i < whole; i += 8) {
    __m256i bound = _mm256_i32gather_epi32((const int *)bounds, load(groups + i), 4);
    __m256i code = unshuffle(high_halves(load(codes + i), load(codes + i + 4)));
    __m256i not_below = _mm256_cmpeq_epi32(_mm256_max_epu32(code, bound), code);
    ((uint8_t *)below)[i / 8] = (uint8_t)~sign_bits(not_below);
    ((uint8_t *)equal)[i / 8] = (uint8_t)sign_bits(_mm256_cmpeq_epi32(code, bound));
  }
}

static AVX2 int list_bits(const uint64_t *mask, int64_t first, int64_t *list) {
  static const _Alignas(32) int64_t places[16][4] = {
      {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
      {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
  int64_t *end = list;
  for (int64_t word = 0; word < NESTI_BLOCK_WORDS; word++) {
    uint64_t bits = mask[word];
    if (!bits) {
      continue;
    }
    __m256i base = splat((uint64_t)(first + 64 * word));
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++, bits >>= 4) {
      store(end, _mm256_add_epi64(base, load(places[bits & 15])));
      end += __builtin_popcountll(bits & 15);
      base = _mm256_add_epi64(base, splat(4));
    }
  }
  return (int)(end - list);
}

/* Most blocks lie within the range so far, and to see that takes no chain of comparisons. */
static AVX2 void widen_range(const uint64_t *codes, int count, uint64_t *min, uint64_t *max) {
  int whole = *min <= *max ? count & ~3 : 0;
  __m256i addend = flip_sign(splat(0 - *min));
  __m256i span = flip_sign(splat(*max - *min));
  __m256i beyond = _mm256_setzero_si256();
  for (int i = 0; i < whole; i += 4) {
    beyond |= _mm256_cmpgt_epi64(_mm256_add_epi64(load(codes + i), addend), span);
  }
  int within = _mm256_testz_si256(beyond, beyond) ? whole : 0;
  nesti_portable_kernels.widen_range(codes + within, count - within, min, max);
}

static AVX2 void make_items(const nesti_layout *layout, const uint64_t *keys, const uint64_t *codes,
                            nesti_rows rows, nesti_item *items) {
  __m256i right = splat((uint64_t)layout->key_bits);
  __m256i left = splat((uint64_t)(64 - layout->key_bits));
  __m256i low_code_mask = splat(layout->low_code_mask);
  __m256i numbers = _mm256_add_epi64(splat((uint64_t)rows.first), _mm256_setr_epi64x(0, 1, 2, 3));
  int whole = rows.count & ~3;
  for (int i = 0; i < whole; i += 4) {
    __m256i code = load(codes + i);
    __m256i high = _mm256_sllv_epi64(load(keys + i), left) | _mm256_srlv_epi64(code, right);
    __m256i low = (_mm256_sllv_epi64(code, left) & low_code_mask) |
                  (rows.list ? load(rows.list + i) : numbers);
    __m256i even = _mm256_unpacklo_epi64(high, low);
    __m256i odd = _mm256_unpackhi_epi64(high, low);
    store(items + i, _mm256_permute2x128_si256(even, odd, 0x20));
    store(items + i + 2, _mm256_permute2x128_si256(even, odd, 0x31));
    numbers = _mm256_add_epi64(numbers, splat(4));
  }
  nesti_portable_kernels.make_items(layout, keys + whole, codes + whole,
                                    nesti_rows_between(rows, whole, rows.count), items + whole);
}

static AVX2 void split_items(const nesti_layout *layout, const nesti_item *items, int count,
                             uint64_t *keys, uint64_t *codes) {
  __m256i left = splat((uint64_t)layout->key_bits);
  __m256i right = splat((uint64_t)(64 - layout->key_bits));
  __m256i low_code_mask = splat(layout->low_code_mask);
  int whole = count & ~3;
  for (int i = 0; i < whole; i += 4) {
    __m256i high = unshuffle(item_words(items + i, 0));
    __m256i low = unshuffle(item_words(items + i, 1)) & low_code_mask;
    store(keys + i, _mm256_srlv_epi64(high, right));
    store(codes + i, _mm256_sllv_epi64(high, left) | _mm256_srlv_epi64(low, right));
  }
  nesti_portable_kernels.split_items(layout, items + whole, count - whole, keys + whole,
                                     codes + whole);
}

/* In the order that low_halves leaves. */
static AVX2_INLINE __m256i cells_of(__m256i first, __m256i second, nesti_cells cells) {
  __m256i shift = splat((uint64_t)cells.shift);
  first = _mm256_sub_epi64(_mm256_srlv_epi64(first, shift), splat(cells.first));
  second = _mm256_sub_epi64(_mm256_srlv_epi64(second, shift), splat(cells.first));
  __m256i high = high_halves(first, second);
  __m256i too_large = _mm256_cmpgt_epi32(high, _mm256_setzero_si256());
  __m256i cell =
      _mm256_min_epu32(low_halves(first, second) | too_large, _mm256_set1_epi32((int)cells.last));
  return _mm256_andnot_si256(_mm256_srai_epi32(high, 31), cell);
}

static AVX2 void find_cells(const uint64_t *words, int step, int count, const nesti_cells *cells,
                            uint32_t *found) {
  const nesti_cells local = *cells;
  int64_t done = 0;
  for (; step == 1 && done + 8 <= count; done += 8) {
    store(found + done, unshuffle(cells_of(load(words + done), load(words + done + 4), local)));
  }
  /* If these are the items' second words, a load reaches one word into the next item. */
  for (; step == 2 && done + 8 < count; done += 8) {
    const nesti_item *items = (const nesti_item *)(words + 2 * done);
    store(found + done,
          unshuffle_items(cells_of(item_words(items, 0), item_words(items + 4, 0), local)));
  }
  for (; done < count; done++) {
    found[done] = nesti_cell_of(local, words[done * step]);
  }
}

static AVX2 nesti_digits find_digits(const nesti_item *items, int64_t count) {
  __m128i first = _mm_loadu_si128((const void *)items);
  __m256i both_first = _mm256_broadcastsi128_si256(first);
  __m256i varying = _mm256_setzero_si256();
#pragma GCC unroll 2
  for (int64_t i = 0; i + 2 <= count; i += 2) {
    varying |= load(items + i) ^ both_first;
  }
  __m128i all = (_mm_loadu_si128((const void *)(items + count - 1)) ^ first) |
                _mm256_castsi256_si128(varying) | _mm256_extracti128_si256(varying, 1);
  return nesti_digits_of((nesti_item){(uint64_t)all[0], (uint64_t)all[1]});
}

/* Counts how many of the words are below each of those in `vectors` vectors from `begin` on. */
static AVX2_INLINE void count_smaller(const int32_t *words, int count, int begin, int64_t vectors,
                                      int32_t *places) {
  __m256i own[4];
  __m256i smaller[4];
  for (int64_t v = 0; v < vectors; v++) {
    own[v] = load(words + begin + 8 * v);
    smaller[v] = _mm256_setzero_si256();
  }
#pragma GCC unroll 2
  for (int j = 0; j < count; j++) {
    __m256i other = _mm256_set1_epi32(words[j]);
    for (int64_t v = 0; v < vectors; v++) {
      smaller[v] = _mm256_sub_epi32(smaller[v], _mm256_cmpgt_epi32(own[v], other));
    }
  }
  for (int64_t v = 0; v < vectors; v++) {
    store(places + begin + 8 * v, smaller[v]);
  }
}

/* The last eight items may overlap the eight before, so `count` must be at least eight. */
static AVX2_INLINE void make_words(const nesti_item *from, int count, int word, int shared_bits,
                                   int32_t *words) {
  int index_bits = nesti_bit_width((uint64_t)count - 1);
  __m256i leading_mask = _mm256_set1_epi32(-(1 << index_bits));
  __m256i shift = splat((uint64_t)shared_bits);
  __m256i signed_indices = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7) | _mm256_set1_epi32(INT32_MIN);
  for (int next = 0; next < count; next += 8) {
    int i = (int)nesti_min(next, count - 8);
    __m256i first = _mm256_sllv_epi64(item_words(from + i, word), shift);
    __m256i second = _mm256_sllv_epi64(item_words(from + i + 4, word), shift);
    __m256i leading = unshuffle_items(high_halves(first, second)) & leading_mask;
    store(words + i, leading ^ _mm256_add_epi32(signed_indices, _mm256_set1_epi32(i)));
  }
}

static AVX2_INLINE void move_to_places(const nesti_item *from, int count, const int32_t *places,
                                       nesti_item *to) {
  for (int next = 0; next < count; next += 8) {
    int i = (int)nesti_min(next, count - 8);
    uint32_t ahead[8];
    nesti_item_bytes moved[8];
    for (int j = 0; j < 8; j++) {
      ahead[j] = (uint32_t)places[i + j];
      memcpy(&moved[j], &from[i + j], sizeof *moved);
    }
    nesti_keep_order();
    for (int j = 0; j < 8; j++) {
      memcpy(&to[ahead[j]], &moved[j], sizeof *moved);
    }
  }
}

static AVX2 bool sort_roughly(const nesti_item *from, int count, nesti_digits digits,
                              nesti_item *to) {
  _Alignas(32) int32_t words[NESTI_SMALL_SORT + 16];
  _Alignas(32) int32_t places[NESTI_SMALL_SORT];
  store(words + count, _mm256_setzero_si256());
  store(words + count + 8, _mm256_setzero_si256());
  if (digits.word) {
    make_words(from, count, 1, digits.shared_bits, words);
  } else {
    make_words(from, count, 0, digits.shared_bits, words);
  }
  int begin = 0;
  for (; begin + 24 < count; begin += 32) {
    count_smaller(words, count, begin, 4, places);
  }
  if (begin + 16 < count) {
    count_smaller(words, count, begin, 3, places);
  } else if (begin < count) {
    count_smaller(words, count, begin, 2, places);
  }
  move_to_places(from, count, places, to);
  uint64_t rises = 1;
  for (int i = 1; i < count; i++) {
    rises += *nesti_item_word(&to[i - 1], digits) < *nesti_item_word(&to[i], digits);
  }
  return rises == (uint64_t)count;
}

#endif

const nesti_kernels *nesti_fastest_kernels(void) {
#ifdef __x86_64__
  static const nesti_kernels kernels = {encode,     splice,      mark_outside, mark_bounded,
                                        list_bits,  widen_range, make_items,   split_items,
                                        find_cells, find_digits, sort_roughly};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    return &kernels;
  }
#endif
  return &nesti_portable_kernels;
}
