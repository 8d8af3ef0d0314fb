#include "rank/cpu/simd/text_kernels.h"

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rank/cpu/simd/text_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace {
namespace HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint64_t> d;
constexpr hn::ScalableTag<int64_t> di;
constexpr hn::CappedTag<int64_t, 1> single;
constexpr int LANES = (int)hn::MaxLanes(d);
using words = hn::Vec<decltype(d)>;

/* Two words of each of a vector's worth of texts: 16 bytes, which one load brings. */
struct window {
  words word[2];
};

template <typename T>
HWY_INLINE T load_as(const void *from) {
  T value;
  memcpy(&value, from, sizeof value);
  return value;
}

/* Gives every lane the same eight bytes. */
HWY_INLINE words spread(const uint8_t *bytes) {
  return hn::Set(d, load_as<uint64_t>(bytes));
}

#if HWY_TARGET == HWY_SCALAR
/* One lane cannot be taken as bytes, so these operations, described below, are spelled out. */

HWY_INLINE window load_window(const nest_text_buffer *texts, int at) {
  return {
      {spread((const uint8_t *)texts->bytes + at), spread((const uint8_t *)texts->bytes + at + 8)}};
}

HWY_INLINE words load_lengths(const nest_text_buffer *texts) {
  return hn::Set(d, (uint64_t)texts->length);
}

HWY_INLINE words ends_of(words lengths, int most) {
  return hn::Min(lengths, hn::Set(d, (uint64_t)most));
}

HWY_INLINE words present(words ends, int at) {
  return hn::Set(d, nesti_low_bits(8 * HWY_MAX((int)hn::GetLane(ends) - at, 0)));
}

template <typename T, class Operation>
HWY_INLINE words each(words a, words b, Operation operation) {
  typedef T parts __attribute__((vector_size(8)));
  return hn::Set(d, (uint64_t)operation((parts)hn::GetLane(a), (parts)hn::GetLane(b)));
}

HWY_INLINE words max_bytes(words a, words b) {
  return each<uint8_t>(a, b, [](auto x, auto y) { return x > y ? x : y; });
}

HWY_INLINE words subtract_bytes(words a, words b) {
  return each<uint8_t>(a, b, [](auto x, auto y) { return x - y; });
}

HWY_INLINE words reverse_bytes(words a) {
  return hn::Set(d, __builtin_bswap64(hn::GetLane(a)));
}

template <typename T>
HWY_INLINE words times_upper_halves(words a, words factors) {
  return each<T>(a, factors, [](auto x, auto y) { return (x >> 4 * sizeof(T)) * y; });
}

HWY_INLINE words times_low_halves(words a, words b) {
  return hn::Set(d, (hn::GetLane(a) & UINT32_MAX) * (hn::GetLane(b) & UINT32_MAX));
}
#else
constexpr hn::ScalableTag<uint8_t> d8;

template <class D>
HWY_INLINE hn::Vec<D> load_heads(D tag, const nest_text_buffer *texts, int at) {
  constexpr size_t COUNT = hn::MaxLanes(D()) / 16;
  if constexpr (COUNT == 1) {
    return hn::LoadU(tag, (const uint8_t *)texts->bytes + at);
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, load_heads(half, texts + COUNT / 2, at), load_heads(half, texts, at));
  }
}

/* The 16 bytes from position `at` on, whether or not they are the text's own. */
HWY_INLINE window load_window(const nest_text_buffer *texts, int at) {
  const words first = hn::BitCast(d, load_heads(d8, texts, at));
  const words second = hn::BitCast(d, load_heads(d8, texts + LANES / 2, at));
  return {{hn::ConcatEven(d, second, first), hn::ConcatOdd(d, second, first)}};
}

HWY_INLINE words load_lengths(const nest_text_buffer *texts) {
  return hn::BitCast(
      d, hn::ConcatOdd(d, hn::BitCast(d, hn::LoadU(d8, (const uint8_t *)(texts + LANES / 2))),
                       hn::BitCast(d, hn::LoadU(d8, (const uint8_t *)texts))));
}

