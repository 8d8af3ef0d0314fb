#include "rank/cpu/prune/cutoff.h"

#include "rank/cpu/encode/packing.h"

enum {
  ENTRY_GRAIN = 64,
  ENTRIES_PER_PIECE = 1 << 13, /* The fewest, in the loop that merges the workers' tables. */
  LINES_PER_STEP = 32,
  CACHED_LIST_BYTES = 1 << 18 /* Lists that take more are prefetched. */
};

/* The keys from `min` to `max`, both included. */
typedef struct key_span {
  uint64_t min;
  uint64_t max;
} key_span;

/* One worker's table. Its arrays are indexed by group, and the plan says which are in use. */
typedef struct candidate_table {
  key_span *keys_seen;
  nesti_grade_lists lists;
  uint32_t *counts; /* Of candidates. One that overflows only makes its group seem short. */
  uint8_t *is_seen;
} candidate_table;

typedef struct first_round {
  nesti_prune_pass *pass;
  nesti_short_groups *short_groups;
  char *tables;
  key_span keys_seen; /* By all the workers. */
  int64_t piece_count;
  _Atomic int64_t short_count;
} first_round;

/* One worker's state. Few rows of a block are candidates, so those of several blocks wait, and are
 * then dealt with together. */
typedef struct scanner {
  int64_t rows[2 * NESTI_BLOCK_ROWS + NESTI_LIST_SLACK];
  /* Their raw numbers, if those are all that encoding needs. Copying them from a block that was
   * just read is cheaper than finding them again. */
  _Alignas(64) uint64_t raw_keys[2 * NESTI_BLOCK_ROWS];
  _Alignas(64) uint64_t raw_order[2 * NESTI_BLOCK_ROWS];
  bool has_raw;
  int waiting;
  nesti_upcoming ahead; /* As of the last batch, */
  int fetched;          /* and how many of its lines have been fetched since. */
  key_span key_values;  /* The range of the key column so far, in nesti_ordered form. */
  first_round *round;
  int64_t number;
  candidate_table table;
  nesti_log log;
} scanner;

/* How many entries a table has: the groups and the two cold ones, in whole cache lines. */
static int64_t entries_of(const nesti_prune_plan *plan) {
  return (plan->groups + 2 + ENTRY_GRAIN - 1) / ENTRY_GRAIN * ENTRY_GRAIN;
}

static int64_t entry_bytes(const nesti_cutoff *cutoff) {
  return cutoff->list_length > 0 ? cutoff->list_length * (int64_t)sizeof(uint16_t)
                                 : (int64_t)sizeof(uint32_t);
}

static bool marks_keys(const nesti_prune_plan *plan) {
  return plan->method == NESTI_RANK_DENSE_TABLE && !plan->cutoff.expects_no_gaps;
}

int64_t nesti_cutoff_table_bytes(const nesti_prune_plan *plan) {
  return 64 + entries_of(plan) * (entry_bytes(&plan->cutoff) + marks_keys(plan));
}

static candidate_table table_of(const first_round *round, int64_t number) {
  const nesti_prune_plan *plan = round->pass->plan;
  char *memory = round->tables + number * nesti_cutoff_table_bytes(plan);
  char *entries = memory + 64;
  return (candidate_table){
      .keys_seen = (key_span *)memory,
      .lists = {(uint16_t *)entries, plan->cutoff.list_length,
                (int)nesti_min(round->pass->ranker->query->k, plan->cutoff.list_length),
                (uint32_t)plan->groups},
      .counts = (uint32_t *)entries,
      .is_seen = (uint8_t *)entries + entries_of(plan) * entry_bytes(&plan->cutoff)};
}

static void clear_table(const nesti_prune_plan *plan, candidate_table table) {
  *table.keys_seen = (key_span){UINT64_MAX, 0};
  memset(table.counts, table.lists.length > 0 ? 0xff : 0,
         (size_t)(entries_of(plan) * entry_bytes(&plan->cutoff)));
  memset(table.is_seen, 0, marks_keys(plan) ? (size_t)entries_of(plan) : 0);
}

