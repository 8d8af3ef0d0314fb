#include "rank/cpu/prune/counting.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/prune/pass.h"
#include "rank/cpu/scan/select.h"

#include <math.h>
#include <stdlib.h>

enum {
  ROWS_PER_COUNTER = 4, /* The fewest for each counter in all the workers' tables. */
  ROWS_PER_DRAW = 64,
  MOST_DRAWS = 1 << 13,
  /* The cut-off leaves room for this many standard deviations of a group, and of the sample. */
  GROUP_MARGIN = 4,
  SAMPLE_MARGIN = 2
};

/* A counter has a key's rows in its low half, and how many of those were logged in its high half.
 */
#define LOGGED ((uint64_t)1 << 32)

typedef struct counting_pass {
  nesti_ranker *ranker;
  uint64_t cutoff; /* The worst order code that the first pass logs. */
  int64_t key_count;
  uint64_t *counters; /* A table of key_count for each worker. */
  bool *is_short;     /* For each key. */
  int64_t slice_count;
  nesti_item_list *logs; /* For each slice. */
  int64_t log_capacity;
  atomic_bool is_abandoned;
} counting_pass;

/* The share of the rows to log, going by a group of the mean size. */
static double share_to_log(const nesti_ranker *ranker, const nesti_sample *sample) {
  const nesti_item_layout *layout = &ranker->layout;
  int64_t distinct = 1;
  for (int64_t i = 1; i < sample->count; i++) {
    distinct +=
        nesti_item_key(layout, sample->items[i]) != nesti_item_key(layout, sample->items[i - 1]);
  }
  const uint64_t span = nesti_item_key(layout, sample->items[sample->count - 1]) -
                        nesti_item_key(layout, sample->items[0]);
  /* If most keys repeat in the sample, it has seen nearly all. */
  const int64_t groups = 2 * distinct < sample->count ? distinct : (int64_t)span + 1;
  const int64_t size = nesti_max(sample->selected_rows / groups, 1);
  const double share = (double)(nesti_group_k(ranker->census->rule, size) + 1) / (double)size;
  const double deviation = sqrt(share * fmax(1 - share, 0));
  return share + deviation * (GROUP_MARGIN / sqrt((double)size) +
                              SAMPLE_MARGIN / sqrt((double)sample->count));
}

static int compare_codes(const void *a, const void *b) {
  return (*(const uint64_t *)a > *(const uint64_t *)b) -
         (*(const uint64_t *)a < *(const uint64_t *)b);
}

static bool choose_cutoff(counting_pass *pass, const nesti_sample *sample, double share) {
  uint64_t *codes = nesti_ranker_allocate(pass->ranker, sample->count, sizeof *codes);
  if (!codes) {
    return false;
  }
  for (int64_t i = 0; i < sample->count; i++) {
    codes[i] = nesti_item_code(&pass->ranker->layout, sample->items[i]);
  }
  qsort(codes, (size_t)sample->count, sizeof *codes, compare_codes);
  pass->cutoff = codes[(int64_t)(share * (double)sample->count)];
  nesti_ranker_release(pass->ranker, codes);
  return true;
}

static void count_block(const counting_pass *pass, nesti_rows block, uint64_t *counters,
                        nesti_item_list *log) {
  nesti_ranker *ranker = pass->ranker;
  nesti_row_list list;
  _Alignas(32) uint64_t keys[NESTI_BLOCK_ROWS];
  _Alignas(32) uint64_t codes[NESTI_BLOCK_ROWS];
  const nesti_rows rows = nesti_select(ranker, block, NULL, &list);
  nesti_encode(ranker, &ranker->keys, rows, keys);
  nesti_encode(ranker, &ranker->order, rows, codes);
  if (nesti_ranker_halted(ranker)) {
    return; /* After a wrong guess, a key may lie outside the table. */
  }
  const nesti_raw_range range = nesti_raw_between(0, pass->cutoff);
  nesti_mask beyond = {{0}};
  ranker->scan_kernels->mark_outside(codes, rows.count, &range, beyond.words);
  nesti_mask within = nesti_full_mask(rows.count);
  nesti_clear_marked(&within, &beyond);
  const int64_t first = log->count;
  log->count += nesti_make_marked_items(ranker, rows, keys, codes, &within, log->items + first);
#pragma GCC unroll 4
  for (int i = 0; i < rows.count; i++) {
    counters[keys[i]]++;
  }
  const nesti_item_layout layout = ranker->layout;
  for (int64_t i = first, end = log->count; i < end; i++) {
    counters[nesti_item_key(&layout, log->items[i])] += LOGGED;
  }
}

static void complete_block(const counting_pass *pass, nesti_rows block, nesti_item_list *log) {
  nesti_ranker *ranker = pass->ranker;
  nesti_row_list lists[3];
  _Alignas(32) uint64_t keys[NESTI_BLOCK_ROWS];
  _Alignas(32) uint64_t codes[NESTI_BLOCK_ROWS];
  nesti_rows rows = nesti_filter(ranker, block, &lists[0]);
  nesti_encode(ranker, &ranker->keys, rows, keys);
  nesti_mask marked = {{0}};
  for (int i = 0; i < rows.count; i++) {
    if (pass->is_short[keys[i] & (uint64_t)(pass->key_count - 1)]) {
      marked.words[i / 64] |= (uint64_t)1 << i % 64;
    }
  }
  rows = nesti_select(ranker, nesti_marked_rows(ranker, rows, &marked, &lists[1]), NULL, &lists[2]);
  nesti_encode(ranker, &ranker->keys, rows, keys);
  nesti_encode(ranker, &ranker->order, rows, codes);
  marked = (nesti_mask){{0}};
  for (int i = 0; i < rows.count; i++) {
    marked.words[i / 64] |= (uint64_t)(codes[i] > pass->cutoff) << i % 64;
  }
  log->count +=
      nesti_make_marked_items(ranker, rows, keys, codes, &marked, log->items + log->count);
}