/* Rearranges the bytes of each lane. Byte i of `order` says which becomes byte i. */
HWY_INLINE words shuffle(words lanes, uint64_t order) {
  alignas(16) const uint64_t both[2] = {order, order + 0x0808080808080808};
  return hn::BitCast(
      d, hn::TableLookupBytes(hn::BitCast(d8, lanes), hn::BitCast(d8, hn::LoadDup128(d, both))));
}

/* Where each text ends, if it is cut to `most` bytes, in the form that `present` takes. */
HWY_INLINE words ends_of(words lengths, int most) {
  return shuffle(hn::BitCast(d, hn::Min(hn::BitCast(di, lengths), hn::Set(di, most))), 0);
}

/* All ones in the bytes of the word at position `at` that lie before the end. */
HWY_INLINE words present(words ends, int at) {
  const hn::ScalableTag<int8_t> di8;
  const words places = hn::Set(d, 0x0706050403020100 + (uint64_t)at * 0x0101010101010101);
  return hn::BitCast(
      d, hn::VecFromMask(di8, hn::Gt(hn::BitCast(di8, ends), hn::BitCast(di8, places))));
}

HWY_INLINE words max_bytes(words a, words b) {
  return hn::BitCast(d, hn::Max(hn::BitCast(d8, a), hn::BitCast(d8, b)));
}

HWY_INLINE words subtract_bytes(words a, words b) {
  return hn::BitCast(d, hn::Sub(hn::BitCast(d8, a), hn::BitCast(d8, b)));
}

HWY_INLINE words reverse_bytes(words a) {
  return shuffle(a, 0x0001020304050607);
}

/* Takes both as elements of type T, and multiplies the upper half of each by its factor. */
template <typename T>
HWY_INLINE words times_upper_halves(words a, words factors) {
  const hn::ScalableTag<T> parts;
  return hn::BitCast(d, hn::Mul(hn::ShiftRight<4 * sizeof(T)>(hn::BitCast(parts, a)),
                                hn::BitCast(parts, factors)));
}

HWY_INLINE words times_low_halves(words a, words b) {
  const hn::ScalableTag<uint32_t> d32;
  return hn::MulEven(hn::BitCast(d32, a), hn::BitCast(d32, b));
}
#endif

/* One prefetch for two texts reaches every line of all but long ones. */
HWY_INLINE void read_ahead(const nest_text_buffer *texts, size_t ahead) {
  for (int lane = 0; lane < LANES; lane += 2) {
    nesti_prefetch(texts[lane].bytes, ahead);
  }
}

template <class D>
HWY_INLINE void store_texts(D tag, hn::Vec<D> starts, hn::Vec<D> lengths, nest_text_buffer *texts) {
  static_assert(sizeof *texts == 16 && offsetof(nest_text_buffer, length) == 8);
  hn::StoreInterleaved2(starts, lengths, tag, (int64_t *)texts);
}

template <typename Offset, class D>
HWY_INLINE hn::Vec<D> load_offsets(D tag, const char *offsets) {
  const auto stored = hn::LoadU(hn::Rebind<Offset, D>(), (const Offset *)offsets);
  if constexpr (sizeof(Offset) == 8) {
    return stored;
  } else {
    return hn::PromoteTo(tag, stored);
  }
}

template <typename Offset, class D>
HWY_INLINE void locate_rows(D tag, const char *offsets, const char *bytes, size_t begin, size_t end,
                            nest_text_buffer *texts) {
  for (size_t i = begin; i < end; i += hn::Lanes(tag)) {
    const char *first = offsets + i * sizeof(Offset);
    nesti_prefetch(first, NESTI_BLOCK_ROWS * sizeof(Offset));
    const auto starts = load_offsets<Offset>(tag, first);
    const auto ends = load_offsets<Offset>(tag, first + sizeof(Offset));
    store_texts(tag, hn::Add(starts, hn::Set(tag, (int64_t)bytes)), hn::Sub(ends, starts),
                texts + i);
  }
}

template <typename Offset>
void locate_by(const char *offsets, const char *bytes, int count, nest_text_buffer *texts) {
  const size_t most = (size_t)(count & -LANES);
  locate_rows<Offset>(di, offsets, bytes, 0, most, texts);
  locate_rows<Offset>(single, offsets, bytes, most, (size_t)count, texts);
}

