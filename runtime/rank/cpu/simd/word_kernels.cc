#include "rank/cpu/simd/word_kernels.h"

#include "cpu/simd/targets.h"

#include <string.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rank/cpu/simd/word_kernels.cc"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace {
namespace HWY_NAMESPACE {

#include "rank/cpu/simd/lanes-inl.h"
#include "rank/cpu/simd/network-inl.h"

bool make_words(const nesti_word_layout *layout, const uint64_t *keys, const uint64_t *codes,
                nesti_rows rows, uint64_t *words, uint32_t *found) {
  const nesti_word_layout local = *layout;
  const uint64_t key_mask = (uint64_t{1} << local.buckets.shift) - 1;
  Words numbers = hn::Iota(tag, rows.first);
  Words seen = hn::Zero(tag);
  int i = 0;
  for (; i + LANES <= rows.count; i += LANES) {
    const Words key = load(keys + i);
    const Words code = load(codes + i);
    const Words row = rows.list ? load((const uint64_t *)rows.list + i) : numbers;
    store_narrowed(found + i, buckets_of(key, local.buckets));
    store(words + i, (key & splat(key_mask)) << splat(local.key_shift) |
                         hn::AndNot(splat(local.row_mask), code >> splat(64 - local.key_shift)) |
                         (row ^ splat(local.row_flip)));
    seen |= code;
    numbers += splat(LANES);
  }
  uint64_t all_seen = or_of_lanes(seen);
  for (; i < rows.count; i++) {
    all_seen |= codes[i];
    found[i] = nesti_find_bucket(local.buckets, keys[i]);
    words[i] = (keys[i] & key_mask) << local.key_shift |
               (~local.row_mask & codes[i] >> (64 - local.key_shift)) |
               ((uint64_t)nesti_row(rows, i) ^ local.row_flip);
  }
  return all_seen << local.code_bits != 0;
}

void copy_lines(const uint64_t *from, int count, uint64_t *to, bool bypasses_caches) {
  for (int i = 0; bypasses_caches && i < count; i += LANES) {
    hn::Stream(load(from + i), tag, to + i);
  }
  if (!bypasses_caches) {
    memcpy(to, from, count * sizeof *from);
  }
}

void fence() {
  hwy::FlushStream();
}

/* Each vector is stored whole at both ends. The odd words go first, so that the ends meet exactly.
 */
int64_t split_words(const uint64_t *from, int64_t count, uint64_t pivot, uint64_t *to) {
  const int64_t odd = count % LANES;
  const Words first = load(from);
  const unsigned odd_lanes = (1U << odd) - 1;
  const unsigned odd_below = bits_of(is_less(first, splat(pivot))) & odd_lanes;
  store(to, move_to_front(first, odd_below));
  store(to + count - LANES, move_to_front(first, odd_below | (((1U << LANES) - 1) ^ odd_lanes)));
  int64_t below = count_bits(odd_below);
  uint64_t *back = to + count - LANES - odd;
#pragma GCC unroll 2
  for (int64_t i = odd; i < count; i += LANES, back -= LANES) {
    const Words words = load(from + i);
    const unsigned set = bits_of(is_less(words, splat(pivot)));
    const Words parted = move_to_front(words, set);
    store(to + below, parted);
    store(back + below, parted);
    below += count_bits(set);
  }
  return below;
}

/* It goes backwards, so that each word is read before its neighbour is marked. */
bool mark_words(uint64_t *words, int64_t count, int key_shift, uint64_t row_mask) {
  const uint64_t below_key = (uint64_t{1} << key_shift) - 1;
  Words always = splat(NESTI_BEGINS_CLASS);
  for (; count > LANES; count -= LANES) {
    const Words own = load(words + count - LANES);
    const Words change = own ^ load(words + count - LANES - 1);
    /* A difference that is negative has both marks' bits set. */
    const Words class_mark = (splat(row_mask) - change) & splat(NESTI_BEGINS_CLASS);
    store(words + count - LANES,
          hn::OrAnd(own | class_mark, splat(below_key) - change, splat(NESTI_BEGINS_GROUP)));
    always &= class_mark;
  }
  bool has_ties = !hn::AllTrue(tag, always == splat(NESTI_BEGINS_CLASS));
  while (--count > 0) {
    const uint64_t change = words[count] ^ words[count - 1];
    words[count] |= (change > below_key ? NESTI_BEGINS_GROUP : 0) |
                    (change > row_mask ? NESTI_BEGINS_CLASS : 0);
    has_ties |= change <= row_mask;
  }
  words[0] |= NESTI_MARKS;
  return has_ties;
}

int64_t find_tie(const uint64_t *marked, int64_t count) {
  int64_t i = 0;
  while (i + LANES <= count &&
         hn::AllTrue(tag, hn::TestBit(load(marked + i), splat(NESTI_BEGINS_CLASS)))) {
    i += LANES;
  }
  while (i < count && marked[i] & NESTI_BEGINS_CLASS) {
    i++;
  }
  return i;
}

int64_t count_groups(const uint64_t *marked, int64_t count) {
  int64_t groups = 0;
#pragma omp simd reduction(+ : groups)
  for (int64_t i = 0; i < count; i++) {
    groups += (int64_t)(marked[i] >> 63);
  }
  return groups;
}

/* For each set of lanes that begin a group, a byte for each lane: its rank. Lanes before the first
 * of the set have CONTINUES too, and count on from the previous vector. */
constexpr uint64_t CONTINUES = 0x80;

struct rank_table {
  uint64_t ranks[1 << LANES] = {};
  constexpr rank_table() {
    for (int starts = 0; starts < 1 << LANES; starts++) {
      uint64_t rank = CONTINUES;
      for (int lane = 0; lane < LANES; lane++) {
        rank = starts >> lane & 1 ? 1 : rank + 1;
        ranks[starts] |= rank << 8 * lane;
      }
    }
  }
};

HWY_INLINE unsigned group_starts(Words marked) {
  return bits_of(is_less(marked, hn::Zero(tag)));
}

/* The ranks of a vector of marked rows. `*last` is that of the row before, and then of their last.
 */
HWY_INLINE Words count_on(Words marked, int64_t *last) {
  static constexpr rank_table table;
  const unsigned starts = group_starts(marked);
  const uint64_t bytes = table.ranks[starts];
  const Words lanes = splat(bytes) >> hn::ShiftLeft<3>(hn::Iota(tag, 0));
  const Words ranks = (lanes & splat(CONTINUES - 1)) +
                      hn::IfThenElseZero(hn::TestBit(lanes, splat(CONTINUES)), splat(*last));
  *last = (*last & -(int64_t)(starts == 0)) + (int64_t)(bytes >> 8 * (LANES - 1) & (CONTINUES - 1));
  return ranks;
}

int64_t keep_first(const uint64_t *marked, int64_t count, int64_t k, uint64_t *kept) {
  int64_t rank = 0;
  int64_t kept_count = 0;
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    const Words words = load(marked + i);
    const unsigned within = bits_of(is_less(count_on(words, &rank), splat(k + 1)));
    store(kept + kept_count, move_to_front(words, within));
    kept_count += count_bits(within);
  }
  for (; i < count; i++) {
    rank = marked[i] & NESTI_BEGINS_GROUP ? 1 : rank + 1;
    kept[kept_count] = marked[i];
    kept_count += rank <= k;
  }
  return kept_count;
}