static void widen_key_range(scanner *own, nesti_rows rows) {
  nesti_ranker *ranker = own->round->pass->ranker;
  key_span *values = &own->key_values;
  _Alignas(64) uint64_t words[NESTI_BLOCK_ROWS];
  nesti_mask missing;
  nesti_read_ordered(ranker, ranker->key_readers, rows, words, &missing);
  ranker->scan_kernels->widen_range(words, rows.count, &values->min, &values->max);
  nesti_encode(ranker, &ranker->keys, rows, words);
  key_span *seen = own->table.keys_seen;
  ranker->scan_kernels->widen_range(words, rows.count, &seen->min, &seen->max);
}

/* Adds a block's candidates to those that wait, and notes the range of its keys. Most blocks lie
 * within the range so far, and checking that needs no encoding. */
static void list_and_note_range(scanner *own, nesti_rows rows) {
  const nesti_prune_pass *pass = own->round->pass;
  if (own->key_values.min > own->key_values.max) {
    widen_key_range(own, rows);
  }
  const nesti_range_test so_far = {own->key_values.min, own->key_values.max - own->key_values.min,
                                   false};
  const nesti_raw_rows end = {own->rows + own->waiting,
                              own->has_raw ? own->raw_keys + own->waiting : NULL,
                              own->raw_order + own->waiting};
  bool has_stray_keys;
  own->waiting += nesti_list_with_keys(pass->ranker, rows, pass->plan->cutoff.test, so_far, end,
                                       &has_stray_keys);
  if (has_stray_keys) {
    widen_key_range(own, rows);
  }
}

/* Notes that these rows' keys exist: by a mark for each, or by giving them slots. */
static void note_each_key(const scanner *own, nesti_rows rows) {
  const nesti_prune_pass *pass = own->round->pass;
  nesti_key_index *index = &own->round->short_groups->index;
  if (atomic_load_explicit(&index->has_overflowed, memory_order_relaxed)) {
    return; /* The second round is now certain, and will find all the keys that have no slot. */
  }
  _Alignas(64) uint64_t keys[NESTI_BLOCK_ROWS];
  _Alignas(64) uint32_t groups[NESTI_BLOCK_ROWS];
  nesti_encode(pass->ranker, &pass->ranker->keys, rows, keys);
  const nesti_upcoming ahead = nesti_upcoming_of(pass->ranker, rows);
  if (!marks_keys(pass->plan)) {
    nesti_add_hashed_keys(index, own->number, keys, rows.count, ahead);
    return;
  }
  nesti_index_keys(index, own->number, keys, rows.count, groups);
  uint8_t *is_seen = own->table.is_seen;
  int i = 0;
  for (; i + 8 <= rows.count; i += 8) {
    nesti_fetch_ahead(ahead, i / 8);
    for (int j = i; j < i + 8; j++) {
      is_seen[groups[j]] = true;
    }
  }
  for (; i < rows.count; i++) {
    is_seen[groups[i]] = true;
  }
}

/* Keeps memory busy between the steps that a batch of candidates takes. */
static void fetch_some(scanner *own) {
  for (int i = 0; i < LINES_PER_STEP; i++) {
    nesti_fetch_ahead(own->ahead, own->fetched++);
  }
}

/* Finds the groups and grades of a block of candidates. */
static void find_grades(const first_round *round, int64_t number, const nesti_grade_lists *lists,
                        const uint64_t *keys, const uint64_t *codes, int count, uint32_t *groups,
                        uint32_t *grades) {
  const nesti_prune_pass *pass = round->pass;
  nesti_index_keys(&round->short_groups->index, number, keys, count, groups);
  if (pass->plan->groups * entry_bytes(&pass->plan->cutoff) > CACHED_LIST_BYTES) {
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
      __builtin_prefetch(lists->grades + (size_t)groups[i] * (size_t)lists->length);
    }
  }
  pass->ranker->item_kernels->find_buckets(codes, 1, count, &pass->plan->cutoff.grades, grades);
}