void locate(const char *offsets, int offset_bytes, const char *bytes, int count,
            nest_text_buffer *texts) {
  (offset_bytes == 4 ? locate_by<int32_t> : locate_by<int64_t>)(offsets, bytes, count, texts);
}

template <class D>
HWY_INLINE bool locate_view_rows(D tag, const char *views, size_t begin, size_t end, int32_t number,
                                 nest_text_buffer buffer, nest_text_buffer *texts) {
  const auto insides =
      hn::Add(hn::ShiftLeft<4>(hn::Iota(tag, 0)), hn::Set(tag, offsetof(nesti_text_view, prefix)));
  const auto low_half = hn::Set(tag, UINT32_MAX);
  auto strays = hn::Zero(tag); /* Gets its sign from any long text that lies elsewhere. */
  for (size_t i = begin; i < end; i += hn::Lanes(tag)) {
    const char *first = views + i * sizeof(nesti_text_view);
    for (size_t at = 0; at < hn::Lanes(tag) * sizeof(nesti_text_view); at += 64) {
      nesti_prefetch(first + at, NESTI_BLOCK_ROWS * sizeof(nesti_text_view));
    }
    hn::Vec<D> heads;
    hn::Vec<D> tails;
    hn::LoadInterleaved2(tag, (const int64_t *)first, heads, tails);
    const auto lengths = hn::And(heads, low_half);
    const auto offsets =
        hn::BitCast(tag, hn::ShiftRight<32>(hn::BitCast(hn::RebindToUnsigned<D>(), tails)));
    const auto is_long = hn::Gt(lengths, hn::Set(tag, NESTI_INLINE_TEXT_BYTES));
    const auto stray = hn::Or(hn::Neg(hn::And(hn::Xor(tails, hn::Set(tag, number)), low_half)),
                              hn::Sub(hn::Set(tag, buffer.length - NESTI_HEAD_BYTES), offsets));
    strays = hn::Or(strays, hn::IfThenElseZero(is_long, stray));
    const auto starts =
        hn::IfThenElse(is_long, hn::Add(offsets, hn::Set(tag, (int64_t)buffer.bytes)),
                       hn::Add(insides, hn::Set(tag, (int64_t)first)));
    store_texts(tag, starts, lengths, texts + i);
  }
  return hn::AllFalse(tag, hn::Lt(strays, hn::Zero(tag)));
}

bool locate_views(const char *views, int count, int32_t number, nest_text_buffer buffer,
                  nest_text_buffer *texts) {
  const size_t most = (size_t)(count & -LANES);
  return locate_view_rows(di, views, 0, most, number, buffer, texts) &&
         locate_view_rows(single, views, most, (size_t)count, number, buffer, texts);
}

struct length_range {
  int64_t shortest;
  int64_t longest;
};

length_range measure_lengths(const nesti_text_block *block) {
  auto shortest = hn::Set(di, INT64_MAX);
  auto longest = hn::Zero(di);
  for (int i = 0; i < block->count; i += LANES) {
    const auto lengths = hn::BitCast(di, load_lengths(block->texts + i));
    shortest = hn::Min(shortest, lengths);
    longest = hn::Max(longest, lengths);
  }
  return {hn::GetLane(hn::MinOfLanes(di, shortest)), hn::GetLane(hn::MaxOfLanes(di, longest))};
}

/* The greatest byte in each of a word's positions, among `so_far` and all the lanes. */
HWY_INLINE uint64_t greatest_bytes(words lanes, uint64_t so_far) {
  uint64_t stored[LANES];
  hn::StoreU(lanes, d, stored);
  words greatest = hn::Set(d, so_far);
  for (const uint64_t lane : stored) {
    greatest = max_bytes(greatest, hn::Set(d, lane));
  }
  return hn::GetLane(greatest);
}

