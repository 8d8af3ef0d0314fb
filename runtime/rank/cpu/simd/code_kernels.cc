#include "rank/cpu/simd/code_kernels.h"

#include "cpu/simd/targets.h"
#include "rank/cpu/simd/block.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rank/cpu/simd/code_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace {
namespace HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/* Each loop is a template, run on whole vectors and then on the last rows one at a time. */
constexpr hn::ScalableTag<uint64_t> whole;
constexpr hn::CappedTag<uint64_t, 1> single;
constexpr int LANES = (int)hn::MaxLanes(whole);

/* Columns are read in turn, a block of each, and the hardware's prefetcher loses track of them. So
 * the same place in the next block is prefetched. */
template <typename T>
HWY_INLINE void read_ahead(const T *place) {
  nesti_prefetch(place, NESTI_BLOCK_ROWS * sizeof(T));
}

template <typename T>
HWY_INLINE void widen_rows(const char *bytes, int count, uint64_t *HWY_RESTRICT raw) {
  for (int i = 0; i < count; i++) {
    T value;
    memcpy(&value, bytes + (size_t)i * sizeof value, sizeof value);
    raw[i] = (uint64_t)(int64_t)value;
  }
}

/* The compiler vectorises this, a cache line at a time. */
template <typename T>
void widen_from(const void *values, int count, uint64_t *raw) {
  constexpr int LINE = 64 / sizeof(T);
  const char *bytes = (const char *)values;
  for (; count >= LINE; count -= LINE, bytes += 64, raw += LINE) {
    read_ahead((const T *)bytes);
    widen_rows<T>(bytes, LINE, raw);
  }
  widen_rows<T>(bytes, count, raw);
}

void widen_bits(uint64_t bits, int count, uint64_t *raw) {
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    const auto moved = hn::Shr(hn::Set(whole, bits >> i), hn::Iota(whole, 0));
    hn::StoreU(hn::And(moved, hn::Set(whole, 1)), whole, raw + i);
  }
  for (; i < count; i++) {
    raw[i] = bits >> i & 1;
  }
}

void widen(nest_type type, const void *values, int count, uint64_t *raw) {
  switch (type) {
  case NEST_INT8:
    return widen_from<int8_t>(values, count, raw);
  case NEST_UINT8:
    return widen_from<uint8_t>(values, count, raw);
  case NEST_INT16:
    return widen_from<int16_t>(values, count, raw);
  case NEST_UINT16:
    return widen_from<uint16_t>(values, count, raw);
  case NEST_INT32:
    return widen_from<int32_t>(values, count, raw);
  default:
    return widen_from<uint32_t>(values, count, raw);
  }
}

template <bool IS_FLOAT, bool HAS_NULLS, class D>
HWY_INLINE bool encode_rows(D d, const uint64_t *raw, const uint64_t *nulls, int begin, int end,
                            const nesti_coding &coding, int shift, uint64_t *codes) {
  const hn::RebindToSigned<D> di;
  const uint64_t zero = nesti_ordered_zero(coding.type);
  const auto flip = hn::Set(d, coding.flip);
  const auto addend = hn::Set(d, (coding.flip ? 0 - zero : zero) - coding.base);
  const auto missing = hn::Set(d, coding.missing);
  const auto worst = hn::Set(d, coding.worst);
  const auto shifts = hn::Set(d, (uint64_t)shift);
  const auto magnitudes = hn::Set(di, (int64_t)(zero - 1));
  const auto infinity = hn::Set(di, (int64_t)nesti_infinity_bits(coding.type));
  auto beyond = hn::Zero(d); /* Gets its top bit from any code above `worst`. */
#pragma GCC unroll 2
  for (int i = begin; i < end; i += (int)hn::Lanes(d)) {
    read_ahead(raw + i);
    auto code = hn::LoadU(d, raw + i);
    auto excess = hn::Zero(d);
    if (IS_FLOAT) {
      const auto magnitude = hn::And(hn::BitCast(di, code), magnitudes);
      const auto negative = hn::BroadcastSignBit(hn::BitCast(di, code));
      const auto centred = hn::BitCast(d, hn::Sub(hn::Xor(magnitude, negative), negative));
      code = hn::IfThenElse(hn::RebindMask(d, hn::Gt(magnitude, infinity)), missing,
                            hn::Add(hn::Xor(centred, flip), addend));
    } else {
      code = hn::Add(hn::Xor(code, flip), addend);
      excess = hn::Or(code, hn::Sub(worst, code));
    }
    if (HAS_NULLS) {
      const uint64_t bits = nulls[(unsigned)i / 64] >> (unsigned)i % 64;
      const auto is_null = hn::LoadMaskBits(d, (const uint8_t *)&bits);
      code = hn::IfThenElse(is_null, missing, code);
      excess = hn::IfThenZeroElse(is_null, excess);
    }
    beyond = hn::Or(beyond, excess);
    hn::StoreU(hn::Shl(code, shifts), d, codes + i);
  }
  return hn::AllFalse(di, hn::Lt(hn::BitCast(di, beyond), hn::Zero(di)));
}

