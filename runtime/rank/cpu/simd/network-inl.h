/* A bitonic sorting network for up to NETWORK_WORDS words, in registers.
 *
 * The words form a matrix with a vector for each row, and are sorted column by column, so that most
 * steps compare whole rows and need no shuffle. They are compared as doubles: AVX2 and NEON have no
 * minimum of 64-bit integers, and Intel's AVX-512 does it at half the rate. */
#if HWY_TARGET == HWY_SCALAR
using RowTag = Tag;
#else
using RowTag = DoubleTag;
#endif
using Row = hn::Vec<RowTag>;
constexpr RowTag row_tag;
constexpr int MOST_ROWS = 16;
constexpr int NETWORK_WORDS = MOST_ROWS * LANES;

/* Adding this makes any word a normal double, so no mode of the processor can flush it to zero. */
constexpr uint64_t LEAST_NORMAL = uint64_t{1} << 52;
constexpr uint64_t PADDING = uint64_t{1} << NESTI_WORD_BITS;

HWY_INLINE void order(Row &low, Row &high) {
  const Row least = hn::Min(low, high);
#if HWY_TARGET <= HWY_AVX3
  /* One instruction too, which AMD's processors have more units for. */
  high = hn::Xor3(low, high, least);
#else
  high = hn::Max(low, high);
#endif
  low = least;
}

/* Batcher's odd-even merge of the two halves of ROWS rows, taking every STEP-th. */
template <int ROWS, int STEP>
HWY_INLINE void merge_rows(Row *rows) {
  if constexpr (2 * STEP < ROWS) {
    merge_rows<ROWS, 2 * STEP>(rows);
    merge_rows<ROWS, 2 * STEP>(rows + STEP);
#pragma GCC unroll 16
    for (int i = STEP; i + STEP < ROWS; i += 2 * STEP) {
      order(rows[i], rows[i + STEP]);
    }
  } else {
    order(rows[0], rows[STEP]);
  }
}

template <int ROWS>
HWY_INLINE void sort_columns(Row *rows) {
  if constexpr (ROWS > 1) {
    sort_columns<ROWS / 2>(rows);
    sort_columns<ROWS / 2>(rows + ROWS / 2);
    merge_rows<ROWS, 1>(rows);
  }
}

#if HWY_TARGET != HWY_SCALAR
/* Sorts columns that each rise and then fall, or the reverse. */
template <int ROWS>
HWY_INLINE void sort_bitonic_columns(Row *rows) {
  if constexpr (ROWS > 1) {
#pragma GCC unroll 16
    for (int i = 0; i < ROWS / 2; i++) {
      order(rows[i], rows[i + ROWS / 2]);
    }
    sort_bitonic_columns<ROWS / 2>(rows);
    sort_bitonic_columns<ROWS / 2>(rows + ROWS / 2);
  }
}

/* Reverses each set of WIDTH lanes. */
template <int WIDTH>
HWY_INLINE Row mirror(Row row) {
  if constexpr (WIDTH == LANES) {
    return hn::Reverse(row_tag, row);
  } else if constexpr (WIDTH == 4) {
    return hn::Reverse4(row_tag, row);
  } else {
    return hn::Reverse2(row_tag, row);
  }
}

/* In each set of WIDTH lanes, takes the first half from `first` and the rest from `second`. */
template <int WIDTH>
HWY_INLINE Row join(Row first, Row second) {
#if HWY_TARGET <= HWY_AVX3
  /* The compiler folds such a blend into the operation before it. */
  constexpr __mmask8 second_halves = WIDTH == 8 ? 0xf0 : WIDTH == 4 ? 0xcc : 0xaa;
  return hn::IfThenElse(hn::Mask<RowTag>{second_halves}, second, first);
#else
  return WIDTH == 4 ? hn::OddEvenBlocks(second, first) : hn::OddEven(second, first);
#endif
}

/* Orders the lanes that are WIDTH / 2 apart, and then those at each shorter distance. */
template <int WIDTH>
HWY_INLINE Row order_lanes(Row row) {
  if constexpr (WIDTH > 1) {
    const Row other = WIDTH == 4 ? hn::SwapAdjacentBlocks(row) : hn::Reverse2(row_tag, row);
    return order_lanes<WIDTH / 2>(join<WIDTH>(hn::Min(row, other), hn::Max(row, other)));
  }
  return row;
}

/* Merges sorted sets of WIDTH / 2 columns in pairs, and so on until there is one. */
template <int ROWS, int WIDTH>
HWY_INLINE void merge_columns(Row *rows) {
  if constexpr (WIDTH <= LANES) {
#pragma GCC unroll 16
    for (int i = 0; i < ROWS / 2; i++) {
      Row low = rows[i];
      Row high = mirror<WIDTH>(rows[ROWS - 1 - i]);
      order(low, high);
      rows[i] = order_lanes<WIDTH / 2>(join<WIDTH>(low, high));
      rows[ROWS - 1 - i] = order_lanes<WIDTH / 2>(mirror<WIDTH>(join<WIDTH>(high, low)));
    }
    sort_bitonic_columns<ROWS>(rows);
    merge_columns<ROWS, 2 * WIDTH>(rows);
  }
}

