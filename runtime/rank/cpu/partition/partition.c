/* A parallel counting sort by partition: each slice counts its items for each partition, prefix
 * sums give each slice a stretch of each, and each slice then copies its items there. */
#include "rank/cpu/partition/partition.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/partition/splitter_tree.h"
#include "rank/cpu/scan/select.h"
#include "rank/cpu/sort/scatter.h"

enum {
  ONE_PARTITION_ROWS = 1 << 13,
  PARTITION_ITEMS = 1 << 13, /* The size to aim for: 128 KB of items. */
  MIN_PARTITION_ITEMS = 1 << 10,
  DRAWS_PER_PARTITION = 8,
  MAX_IMBALANCE = 6, /* A bucket is overfull with this many times its share of the sample. */
  STRETCHES_PER_PIECE = 1 << 9
};

/* How to find an item's partition: from its leading bits if those divide the sample evenly, and
 * otherwise by a search among splitters taken from the sample. */
typedef struct partition_map {
  int64_t count;
  nesti_bucket_map buckets;
  nesti_splitter_tree *splitters; /* NULL if `buckets` decides. */
} partition_map;

typedef struct partition_pass {
  nesti_ranker *ranker;
  /* The input, with one log for each slice; or NULL if the input is the table. */
  const nesti_item_list *logs;
  partition_map map;
  nesti_partitions *partitions;
  int64_t *starts;     /* For each partition: first its size, and then where it begins. */
  int64_t piece_count; /* Of the parallel loop over place_stretches. */
} partition_pass;

bool nesti_is_one_partition(int64_t rows) {
  return rows <= ONE_PARTITION_ROWS;
}

/* How many partitions to aim for, as a power of two: enough that each fits in a cache, and that
 * every worker gets several. */
static int64_t partitions_for(const nesti_ranker *ranker, int64_t items) {
  if (nesti_is_one_partition(items)) {
    return 1;
  }
  int64_t to_share = nesti_min(8 * (int64_t)ranker->threads, items / MIN_PARTITION_ITEMS);
  int64_t wanted = nesti_min(nesti_max(items / PARTITION_ITEMS, to_share), NESTI_MAX_PARTITIONS);
  return (int64_t)1 << nesti_bit_width((uint64_t)wanted - 1);
}

int64_t nesti_draws_to_partition(const nesti_ranker *ranker, int64_t rows) {
  return nesti_max(DRAWS_PER_PARTITION * partitions_for(ranker, rows), 256);
}

static void classify(const partition_pass *pass, nesti_item_list block, uint32_t *found) {
  const partition_map *map = &pass->map;
  if (map->splitters) {
    nesti_search_splitters(pass->ranker, map->splitters, block.items, (int)block.count, found);
  } else {
    pass->ranker->item_kernels->find_buckets(&block.items->high, 2, (int)block.count, &map->buckets,
                                             found);
  }
}

/* Whether `buckets` would make good partitions. Some may be overfull, provided that those hold at
 * most a third of the sample, and none is so large that the other workers would wait for it. */
static bool divides_evenly(const nesti_ranker *ranker, nesti_bucket_map buckets,
                           int64_t most_buckets, const nesti_sample *sample) {
  int64_t full =
      nesti_min(MAX_IMBALANCE * sample->count / most_buckets + 16, sample->count * 2 / 3);
  int64_t sizes[NESTI_MAX_PARTITIONS];
  memset(sizes, 0, (size_t)(buckets.last + 1) * sizeof *sizes);
  for (int64_t i = 0; i < sample->count; i++) {
    sizes[nesti_find_bucket(buckets, sample->items[i].high)]++;
  }
  int64_t in_overfull = 0;
  for (int64_t bucket = 0; bucket <= buckets.last; bucket++) {
    if (sizes[bucket] > nesti_max(full, sample->count / ranker->threads / 2)) {
      return false;
    }
    in_overfull += sizes[bucket] > full ? sizes[bucket] : 0;
  }
  return in_overfull <= sample->count / 3;
}

