/* Three steps. All workers share one hash table, which gives each row a representative: the first
 * row with the same keys to be inserted. A nested ranking then numbers the representatives in the
 * order of their keys. Last, every other row copies its representative's number. */
#include "rank/cpu/encode/intern.h"

#include "core/error.h"
#include "rank/cpu/scan/select.h"

#include <inttypes.h>
#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
  FIRST_SLOT_COUNT = 1 << 14,
  GROWTH = 4,
  CROWDED_PROBES = 16 /* A search this long shows that the table should be larger. */
};

typedef struct interner {
  nesti_ranker *ranker;
  nesti_hash_key hash_key; /* Random, so that nobody can choose keys that collide. */
  /* A slot is 0 if it is empty. Otherwise its top half is the low 32 bits of the hash, and its
   * bottom half is 1 + the representative's row. */
  _Atomic uint64_t *slots;
  int64_t slot_count;
  bool may_grow;
  atomic_bool crowded; /* A search was too long, so this table is given up for a larger one. */
  int64_t slice_count;
  /* For each row: at first its representative's row, and in the end its key's number. One more
   * element represents the rows that are left out. */
  uint32_t *numbers;
  uint64_t *is_representative; /* A bitmap of the rows. */
} interner;

/* Rows whose keys are hashed and then compared. */
typedef struct keyed_rows {
  nesti_rows rows;
  /* The column of bytes that was last read, if any. With only one, it is read only once. */
  const nesti_reader *reader;
  nesti_mask nulls;
  nesti_text_block block;
} keyed_rows;

static void start_rows(keyed_rows *own, nesti_rows rows) {
  own->rows = rows;
  own->reader = NULL;
}

static const nesti_text_block *read_bytes(keyed_rows *own, const nesti_reader *reader,
                                          nesti_mask *nulls) {
  if (own->reader != reader) {
    own->reader = reader;
    nesti_read_text_block(reader, own->rows, &own->block, &own->nulls);
  }
  *nulls = own->nulls;
  return &own->block;
}

/* Gives each row a word, not yet mixed, that is the same for equal values and seldom for others. */
static void digest_column(const interner *table, const nesti_reader *reader, keyed_rows *own,
                          uint64_t *digests) {
  const uint64_t seed = table->hash_key.length;
  nesti_mask missing;
  if (nesti_reads_bytes(reader)) {
    const nesti_text_block *block = read_bytes(own, reader, &missing);
    const int64_t longest = reader->text_kernels->hash(block, &table->hash_key, digests);
    for (int i = 0; longest > NESTI_HEAD_BYTES && i < block->count; i++) {
      const nest_text_buffer text = block->texts[i];
      if (text.length > NESTI_HEAD_BYTES) {
        digests[i] ^= XXH3_64bits_withSeed(text.bytes, (size_t)text.length, seed);
      }
    }
  } else {
    nesti_read_ordered(table->ranker, reader, own->rows, digests, &missing);
  }
  nesti_overwrite(digests, &missing, seed);
}

static void hash_keys(const interner *table, keyed_rows *own, uint64_t *hashes) {
  const nesti_ranker *ranker = table->ranker;
  for (int i = 0; i < own->rows.count; i++) {
    hashes[i] = table->hash_key.length;
  }
  for (size_t key = 0; key < ranker->query->key_count; key++) {
    _Alignas(64) uint64_t digests[NESTI_BLOCK_ROWS];
    digest_column(table, &ranker->key_readers[key], own, digests);
    ranker->code_kernels->mix(digests, own->rows.count, hashes);
  }
}

static void compare_texts(const nesti_reader *reader, keyed_rows *own_rows, nesti_rows other_rows,
                          nesti_mask missing[2], nesti_mask *differ) {
  nesti_text_block other;
  nesti_read_text_block(reader, other_rows, &other, &missing[1]);
  const nesti_text_block *own = read_bytes(own_rows, reader, &missing[0]);
  const int64_t longest = reader->text_kernels->mark_different(own, &other, differ->words);
  for (int i = 0; longest > NESTI_HEAD_BYTES && i < own->count; i++) {
    const int64_t length = own->texts[i].length;
    if (length > NESTI_HEAD_BYTES && !nesti_mask_has(differ, i) &&
        memcmp(own->texts[i].bytes, other.texts[i].bytes, (size_t)length) != 0) {
      differ->words[i / 64] |= (uint64_t)1 << i % 64;
    }
  }
}

