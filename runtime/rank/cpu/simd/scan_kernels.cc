#include "rank/cpu/simd/scan_kernels.h"

#include "rank/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rank/cpu/simd/scan_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace {
namespace HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class D>
constexpr int lanes_of = static_cast<int>(hn::MaxLanes(D()));

template <class D>
HWY_INLINE uint64_t bits_of(D d, hn::Mask<D> mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(d, mask, reinterpret_cast<uint8_t *>(&bits));
  return bits;
}

/* Columns are read in turn, a block of each, and the hardware's prefetcher loses track of them. */
HWY_INLINE void prefetch_next_block(const uint64_t *words) {
  nesti_prefetch(words, NESTI_BLOCK_ROWS * sizeof *words);
}

/* Fills a mask from test(d, i), which gives the bits of the vector of rows that begins at `i`. */
template <typename Lane, class Test>
HWY_INLINE void mark(int count, uint64_t *mask, Test test) {
  using D = hn::ScalableTag<Lane>;
  int first = 0;
  for (; first + 64 <= count; first += 64) {
    uint64_t bits = 0;
#pragma GCC unroll 16
    for (int i = 0; i < 64; i += lanes_of<D>) {
      bits |= test(D(), first + i) << i;
    }
    *mask++ = bits;
  }
  if (first < count) {
    uint64_t bits = 0;
    int i = 0;
    for (; first + i + lanes_of<D> <= count; i += lanes_of<D>) {
      bits |= test(D(), first + i) << i;
    }
    for (; first + i < count; i++) {
      bits |= test(hn::CappedTag<Lane, 1>(), first + i) << i;
    }
    *mask = bits;
  }
}

template <bool IS_CAPPED>
HWY_INLINE void mark_outside_as(const uint64_t *raw, int count, nesti_raw_range range,
                                uint64_t *outside) {
  mark<int64_t>(count, outside, [=](auto d, int i) HWY_ATTR {
    if (i % 8 == 0) {
      prefetch_next_block(raw + i);
    }
    const auto numbers = hn::LoadU(d, reinterpret_cast<const int64_t *>(raw) + i);
    const auto moved = hn::Add(numbers, hn::Set(d, static_cast<int64_t>(range.addend)));
    const auto beyond = hn::Gt(moved, hn::Set(d, range.span));
    return bits_of(d, IS_CAPPED ? hn::Or(beyond, hn::Gt(numbers, hn::Set(d, range.cap))) : beyond);
  });
}

void mark_outside(const uint64_t *raw, int count, const nesti_raw_range *range, uint64_t *outside) {
  if (range->cap < INT64_MAX) {
    mark_outside_as<true>(raw, count, *range, outside);
  } else {
    mark_outside_as<false>(raw, count, *range, outside);
  }
}

template <class D>
HWY_INLINE hn::Vec<D> gather(D d, const uint32_t *table, hn::Vec<D> indices) {
  return hn::GatherIndex(d, table, hn::BitCast(hn::RebindToSigned<D>(), indices));
}

void mark_bounded(const uint64_t *codes, const uint32_t *groups, int count, const uint32_t *bounds,
                  uint64_t *below, uint64_t *equal) {
  HWY_ALIGN uint32_t tops[NESTI_BLOCK_ROWS];
  HWY_ALIGN uint32_t limits[NESTI_BLOCK_ROWS];
  for (int i = 0; i < count; i++) {
    tops[i] = static_cast<uint32_t>(codes[i] >> 32);
  }
  mark<uint32_t>(count, below, [&](auto d, int i) HWY_ATTR {
    const auto limit = gather(d, bounds, hn::LoadU(d, groups + i));
    hn::Store(limit, d, limits + i);
    return bits_of(d, hn::Lt(hn::Load(d, tops + i), limit));
  });
  mark<uint32_t>(count, equal, [&](auto d, int i) HWY_ATTR {
    return bits_of(d, hn::Eq(hn::Load(d, tops + i), hn::Load(d, limits + i)));
  });
}

