#include "rank/cpu/simd/scan_kernels.h"

#include "cpu/simd/targets.h"
#include "rank/cpu/simd/key_hash.h"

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
  static_assert(lanes_of<D> <= 16);
  return lanes_of<D> <= 8 ? nesti_widen_mask(static_cast<uint8_t>(bits))
                          : nesti_widen_mask(static_cast<uint16_t>(bits));
}

/* Columns are read in turn, a block of each, and the hardware's prefetcher loses track of them. */
HWY_INLINE void prefetch_next_block(const uint64_t *words, int rows_on = 0) {
  __builtin_prefetch(reinterpret_cast<const void *>(
      reinterpret_cast<uintptr_t>(words) +
      static_cast<size_t>(NESTI_BLOCK_ROWS + rows_on) * sizeof *words));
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

void clear_outside(const uint64_t *raw, int count, const nesti_raw_range *range, uint64_t *kept) {
  uint64_t outside[NESTI_BLOCK_WORDS];
  mark_outside(raw, count, range, outside);
  for (int word = 0; 64 * word < count; word++) {
    kept[word] &= ~outside[word];
    nesti_compiler_barrier(); /* A vector's load would have to wait for the words' stores. */
  }
}

bool are_within(const uint64_t *raw, int count, const nesti_raw_range *range) {
  using D = hn::ScalableTag<int64_t>;
  const D d;
  const auto addend = hn::Set(d, static_cast<int64_t>(range->addend));
  const auto span = hn::Set(d, range->span);
  auto beyond = hn::FirstN(d, 0);
  int i = 0;
  for (; i + 16 <= count; i += 16) {
    prefetch_next_block(raw + i);
    prefetch_next_block(raw + i + 8);
    auto some = hn::FirstN(d, 0);
#pragma GCC unroll 8
    for (int lane = 0; lane < 16; lane += lanes_of<D>) {
      const auto numbers = hn::LoadU(d, reinterpret_cast<const int64_t *>(raw) + i + lane);
      some = hn::Or(some, hn::Gt(hn::Add(numbers, addend), span));
    }
    beyond = hn::Or(beyond, some);
  }
  bool is_within = hn::AllFalse(d, beyond);
  for (; i < count; i++) {
    is_within &= static_cast<int64_t>(raw[i] + range->addend) <= range->span;
  }
  return is_within;
}

template <class D>
HWY_INLINE hn::Vec<D> gather(D d, const uint32_t *table, hn::Vec<D> indices) {
  return hn::GatherIndex(d, table, hn::BitCast(hn::RebindToSigned<D>(), indices));
}

void mark_bounded(const uint64_t *codes, const uint32_t *groups, int count, const uint32_t *bounds,
                  nesti_upcoming ahead, uint64_t *below, uint64_t *equal) {
  HWY_ALIGN uint32_t tops[NESTI_BLOCK_ROWS];
  HWY_ALIGN uint32_t limits[NESTI_BLOCK_ROWS];
  for (int i = 0; i < count; i++) {
    tops[i] = static_cast<uint32_t>(codes[i] >> 32);
  }
  mark<uint32_t>(count, below, [&](auto d, int i) HWY_ATTR {
    for (int row = i; row % 8 == 0 && row < i + lanes_of<decltype(d)>; row += 8) {
      nesti_fetch_ahead(ahead, row / 8);
    }
    const auto limit = gather(d, bounds, hn::LoadU(d, groups + i));
    hn::Store(limit, d, limits + i);
    return bits_of(d, hn::Lt(hn::Load(d, tops + i), limit));
  });
  mark<uint32_t>(count, equal, [&](auto d, int i) HWY_ATTR {
    return bits_of(d, hn::Eq(hn::Load(d, tops + i), hn::Load(d, limits + i)));
  });
}

/* Loads a vector's worth of pairs of words, and parts them. */
template <class D>
HWY_INLINE void load_pairs(D d, const uint64_t *words, hn::Vec<D> &firsts, hn::Vec<D> &seconds) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (lanes_of<D> != 1) {
    const auto low = hn::LoadU(d, words);
    const auto high = hn::LoadU(d, words + lanes_of<D>);
    firsts = hn::ConcatEven(d, high, low);
    seconds = hn::ConcatOdd(d, high, low);
    return;
  }
#endif
  firsts = hn::Set(d, words[0]);
  seconds = hn::Set(d, words[1]);
}

