#include "ops/rank/kernels.h"

static uint64_t encode(const uint64_t *raw, int count, const nesti_coding *coding, int shift,
                       uint64_t *codes) {
  nesti_coding local = *coding;
  uint64_t seen = 0;
  for (int i = 0; i < count; i++) {
    uint64_t code = (nesti_ordered(local.type, raw[i]) ^ local.flip) - local.base;
    code = nesti_is_nan(local.type, raw[i]) ? local.missing : code;
    seen |= code;
    codes[i] = code << shift;
  }
  return seen;
}

static void test(const uint64_t *raw, int count, nest_type type, nesti_range_test range,
                 uint64_t *mask) {
  for (int begin = 0; begin < count; begin += 64) {
    uint64_t fails = 0;
    for (int i = begin; i < nesti_min(begin + 64, count); i++) {
      bool holds = nesti_range_holds(range, nesti_ordered(type, raw[i]));
      fails |= (uint64_t)(!holds | nesti_is_nan(type, raw[i])) << (i - begin);
    }
    mask[begin / 64] &= ~fails;
  }
}

static int list_bits(const uint64_t *mask, int64_t first, int64_t *list) {
  int count = 0;
  for (int64_t word = 0; word < NESTI_BLOCK_WORDS; word++) {
    for (uint64_t bits = mask[word]; bits; bits &= bits - 1) {
      list[count++] = first + 64 * word + __builtin_ctzll(bits);
    }
  }
  return count;
}

static void widen_range(const uint64_t *codes, int count, uint64_t *min, uint64_t *max) {
  uint64_t least = *min;
  uint64_t greatest = *max;
  for (int i = 0; i < count; i++) {
    least = codes[i] < least ? codes[i] : least;
    greatest = codes[i] > greatest ? codes[i] : greatest;
  }
  *min = least;
  *max = greatest;
}

static void make_items(const nesti_layout *layout, const uint64_t *keys, const uint64_t *codes,
                       nesti_rows rows, nesti_item *items) {
  nesti_layout local = *layout;
  for (int i = 0; i < rows.count; i++) {
    items[i] = nesti_make_item(&local, keys[i], codes[i], nesti_row(rows, i));
  }
}

/* Each item's place is the number of smaller ones. Compilers vectorise the count. */
static void sort_roughly(const nesti_item *from, int count, nesti_digits digits, nesti_item *to) {
  int32_t words[NESTI_SMALL_SORT];
  for (int i = 0; i < count; i++) {
    uint32_t leading = (uint32_t)(nesti_item_digits(&from[i], digits) >> 40);
    words[i] = (int32_t)((leading << 8 | (uint32_t)i) ^ 0x80000000);
  }
  for (int i = 0; i < count; i++) {
    int place = 0;
    for (int j = 0; j < count; j++) {
      place += words[j] < words[i];
    }
    to[place] = from[i];
  }
}

const nesti_kernels *nesti_portable_kernels(void) {
  static const nesti_kernels kernels = {encode,      test,       list_bits,
                                        widen_range, make_items, sort_roughly};
  return &kernels;
}