/* The sample need not be sorted yet, as only splitters call for that. */
static bool choose_map(nesti_ranker *ranker, const nesti_sample *sample, partition_map *map) {
  int64_t most = sample->count > 0 ? partitions_for(ranker, sample->selected_rows) : 1;
  *map = (partition_map){.count = 1, .buckets.shift = 63};
  if (most == 1) {
    ranker->hooks->methods |= NESTI_RANK_ONE_PARTITION;
    return true;
  }
  uint64_t min = UINT64_MAX;
  uint64_t max = 0;
  for (int64_t i = 0; i < sample->count; i++) {
    const uint64_t high = sample->items[i].high;
    min = high < min ? high : min;
    max = high > max ? high : max;
  }
  int shift = 1;
  while ((max >> shift) - (min >> shift) >= (uint64_t)most) {
    shift++;
  }
  nesti_bucket_map buckets = {shift, min >> shift, (int64_t)((max >> shift) - (min >> shift))};
  if (divides_evenly(ranker, buckets, most, sample)) {
    ranker->hooks->methods |= NESTI_RANK_RADIX_PARTITIONS;
    *map = (partition_map){buckets.last + 1, buckets, NULL};
    return true;
  }
  ranker->hooks->methods |= NESTI_RANK_SAMPLED_PARTITIONS;
  nesti_sort_sample(ranker, sample);
  map->splitters = nesti_make_splitter_tree(ranker, sample, most);
  map->count = map->splitters ? map->splitters->partition_count : 0;
  return map->splitters != NULL;
}

static nesti_stretch slice_of(const partition_pass *pass, int64_t slice) {
  if (pass->logs) {
    return (nesti_stretch){0, pass->logs[slice].count};
  }
  int64_t rows = pass->ranker->query->row_count;
  int64_t slice_count = pass->partitions->slice_count;
  return (nesti_stretch){nesti_slice_begin(rows, slice_count, slice),
                         nesti_slice_begin(rows, slice_count, slice + 1)};
}

/* The items of one block of a slice: in place in a log, or encoded from the table into
 * `storage`. */
static nesti_item_list read_items(const partition_pass *pass, int64_t slice, nesti_rows block,
                                  nesti_rank_item *storage) {
  if (pass->logs) {
    return (nesti_item_list){pass->logs[slice].items + block.first, block.count};
  }
  nesti_row_list list;
  nesti_rows selected = nesti_select(pass->ranker, block, NULL, &list);
  nesti_encode_items(pass->ranker, selected, storage);
  return (nesti_item_list){storage, selected.count};
}

static void count_items(const partition_pass *pass, int64_t slice, nesti_rows block,
                        int64_t *sizes) {
  _Alignas(32) nesti_rank_item storage[NESTI_BLOCK_ROWS];
  _Alignas(32) uint32_t found[NESTI_BLOCK_ROWS];
  nesti_item_list read = read_items(pass, slice, block, storage);
  classify(pass, read, found);
  nesti_count_buckets(found, (int)read.count, sizes);
}

/* count_items for when the key alone decides the partition. It saves reading the order columns, so
 * it also counts rows that will be dropped for a missing order value. Those leave gaps. */
static void count_keys(const partition_pass *pass, nesti_rows block, int64_t *sizes) {
  nesti_ranker *ranker = pass->ranker;
  nesti_row_list list;
  _Alignas(32) uint64_t keys[NESTI_BLOCK_ROWS];
  nesti_rows rows = nesti_filter(ranker, block, &list);
  nesti_encode(ranker, &ranker->keys, rows, keys);
  nesti_bucket_map buckets = pass->map.buckets;
  buckets.shift -= 64 - ranker->layout.key_bits;
  _Alignas(32) uint32_t found[NESTI_BLOCK_ROWS];
  ranker->item_kernels->find_buckets(keys, 1, rows.count, &buckets, found);
  nesti_count_buckets(found, rows.count, sizes);
}

/* Counts a slice's items for each partition, and leaves each count in the `end` of its stretch. */
static void count_slice(void *context, int64_t slice, int worker) {
  (void)worker;
  const partition_pass *pass = context;
  const partition_map *map = &pass->map;
  nesti_stretch input = slice_of(pass, slice);
  int64_t sizes[NESTI_MAX_PARTITIONS];
  memset(sizes, 0, (size_t)map->count * sizeof *sizes);
  bool keys_decide =
      !pass->logs && !map->splitters && map->buckets.shift >= 64 - pass->ranker->layout.key_bits;
  if (map->count == 1 && (pass->logs || nesti_is_one_partition(input.end))) {
    /* The input's length is bound enough for a single partition, so skip the count. */
    sizes[0] = input.end;
    input.end = 0;
  }
  for (int64_t at = input.begin; at < input.end && !nesti_ranker_halted(pass->ranker);
       at += NESTI_BLOCK_ROWS) {
    if (keys_decide) {
      count_keys(pass, nesti_block(at, input.end), sizes);
    } else {
      count_items(pass, slice, nesti_block(at, input.end), sizes);
    }
  }
  for (int64_t partition = 0; partition < map->count; partition++) {
    pass->partitions->stretches[slice * map->count + partition].end = sizes[partition];
  }
}