void mark_members(const uint32_t *buckets, int count, const uint32_t *set, uint64_t *members) {
  mark<uint32_t>(count, members, [=](auto d, int i) HWY_ATTR {
    const auto bucket = hn::LoadU(d, buckets + i);
    const auto word = gather(d, set, hn::ShiftRight<5>(bucket));
    return bits_of(d, hn::TestBit(hn::Shr(word, hn::And(bucket, hn::Set(d, 31))), hn::Set(d, 1)));
  });
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
/* list_bits for sparse masks. It writes several indices at a time, needed or not, so that its
 * branch is easy to predict. */
HWY_INLINE int list_few_bits(const uint64_t *mask, int64_t first, int64_t *list) {
  int64_t *end = list;
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++, first += 64) {
    int64_t *next = end;
    end += hwy::PopCount(mask[word]);
    uint64_t bits = mask[word];
    do {
#pragma GCC unroll 8
      for (int i = 0; i < 8; i++, bits &= bits - 1) {
        *next++ = first + static_cast<int64_t>(_tzcnt_u64(bits));
        nesti_compiler_barrier(); /* Gathering the stores into a vector is slower. */
      }
    } while (bits);
  }
  return static_cast<int>(end - list);
}

using Words = hn::ScalableTag<int64_t>;

/* Moves the marked lanes to the front. hn::Compress does too, but copies a table at each call. */
HWY_INLINE hn::Vec<Words> pack_marked(hn::Vec<Words> words, uint64_t bits) {
#if HWY_TARGET <= HWY_AVX3
  return {_mm512_mask_compress_epi64(words.raw, static_cast<__mmask8>(bits), words.raw)};
#else
  constexpr int64_t A = 0x100000000;
  constexpr int64_t B = 0x300000002;
  constexpr int64_t C = 0x500000004;
  constexpr int64_t D = 0x700000006;
  HWY_ALIGN static const int64_t halves[16][4] = {
      {A}, {A},    {B},    {A, B},    {C},    {A, C},    {B, C},    {A, B, C},
      {D}, {A, D}, {B, D}, {A, B, D}, {C, D}, {A, C, D}, {B, C, D}, {A, B, C, D}};
  return {_mm256_permutevar8x32_epi32(words.raw, hn::Load(Words(), halves[bits]).raw)};
#endif
}

int list_bits(const uint64_t *mask, int64_t first, int64_t *list) {
  constexpr int LANES = lanes_of<Words>;
  const Words d;
  int count = 0;
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    count += static_cast<int>(hwy::PopCount(mask[word]));
  }
  if (count * LANES <= NESTI_BLOCK_ROWS / 3) {
    return list_few_bits(mask, first, list);
  }
  auto rows = hn::Iota(d, first);
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    uint64_t bits = mask[word];
#pragma GCC unroll 16
    for (int i = 0; i < 64; i += LANES, bits >>= LANES) {
      const uint64_t own = bits & ((1U << LANES) - 1);
      hn::StoreU(pack_marked(rows, own), d, list);
      list += hwy::PopCount(own);
      rows = hn::Add(rows, hn::Set(d, LANES));
    }
  }
  return count;
}
#else
int list_bits(const uint64_t *mask, int64_t first, int64_t *list) {
  int count = 0;
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++, first += 64) {
    for (uint64_t bits = mask[word]; bits; bits &= bits - 1) {
      list[count++] = first + __builtin_ctzll(bits);
    }
  }
  return count;
}
#endif

/* Most blocks lie within the range found so far. Checking for that needs no chain of dependent
 * comparisons, so only the other blocks are searched. */
void widen_range(const uint64_t *codes, int count, uint64_t *min, uint64_t *max) {
  using D = hn::ScalableTag<int64_t>;
  const D d;
  const int whole = *min <= *max ? count - count % lanes_of<D> : 0;
  const nesti_raw_range range = nesti_raw_between(*min, *max);
  auto beyond = hn::FirstN(d, 0);
  for (int i = 0; i < whole; i += lanes_of<D>) {
    const auto moved = hn::Add(hn::LoadU(d, reinterpret_cast<const int64_t *>(codes) + i),
                               hn::Set(d, static_cast<int64_t>(range.addend)));
    beyond = hn::Or(beyond, hn::Gt(moved, hn::Set(d, range.span)));
  }
  uint64_t least = *min;
  uint64_t greatest = *max;
  for (int i = hn::AllFalse(d, beyond) ? whole : 0; i < count; i++) {
    least = HWY_MIN(codes[i], least);
    greatest = HWY_MAX(codes[i], greatest);
  }
  *min = least;
  *max = greatest;
}

const nesti_scan_kernels kernels = {.mark_outside = mark_outside,
                                    .mark_bounded = mark_bounded,
                                    .mark_members = mark_members,
                                    .list_bits = list_bits,
                                    .widen_range = widen_range};

} // namespace HWY_NAMESPACE
} // namespace
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const nesti_scan_kernels *nesti_scan_kernels_for(nesti_isa isa) {
  return NESTI_FOR_ISA(isa, kernels);
}
#endif
