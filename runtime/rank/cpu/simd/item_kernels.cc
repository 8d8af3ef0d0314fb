#include "rank/cpu/simd/item_kernels.h"

#include "rank/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rank/cpu/simd/item_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace {
namespace HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<uint64_t>;
using Words = hn::Vec<Tag>;
constexpr Tag tag;
constexpr int LANES = hn::MaxLanes(tag);

/* Every other one of the 2 * LANES words from `words` on. */
HWY_INLINE Words load_alternate(const uint64_t *words) {
#if HWY_TARGET == HWY_SCALAR
  return hn::LoadU(tag, words);
#else
  return hn::ConcatEven(tag, hn::LoadU(tag, words + LANES), hn::LoadU(tag, words));
#endif
}

HWY_INLINE void load_items(const nesti_rank_item *items, Words &high, Words &low) {
  high = load_alternate(&items->high);
#if HWY_TARGET == HWY_SCALAR
  low = hn::LoadU(tag, &items->low);
#else
  low = hn::ConcatOdd(tag, hn::LoadU(tag, &items->high + LANES), hn::LoadU(tag, &items->high));
#endif
}

void make_items(const nesti_item_layout *layout, const uint64_t *keys, const uint64_t *codes,
                nesti_rows rows, nesti_rank_item *items) {
  const nesti_item_layout local = *layout;
  const Words right = hn::Set(tag, local.key_bits & 63);
  const Words left = hn::Set(tag, -local.key_bits & 63);
  Words numbers = hn::Iota(tag, rows.first);
  int i = 0;
  for (; i + LANES <= rows.count; i += LANES) {
    const Words code = hn::LoadU(tag, codes + i);
    const Words row = rows.list ? hn::LoadU(tag, (const uint64_t *)rows.list + i) : numbers;
    const Words high = hn::OrAnd(hn::LoadU(tag, keys + i) << left, code >> right,
                                 hn::Set(tag, local.high_code_mask));
    const Words low = hn::OrAnd(row ^ hn::Set(tag, local.row_flip), code << left,
                                hn::Set(tag, local.low_code_mask));
    hn::StoreInterleaved2(high, low, tag, &items[i].high);
    numbers += hn::Set(tag, LANES);
  }
  for (; i < rows.count; i++) {
    items[i] = nesti_make_item(&local, keys[i], codes[i], nesti_row(rows, i));
  }
}

void split_items(const nesti_item_layout *layout, const nesti_rank_item *items, int count,
                 uint64_t *keys, uint64_t *codes) {
  const nesti_item_layout local = *layout;
  const Words left = hn::Set(tag, local.key_bits & 63);
  const Words right = hn::Set(tag, -local.key_bits & 63);
  const Words high_code_mask = hn::Set(tag, local.high_code_mask);
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    nesti_prefetch(items + i, NESTI_BLOCK_ROWS * sizeof *items);
    Words high, low;
    load_items(items + i, high, low);
    hn::StoreU(hn::AndNot(high_code_mask, high) >> right, tag, keys + i);
    hn::StoreU((high & high_code_mask) << left | (low & hn::Set(tag, local.low_code_mask)) >> right,
               tag, codes + i);
  }
  for (; i < count; i++) {
    keys[i] = nesti_item_key(&local, items[i]);
    codes[i] = nesti_item_code(&local, items[i]);
  }
}

HWY_INLINE void store_buckets(Words words, nesti_bucket_map buckets, uint32_t *found) {
  const hn::RebindToSigned<Tag> signs;
  const hn::Rebind<uint32_t, Tag> halves;
  auto bucket =
      hn::BitCast(signs, (words >> hn::Set(tag, buckets.shift)) - hn::Set(tag, buckets.first));
  bucket = hn::Min(hn::Max(bucket, hn::Zero(signs)), hn::Set(signs, buckets.last));
  hn::StoreU(hn::TruncateTo(halves, hn::BitCast(tag, bucket)), halves, found);
}

void find_buckets(const uint64_t *words, int step, int count, const nesti_bucket_map *buckets,
                  uint32_t *found) {
  const nesti_bucket_map local = *buckets;
  int64_t i = 0;
  for (; step == 1 && i + LANES <= count; i += LANES) {
    store_buckets(hn::LoadU(tag, words + i), local, found + i);
  }
  /* The bound is strict because, if `words` points at items' low words, each load reaches one word
   * into the next item. */
  for (; step == 2 && i + LANES < count; i += LANES) {
    store_buckets(load_alternate(words + 2 * i), local, found + i);
  }
  for (; i < count; i++) {
    found[i] = nesti_find_bucket(local, words[i * step]);
  }
}

const nesti_item_kernels kernels = {
    .make_items = make_items, .split_items = split_items, .find_buckets = find_buckets};

} // namespace HWY_NAMESPACE
} // namespace
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const nesti_item_kernels *nesti_item_kernels_for(nesti_isa isa) {
  return NESTI_FOR_ISA(isa, kernels);
}
#endif
