/* A vector of 64-bit words, for item_kernels.cc and word_kernels.cc. Like every -inl.h, it is
 * included once for each instruction set, within that set's namespace. */
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<uint64_t>;
using SignedTag = hn::RebindToSigned<Tag>;
using DoubleTag = hn::Rebind<double, Tag>;
using Doubles = hn::Vec<DoubleTag>;
using Words = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
constexpr Tag tag;
constexpr SignedTag signed_tag;
constexpr DoubleTag double_tag;
constexpr int LANES = hn::MaxLanes(tag);

HWY_INLINE Words splat(uint64_t word) {
  return hn::Set(tag, word);
}

HWY_INLINE Words load(const uint64_t *words) {
  return hn::LoadU(tag, words);
}

HWY_INLINE void store(uint64_t *to, Words words) {
  hn::StoreU(words, tag, to);
}

/* Compares as signed numbers, which is all that AVX2 does in one step. */
HWY_INLINE Mask is_less(Words a, Words b) {
  return hn::RebindMask(tag, hn::BitCast(signed_tag, a) < hn::BitCast(signed_tag, b));
}

HWY_INLINE uint64_t or_of_lanes(Words words) {
  uint64_t lanes[LANES];
  store(lanes, words);
  uint64_t all = 0;
  for (const uint64_t lane : lanes) {
    all |= lane;
  }
  return all;
}

/* nesti_find_bucket */
HWY_INLINE Words buckets_of(Words words, nesti_bucket_map buckets) {
  const auto bucket =
      hn::BitCast(signed_tag, (words >> splat(buckets.shift)) - splat(buckets.first));
  return hn::BitCast(
      tag, hn::Min(hn::Max(bucket, hn::Zero(signed_tag)), hn::Set(signed_tag, buckets.last)));
}

HWY_INLINE void store_narrowed(uint32_t *to, Words words) {
  const hn::Rebind<uint32_t, Tag> halves;
  hn::StoreU(hn::TruncateTo(halves, words), halves, to);
}

/* A bit for each lane. */
HWY_INLINE unsigned bits_of(Mask mask) {
  uint8_t bytes[8];
  hn::StoreMaskBits(tag, mask, bytes);
  return static_cast<unsigned>(nesti_widen_mask(bytes[0]));
}

HWY_INLINE int64_t count_bits(unsigned set) {
  return LANES > 2 ? __builtin_popcount(set) : set - set / 2;
}

/* For each set of lanes, the permutation that puts it first. With eight lanes, an index takes a
 * byte so that the table stays in the L1 cache; with fewer, it is that of each half of a lane. */
struct front_table {
  alignas(32) uint32_t indices[1 << LANES][LANES == 8 ? 2 : 2 * LANES] = {};
  constexpr front_table() {
    for (int set = 0; set < 1 << LANES; set++) {
      for (int64_t step = 0, place = 0; step < 2 * int64_t{LANES}; step++) {
        const int64_t lane = step % LANES;
        if ((set >> lane & 1) != (step < LANES)) {
          continue;
        }
        if (LANES == 8) {
          indices[set][place / 4] |= lane << 8 * (place % 4);
        } else {
          indices[set][2 * place] = 2 * lane;
          indices[set][2 * place + 1] = 2 * lane + 1;
        }
        place++;
      }
    }
  }
};

/* Moves the lanes in `set` to the front and the others to the back, both in order. Highway's
 * Compress does that too, but GCC 12 copies its table to the stack at every call. */
HWY_INLINE Words move_to_front(Words words, [[maybe_unused]] unsigned set) {
#if HWY_TARGET == HWY_SCALAR
  return words;
#else
  static constexpr front_table table;
#if HWY_TARGET <= HWY_AVX3
  const __m512i indices = _mm512_maskz_cvtepu8_epi64(0xff, _mm_loadu_si64(table.indices[set]));
  return hn::TableLookupLanes(words, hn::IndicesFromVec(tag, Words{indices}));
#else
  const hn::Repartition<uint32_t, Tag> halves;
  return hn::BitCast(tag, hn::TableLookupLanes(hn::BitCast(halves, words),
                                               hn::SetTableIndices(halves, table.indices[set])));
#endif
#endif
}
