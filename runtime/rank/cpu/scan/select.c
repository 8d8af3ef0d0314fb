/* Filters work on a mask of a block's rows: each test clears the bits of the rows that fail it. */
#include "rank/cpu/scan/select.h"

enum {
  FEW_SURVIVORS = 24 /* Under one row in this many leaves most cache lines unread. */
};

/* A test that only NaN fails. */
static nesti_range_test any_number(nest_type type) {
  uint64_t min = nesti_ordered_min(type);
  return (nesti_range_test){min, nesti_ordered_max(type) - min, false};
}

/* The inverse of nesti_ordered. Of the two float zeros, it gives +0.0. */
static uint64_t raw_of(nest_type type, uint64_t ordered) {
  uint64_t zero = nesti_ordered_zero(type);
  return nesti_type_is_float(type) && ordered < zero ? (zero - ordered) - zero : ordered - zero;
}

/* Turns a range of ordered forms into one of raw numbers, so that rows are tested without being
 * converted. Read as unsigned numbers, the positive floats rise from +0.0, and then the negative
 * ones fall from -0.0. So a range that holds zero is everything up to its negative end, less the
 * positive numbers above `cap`. No range holds NaN. */
static nesti_raw_range raw_range(nest_type type, uint64_t low, uint64_t high) {
  uint64_t zero = nesti_ordered_zero(type);
  if (!nesti_type_is_float(type) || low > zero) {
    return nesti_raw_between(raw_of(type, low), raw_of(type, high));
  }
  if (high < zero) {
    return nesti_raw_between(raw_of(type, high), raw_of(type, low));
  }
  nesti_raw_range range = nesti_raw_between(0, (zero - low) - zero);
  range.cap = (int64_t)raw_of(type, high);
  return range;
}

static void mark_outside(const nesti_ranker *ranker, nest_type type, const uint64_t *raw, int count,
                         nesti_range_test test, nesti_mask *outside) {
  const nesti_raw_range range = raw_range(type, test.low, test.low + test.span);
  *outside = (nesti_mask){{0}};
  ranker->scan_kernels->mark_outside(raw, count, &range, outside->words);
}

static void test_numbers(const nesti_ranker *ranker, const nesti_reader *reader,
                         nesti_range_test test, nesti_rows rows, nesti_mask *kept) {
  const bool never_holds = test.outside && test.span == UINT64_MAX;
  if (never_holds) {
    *kept = (nesti_mask){{0}};
    return;
  }
  _Alignas(64) uint64_t storage[NESTI_BLOCK_ROWS];
  nesti_mask nulls;
  const uint64_t *raw = nesti_read_numbers(reader, rows, storage, &nulls);
  if (reader->nullable) {
    nesti_clear_marked(kept, &nulls);
  }
  if (test.outside) {
    nesti_mask outside;
    mark_outside(ranker, reader->type, raw, rows.count, test, &outside);
    nesti_keep_marked(kept, &outside);
    test = any_number(reader->type); /* NaN is outside every range too, but passes no test. */
  }
  const nesti_raw_range range = raw_range(reader->type, test.low, test.low + test.span);
  ranker->scan_kernels->clear_outside(raw, rows.count, &range, kept->words);
}

static int compare_text(nest_text_buffer a, nest_text_buffer b) {
  uint64_t first_a = nesti_text_word(a, 0);
  uint64_t first_b = nesti_text_word(b, 0);
  if (first_a != first_b) {
    return first_a < first_b ? -1 : 1;
  }
  int64_t shared = nesti_min(a.length, b.length);
  int sign = shared > 8 ? memcmp(a.bytes, b.bytes, (size_t)shared) : 0;
  return sign ? sign : (a.length > b.length) - (a.length < b.length);
}

/* Clears the null rows from `kept`, and those that fail `filter` unless that is NULL. */
static void test_text(const nesti_reader *reader, const nest_filter *filter, nesti_rows rows,
                      nesti_mask *kept) {
  nest_text_buffer texts[NESTI_BLOCK_ROWS];
  nesti_mask nulls;
  nesti_read_text(reader, rows, texts, &nulls);
  nesti_clear_marked(kept, &nulls);
  for (int word = 0; filter && word < NESTI_BLOCK_WORDS; word++) {
    uint64_t fails = 0;
    for (uint64_t bits = kept->words[word]; bits; bits &= bits - 1) {
      int bit = __builtin_ctzll(bits);
      int sign = compare_text(texts[64 * word + bit], filter->value.text);
      fails |= (uint64_t)!nesti_comparison_holds(filter->comparison, sign) << bit;
    }
    kept->words[word] &= ~fails;
  }
}

/* Clears the rows whose value is missing. */
static void test_presence(const nesti_ranker *ranker, const nesti_reader *reader, nesti_rows rows,
                          nesti_mask *kept) {
  if (nesti_type_is_text(reader->type)) {
    test_text(reader, NULL, rows, kept);
  } else {
    test_numbers(ranker, reader, any_number(reader->type), rows, kept);
  }
}