/* Adds a block of candidates to the table, and logs those that may be kept. */
static void log_candidates(scanner *own, nesti_rows rows) {
  nesti_ranker *ranker = own->round->pass->ranker;
  nesti_rank_item *end = own->log.items + own->log.count;
  _Alignas(64) uint64_t keys[NESTI_BLOCK_ROWS];
  _Alignas(64) uint64_t codes[NESTI_BLOCK_ROWS];
  _Alignas(64) uint32_t groups[NESTI_BLOCK_ROWS];
  fetch_some(own);
  if (own->has_raw) {
    nesti_encode_raw(ranker, &ranker->keys, own->raw_keys, rows.count, keys);
    nesti_encode_raw(ranker, &ranker->order, own->raw_order, rows.count, codes);
  } else {
    nesti_encode(ranker, &ranker->keys, rows, keys);
    fetch_some(own);
    nesti_encode(ranker, &ranker->order, rows, codes);
  }
  fetch_some(own);
  if (own->table.lists.length > 0) {
    _Alignas(64) uint32_t grades[NESTI_BLOCK_ROWS];
    nesti_mask entered = {{0}};
    find_grades(own->round, own->number, &own->table.lists, keys, codes, rows.count, groups,
                grades);
    fetch_some(own);
    ranker->scan_kernels->add_grades(&own->table.lists, groups, grades, rows.count, entered.words);
    fetch_some(own);
    own->log.count += nesti_make_marked_items(ranker, rows, keys, codes, &entered, end);
    return;
  }
  nesti_index_keys(&own->round->short_groups->index, own->number, keys, rows.count, groups);
  for (int i = 0; i < rows.count; i++) {
    own->table.counts[groups[i]]++;
  }
  ranker->item_kernels->make_items(&ranker->layout, keys, codes, rows, end);
  own->log.count += rows.count;
}

/* Filters and logs the first `count` candidates that wait, unless the log has no room. */
static void log_waiting(scanner *own, int count) {
  nesti_prune_pass *pass = own->round->pass;
  if (own->log.count + count <= own->log.capacity || nesti_grow_log(pass, &own->log)) {
    const nesti_rows rows = {0, own->rows, count};
    nesti_row_list list;
    log_candidates(own, pass->plan->cutoff.filters_first ? rows
                                                         : nesti_filter(pass->ranker, rows, &list));
  }
  own->waiting -= count;
  memmove(own->rows, own->rows + count, (size_t)own->waiting * sizeof *own->rows);
  if (own->has_raw) {
    memmove(own->raw_keys, own->raw_keys + count, (size_t)own->waiting * sizeof *own->raw_keys);
    memmove(own->raw_order, own->raw_order + count, (size_t)own->waiting * sizeof *own->raw_order);
  }
}

static void scan_block(scanner *own, nesti_rows rows) {
  nesti_ranker *ranker = own->round->pass->ranker;
  const nesti_cutoff *cutoff = &own->round->pass->plan->cutoff;
  nesti_row_list filtered;
  if (cutoff->filters_first) {
    rows = nesti_filter(ranker, rows, &filtered);
  }
  if (rows.count == 0) {
    return;
  }
  const int earlier = own->waiting;
  if (cutoff->expects_no_gaps) {
    list_and_note_range(own, rows);
  } else {
    own->waiting += nesti_list_leading(ranker, rows, cutoff->test, own->rows + earlier).count;
    note_each_key(own, rows);
  }
  if (ranker->query->filter_count > 0 && !cutoff->filters_first) {
    nesti_prefetch_filter(ranker, (nesti_rows){0, own->rows + earlier, own->waiting - earlier});
  }
  if (own->waiting > NESTI_BLOCK_ROWS) {
    own->ahead = nesti_upcoming_of(ranker, rows);
    own->fetched = 0;
    log_waiting(own, earlier);
  }
}