/* For some of the partitions: sets each stretch's `begin`, relative to its partition, and leaves
 * the partition's size in `starts`. */
static void place_stretches(void *context, int64_t piece, int worker) {
  (void)worker;
  const partition_pass *pass = context;
  const nesti_partitions *partitions = pass->partitions;
  int64_t begin = partitions->count * piece / pass->piece_count;
  int64_t end = partitions->count * (piece + 1) / pass->piece_count;
  memset(pass->starts + begin, 0, (size_t)(end - begin) * sizeof *pass->starts);
  for (int64_t slice = 0; slice < partitions->slice_count; slice++) {
    nesti_stretch *stretches = partitions->stretches + slice * partitions->count;
    for (int64_t partition = begin; partition < end; partition++) {
      stretches[partition].begin = pass->starts[partition];
      pass->starts[partition] += stretches[partition].end;
    }
  }
}

static void scatter_slice(void *context, int64_t slice, int worker) {
  (void)worker;
  const partition_pass *pass = context;
  const nesti_partitions *partitions = pass->partitions;
  nesti_stretch *stretches = partitions->stretches + slice * partitions->count;
  int64_t ends[NESTI_MAX_PARTITIONS];
  for (int64_t partition = 0; partition < partitions->count; partition++) {
    stretches[partition].begin += pass->starts[partition];
    ends[partition] = stretches[partition].begin;
  }
  nesti_stretch input = slice_of(pass, slice);
  for (int64_t at = input.begin; at < input.end; at += NESTI_BLOCK_ROWS) {
    _Alignas(32) nesti_rank_item storage[NESTI_BLOCK_ROWS];
    _Alignas(32) uint32_t found[NESTI_BLOCK_ROWS];
    nesti_item_list read = read_items(pass, slice, nesti_block(at, input.end), storage);
    classify(pass, read, found);
    if (nesti_ranker_halted(pass->ranker)) {
      /* An interrupted search may name other partitions than those counted, and overflow them. */
      return;
    }
    nesti_scatter(read.items, found, (int)read.count, ends, partitions->items);
  }
  for (int64_t partition = 0; partition < partitions->count; partition++) {
    stretches[partition].end = ends[partition];
  }
}

/* Fills in partitions->shared_ties, by adding up the partitions that share each class of tied
 * rows. */
static bool note_shared_ties(const partition_pass *pass) {
  const int64_t *sizes = pass->starts; /* As place_stretches left them. */
  nesti_partitions *partitions = pass->partitions;
  const bool *goes_on = pass->map.splitters->tie_goes_on;
  nesti_shared_tie *ties = nesti_ranker_allocate(pass->ranker, partitions->count, sizeof *ties);
  for (int64_t begin = 0, end = 1; ties && begin < partitions->count; begin = end++) {
    int64_t rows = sizes[begin];
    for (; goes_on[end - 1]; end++) {
      rows += sizes[end];
    }
    for (int64_t partition = begin; partition < end; partition++) {
      ties[partition] = (nesti_shared_tie){goes_on[begin] ? rows : 0, partition == end - 1};
    }
  }
  partitions->shared_ties = ties;
  return ties != NULL;
}

/* Turns the counts into positions, and allocates the items. */
static bool place_partitions(partition_pass *pass) {
  nesti_partitions *partitions = pass->partitions;
  pass->piece_count = 1 + partitions->slice_count * partitions->count / STRETCHES_PER_PIECE;
  if (!nesti_ranker_for(pass->ranker, pass->piece_count, place_stretches, pass) ||
      (pass->map.splitters && !note_shared_ties(pass))) {
    return false;
  }
  for (int64_t partition = 0; partition < partitions->count; partition++) {
    int64_t size = pass->starts[partition];
    pass->starts[partition] = partitions->total;
    partitions->total += size;
    partitions->largest = nesti_max(partitions->largest, size);
  }
  partitions->items =
      nesti_ranker_allocate(pass->ranker, partitions->total, sizeof(nesti_rank_item));
  return partitions->items != NULL;
}