static void compare_numbers(const nesti_ranker *ranker, const nesti_reader *reader,
                            const nesti_rows rows[2], nesti_mask missing[2], nesti_mask *differ) {
  _Alignas(64) uint64_t own[NESTI_BLOCK_ROWS];
  _Alignas(64) uint64_t other[NESTI_BLOCK_ROWS];
  nesti_read_ordered(ranker, reader, rows[0], own, &missing[0]);
  nesti_read_ordered(ranker, reader, rows[1], other, &missing[1]);
  for (int i = 0; i < rows[0].count; i++) {
    if (own[i] != other[i]) {
      differ->words[i / 64] |= (uint64_t)1 << i % 64;
    }
  }
}

/* Marks each i for which the i-th rows of `own` and `other` have different keys. */
static nesti_mask compare_keys(const nesti_ranker *ranker, keyed_rows *own, nesti_rows other) {
  const nesti_rows rows[2] = {own->rows, other};
  nesti_mask differ = {{0}};
  for (size_t key = 0; key < ranker->query->key_count; key++) {
    const nesti_reader *reader = &ranker->key_readers[key];
    nesti_mask missing[2];
    nesti_mask values_differ = {{0}};
    if (nesti_reads_bytes(reader)) {
      compare_texts(reader, own, other, missing, &values_differ);
    } else {
      compare_numbers(ranker, reader, rows, missing, &values_differ);
    }
    nesti_clear_marked(&values_differ, &missing[0]);
    for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
      differ.words[word] |=
          values_differ.words[word] | (missing[0].words[word] ^ missing[1].words[word]);
    }
  }
  const nesti_mask all = nesti_full_mask(other.count);
  nesti_keep_marked(&differ, &all);
  return differ;
}

static bool same_keys(const nesti_ranker *ranker, int64_t a, int64_t b) {
  keyed_rows own;
  start_rows(&own, (nesti_rows){a, NULL, 1});
  nesti_mask differ = compare_keys(ranker, &own, (nesti_rows){b, NULL, 1});
  return nesti_mask_is_empty(&differ);
}

/* The last slot is nobody's home, so that a home always has a next slot. */
static int64_t home_slot(int64_t slot_count, uint64_t hash) {
  return (int64_t)((__uint128_t)hash * (uint64_t)(slot_count - 1) >> 64);
}

/* Returns the representative of a row's keys, inserting the row itself if there is none. Unless
 * `compares_keys`, an equal hash is taken to mean equal keys. */
static inline int64_t find_representative(interner *table, uint64_t hash, int64_t row,
                                          bool compares_keys) {
  int64_t slot = home_slot(table->slot_count, hash);
  for (int64_t probes = 0; probes < CROWDED_PROBES || !table->may_grow; probes++) {
    uint64_t held = atomic_load_explicit(&table->slots[slot], memory_order_relaxed);
    if (!held && atomic_compare_exchange_strong(&table->slots[slot], &held,
                                                hash << 32 | (uint64_t)(row + 1))) {
      table->is_representative[row / 64] |= (uint64_t)1 << row % 64;
      return row;
    }
    int64_t representative = (int64_t)(uint32_t)held - 1;
    if (held >> 32 == (uint32_t)hash &&
        (!compares_keys || same_keys(table->ranker, row, representative))) {
      return representative;
    }
    slot = slot + 1 < table->slot_count ? slot + 1 : 0;
  }
  atomic_store_explicit(&table->crowded, true, memory_order_relaxed);
  return row;
}

/* Takes an equal hash to mean equal keys. Most rows find theirs in one of two slots, which are
 * looked at with no branch. */