/* Filters would leave gaps among the copies, and closing those costs more than the copies save. */
static bool copies_raw_numbers(const nesti_prune_pass *pass) {
  const nesti_ranker *ranker = pass->ranker;
  return pass->plan->cutoff.expects_no_gaps && ranker->query->filter_count == 0 &&
         nesti_packs_only(&ranker->keys, ranker->key_readers) &&
         nesti_packs_only(&ranker->order, ranker->order_readers);
}

static void scan_morsels(void *context, int64_t number, int worker) {
  (void)worker;
  first_round *round = context;
  nesti_prune_pass *pass = round->pass;
  scanner own = {.has_raw = copies_raw_numbers(pass),
                 .key_values = {UINT64_MAX, 0},
                 .round = round,
                 .number = number,
                 .table = table_of(round, number),
                 .log = nesti_open_log(pass, number)};
  clear_table(pass->plan, own.table);
  for (nesti_morsel morsel = {0}; nesti_next_in_round(pass, &morsel);) {
    for (int64_t row = morsel.begin; row < morsel.end; row += NESTI_BLOCK_ROWS) {
      scan_block(&own, nesti_block(row, morsel.end));
    }
  }
  if (own.waiting > 0) {
    log_waiting(&own, own.waiting);
  }
  pass->logs[number] = own.log;
}

/* Adds another worker's lists for some groups to `whole`, a place at a time. */
static void merge_lists(const nesti_ranker *ranker, const nesti_grade_lists *whole,
                        const uint16_t *other, nesti_rows groups) {
  for (int place = 0; place < whole->k; place++) {
    _Alignas(64) uint32_t listed[NESTI_BLOCK_ROWS];
    _Alignas(64) uint32_t grades[NESTI_BLOCK_ROWS];
    int count = 0;
    for (int64_t group = groups.first; group < groups.first + groups.count; group++) {
      const uint16_t grade = other[group * whole->length + place];
      listed[count] = (uint32_t)group;
      grades[count] = grade;
      count += grade != NESTI_NO_GRADE;
    }
    if (count == 0) {
      return;
    }
    nesti_mask entered;
    ranker->scan_kernels->add_grades(whole, listed, grades, count, entered.words);
  }
}

static void merge_table(const nesti_prune_pass *pass, candidate_table whole, candidate_table other,
                        nesti_rows groups) {
  const int64_t end = groups.first + groups.count;
  if (whole.lists.length > 0) {
    merge_lists(pass->ranker, &whole.lists, other.lists.grades, groups);
  } else {
    for (int64_t group = groups.first; group < end; group++) {
      whole.counts[group] += other.counts[group];
    }
  }
  if (marks_keys(pass->plan)) {
    for (int64_t group = groups.first; group < end; group++) {
      whole.is_seen[group] |= other.is_seen[group];
    }
  }
}

/* Whether any row may have had the key of a group that is not cold. */
static bool may_exist(const first_round *round, const candidate_table *whole, int64_t group) {
  const nesti_prune_plan *plan = round->pass->plan;
  if (plan->cutoff.expects_no_gaps) {
    const uint64_t key = plan->first_key + (uint64_t)(group - 1);
    return round->keys_seen.min <= key && key <= round->keys_seen.max;
  }
  return marks_keys(plan) ? whole->is_seen[group]
                          : nesti_index_has_group(&round->short_groups->index, group);
}