/* Only AVX-512 multiplies whole words, and slowly, so the hash is built from products of halves. */
void find_homes(const uint64_t *keys, int count, uint32_t homes, uint32_t *found) {
  int i = 0;
#if HWY_TARGET != HWY_SCALAR
  using D = hn::ScalableTag<uint64_t>;
  const D d;
  const hn::Repartition<uint32_t, D> halves;
  const hn::Rebind<uint32_t, D> narrow;
  const auto times = [=](hn::Vec<D> low_halves, uint32_t factor) HWY_ATTR {
    return hn::MulEven(hn::BitCast(halves, low_halves), hn::Set(halves, factor));
  };
  constexpr uint32_t LOW = NESTI_KEY_HASH & UINT32_MAX;
  constexpr uint32_t HIGH = NESTI_KEY_HASH >> 32;
  for (; i + lanes_of<D> <= count; i += lanes_of<D>) {
    const auto key = hn::LoadU(d, keys + i);
    const auto crossed = hn::Add(times(key, HIGH), times(hn::ShiftRight<32>(key), LOW));
    const auto top = hn::Add(hn::ShiftRight<32>(times(key, LOW)), crossed);
    hn::StoreU(hn::TruncateTo(narrow, hn::ShiftRight<32>(times(top, homes))), narrow, found + i);
  }
#endif
  for (; i < count; i++) {
    found[i] = static_cast<uint32_t>((keys[i] * NESTI_KEY_HASH >> 32) * homes >> 32);
  }
}

void mark_keyed(const uint64_t *keys, const uint64_t *codes, const nesti_keyed_bound *slots,
                int count, bool ties_lose, uint64_t *found, uint64_t *admitted) {
  HWY_ALIGN uint64_t limits[NESTI_BLOCK_ROWS];
  mark<uint64_t>(count, found, [&](auto d, int i) HWY_ATTR {
    hn::Vec<decltype(d)> key;
    hn::Vec<decltype(d)> bound;
    load_pairs(d, &slots[i].key, key, bound);
    const auto is_found = hn::Eq(key, hn::LoadU(d, keys + i));
    hn::Store(hn::IfThenElse(is_found, bound, hn::Set(d, UINT64_MAX)), d, limits + i);
    return bits_of(d, is_found);
  });
  mark<uint64_t>(count, admitted, [&](auto d, int i) HWY_ATTR {
    const auto code = hn::LoadU(d, codes + i);
    const auto limit = hn::Load(d, limits + i);
    const auto also = ties_lose ? hn::Set(d, UINT64_MAX) : code;
    return bits_of(d, hn::Or(hn::Lt(code, limit), hn::Eq(limit, also)));
  });
}

/* Each place takes the code, clamped between its own and the next. The vectors may overlap, so all
 * are read before any is stored. */
void add_to_sorted(uint64_t *lists, int k, const uint32_t *groups, const uint64_t *codes, int count,
                   uint64_t *bounds) {
  using D = hn::CappedTag<uint64_t, NESTI_SHORTEST_VECTOR_LIST - 1>;
  constexpr int VECTORS = (NESTI_LONGEST_VECTOR_LIST - 1) / lanes_of<D>;
  const D d;
  const int last = k - 1 - lanes_of<D>;
  for (int i = 0; i < count; i++) {
    uint64_t *list = lists + size_t{groups[i]} * static_cast<size_t>(k);
    const auto code = hn::Set(d, codes[i]);
    const uint64_t lowest = HWY_MIN(codes[i], list[k - 1]);
    hn::Vec<D> merged[VECTORS];
#pragma GCC unroll 12
    for (int v = 0; v < VECTORS; v++) {
      const uint64_t *at = list + HWY_MIN(v * lanes_of<D>, last);
      merged[v] = hn::Max(hn::Min(code, hn::LoadU(d, at)), hn::LoadU(d, at + 1));
    }
#pragma GCC unroll 12
    for (int v = 0; v < VECTORS; v++) {
      hn::StoreU(merged[v], d, list + HWY_MIN(v * lanes_of<D>, last));
    }
    list[k - 1] = lowest;
    bounds[i] = hn::GetLane(merged[0]);
  }
}

