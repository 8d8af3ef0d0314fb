/* Each kernel leaves the rows that do not fill a vector to its portable twin. */
#include "ops/rank/kernels.h"

#ifdef __x86_64__

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define AVX2_INLINE AVX2 __attribute__((always_inline)) inline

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
  for (int i = 0; i < count; i += 4) {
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
      nesti_portable_kernels()->encode(raw + whole, count - whole, coding, shift, codes + whole);
  switch (coding->type) {
  case NEST_FLOAT32:
    return seen | encode_as(NEST_FLOAT32, raw, whole, coding, shift, codes);
  case NEST_FLOAT64:
    return seen | encode_as(NEST_FLOAT64, raw, whole, coding, shift, codes);
  default:
    return seen | encode_as(NEST_INT64, raw, whole, coding, shift, codes);
  }
}

/* NaN lies outside every range, so only a test for the outside has to look for it. */
static AVX2_INLINE void test_as(nest_type type, bool outside, const uint64_t *raw, int words,
                                __m256i addend, __m256i span, uint64_t *mask) {
  for (int word = 0; word < words; word++, raw += 64) {
    uint64_t found = 0;
#pragma GCC unroll 16
    for (int i = 0; i < 64; i += 4) {
      __m256i values = load(raw + i);
      __m256i beyond = _mm256_cmpgt_epi64(_mm256_add_epi64(centred(values, type), addend), span);
      if (outside && nesti_type_is_float(type)) {
        beyond = _mm256_andnot_si256(is_nan(values, type), beyond);
      }
      found |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(beyond)) << i;
    }
    mask[word] &= outside ? found : ~found;
  }
}

static AVX2 void test(const uint64_t *raw, int count, nest_type type, nesti_range_test range,
                      uint64_t *mask) {
  int words = count / 64;
  int whole = 64 * words;
  __m256i addend = flip_sign(splat(nesti_ordered_zero(type) - range.low));
  __m256i span = flip_sign(splat(range.span));
  if (type == NEST_FLOAT64 && !range.outside) {
    test_as(NEST_FLOAT64, false, raw, words, addend, span, mask);
  } else if (nesti_type_is_float(type)) {
    test_as(type, range.outside, raw, words, addend, span, mask);
  } else {
    test_as(NEST_INT64, range.outside, raw, words, addend, span, mask);
  }
  nesti_portable_kernels()->test(raw + whole, count - whole, type, range, mask + words);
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
  nesti_portable_kernels()->widen_range(codes + within, count - within, min, max);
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
  nesti_portable_kernels()->make_items(layout, keys + whole, codes + whole,
                                       nesti_rows_between(rows, whole, rows.count), items + whole);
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

static AVX2 void sort_roughly(const nesti_item *from, int count, nesti_digits digits,
                              nesti_item *to) {
  _Alignas(32) int32_t words[NESTI_SMALL_SORT + 16];
  _Alignas(32) int32_t places[NESTI_SMALL_SORT];
  uint32_t index_mask = (uint32_t)nesti_low_bits(nesti_bit_width((uint64_t)count - 1));
  store(words + count, _mm256_setzero_si256());
  store(words + count + 8, _mm256_setzero_si256());
  for (int i = 0; i < count; i++) {
    uint32_t leading = (uint32_t)(nesti_item_digits(&from[i], digits) >> 32);
    words[i] = (int32_t)(((leading & ~index_mask) | (uint32_t)i) ^ 0x80000000);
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
  for (int i = 0; i < count; i++) {
    to[places[i]] = from[i]; // NOLINT(clang-analyzer-core.uninitialized.ArraySubscript): vectors
  }
}

#endif

const nesti_kernels *nesti_fastest_kernels(void) {
#ifdef __x86_64__
  static const nesti_kernels kernels = {encode,      test,       list_bits,
                                        widen_range, make_items, sort_roughly};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    return &kernels;
  }
#endif
  return nesti_portable_kernels();
}