void measure(const nesti_text_block *block, nesti_text_range *range) {
  const length_range lengths = measure_lengths(block);
  range->shortest = HWY_MIN(range->shortest, lengths.shortest);
  range->longest = HWY_MAX(range->longest, lengths.longest);
  for (int at = 0; at < HWY_MIN(lengths.longest, NESTI_HEAD_BYTES); at += 16) {
    window high = {{hn::Zero(d), hn::Zero(d)}};
    window inverted_low = high;
    for (int i = 0; i < block->count; i += LANES) {
      read_ahead(block->texts + i, block->ahead);
      const window bytes = load_window(block->texts + i, at);
      const words ends = ends_of(load_lengths(block->texts + i), NESTI_HEAD_BYTES);
      for (int w = 0; w < 2; w++) {
        const words own = present(ends, at + 8 * w);
        high.word[w] = max_bytes(high.word[w], hn::And(bytes.word[w], own));
        inverted_low.word[w] = max_bytes(inverted_low.word[w], hn::AndNot(bytes.word[w], own));
      }
    }
    for (int w = 0, place = at; w < 2; w++, place += 8) {
      const uint64_t highest = greatest_bytes(high.word[w], load_as<uint64_t>(range->high + place));
      const uint64_t lowest =
          ~greatest_bytes(inverted_low.word[w], ~load_as<uint64_t>(range->low + place));
      memcpy(range->high + place, &highest, 8);
      memcpy(range->low + place, &lowest, 8);
    }
  }
}

/* One word's part of a coding, in vectors, and the greatest byte - low that it has met. */
struct word_coder {
  words low, may_end, excess[3], radix, greatest;
  int at;
  bool varies;
};

HWY_INLINE word_coder make_coder(const nesti_text_coding *coding, int at) {
  const auto &weights = coding->words[at / 8];
  return {
      spread(coding->low + at),
      spread(coding->may_end + at),
      {hn::Set(d, weights.excess[0]), hn::Set(d, weights.excess[1]), hn::Set(d, weights.excess[2])},
      hn::Set(d, weights.radix),
      spread(coding->span + at),
      at,
      weights.radix != 1};
}

/* Appends a word's eight digits to `number`. */
HWY_INLINE words append_digits(word_coder &coder, words bytes, words ends, words number) {
  const words own = present(ends, coder.at);
  const words steps = hn::And(subtract_bytes(bytes, coder.low), own);
  coder.greatest = max_bytes(coder.greatest, steps);
  if (!coder.varies) {
    return number;
  }
  words value = reverse_bytes(hn::Add(steps, hn::And(coder.may_end, own)));
  value = hn::Sub(value, times_upper_halves<uint16_t>(value, coder.excess[0]));
  value = hn::Sub(value, times_upper_halves<uint32_t>(value, coder.excess[1]));
  value = hn::Sub(value, times_low_halves(hn::ShiftRight<32>(value), coder.excess[2]));
  return hn::Add(hn::Mul(number, coder.radix), value);
}

/* Appends the digits of WORDS words, from position `at` on. Returns whether they had room. */
template <int WORDS, bool IS_FIRST>
bool append_window(const nesti_text_block *block, const nesti_text_coding *coding, int at,
                   uint64_t *HWY_RESTRICT numbers) {
  /* Not filled in a loop: GCC cannot compile the struct's default constructor for NEON. */
  word_coder coders[2] = {make_coder(coding, at), make_coder(coding, at + 8 * (WORDS - 1))};
  const words shortest = hn::Set(d, (uint64_t)coding->shortest);
  const words longest = hn::Set(d, (uint64_t)coding->longest);
  words misfits = hn::Zero(d); /* Gets its top bit from any length that is out of range. */
  for (int i = 0; i < block->count; i += LANES) {
    const words lengths = load_lengths(block->texts + i);
    if (IS_FIRST) {
      read_ahead(block->texts + i, block->ahead);
      misfits = hn::Or3(misfits, hn::Sub(lengths, shortest), hn::Sub(longest, lengths));
    }
    const window bytes = load_window(block->texts + i, at);
    const words ends = ends_of(lengths, coding->positions);
    words number = IS_FIRST ? hn::Zero(d) : hn::LoadU(d, numbers + i);
    for (int w = 0; w < WORDS; w++) {
      number = append_digits(coders[w], bytes.word[w], ends, number);
    }
    hn::StoreU(number, d, numbers + i);
  }
  misfits = hn::ShiftRight<63>(misfits);
  for (const word_coder &coder : coders) {
    misfits = hn::Or(misfits, hn::Xor(coder.greatest, spread(coding->span + coder.at)));
  }
  return hn::AllTrue(d, hn::Eq(misfits, hn::Zero(d)));
}