template <bool IS_FLOAT, bool HAS_NULLS>
bool encode_as(const uint64_t *raw, const uint64_t *nulls, int count, const nesti_coding *coding,
               int shift, uint64_t *codes) {
  const int most = count & -LANES;
  const bool fit =
      encode_rows<IS_FLOAT, HAS_NULLS>(whole, raw, nulls, 0, most, *coding, shift, codes);
  return encode_rows<IS_FLOAT, HAS_NULLS>(single, raw, nulls, most, count, *coding, shift, codes) &&
         fit;
}

bool encode(const uint64_t *raw, const uint64_t *nulls, int count, const nesti_coding *coding,
            int shift, uint64_t *codes) {
  const auto form = nesti_type_is_float(coding->type)
                        ? (nulls ? encode_as<true, true> : encode_as<true, false>)
                        : (nulls ? encode_as<false, true> : encode_as<false, false>);
  return form(raw, nulls, count, coding, shift, codes);
}

template <class D>
HWY_INLINE void splice_rows(D d, const uint64_t *fields, int begin, int end, nesti_splicing how,
                            uint64_t *codes) {
  for (int i = begin; i < end; i += (int)hn::Lanes(d)) {
    const auto kept = hn::Shr(hn::LoadU(d, fields + i), hn::Set(d, (uint64_t)how.dropped));
    const auto before = hn::Mul(hn::LoadU(d, codes + i), hn::Set(d, how.radix));
    hn::StoreU(hn::Add(before, hn::Shl(kept, hn::Set(d, (uint64_t)how.shift))), d, codes + i);
  }
}

void splice(const uint64_t *fields, int count, const nesti_splicing *how, uint64_t *codes) {
  splice_rows(whole, fields, 0, count & -LANES, *how, codes);
  splice_rows(single, fields, count & -LANES, count, *how, codes);
}

/* The steps and constants are those that end SplitMix64. */
template <class D>
HWY_INLINE void mix_rows(D d, const uint64_t *words, int begin, int end, uint64_t *hashes) {
  for (int i = begin; i < end; i += (int)hn::Lanes(d)) {
    auto hash = hn::Add(hn::LoadU(d, hashes + i), hn::LoadU(d, words + i));
    hash = hn::Mul(hn::Xor(hash, hn::ShiftRight<30>(hash)), hn::Set(d, 0xbf58476d1ce4e5b9));
    hash = hn::Mul(hn::Xor(hash, hn::ShiftRight<27>(hash)), hn::Set(d, 0x94d049bb133111eb));
    hn::StoreU(hn::Xor(hash, hn::ShiftRight<31>(hash)), d, hashes + i);
  }
}

void mix(const uint64_t *words, int count, uint64_t *hashes) {
  mix_rows(whole, words, 0, count & -LANES, hashes);
  mix_rows(single, words, count & -LANES, count, hashes);
}

const nesti_code_kernels kernels = {
    .widen = widen, .widen_bits = widen_bits, .encode = encode, .splice = splice, .mix = mix};

} // namespace HWY_NAMESPACE
} // namespace
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const nesti_code_kernels *nesti_code_kernels_for(nesti_isa isa) {
  return NESTI_FOR_ISA(isa, kernels);
}
#endif
