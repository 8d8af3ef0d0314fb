/* Looks at 32 bytes at once. In a mask, the lowest bit stands for the first byte. */
#ifndef NEST_RANK_BLOCK_H
#define NEST_RANK_BLOCK_H

#include <stdint.h>

enum {
  BLOCK_BYTES = 32
};

/* Marks a loop over all the input. It is compiled a second time for processors with AVX2, whose
 * instructions on bits it gains from, and the loader chooses. Sanitizers start too late for that.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 &&                                 \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HOT_LOOP __attribute__((flatten, target_clones("arch=x86-64-v3", "default")))
#else
#define HOT_LOOP __attribute__((flatten))
#endif

static const uint64_t EACH_BYTE = 0x0101010101010101;

/* Eight bytes, the first in the lowest bits. */
static inline uint64_t word_at(const char *bytes) {
  uint64_t packed;
  __builtin_memcpy(&packed, bytes, sizeof packed);
  return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(packed) : packed;
}

#if defined(__SSE2__) && !defined(NEST_RANK_PORTABLE)
#include <emmintrin.h>

static inline __m128i half_block(const char *block, int half) {
  return _mm_loadu_si128((const __m128i *)block + half);
}

static inline uint32_t top_bits(__m128i low, __m128i high) {
  return (uint32_t)_mm_movemask_epi8(low) | (uint32_t)_mm_movemask_epi8(high) << 16;
}

static inline uint32_t block_mask(const char *block, char wanted) {
  __m128i all = _mm_set1_epi8(wanted);
  return top_bits(_mm_cmpeq_epi8(half_block(block, 0), all),
                  _mm_cmpeq_epi8(half_block(block, 1), all));
}

static inline __m128i half_block_either(const char *block, int half, char a, char b) {
  __m128i bytes = half_block(block, half);
  return _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(a)),
                      _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b)));
}

static inline uint32_t block_line_ends(const char *block) {
  return top_bits(half_block_either(block, 0, '\n', '\r'), half_block_either(block, 1, '\n', '\r'));
}

static inline uint32_t block_beyond_ascii(const char *block) {
  return top_bits(half_block(block, 0), half_block(block, 1));
}

#else
/* For any other processor: eight bytes at a time, in a word. */

static inline uint32_t top_bits(uint64_t packed) {
  return (uint32_t)((packed >> 7 & EACH_BYTE) * 0x0102040810204080 >> 56);
}

static inline uint32_t block_mask(const char *block, char wanted) {
  const uint64_t low_bits = 0x7f * EACH_BYTE;
  uint32_t mask = 0;
  for (int at = 0; at < BLOCK_BYTES; at += 8) {
    uint64_t difference = word_at(block + at) ^ (uint8_t)wanted * EACH_BYTE;
    mask |= top_bits(~(((difference & low_bits) + low_bits) | difference)) << at;
  }
  return mask;
}

static inline uint32_t block_beyond_ascii(const char *block) {
  uint32_t mask = 0;
  for (int at = 0; at < BLOCK_BYTES; at += 8) {
    mask |= top_bits(word_at(block + at)) << at;
  }
  return mask;
}

static inline uint32_t block_line_ends(const char *block) {
  return block_mask(block, '\n') | block_mask(block, '\r');
}

#endif

/* The processor's own prefetching stops at the end of each page. */
static inline void prefetch_ahead(const char *at) {
  __builtin_prefetch(at + 2048);
}

/* The bits below the lowest one of `mask`; all of them if it has none. */
static inline uint32_t bits_before(uint32_t mask) {
  return ~mask & (mask - 1);
}

/* Baseline x86-64 has no instruction for this, and the compiler's substitute is a call. Where there
 * is one, GCC finds it. */
static inline uint32_t count_bits(uint32_t mask) {
  mask -= mask >> 1 & 0x55555555;
  mask = (mask & 0x33333333) + (mask >> 2 & 0x33333333);
  return ((mask + (mask >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

#endif