static void match_hashes(interner *table, nesti_rows rows, const uint64_t *hashes,
                         int64_t *restrict representatives) {
  _Atomic uint64_t *const slots = table->slots;
  const int64_t slot_count = table->slot_count;
  for (int i = 0; i < rows.count; i++) {
    representatives[i] = home_slot(slot_count, hashes[i]);
    __builtin_prefetch(&slots[representatives[i]]);
  }
  int unmatched[NESTI_BLOCK_ROWS];
  int unmatched_count = 0;
  for (int i = 0; i < rows.count; i++) {
    const uint64_t tag = hashes[i] << 32;
    const uint64_t first =
        (atomic_load_explicit(&slots[representatives[i]], memory_order_relaxed) ^ tag) - 1;
    const uint64_t second =
        (atomic_load_explicit(&slots[representatives[i] + 1], memory_order_relaxed) ^ tag) - 1;
    const uint64_t row = first < second ? first : second;
    representatives[i] = (int64_t)row;
    unmatched[unmatched_count] = i;
    unmatched_count += row >= UINT32_MAX;
  }
  for (int j = 0; j < unmatched_count; j++) {
    const int i = unmatched[j];
    representatives[i] = find_representative(table, hashes[i], nesti_row(rows, i), false);
  }
}

/* Leaves out the rows that fail the filters, and those dropped for a null. NaNs alone are seldom
 * common enough to pay for reading the order column. */
static nesti_rows rows_to_number(const nesti_ranker *ranker, nesti_rows block,
                                 nesti_row_list *list) {
  return ranker->query->order_count > 0 && ranker->order_readers->nullable
             ? nesti_select(ranker, block, NULL, list)
             : nesti_filter(ranker, block, list);
}

/* Finds representatives by hash alone, checks the whole block's keys against theirs, and searches
 * again for the few that differ. Columns are far cheaper to read a block at a time. */
static void assign_block(interner *table, nesti_rows block) {
  nesti_row_list list;
  _Alignas(64) uint64_t hashes[NESTI_BLOCK_ROWS];
  int64_t representatives[NESTI_BLOCK_ROWS];
  const nesti_rows rows = rows_to_number(table->ranker, block, &list);
  memset(table->is_representative + block.first / 64, 0, (size_t)(block.count + 63) / 64 * 8);
  keyed_rows own;
  start_rows(&own, rows);
  hash_keys(table, &own, hashes);
  match_hashes(table, rows, hashes, representatives);
  const nesti_mask differ =
      compare_keys(table->ranker, &own, (nesti_rows){0, representatives, rows.count});
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    for (uint64_t bits = differ.words[word]; bits; bits &= bits - 1) {
      const int i = 64 * word + __builtin_ctzll(bits);
      representatives[i] = find_representative(table, hashes[i], nesti_row(rows, i), true);
    }
  }
  uint32_t *const numbers = table->numbers;
  const uint32_t left_out = (uint32_t)table->ranker->query->row_count;
  for (int i = 0; rows.count < block.count && i < block.count; i++) {
    numbers[block.first + i] = left_out;
  }
  for (int i = 0; i < rows.count; i++) {
    numbers[nesti_row(rows, i)] = (uint32_t)representatives[i];
  }
}

static void clear_slots(void *context, int64_t slice, int worker) {
  (void)worker;
  const interner *table = context;
  int64_t end = nesti_slice_begin(table->slot_count, table->slice_count, slice + 1);
  for (int64_t slot = nesti_slice_begin(table->slot_count, table->slice_count, slice); slot < end;
       slot++) {
    atomic_init(&table->slots[slot], 0);
  }
}

static void assign_slice(void *context, int64_t slice, int worker) {
  (void)worker;
  interner *table = context;
  int64_t rows = table->ranker->query->row_count;
  int64_t end = nesti_slice_begin(rows, table->slice_count, slice + 1);
  for (int64_t row = nesti_slice_begin(rows, table->slice_count, slice);
       row < end && !table->crowded && !nesti_ranker_halted(table->ranker);
       row += NESTI_BLOCK_ROWS) {
    assign_block(table, nesti_block(row, end));
  }
}

/* Starts with a small hash table, and starts again with a larger one whenever it is crowded. In
 * most inputs that happens early, so it is cheaper than moving the entries. The last size has room
 * for every row. */
static bool find_representatives(interner *table) {
  nesti_ranker *ranker = table->ranker;
  int64_t enough = ranker->query->row_count + ranker->query->row_count / 2 + 2;
  for (int64_t wanted = FIRST_SLOT_COUNT;; wanted *= GROWTH) {
    table->may_grow = wanted < enough;
    table->slot_count = nesti_min(wanted, enough);
    table->crowded = false;
    table->slots = nesti_ranker_allocate(ranker, table->slot_count, sizeof *table->slots);
    bool done = table->slots && nesti_ranker_for(ranker, table->slice_count, clear_slots, table) &&
                nesti_ranker_for(ranker, table->slice_count, assign_slice, table);
    nesti_ranker_release(ranker, (void *)table->slots);
    if (!done || !table->crowded) {
      return done;
    }
  }
}

