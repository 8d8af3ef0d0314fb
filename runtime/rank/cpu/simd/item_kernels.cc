#include "rank/cpu/simd/item_kernels.h"

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rank/cpu/simd/item_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace {
namespace HWY_NAMESPACE {

#include "rank/cpu/simd/lanes-inl.h"

/* Every other one of the 2 * LANES words from `words` on. */
HWY_INLINE Words load_alternate(const uint64_t *words) {
#if HWY_TARGET == HWY_SCALAR
  return load(words);
#else
  return hn::ConcatEven(tag, load(words + LANES), load(words));
#endif
}

HWY_INLINE void load_items(const nesti_rank_item *items, Words &high, Words &low) {
  high = load_alternate(&items->high);
#if HWY_TARGET == HWY_SCALAR
  low = load(&items->low);
#else
  low = hn::ConcatOdd(tag, load(&items->high + LANES), load(&items->high));
#endif
}

void make_items(const nesti_item_layout *layout, const uint64_t *keys, const uint64_t *codes,
                nesti_rows rows, nesti_rank_item *items) {
  const nesti_item_layout local = *layout;
  const Words right = splat(local.key_bits & 63);
  const Words left = splat(-local.key_bits & 63);
  Words numbers = hn::Iota(tag, rows.first);
  int i = 0;
  for (; i + LANES <= rows.count; i += LANES) {
    const Words code = load(codes + i);
    const Words row = rows.list ? load((const uint64_t *)rows.list + i) : numbers;
    const Words high =
        hn::OrAnd(load(keys + i) << left, code >> right, splat(local.high_code_mask));
    const Words low =
        hn::OrAnd(row ^ splat(local.row_flip), code << left, splat(local.low_code_mask));
    hn::StoreInterleaved2(high, low, tag, &items[i].high);
    numbers += splat(LANES);
  }
  for (; i < rows.count; i++) {
    items[i] = nesti_make_item(&local, keys[i], codes[i], nesti_row(rows, i));
  }
}

void split_items(const nesti_item_layout *layout, const nesti_rank_item *items, int count,
                 uint64_t *keys, uint64_t *codes) {
  const nesti_item_layout local = *layout;
  const Words left = splat(local.key_bits & 63);
  const Words right = splat(-local.key_bits & 63);
  const Words high_code_mask = splat(local.high_code_mask);
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    nesti_prefetch(items + i, NESTI_BLOCK_ROWS * sizeof *items);
    Words high, low;
    load_items(items + i, high, low);
    store(keys + i, hn::AndNot(high_code_mask, high) >> right);
    store(codes + i, (high & high_code_mask) << left | (low & splat(local.low_code_mask)) >> right);
  }
  for (; i < count; i++) {
    keys[i] = nesti_item_key(&local, items[i]);
    codes[i] = nesti_item_code(&local, items[i]);
  }
}

void find_buckets(const uint64_t *words, int step, int count, const nesti_bucket_map *buckets,
                  uint32_t *found) {
  const nesti_bucket_map local = *buckets;
  int64_t i = 0;
  for (; step == 1 && i + LANES <= count; i += LANES) {
    store_narrowed(found + i, buckets_of(load(words + i), local));
  }
  /* The bound is strict because, if `words` points at items' low words, each load reaches one word
   * into the next item. */
  for (; step == 2 && i + LANES < count; i += LANES) {
    for (int word = 0; word < 2 * LANES; word += 8) {
      nesti_prefetch(words + 2 * i + word, NESTI_BLOCK_ROWS * sizeof(nesti_rank_item));
    }
    store_narrowed(found + i, buckets_of(load_alternate(words + 2 * i), local));
  }
  for (; i < count; i++) {
    found[i] = nesti_find_bucket(local, words[i * step]);
  }
}

/* It takes all the items down one level at a time, so that their loads overlap. */
void search_tree(nesti_wide_tree tree, const nesti_rank_item *items, int count, uint32_t *found) {
  for (int i = 0; i < count; i++) {
    found[i] = 0;
  }
  const uint64_t *level = tree.words;
  for (int depth = 0, size = NESTI_TREE_WIDTH; depth < tree.levels; depth++) {
#pragma GCC unroll 2
    for (int i = 0; i < count; i++) {
      const uint32_t first = found[i] * NESTI_TREE_WIDTH;
      const Words high = splat(items[i].high) ^ splat(uint64_t{1} << 63);
      int64_t below = 0;
      for (int lane = 0; lane < NESTI_TREE_WIDTH; lane += LANES) {
        below += count_bits(bits_of(is_less(load(level + first + lane), high)));
      }
      found[i] = first + (uint32_t)below;
    }
    level += size;
    size *= NESTI_TREE_WIDTH;
  }
}

nesti_rank_item find_varying(const nesti_rank_item *items, int64_t count) {
  const nesti_rank_item first = items[0];
  Words highs = hn::Zero(tag);
  Words lows = hn::Zero(tag);
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    Words high, low;
    load_items(items + i, high, low);
    highs |= high ^ splat(first.high);
    lows |= low ^ splat(first.low);
  }
  nesti_rank_item varying = {or_of_lanes(highs), or_of_lanes(lows)};
  for (; i < count; i++) {
    varying.high |= items[i].high ^ first.high;
    varying.low |= items[i].low ^ first.low;
  }
  return varying;
}