HWY_INLINE void write_row(uint64_t marked, const double *rank, nesti_row_writer *to) {
  if (marked & NESTI_BEGINS_GROUP) {
    to->offsets[to->group++] = to->row;
    to->rank = 0;
  }
  to->rank++;
  to->ranks[to->row] = rank ? *rank : (double)to->rank;
  to->rows[to->row++] = (int64_t)((marked & to->row_mask) ^ to->row_flip);
}

HWY_INLINE void write_offsets(unsigned starts, nesti_row_writer *to) {
  const int64_t count = count_bits(starts);
  const Words offsets = move_to_front(hn::Iota(tag, 0) + splat(to->row), starts);
  if (to->group + LANES <= to->group_end) {
    store((uint64_t *)to->offsets + to->group, offsets);
  } else if (count > 0) {
    uint64_t lanes[LANES];
    store(lanes, offsets);
    memcpy(to->offsets + to->group, lanes, count * sizeof *lanes);
  }
  to->group += count;
}

/* Converts numbers below 2^52 by making them the mantissa of 2^52 + n, as AVX2 has no conversion.
 */
HWY_INLINE Doubles doubles_of(Words numbers) {
  const Doubles base = hn::Set(double_tag, 0x1p52);
  return hn::BitCast(double_tag, numbers | hn::BitCast(tag, base)) - base;
}

void write_rows(const uint64_t *marked, int64_t count, const double *ranks,
                const uint64_t *upcoming, nesti_row_writer *writer) {
  nesti_row_writer to = *writer;
  int64_t i = 0;
  for (; i < count && (uintptr_t)(to.rows + to.row) % sizeof(Words) != 0; i++) {
    write_row(marked[i], ranks ? ranks + i : nullptr, &to);
  }
  for (; i + LANES <= count; i += LANES, to.row += LANES) {
    nesti_prefetch(upcoming, i * sizeof *upcoming);
    const Words words = load(marked + i);
    const Words rows = (words & splat(to.row_mask)) ^ splat(to.row_flip);
    const Doubles own =
        ranks ? hn::LoadU(double_tag, ranks + i) : doubles_of(count_on(words, &to.rank));
    if (to.bypasses_caches) {
      hn::Stream(rows, tag, (uint64_t *)to.rows + to.row);
      hn::Stream(own, double_tag, to.ranks + to.row);
    } else {
      hn::Store(rows, tag, (uint64_t *)to.rows + to.row);
      hn::Store(own, double_tag, to.ranks + to.row);
    }
    write_offsets(group_starts(words), &to);
  }
  for (; i < count; i++) {
    write_row(marked[i], ranks ? ranks + i : nullptr, &to);
  }
  *writer = to;
}

const nesti_word_kernels kernels = {.make_words = make_words,
                                    .copy_lines = copy_lines,
                                    .fence = fence,
                                    .network_words = NETWORK_WORDS,
                                    .sort_few = sort_few,
                                    .split_words = split_words,
                                    .mark_words = mark_words,
                                    .find_tie = find_tie,
                                    .count_groups = count_groups,
                                    .keep_first = keep_first,
                                    .write_rows = write_rows};

} // namespace HWY_NAMESPACE
} // namespace
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const nesti_word_kernels *nesti_word_kernels_for(nesti_isa isa) {
  return NESTI_FOR_ISA(isa, kernels);
}
#endif