/* Changes the order from column by column to row by row. */
template <int ROWS>
HWY_INLINE void transpose(Row *rows) {
#pragma GCC unroll 4
  for (int width = 1; width < LANES; width *= 2) {
    Row dealt[ROWS];
#pragma GCC unroll 16
    for (int i = 0; i < ROWS; i += 2) {
      dealt[i / 2] = hn::ConcatEven(row_tag, rows[i + 1], rows[i]);
      dealt[(i + ROWS) / 2] = hn::ConcatOdd(row_tag, rows[i + 1], rows[i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < ROWS; i++) {
      rows[i] = dealt[i];
    }
  }
}
#endif

/* These two move the second half of the rows, which `count` words may not fill. */
#if HWY_TARGET <= HWY_AVX3
template <int ROWS>
HWY_INLINE void load_padded(const uint64_t *from, int count, Words *rows) {
  const uint64_t present = _bzhi_u64(UINT64_MAX, count - ROWS / 2 * LANES);
#pragma GCC unroll 16
  for (int64_t i = ROWS / 2; i < ROWS; i++) {
    const auto lanes = (__mmask8)(present >> (i - ROWS / 2) * LANES);
    rows[i] = Words{_mm512_mask_loadu_epi64(splat(PADDING).raw, lanes, from + i * LANES)};
  }
}

template <int ROWS>
HWY_INLINE void store_unpadded(const Words *rows, int count, uint64_t *to) {
  const uint64_t present = _bzhi_u64(UINT64_MAX, count - ROWS / 2 * LANES);
#pragma GCC unroll 16
  for (int64_t i = ROWS / 2; i < ROWS; i++) {
    const auto lanes = (__mmask8)(present >> (i - ROWS / 2) * LANES);
    _mm512_mask_storeu_epi64(to + i * LANES, lanes, rows[i].raw);
  }
}
#else
/* A row that would pass the end of the words is moved as the last LANES of them. */
template <int ROWS>
HWY_INLINE void load_padded(const uint64_t *from, int count, Words *rows) {
#pragma GCC unroll 16
  for (int64_t i = ROWS / 2; i < ROWS; i++) {
    const Mask repeated = is_less(hn::Iota(tag, 0) + splat(count), splat((i + 1) * LANES));
    rows[i] =
        hn::IfThenElse(repeated, splat(PADDING), load(from + HWY_MIN(i * LANES, count - LANES)));
  }
}

template <int ROWS>
HWY_INLINE void store_unpadded(const Words *rows, int count, uint64_t *to) {
  alignas(64) uint64_t sorted[ROWS * LANES];
#pragma GCC unroll 16
  for (int64_t i = ROWS / 2 - 1; i < ROWS; i++) {
    store(sorted + i * LANES, rows[i]);
  }
#pragma GCC unroll 16
  for (int64_t i = ROWS / 2; i < ROWS; i++) {
    const int64_t first = HWY_MIN(i * LANES, count - LANES);
    store(to + first, load(sorted + first));
  }
}
#endif

/* Sorts `count` words, which fill at least half of the rows. */
template <int ROWS>
HWY_NOINLINE void sort_matrix(const uint64_t *from, int count, uint64_t *to) {
  Words words[ROWS];
  Row rows[ROWS];
  load_padded<ROWS>(from, count, words);
#pragma GCC unroll 16
  for (int64_t i = 0; i < ROWS; i++) {
    const Words own = i < ROWS / 2 ? load(from + i * LANES) : words[i];
    rows[i] = hn::BitCast(row_tag, own + splat(LEAST_NORMAL));
  }
  sort_columns<ROWS>(rows);
#if HWY_TARGET != HWY_SCALAR
  merge_columns<ROWS, 2>(rows);
  transpose<ROWS>(rows);
#endif
#pragma GCC unroll 16
  for (int64_t i = 0; i < ROWS; i++) {
    words[i] = hn::BitCast(tag, rows[i]) - splat(LEAST_NORMAL);
    if (i < ROWS / 2) {
      store(to + i * LANES, words[i]);
    }
  }
  store_unpadded<ROWS>(words, count, to);
}

void sort_few(const uint64_t *from, int count, uint64_t *to) {
  if (count > 8 * LANES) {
    sort_matrix<16>(from, count, to);
  } else if (count > 4 * LANES) {
    sort_matrix<8>(from, count, to);
  } else if (count > 2 * LANES) {
    sort_matrix<4>(from, count, to);
  } else if (count >= LANES) {
    sort_matrix<2>(from, count, to);
  } else {
    for (int i = 0; i < count; i++) {
      const uint64_t word = from[i];
      int place = i;
      for (; place > 0 && word < to[place - 1]; place--) {
        to[place] = to[place - 1];
      }
      to[place] = word;
    }
  }
}