/* Clears the missing rows and, if `wanted`, those that are not in the set, or else those that are.
 */
static void test_set(const nesti_ranker *ranker, const nesti_reader *reader, nesti_member_list set,
                     bool wanted, nesti_rows rows, nesti_mask *kept) {
  nest_text_buffer texts[NESTI_BLOCK_ROWS];
  _Alignas(32) uint64_t numbers[NESTI_BLOCK_ROWS];
  nesti_mask missing;
  if (set.bytes) {
    nesti_read_text(reader, rows, texts, &missing);
  } else {
    nesti_read_ordered(ranker, reader, rows, numbers, &missing);
  }
  nesti_clear_marked(kept, &missing);
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    uint64_t fails = 0;
    for (uint64_t bits = kept->words[word]; bits; bits &= bits - 1) {
      const int bit = __builtin_ctzll(bits);
      const bool is_in = set.bytes ? nesti_lists_bytes(set, texts[64 * word + bit])
                                   : nesti_lists_number(set, numbers[64 * word + bit]);
      fails |= (uint64_t)(is_in != wanted) << bit;
    }
    kept->words[word] &= ~fails;
  }
}

static void test_membership(const nesti_ranker *ranker, size_t number, nesti_rows rows,
                            nesti_mask *kept) {
  const nesti_reader *reader = &ranker->filter_readers[number];
  const nest_comparison comparison = ranker->query->filters[number].comparison;
  if (nesti_takes_set(comparison)) {
    test_set(ranker, reader, ranker->filter_tests[number].set, comparison == NEST_IN, rows, kept);
    return;
  }
  nesti_mask present = *kept;
  test_presence(ranker, reader, rows, &present);
  (comparison == NEST_IS_MISSING ? nesti_clear_marked : nesti_keep_marked)(kept, &present);
}

static nesti_rows list_marked(const nesti_ranker *ranker, nesti_rows rows, const nesti_mask *marked,
                              int64_t *list) {
  const int count =
      ranker->scan_kernels->list_bits(marked->words, rows.list ? 0 : rows.first, list);
  for (int i = 0; rows.list && i < count; i++) {
    list[i] = rows.list[list[i]];
  }
  return (nesti_rows){0, list, count};
}

nesti_rows nesti_marked_rows(const nesti_ranker *ranker, nesti_rows rows, const nesti_mask *marked,
                             nesti_row_list *list) {
  if (nesti_mask_is_empty(marked)) {
    return (nesti_rows){0};
  }
  nesti_mask all = nesti_full_mask(rows.count);
  return memcmp(marked, &all, sizeof all) == 0 ? rows
                                               : list_marked(ranker, rows, marked, list->rows);
}

/* Some of a block's rows, as the tests so far have left them. */
typedef struct survivors {
  nesti_rows rows;
  nesti_mask kept;
  nesti_row_list list;
} survivors;

/* Returns whether any are left. If they are few, it lists them, so that the next test reads only
 * their part of its column. */
static bool any_survive(const nesti_ranker *ranker, survivors *left) {
  if (nesti_mask_is_empty(&left->kept)) {
    return false;
  }
  const nesti_mask all = nesti_full_mask(left->rows.count);
  if (!left->rows.list && memcmp(&left->kept, &all, sizeof all) != 0 &&
      nesti_mask_count(&left->kept) * FEW_SURVIVORS < left->rows.count) {
    left->rows = list_marked(ranker, left->rows, &left->kept, left->list.rows);
    left->kept = nesti_full_mask(left->rows.count);
  }
  return true;
}

static void test_filters(const nesti_ranker *ranker, survivors *left) {
  const nest_query *query = ranker->query;
  for (size_t i = 0; i < query->filter_count && any_survive(ranker, left); i++) {
    const nesti_rows rows = left->rows;
    nesti_mask *kept = &left->kept;
    const nesti_reader *reader = &ranker->filter_readers[i];
    if (nesti_tests_membership(query->filters[i].comparison)) {
      test_membership(ranker, i, rows, kept);
    } else if (nesti_type_is_text(reader->type)) {
      test_text(reader, &query->filters[i], rows, kept);
    } else if (reader->wide.limb_count > 0) {
      nesti_mask passing;
      nesti_test_wide(reader, &ranker->filter_tests[i].wide, rows, &passing);
      nesti_keep_marked(kept, &passing);
    } else {
      test_numbers(ranker, reader, ranker->filter_tests[i].range, rows, kept);
    }
  }
}

static nesti_rows list_survivors(const nesti_ranker *ranker, nesti_rows block,
                                 const survivors *left, nesti_row_list *list) {
  return left->rows.list == block.list ? nesti_marked_rows(ranker, block, &left->kept, list)
                                       : list_marked(ranker, left->rows, &left->kept, list->rows);
}

nesti_rows nesti_filter(const nesti_ranker *ranker, nesti_rows rows, nesti_row_list *list) {
  if (ranker->query->filter_count == 0) {
    return rows;
  }
  survivors left;
  left.rows = rows;
  left.kept = nesti_full_mask(rows.count);
  test_filters(ranker, &left);
  return list_survivors(ranker, rows, &left, list);
}