bool to_numbers(const nesti_text_block *block, const nesti_text_coding *coding, uint64_t *numbers) {
  const int positions = coding->positions;
  bool fit =
      (positions > 8 ? append_window<2, true> : append_window<1, true>)(block, coding, 0, numbers);
  for (int at = 16; at < positions; at += 16) {
    fit &= (positions > at + 8 ? append_window<2, false> : append_window<1, false>)(block, coding,
                                                                                    at, numbers);
  }
  return fit;
}

/* The function is UMAC's NH: add the key, and sum the products of each word's halves. A word of
 * zeros is made to add nothing, so that a hash does not depend on the block's other texts. */
int64_t hash(const nesti_text_block *block, const nesti_hash_key *key,
             uint64_t *HWY_RESTRICT hashes) {
  const int64_t longest = measure_lengths(block).longest;
  for (int at = 0; at == 0 || at < HWY_MIN(longest, NESTI_HEAD_BYTES); at += 16) {
    const words keys[2] = {hn::Set(d, key->words[at / 8]), hn::Set(d, key->words[at / 8 + 1])};
    const words of_zeros = hn::Add(times_low_halves(keys[0], hn::ShiftRight<32>(keys[0])),
                                   times_low_halves(keys[1], hn::ShiftRight<32>(keys[1])));
    for (int i = 0; i < block->count; i += LANES) {
      if (at == 0) {
        read_ahead(block->texts + i, block->ahead);
      }
      const words lengths = load_lengths(block->texts + i);
      const window bytes = load_window(block->texts + i, at);
      const words ends = ends_of(lengths, NESTI_HEAD_BYTES);
      words sum =
          at == 0 ? times_low_halves(lengths, hn::Set(d, key->length)) : hn::LoadU(d, hashes + i);
      for (int w = 0; w < 2; w++) {
        const words keyed = hn::Add(hn::And(bytes.word[w], present(ends, at + 8 * w)), keys[w]);
        sum = hn::Add(sum, times_low_halves(keyed, hn::ShiftRight<32>(keyed)));
      }
      hn::StoreU(hn::Sub(sum, of_zeros), d, hashes + i);
    }
  }
  return longest;
}

int64_t mark_different(const nesti_text_block *own, const nesti_text_block *other,
                       uint64_t *different) {
  const int64_t longest = measure_lengths(own).longest;
  const int compared = (int)HWY_MIN(longest, NESTI_HEAD_BYTES);
  for (int i = 0; i < own->count; i += LANES) {
    const words lengths = load_lengths(own->texts + i);
    const words ends = ends_of(lengths, NESTI_HEAD_BYTES);
    words differences = hn::Xor(lengths, load_lengths(other->texts + i));
    for (int at = 0; at < compared; at += 16) {
      const window a = load_window(own->texts + i, at);
      const window b = load_window(other->texts + i, at);
      for (int w = 0; w < 2; w++) {
        differences =
            hn::OrAnd(differences, hn::Xor(a.word[w], b.word[w]), present(ends, at + 8 * w));
      }
    }
    const auto differ = hn::Not(hn::Eq(differences, hn::Zero(d)));
    if (!hn::AllFalse(d, differ)) {
      uint8_t bits[8] = {0};
      hn::StoreMaskBits(d, differ, bits);
      different[i / 64] |= nesti_widen_mask(bits[0]) << i % 64;
    }
  }
  return longest;
}

const nesti_text_kernels kernels = {.locate = locate,
                                    .locate_views = locate_views,
                                    .measure = measure,
                                    .to_numbers = to_numbers,
                                    .hash = hash,
                                    .mark_different = mark_different};

} // namespace HWY_NAMESPACE
} // namespace
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const nesti_text_kernels *nesti_text_kernels_for(nesti_isa isa) {
  return NESTI_FOR_ISA(isa, kernels);
}
#endif