/* Overwrites each representative's element of `numbers` with its rank by the keys. */
static bool rank_representatives(const interner *table) {
  nesti_ranker *ranker = table->ranker;
  const nest_query *outer = ranker->query;
  nest_order *order = nesti_ranker_allocate(ranker, (int64_t)outer->key_count, sizeof *order);
  if (!order) {
    return false;
  }
  for (size_t key = 0; key < outer->key_count; key++) {
    order[key] = (nest_order){outer->keys[key], NEST_ASCENDING};
  }
  nest_filter filter = {
      {.type = NEST_BIT, .length = outer->row_count, .values = table->is_representative},
      NEST_EQUAL,
      {.type = NEST_INT64, .int64 = 1}};
  nest_query query = {.k = outer->row_count,
                      .order = order,
                      .order_count = outer->key_count,
                      .filters = &filter,
                      .filter_count = 1,
                      .missing = NEST_MISSING_LAST,
                      .row_count = outer->row_count};
  bool done = nesti_rank_rows(ranker, &query, table->numbers);
  nesti_ranker_release(ranker, order);
  return done;
}

static void number_other_rows(void *context, int64_t slice, int worker) {
  (void)worker;
  const interner *table = context;
  uint32_t *numbers = table->numbers;
  int64_t rows = table->ranker->query->row_count;
  int64_t end = nesti_slice_begin(rows, table->slice_count, slice + 1);
  for (int64_t first = nesti_slice_begin(rows, table->slice_count, slice); first < end;
       first += 64) {
    const uint64_t others =
        ~table->is_representative[first / 64] & nesti_low_bits((int)nesti_min(64, end - first));
    for (int i = 0; others == UINT64_MAX && i < 64; i++) {
      numbers[first + i] = numbers[numbers[first + i]];
    }
    for (uint64_t bits = others == UINT64_MAX ? 0 : others; bits; bits &= bits - 1) {
      uint32_t *number = &numbers[first + __builtin_ctzll(bits)];
      *number = numbers[*number];
    }
  }
}

static bool number_rows(interner *table) {
  /* A number that is in use, so that no group seems to have lost all its rows. */
  table->numbers[table->ranker->query->row_count] = 1;
  return find_representatives(table) && rank_representatives(table) &&
         nesti_ranker_for(table->ranker, table->slice_count, number_other_rows, table);
}

static nesti_hash_key random_hash_key(void) {
  nesti_hash_key key;
  uint64_t seed = 0;
  if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) != sizeof seed) {
    seed = (uintptr_t)&key; /* Stack addresses are randomised too. */
  }
  for (int word = 0; word < NESTI_HEAD_WORDS; word++) {
    key.words[word] = XXH3_64bits_withSeed(&word, sizeof word, seed);
  }
  key.length = seed;
  return key;
}

uint32_t *nesti_intern_keys(nesti_ranker *ranker) {
  int64_t rows = ranker->query->row_count;
  if (rows >= UINT32_MAX) {
    ranker->status = NESTI_FAIL(ranker->error, NEST_ERROR_CAPACITY,
                                "the table is over the limit of %" PRIu32
                                " rows for keys that differ in more than 64 bits",
                                UINT32_MAX - 1);
    return NULL;
  }
  ranker->hooks->methods |= NESTI_RANK_INTERNED_KEYS;
  interner table = {.ranker = ranker, .slice_count = nesti_slice_count(ranker, rows)};
  table.hash_key = random_hash_key();
  table.numbers = nesti_ranker_allocate(ranker, rows + 1, sizeof *table.numbers);
  table.is_representative =
      nesti_ranker_allocate(ranker, rows / 64 + 1, sizeof *table.is_representative);
  bool done = table.is_representative && number_rows(&table);
  nesti_ranker_release(ranker, table.is_representative);
  if (!done) {
    nesti_ranker_release(ranker, table.numbers);
    return NULL;
  }
  return table.numbers;
}