/* Where a row's element lies, or else some address that is harmless to prefetch. */
static const char *address_of(const nesti_reader *reader, int64_t row) {
  const nesti_placed_chunk *place = nesti_chunk_of(reader, row);
  return place->chunk->type == NEST_BIT ? place->chunk->values
                                        : nesti_element(place->chunk, row - place->first_row);
}

nesti_upcoming nesti_upcoming_of(const nesti_ranker *ranker, nesti_rows rows) {
  const int64_t row =
      nesti_min(nesti_row(rows, 0) + 2 * (int64_t)NESTI_BLOCK_ROWS, ranker->query->row_count - 1);
  const nesti_reader *order =
      ranker->query->order_count > 0 ? ranker->order_readers : ranker->key_readers;
  return (nesti_upcoming){address_of(ranker->key_readers, row), address_of(order, row)};
}

nesti_rows nesti_list_leading(const nesti_ranker *ranker, nesti_rows rows, nesti_range_test test,
                              int64_t *list) {
  nesti_mask kept = nesti_full_mask(rows.count);
  test_numbers(ranker, ranker->order_readers, test, rows, &kept);
  return list_marked(ranker, rows, &kept, list);
}

int nesti_list_with_keys(const nesti_ranker *ranker, nesti_rows rows, nesti_range_test test,
                         nesti_range_test key_test, nesti_raw_rows to, bool *has_stray_keys) {
  const nesti_reader *keys = ranker->key_readers;
  const nesti_reader *order = ranker->order_readers;
  _Alignas(64) uint64_t storage[2][NESTI_BLOCK_ROWS];
  nesti_mask nulls[2];
  nesti_keyed_block block = {.keys = nesti_read_numbers(keys, rows, storage[0], &nulls[0]),
                             .order = nesti_read_numbers(order, rows, storage[1], &nulls[1]),
                             .first = rows.list ? 0 : rows.first,
                             .count = rows.count,
                             .key_range =
                                 raw_range(keys->type, key_test.low, key_test.low + key_test.span),
                             .order_range = raw_range(order->type, test.low, test.low + test.span)};
  nesti_mask present = nesti_full_mask(rows.count);
  if (order->nullable) {
    nesti_clear_marked(&present, &nulls[1]);
  }
  const int count = ranker->scan_kernels->list_within(&block, present.words, to);
  for (int i = 0; rows.list && i < count; i++) {
    to.rows[i] = rows.list[to.rows[i]];
  }
  *has_stray_keys = block.has_stray_keys;
  return count;
}

void nesti_prefetch_filter(const nesti_ranker *ranker, nesti_rows rows) {
  if (rows.count == 0) {
    return;
  }
  /* Rows beyond the first one's chunk get a useless address, which does no harm. */
  const nesti_placed_chunk *place = nesti_chunk_of(ranker->filter_readers, nesti_row(rows, 0));
  if (place->chunk->type == NEST_BIT) {
    return;
  }
  const char *values = nesti_element(place->chunk, 0);
  const size_t stride = (size_t)nesti_stride(place->chunk);
  for (int i = 0; i < rows.count; i++) {
    nesti_prefetch(values, (size_t)(nesti_row(rows, i) - place->first_row) * stride);
  }
}

/* Whether some rows may be left out for a missing value in the first order column. */
static bool may_drop_missing(const nesti_ranker *ranker) {
  const nesti_reader *first = ranker->order_readers;
  return ranker->query->order_count > 0 && ranker->query->missing == NEST_MISSING_DROP &&
         (first->nullable || nesti_type_is_float(first->type));
}

nesti_rows nesti_select(const nesti_ranker *ranker, nesti_rows rows,
                        const nesti_range_test *leading, nesti_row_list *list) {
  survivors left;
  left.rows = rows;
  left.kept = nesti_full_mask(rows.count);
  if (leading) {
    test_numbers(ranker, ranker->order_readers, *leading, rows, &left.kept);
  }
  test_filters(ranker, &left);
  if (!leading && may_drop_missing(ranker) && any_survive(ranker, &left)) {
    test_presence(ranker, ranker->order_readers, left.rows, &left.kept);
  }
  return list_survivors(ranker, rows, &left, list);
}

void nesti_read_ordered(const nesti_ranker *ranker, const nesti_reader *reader, nesti_rows rows,
                        uint64_t *ordered, nesti_mask *missing) {
  const uint64_t *raw = nesti_read_numbers(reader, rows, ordered, missing);
  if (nesti_type_is_float(reader->type)) {
    nesti_mask nans;
    mark_outside(ranker, reader->type, raw, rows.count, any_number(reader->type), &nans);
    for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
      missing->words[word] |= nans.words[word];
    }
  }
  const nesti_coding coding = {.type = reader->type};
  ranker->code_kernels->encode(raw, missing->words, rows.count, &coding, 0, ordered);
}