/* Sets the bits of a block of groups, and returns how many are short. */
static int64_t mark_short(const first_round *round, const candidate_table *whole,
                          nesti_rows groups) {
  const int64_t k = round->pass->ranker->query->k;
  const int64_t last = round->pass->plan->groups;
  const nesti_grade_lists lists = whole->lists;
  uint32_t *bits = round->short_groups->bits;
  memset(bits + groups.first / 32, 0, (size_t)groups.count / 8);
  int64_t count = 0;
  const int64_t end = nesti_min(groups.first + groups.count, last + 1);
  for (int64_t group = nesti_max(groups.first, 1); group < end; group++) {
    const bool has_few = lists.length > 0
                             ? lists.grades[group * lists.length + k - 1] == NESTI_NO_GRADE
                             : whole->counts[group] < k;
    if (has_few & may_exist(round, whole, group)) {
      bits[group / 32] |= (uint32_t)1 << group % 32;
      count++;
    }
  }
  return count;
}

static int64_t first_of_piece(const first_round *round, int64_t piece) {
  return entries_of(round->pass->plan) / ENTRY_GRAIN * piece / round->piece_count * ENTRY_GRAIN;
}

/* Merges the workers' tables into the first, for some of the groups. */
static void merge_piece(void *context, int64_t piece, int worker) {
  (void)worker;
  first_round *round = context;
  const nesti_prune_plan *plan = round->pass->plan;
  const candidate_table whole = table_of(round, 0);
  const int64_t end = first_of_piece(round, piece + 1);
  int64_t short_count = 0;
  for (int64_t first = first_of_piece(round, piece); first < end; first += NESTI_BLOCK_ROWS) {
    for (int64_t number = 1; number < plan->workers; number++) {
      merge_table(round->pass, whole, table_of(round, number), nesti_block(first, end));
    }
    short_count += mark_short(round, &whole, nesti_block(first, end));
  }
  atomic_fetch_add(&round->short_count, short_count);
}

static bool has_cold_keys(const first_round *round) {
  const nesti_prune_plan *plan = round->pass->plan;
  if (plan->cutoff.expects_no_gaps) {
    return round->keys_seen.min < plan->first_key ||
           round->keys_seen.max - plan->first_key >= (uint64_t)plan->groups;
  }
  const uint8_t *is_seen = table_of(round, 0).is_seen;
  return marks_keys(plan) ? is_seen[0] || is_seen[plan->groups + 1]
                          : round->short_groups->index.has_overflowed;
}

static bool find_short_groups(first_round *round) {
  const nesti_prune_plan *plan = round->pass->plan;
  nesti_short_groups *short_groups = round->short_groups;
  round->keys_seen = (key_span){UINT64_MAX, 0};
  for (int64_t number = 0; plan->cutoff.expects_no_gaps && number < plan->workers; number++) {
    const key_span seen = *table_of(round, number).keys_seen;
    round->keys_seen.min = seen.min < round->keys_seen.min ? seen.min : round->keys_seen.min;
    round->keys_seen.max = seen.max > round->keys_seen.max ? seen.max : round->keys_seen.max;
  }
  round->piece_count =
      nesti_min(plan->workers * entries_of(plan) / ENTRIES_PER_PIECE + 1, plan->workers);
  if (!nesti_ranker_for(round->pass->ranker, round->piece_count, merge_piece, round)) {
    return false;
  }
  short_groups->count = round->short_count;
  short_groups->has_cold = has_cold_keys(round);
  short_groups->index.room = 0;
  short_groups->bits[0] |= 1;
  short_groups->bits[(plan->groups + 1) / 32] |= (uint32_t)1 << (plan->groups + 1) % 32;
  return true;
}

/* Removes from a log the rows that are not in the merged lists. An item may lack the low bits of
 * its code, which can only make its grade better. */