void match_buckets(const uint64_t *slots, uint64_t bucket_count, const uint64_t *keys, int count,
                   nesti_upcoming ahead, uint8_t *matches) {
  using D = hn::ScalableTag<uint64_t>;
  const D d;
  const auto match = [=](int i) HWY_ATTR {
    const uint64_t *bucket = slots + nesti_home_of(keys[i], bucket_count) * NESTI_BUCKET_SLOTS;
    uint64_t bits = 0;
    for (int slot = 0; slot < NESTI_BUCKET_SLOTS; slot += lanes_of<D>) {
      bits |= bits_of(d, hn::Eq(hn::Load(d, bucket + slot), hn::Set(d, keys[i]))) << slot;
    }
    matches[i] = static_cast<uint8_t>(bits);
  };
  int i = 0;
  for (; i + 8 <= count; i += 8) {
    nesti_fetch_ahead(ahead, i / 8);
#pragma GCC unroll 8
    for (int j = 0; j < 8; j++) {
      match(i + j);
    }
  }
  for (; i < count; i++) {
    match(i);
  }
}

/* Each place of the list takes the new grade, clamped between its own and the one before. */
template <int LENGTH>
HWY_INLINE void insert_grade(uint16_t *list, uint16_t grade) {
#if HWY_TARGET == HWY_SCALAR
  for (int place = 0; place < LENGTH; place++) {
    const uint16_t old = list[place];
    list[place] = HWY_MIN(old, grade);
    grade = HWY_MAX(old, grade);
  }
#else
  const hn::CappedTag<uint16_t, HWY_MIN(LENGTH, 8)> d;
  const auto added = hn::Set(d, grade);
  const auto front = hn::LoadU(d, list);
  if constexpr (LENGTH > 8) {
    const auto back = hn::LoadU(d, list + 8);
    const auto before = hn::CombineShiftRightBytes<14>(d, back, front);
    hn::StoreU(hn::Min(back, hn::Max(before, added)), d, list + 8);
  }
  hn::StoreU(hn::Min(front, hn::Max(hn::ShiftLeftLanes<1>(d, front), added)), d, list);
#endif
}

void mark_up_to(const uint32_t *limits, const nesti_grade_lists *lists, const uint32_t *groups,
                const uint32_t *grades, int count, uint64_t *listed) {
  const uint32_t last_group = lists->last_group;
  mark<uint32_t>(count, listed, [=](auto d, int i) HWY_ATTR {
    const auto is_single =
        hn::Lt(hn::Sub(hn::LoadU(d, groups + i), hn::Set(d, 1)), hn::Set(d, last_group));
    const auto is_beyond = hn::Lt(hn::Load(d, limits + i), hn::LoadU(d, grades + i));
    return bits_of(d, hn::Not(hn::And(is_single, is_beyond)));
  });
}

void mark_listed(const nesti_grade_lists *lists, const uint32_t *groups, const uint32_t *grades,
                 int count, uint64_t *listed) {
  HWY_ALIGN uint32_t limits[NESTI_BLOCK_ROWS];
  const uint16_t *last_grades = lists->grades + lists->k - 1;
  const size_t length = static_cast<size_t>(lists->length);
#pragma GCC unroll 4
  for (int i = 0; i < count; i++) {
    limits[i] = last_grades[groups[i] * length];
  }
  mark_up_to(limits, lists, groups, grades, count, listed);
}

template <int LENGTH>
void add_grades_as(const nesti_grade_lists *lists, const uint32_t *groups, const uint32_t *grades,
                   int count, uint64_t *listed) {
  HWY_ALIGN uint32_t limits[NESTI_BLOCK_ROWS];
  uint16_t *all = lists->grades;
  const int last = lists->k - 1;
#pragma GCC unroll 4
  for (int i = 0; i < count; i++) {
    uint16_t *list = all + size_t{groups[i]} * LENGTH;
    limits[i] = list[last];
    insert_grade<LENGTH>(list, static_cast<uint16_t>(grades[i]));
  }
  mark_up_to(limits, lists, groups, grades, count, listed);
}