HWY_INLINE Words move_field(Words words, nesti_moved_field field) {
  return words << splat(field.left) >> splat(field.right) & splat(field.mask);
}

HWY_INLINE uint64_t move_field(uint64_t word, nesti_moved_field field) {
  return word << field.left >> field.right & field.mask;
}

void abridge_items(const nesti_rank_item *items, int64_t count, const nesti_abridgement *fields,
                   uint64_t *words) {
  const nesti_abridgement local = *fields;
  Words indices = hn::Iota(tag, 0);
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    Words high, low;
    load_items(items + i, high, low);
    store(words + i, move_field(high, local.key) | move_field(high, local.high) |
                         move_field(low, local.low) | indices);
    indices += splat(LANES);
  }
  for (; i < count; i++) {
    words[i] = move_field(items[i].high, local.key) | move_field(items[i].high, local.high) |
               move_field(items[i].low, local.low) | (uint64_t)i;
  }
}

int64_t find_descent(const nesti_rank_item *items, int64_t begin, int64_t count) {
  int64_t i = begin;
  for (; i + LANES <= count; i += LANES) {
    Words high, low, high_before, low_before;
    load_items(items + i, high, low);
    load_items(items + i - 1, high_before, low_before);
    if (!hn::AllFalse(tag,
                      hn::Or(high < high_before, hn::And(high == high_before, low < low_before)))) {
      break;
    }
  }
  while (i < count && !nesti_item_less(items[i], items[i - 1])) {
    i++;
  }
  return i;
}

int64_t find_tied_item(const nesti_item_layout *layout, const nesti_rank_item *items,
                       int64_t count) {
  int64_t i = 0;
  for (; i + LANES < count; i += LANES) {
    Words high, low, high_after, low_after;
    load_items(items + i, high, low);
    load_items(items + i + 1, high_after, low_after);
    const Words change = (high ^ high_after) | hn::AndNot(splat(layout->row_mask), low ^ low_after);
    if (!hn::AllFalse(tag, change == hn::Zero(tag))) {
      break;
    }
  }
  while (i + 1 < count && !nesti_differ_only_in_row(layout, items[i], items[i + 1])) {
    i++;
  }
  return i + 1 < count ? i : count;
}

/* The first row is stored last, as it would overwrite an item that the second is compared with. */
void mark_items(const nesti_item_layout *layout, const nesti_rank_item *items, int64_t count,
                uint64_t first_marks, uint64_t *marked) {
  const nesti_item_layout local = *layout;
  const uint64_t first = (items[0].low & local.row_mask) | first_marks;
  const Words zero = hn::Zero(tag);
  int64_t i = 1;
  for (; i + LANES <= count; i += LANES) {
    Words high, low, high_before, low_before;
    load_items(items + i, high, low);
    load_items(items + i - 1, high_before, low_before);
    const Words key_change = hn::AndNot(splat(local.high_code_mask), high ^ high_before);
    const Words change = (high ^ high_before) | hn::AndNot(splat(local.row_mask), low ^ low_before);
    store(marked + i, (low & splat(local.row_mask)) |
                          hn::IfThenZeroElse(key_change == zero, splat(NESTI_BEGINS_GROUP)) |
                          hn::IfThenZeroElse(change == zero, splat(NESTI_BEGINS_CLASS)));
  }
  for (; i < count; i++) {
    marked[i] = (items[i].low & local.row_mask) | nesti_marks_after(&local, items[i - 1], items[i]);
  }
  marked[0] = first;
}

const nesti_item_kernels kernels = {.make_items = make_items,
                                    .split_items = split_items,
                                    .find_buckets = find_buckets,
                                    .search_tree = search_tree,
                                    .find_varying = find_varying,
                                    .abridge_items = abridge_items,
                                    .find_descent = find_descent,
                                    .find_tied_item = find_tied_item,
                                    .mark_items = mark_items};

} // namespace HWY_NAMESPACE
} // namespace
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const nesti_item_kernels *nesti_item_kernels_for(nesti_isa isa) {
  return NESTI_FOR_ISA(isa, kernels);
}
#endif