static void sift_log(void *context, int64_t number, int worker) {
  (void)worker;
  const first_round *round = context;
  const nesti_ranker *ranker = round->pass->ranker;
  const nesti_grade_lists lists = table_of(round, 0).lists;
  nesti_log *log = &round->pass->logs[number];
  int64_t kept = 0;
  for (int64_t first = 0; first < log->count && !nesti_ranker_halted(ranker);
       first += NESTI_BLOCK_ROWS) {
    _Alignas(64) uint64_t keys[NESTI_BLOCK_ROWS];
    _Alignas(64) uint64_t codes[NESTI_BLOCK_ROWS];
    _Alignas(64) uint32_t groups[NESTI_BLOCK_ROWS];
    _Alignas(64) uint32_t grades[NESTI_BLOCK_ROWS];
    nesti_mask listed = {{0}};
    const int count = nesti_block(first, log->count).count;
    ranker->item_kernels->split_items(&ranker->layout, log->items + first, count, keys, codes);
    for (int i = 0; i < NESTI_BLOCK_ROWS; i += 4) {
      nesti_prefetch(log->items + first, (size_t)(NESTI_BLOCK_ROWS + i) * sizeof *log->items);
    }
    find_grades(round, number, &lists, keys, codes, count, groups, grades);
    ranker->scan_kernels->mark_listed(&lists, groups, grades, count, listed.words);
    kept += nesti_copy_marked_items(ranker, log->items + first, &listed, log->items + kept);
  }
  log->count = kept;
}

bool nesti_log_candidates(nesti_prune_pass *pass, nesti_short_groups *short_groups) {
  nesti_ranker *ranker = pass->ranker;
  const nesti_prune_plan *plan = pass->plan;
  *short_groups = (nesti_short_groups){
      .bits = nesti_ranker_allocate(ranker, entries_of(plan) / 32, sizeof *short_groups->bits)};
  first_round round = {.pass = pass,
                       .short_groups = short_groups,
                       .tables = nesti_ranker_allocate(ranker, plan->workers,
                                                       (size_t)nesti_cutoff_table_bytes(plan))};
  const bool done =
      round.tables && nesti_make_key_index(ranker, plan, &short_groups->index) &&
      nesti_run_round(pass, scan_morsels, &round) && find_short_groups(&round) &&
      (plan->cutoff.list_length == 0 || nesti_ranker_for(ranker, plan->workers, sift_log, &round));
  nesti_ranker_release(ranker, round.tables);
  return done;
}

void nesti_release_short_groups(const nesti_ranker *ranker, nesti_short_groups *short_groups) {
  nesti_ranker_release(ranker, short_groups->bits);
  nesti_ranker_release(ranker, short_groups->index.memory);
}

nesti_rows nesti_rest_of_short_groups(const nesti_prune_pass *pass,
                                      nesti_short_groups *short_groups, int64_t number,
                                      nesti_rows block, nesti_row_list *list) {
  nesti_ranker *ranker = pass->ranker;
  nesti_row_list filtered;
  if (pass->plan->cutoff.filters_first || short_groups->index.has_overflowed) {
    block = nesti_filter(ranker, block, &filtered);
  }
  _Alignas(64) uint64_t words[NESTI_BLOCK_ROWS];
  _Alignas(64) uint32_t groups[NESTI_BLOCK_ROWS];
  nesti_mask marked = {{0}};
  nesti_encode(ranker, &ranker->keys, block, words);
  nesti_index_keys(&short_groups->index, number, words, block.count, groups);
  ranker->scan_kernels->mark_members(groups, block.count, short_groups->bits, marked.words);
  nesti_row_list short_rows;
  const nesti_rows rows = nesti_marked_rows(ranker, block, &marked, &short_rows);
  if (rows.count == 0) {
    return (nesti_rows){0};
  }
  const nesti_rows selected = nesti_select(ranker, rows, NULL, list);
  nesti_encode(ranker, &ranker->order, selected, words);
  int count = 0;
  for (int i = 0; i < selected.count; i++) {
    list->rows[count] = nesti_row(selected, i);
    count += words[i] > pass->plan->cutoff.code;
  }
  return (nesti_rows){0, list->rows, count};
}