/* The first pass or, once `is_short` is set, the second. */
static void scan_slice(void *context, int64_t slice, int worker) {
  counting_pass *pass = context;
  const int64_t rows = pass->ranker->query->row_count;
  const int64_t end = nesti_slice_begin(rows, pass->slice_count, slice + 1);
  nesti_item_list log = pass->logs[slice];
  for (int64_t at = nesti_slice_begin(rows, pass->slice_count, slice);
       at < end && !pass->is_abandoned && !nesti_ranker_halted(pass->ranker);
       at += NESTI_BLOCK_ROWS) {
    if (log.count + NESTI_BLOCK_ROWS > pass->log_capacity) {
      pass->is_abandoned = true;
    } else if (pass->is_short) {
      complete_block(pass, nesti_block(at, end), &log);
    } else {
      count_block(pass, nesti_block(at, end), pass->counters + worker * pass->key_count, &log);
    }
  }
  pass->logs[slice] = log;
}

/* Adds up the workers' counters, lists the groups' sizes in order, and returns whether any is
 * short. */
static bool settle_groups(const counting_pass *pass, int64_t *sizes, bool *is_short) {
  bool has_short = false;
  for (int64_t key = 0; key < pass->key_count; key++) {
    uint64_t counter = 0;
    for (int worker = 0; worker < pass->ranker->threads; worker++) {
      counter += pass->counters[worker * pass->key_count + key];
    }
    const int64_t size = (int64_t)(counter % LOGGED);
    const int64_t logged = (int64_t)(counter / LOGGED);
    /* Even with a k of 0, each group must reach the result. */
    is_short[key] =
        logged < size && (logged == 0 || logged < nesti_group_k(pass->ranker->census->rule, size));
    has_short |= is_short[key];
    if (size > 0) {
      *sizes++ = size;
    }
  }
  return has_short;
}

/* `items` is room for all the logs. */
static bool fill_logs(counting_pass *pass, nesti_rank_item *items, int64_t *sizes, bool *is_short) {
  nesti_ranker *ranker = pass->ranker;
  memset(pass->counters, 0, (size_t)(ranker->threads * pass->key_count) * sizeof *pass->counters);
  for (int64_t slice = 0; slice < pass->slice_count; slice++) {
    pass->logs[slice] = (nesti_item_list){items + slice * pass->log_capacity, 0};
  }
  if (!nesti_ranker_for(ranker, pass->slice_count, scan_slice, pass)) {
    return false;
  }
  if (pass->is_abandoned || !settle_groups(pass, sizes, is_short)) {
    return true;
  }
  pass->is_short = is_short;
  return nesti_ranker_for(ranker, pass->slice_count, scan_slice, pass);
}

static bool count_and_partition(counting_pass *pass, nesti_partitions *partitions) {
  nesti_ranker *ranker = pass->ranker;
  pass->slice_count = nesti_slice_count(ranker, ranker->query->row_count);
  pass->log_capacity = ranker->query->row_count / pass->slice_count * 2 / 3 + NESTI_BLOCK_ROWS;
  pass->counters =
      nesti_ranker_allocate(ranker, ranker->threads * pass->key_count, sizeof(uint64_t));
  pass->logs = nesti_ranker_allocate(ranker, pass->slice_count, sizeof *pass->logs);
  int64_t *sizes = nesti_ranker_allocate(ranker, pass->key_count, sizeof *sizes);
  bool *is_short = nesti_ranker_allocate(ranker, pass->key_count, sizeof *is_short);
  nesti_rank_item *items =
      nesti_ranker_allocate(ranker, pass->slice_count * pass->log_capacity, sizeof *items);
  const bool done = items && fill_logs(pass, items, sizes, is_short) &&
                    (pass->is_abandoned ||
                     nesti_partition_logs(ranker, pass->logs, pass->slice_count, partitions));
  if (done && !pass->is_abandoned) {
    ranker->census->sizes = sizes;
  } else {
    nesti_ranker_release(ranker, sizes);
  }
  nesti_ranker_release(ranker, items);
  nesti_ranker_release(ranker, is_short);
  nesti_ranker_release(ranker, pass->logs);
  nesti_ranker_release(ranker, pass->counters);
  return done;
}

bool nesti_prune_while_counting(nesti_ranker *ranker, nesti_sample *sample,
                                nesti_partitions *partitions) {
  const int64_t rows = ranker->query->row_count;
  /* Dense ties need each group's distinct values, which only a sort can count. */
  if (ranker->census->rule.is_dense || ranker->order.bits == 0 || rows > UINT32_MAX ||
      ranker->keys.bits >= nesti_bit_width((uint64_t)(rows / ROWS_PER_COUNTER / ranker->threads))) {
    return true;
  }
  if (!nesti_take_sample(ranker, nesti_min(rows / ROWS_PER_DRAW, MOST_DRAWS), sample)) {
    return false;
  }
  const double share = sample->count > 0 ? share_to_log(ranker, sample) : 1;
  counting_pass pass = {.ranker = ranker, .key_count = (int64_t)1 << ranker->keys.bits};
  return share > 0.55 ||
         (choose_cutoff(&pass, sample, share) && count_and_partition(&pass, partitions));
}