static bool fill_partitions(nesti_ranker *ranker, const nesti_sample *sample,
                            const nesti_item_list *logs, int64_t slice_count,
                            nesti_partitions *partitions) {
  int64_t starts[NESTI_MAX_PARTITIONS];
  partition_pass pass = {
      .ranker = ranker, .logs = logs, .partitions = partitions, .starts = starts};
  if (!choose_map(ranker, sample, &pass.map)) {
    return false;
  }
  partitions->count = pass.map.count;
  partitions->slice_count = slice_count;
  partitions->stretches =
      nesti_ranker_allocate(ranker, slice_count * partitions->count, sizeof(nesti_stretch));
  bool done = partitions->stretches && nesti_ranker_for(ranker, slice_count, count_slice, &pass) &&
              place_partitions(&pass) &&
              nesti_ranker_for(ranker, slice_count, scatter_slice, &pass);
  nesti_ranker_release(ranker, pass.map.splitters);
  return done;
}

bool nesti_partition_table(nesti_ranker *ranker, const nesti_sample *sample,
                           nesti_partitions *partitions) {
  return fill_partitions(ranker, sample, NULL, nesti_slice_count(ranker, ranker->query->row_count),
                         partitions);
}

typedef struct log_drawing {
  const nesti_item_list *logs;
  const nesti_sample *sample;
} log_drawing;

/* Draws a log's share of the sample. Nearly every draw misses the caches. */
static void draw_from_log(void *context, int64_t number, int worker) {
  (void)worker;
  const log_drawing *pass = context;
  const nesti_sample *sample = pass->sample;
  const nesti_item_list log = pass->logs[number];
  int64_t passed = 0;
  for (int64_t earlier = 0; earlier < number; earlier++) {
    passed += pass->logs[earlier].count;
  }
  const int64_t first = passed * sample->count / sample->selected_rows;
  const int64_t draws = (passed + log.count) * sample->count / sample->selected_rows - first;
  for (int64_t draw = 0; draw < draws; draw++) {
    sample->items[first + draw] = log.items[nesti_sample_place(log.count, draws, draw)];
  }
}

/* Draws an unsorted sample from the logs, which hold sample->selected_rows items in all. */
static bool sample_logs(nesti_ranker *ranker, const nesti_item_list *logs, int64_t log_count,
                        nesti_sample *sample) {
  /* It is small, because one thread will study it while all the others wait. */
  sample->count = sample->draws = nesti_draws_to_partition(ranker, sample->selected_rows) / 2;
  sample->items = nesti_ranker_allocate(ranker, 2 * sample->draws, sizeof *sample->items);
  return nesti_ranker_for(ranker, log_count, draw_from_log, &(log_drawing){logs, sample});
}

bool nesti_partition_logs(nesti_ranker *ranker, const nesti_item_list *logs, int64_t log_count,
                          nesti_partitions *partitions) {
  nesti_sample sample = {0};
  for (int64_t i = 0; i < log_count; i++) {
    sample.selected_rows += logs[i].count;
  }
  bool done = (nesti_is_one_partition(sample.selected_rows) ||
               sample_logs(ranker, logs, log_count, &sample)) &&
              fill_partitions(ranker, &sample, logs, log_count, partitions);
  nesti_ranker_release(ranker, sample.items);
  return done;
}

void nesti_release_partitions(const nesti_ranker *ranker, nesti_partitions *partitions) {
  nesti_ranker_release(ranker, partitions->items);
  nesti_ranker_release(ranker, partitions->stretches);
  nesti_ranker_release(ranker, partitions->shared_ties);
  *partitions = (nesti_partitions){0};
}

nesti_item_list nesti_gather_partition(const nesti_partitions *partitions, int64_t partition) {
  nesti_item_list gathered = {partitions->items + partitions->stretches[partition].begin, 0};
  for (int64_t slice = 0; slice < partitions->slice_count; slice++) {
    nesti_stretch stretch = partitions->stretches[slice * partitions->count + partition];
    const nesti_rank_item *from = partitions->items + stretch.begin;
    if (from != gathered.items + gathered.count) {
      memmove(gathered.items + gathered.count, from,
              (size_t)(stretch.end - stretch.begin) * sizeof *from);
    }
    gathered.count += stretch.end - stretch.begin;
  }
  return gathered;
}