void add_grades(const nesti_grade_lists *lists, const uint32_t *groups, const uint32_t *grades,
                int count, uint64_t *listed) {
  const int length = lists->length;
  (length == 2   ? add_grades_as<2>
   : length == 4 ? add_grades_as<4>
   : length == 8 ? add_grades_as<8>
                 : add_grades_as<16>)(lists, groups, grades, count, listed);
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

#if HWY_TARGET == HWY_AVX3_DL
/* One instruction lists a word's bits as bytes, which are then widened, 16 at a time. */
int list_bits(const uint64_t *mask, int64_t first, int64_t *list) {
  const Words d;
  const auto places = hn::Iota(hn::ScalableTag<uint8_t>(), 0).raw;
  auto base = hn::Set(d, first);
  int64_t *end = list;
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++, base = hn::Add(base, hn::Set(d, 64))) {
    __m512i bytes = _mm512_mask_compress_epi8(places, mask[word], places);
    int64_t *next = end;
    end += hwy::PopCount(mask[word]);
    do {
      const __m128i some = _mm512_maskz_extracti32x4_epi32(0xf, bytes, 0);
      const hn::Vec<Words> low = {_mm512_maskz_cvtepu8_epi64(0xff, some)};
      const hn::Vec<Words> high = {_mm512_maskz_cvtepu8_epi64(0xff, _mm_srli_si128(some, 8))};
      hn::StoreU(hn::Add(base, low), d, next);
      hn::StoreU(hn::Add(base, high), d, next + 8);
      bytes = _mm512_maskz_alignr_epi64(0xff, bytes, bytes, 2);
      next += 16;
    } while (next < end);
  }
  return static_cast<int>(end - list);
}
#else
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
#endif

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

template <class D>
HWY_INLINE hn::Mask<D> is_beyond(D d, hn::Vec<D> numbers, nesti_raw_range range) {
  return hn::Gt(hn::Add(numbers, hn::Set(d, static_cast<int64_t>(range.addend))),
                hn::Set(d, range.span));
}

int list_within(nesti_keyed_block *block, const uint64_t *present, nesti_raw_rows to) {
  const nesti_keyed_block local = *block;
  uint64_t strays = 0;
  uint64_t marked[NESTI_BLOCK_WORDS] = {};
  mark<int64_t>(local.count, marked, [=, &strays](auto d, int i) HWY_ATTR {
    if (i % 8 == 0) {
      prefetch_next_block(local.keys + i);
      prefetch_next_block(local.order + i);
    }
    const auto keys = hn::LoadU(d, reinterpret_cast<const int64_t *>(local.keys) + i);
    const auto order = hn::LoadU(d, reinterpret_cast<const int64_t *>(local.order) + i);
    strays |= bits_of(d, is_beyond(d, keys, local.key_range));
    return bits_of(d, hn::Or(is_beyond(d, order, local.order_range),
                             hn::Gt(order, hn::Set(d, local.order_range.cap))));
  });
  block->has_stray_keys = strays != 0;
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    marked[word] = present[word] & ~marked[word];
    nesti_compiler_barrier(); /* As in clear_outside. */
  }
  const int count = list_bits(marked, local.first, to.rows);
  if (!to.keys) {
    return count;
  }
  const auto copy = [=](int i) HWY_ATTR {
    const int64_t place = to.rows[i] - local.first;
    to.keys[i] = local.keys[place];
    to.order[i] = local.order[place];
  };
  int i = 0;
  for (; i + 2 <= count; i += 2) {
    /* The next block is on its way. Memory would be idle without a start on the one after it. */
    prefetch_next_block(local.keys, NESTI_BLOCK_ROWS + 4 * i);
    prefetch_next_block(local.order, NESTI_BLOCK_ROWS + 4 * i);
    copy(i);
    copy(i + 1);
  }
  if (i < count) {
    copy(i);
  }
  return count;
}

/* Most blocks lie within the range found so far. Checking for that needs no chain of dependent
 * comparisons, so only the other blocks are searched. */
void widen_range(const uint64_t *codes, int count, uint64_t *min, uint64_t *max) {
  const nesti_raw_range range = nesti_raw_between(*min, *max);
  if (*min <= *max && are_within(codes, count, &range)) {
    return;
  }
  uint64_t least = *min;
  uint64_t greatest = *max;
  for (int i = 0; i < count; i++) {
    least = HWY_MIN(codes[i], least);
    greatest = HWY_MAX(codes[i], greatest);
  }
  *min = least;
  *max = greatest;
}

const nesti_scan_kernels kernels = {.mark_outside = mark_outside,
                                    .clear_outside = clear_outside,
                                    .list_within = list_within,
                                    .mark_bounded = mark_bounded,
                                    .find_homes = find_homes,
                                    .mark_keyed = mark_keyed,
                                    .add_to_sorted = add_to_sorted,
                                    .match_buckets = match_buckets,
                                    .mark_listed = mark_listed,
                                    .add_grades = add_grades,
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
