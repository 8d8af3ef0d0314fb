/* Three steps. In parallel, each partition is sorted, marked and cut at k as if it stood alone. A
 * short serial pass then corrects for the groups that span partitions, and finds where each
 * partition's rows go. In parallel again, the kept rows are ranked and written to the result. */
#include "rank/cpu/partition/finish.h"

#include "rank/cpu/partition/words.h"

enum {
  /* A result of at least this many rows is written past the caches. A smaller one stays there for
   * its reader. */
  UNCACHED_ROWS = 1 << 19,
  MIN_SPARE_ITEMS = 1 << 15,
  MAX_SPARE_ITEMS = 1 << 22
};

/* A partition after it has been ranked alone. */
typedef struct ranked_partition {
  nesti_sorted_rows kept; /* Written over the partition's items or words. */
  int64_t group_count;

  /* With items, the first key may continue a group of earlier partitions, and the last may continue
   * in later ones. */
  bool has_items;
  uint64_t first_key;
  uint64_t last_key;
  /* How many kept rows have the first key. join_groups sets it to 0 if that key begins here. */
  int64_t head_count;
  /* How many ranks the last key has used up. Once past k, it need not be exact. */
  int64_t tail_ranks;
  int64_t carried_ranks; /* How many earlier partitions used up for the first key. */
  int64_t carried_count; /* How many of the `head_count` rows are still within k after that. */

  int64_t first_row; /* Where the partition's rows and groups begin in the result. */
  int64_t first_group;
} ranked_partition;

typedef struct finish_pass {
  nesti_ranker *ranker;
  const nesti_partitions *partitions;
  ranked_partition *ranked;
  nesti_rank_item *spare;
  int64_t spare_count; /* For each worker. */
  nesti_result *result;
} finish_pass;

static nesti_sorted_rows rows_between(nesti_sorted_rows rows, int64_t begin, int64_t end) {
  rows.marked += begin;
  rows.count = end - begin;
  return rows;
}

static bool keeps_all(const nest_query *query) {
  return query->k >= query->row_count;
}

/* Sorts and marks a partition of items, and notes all that join_groups needs. */
static void mark_items(const finish_pass *pass, int64_t partition, const nesti_sorter *sorter,
                       nesti_item_list input, ranked_partition *out) {
  const nesti_ranker *ranker = pass->ranker;
  const nest_query *query = ranker->query;
  const nesti_rank_item *sorted = nesti_sort_anywhere(sorter, input.items, input.count);
  out->has_items = true;
  out->first_key = nesti_item_key(&ranker->layout, sorted[0]);
  out->last_key = nesti_item_key(&ranker->layout, sorted[input.count - 1]);
  const nesti_rank_item head_end = {sorted[0].high | ranker->layout.high_code_mask, UINT64_MAX};
  for (int64_t left = input.count; left > 0; left /= 2) {
    const int64_t half = left - left / 2;
    out->head_count += nesti_item_less(head_end, sorted[out->head_count + half - 1]) ? 0 : half;
  }
  const nesti_shared_tie *ties = pass->partitions->shared_ties;
  const nesti_shared_tie tie = ties ? ties[partition] : (nesti_shared_tie){0};
  /* A class that spans partitions is known to tie, so k = 0 spares reading its columns. */
  out->kept = nesti_mark_items(sorter, input, sorted, tie.rows > 0 ? 0 : query->k);
  if (tie.rows > 0) {
    /* Only the class's last partition uses up its ranks, so that all carry the same number. */
    out->kept.has_ties = true;
    out->kept.class_rows = tie.rows;
    out->tail_ranks = !tie.ends_here ? 0 : query->ties == NEST_TIES_DENSE ? 1 : tie.rows;
  } else if (out->first_key == out->last_key && !out->kept.has_ties) {
    out->tail_ranks = input.count;
  } else {
    out->tail_ranks = nesti_ranks_used(query->ties, out->kept.marked, input.count, 0);
  }
}

/* Cuts the first key apart from the others, to learn how many of its rows are kept. */
static void cut_at_k(const nesti_ranker *ranker, ranked_partition *part) {
  const nesti_sorted_rows all = part->kept;
  const int64_t head_end = part->head_count;
  const int64_t k = ranker->query->k;
  part->head_count = nesti_keep_within(ranker, rows_between(all, 0, head_end), k, all.marked);
  part->kept.count =
      part->head_count + nesti_keep_within(ranker, rows_between(all, head_end, all.count), k,
                                           all.marked + part->head_count);
}

static void rank_partition(void *context, int64_t partition, int worker) {
  const finish_pass *pass = context;
  nesti_ranker *ranker = pass->ranker;
  const nesti_partitions *partitions = pass->partitions;
  const nesti_sorter sorter = {ranker, pass->spare + worker * pass->spare_count, pass->spare_count};
  const nesti_stretch input = nesti_gather_partition(partitions, partition);
  const int64_t count = input.end - input.begin;
  ranked_partition *out = &pass->ranked[partition];
  *out = (ranked_partition){0};
  if (count == 0 || nesti_ranker_halted(ranker)) {
    return;
  }
  if (partitions->has_words) {
    out->kept = nesti_mark_words(ranker, &partitions->word_layout, partitions->codes_are_cut,
                                 partitions->words + input.begin, count, (uint64_t *)sorter.spare);
  } else {
    mark_items(pass, partition, &sorter, (nesti_item_list){partitions->items + input.begin, count},
               out);
  }
  if (!keeps_all(ranker->query)) {
    cut_at_k(ranker, out);
  }
  out->carried_count = out->head_count;
  out->group_count = ranker->word_kernels->count_groups(out->kept.marked, out->kept.count);
}

/* Carries ranks across the groups that span partitions, and returns whether there are any. */
static bool join_groups(const finish_pass *pass) {
  const ranked_partition *last = NULL;
  int64_t open_ranks = 0;
  bool any_spans = false;
  for (int64_t partition = 0; partition < pass->partitions->count; partition++) {
    ranked_partition *part = &pass->ranked[partition];
    if (!part->has_items) {
      continue;
    }
    if (last && part->first_key == last->last_key) {
      part->carried_ranks = open_ranks;
      part->group_count -= part->head_count > 0;
      any_spans = true;
    } else {
      part->head_count = part->carried_count = 0;
    }
    open_ranks = part->tail_ranks + (part->first_key == part->last_key ? part->carried_ranks : 0);
    last = part;
    pass->ranker->hooks->methods |= part->kept.is_refined ? NESTI_RANK_REFINED_TIES : 0;
  }
  return any_spans;
}

static void cut_head(void *context, int64_t partition, int worker) {
  (void)worker;
  const finish_pass *pass = context;
  ranked_partition *part = &pass->ranked[partition];
  const int64_t ranks_left = pass->ranker->query->k - part->carried_ranks;
  const nesti_sorted_rows head = rows_between(part->kept, 0, ranks_left > 0 ? part->head_count : 0);
  part->carried_count = nesti_keep_within(pass->ranker, head, ranks_left, head.marked);
}

/* Finds where each partition goes in the result, and returns the result's counts. */
static nest_ranking place_partitions(const finish_pass *pass) {
  nest_ranking total = {0};
  for (int64_t partition = 0; partition < pass->partitions->count; partition++) {
    ranked_partition *part = &pass->ranked[partition];
    part->first_row = total.row_count;
    part->first_group = total.group_count;
    total.row_count += part->carried_count + part->kept.count - part->head_count;
    total.group_count += part->group_count;
  }
  return total;
}

/* For nesti_rank_rows, which wants `ranks_by_row` in place of a result. */
static void store_ranks(const nesti_ranker *ranker, nesti_sorted_rows rows, int64_t carried_ranks) {
  for (nesti_class tied = {.ranks_used = carried_ranks}; tied.end < rows.count;) {
    tied = nesti_next_class(ranker->query->ties, &rows, tied);
    for (int64_t i = tied.begin; i < tied.end; i++) {
      ranker->ranks_by_row[nesti_marked_row(&ranker->layout, rows.marked[i])] = (uint32_t)tied.rank;
    }
  }
}

static void write_partition(void *context, int64_t partition, int worker) {
  (void)worker;
  const finish_pass *pass = context;
  const nesti_ranker *ranker = pass->ranker;
  const ranked_partition *part = &pass->ranked[partition];
  if (part->kept.count == 0 || nesti_ranker_halted(ranker)) {
    return;
  }
  const nesti_sorted_rows head = rows_between(part->kept, 0, part->carried_count);
  const nesti_sorted_rows rest = rows_between(part->kept, part->head_count, part->kept.count);
  if (head.count > 0) {
    head.marked[0] &= ~NESTI_BEGINS_GROUP;
  }
  if (ranker->ranks_by_row) {
    store_ranks(ranker, head, part->carried_ranks);
    store_ranks(ranker, rest, 0);
    return;
  }
  const nesti_result *result = pass->result;
  nesti_row_writer writer = {.rows = result->rows,
                             .ranks = result->ranks,
                             .offsets = result->offsets,
                             .row = part->first_row,
                             .group = part->first_group,
                             .group_end = part->first_group + part->group_count,
                             .rank = part->carried_ranks,
                             .row_mask = ranker->layout.row_mask,
                             .row_flip = ranker->layout.row_flip,
                             .bypasses_caches = result->ranking.row_count >= UNCACHED_ROWS};
  if (head.count > 0) {
    nesti_write_sorted(ranker, head, &writer);
  }
  nesti_write_sorted(ranker, rest, &writer);
}

static bool write_result(nesti_ranker *ranker, finish_pass *pass, nesti_result **result) {
  const int64_t count = pass->partitions->count;
  if (join_groups(pass) && !keeps_all(ranker->query) &&
      !nesti_ranker_for(ranker, count, cut_head, pass)) {
    return false;
  }
  if (!ranker->ranks_by_row) {
    const nest_ranking total = place_partitions(pass);
    ranker->status = nesti_result_create(ranker->job->runtime, NEST_MEMORY_HOST, total.row_count,
                                         total.group_count, result, ranker->error);
    if (ranker->status != NEST_OK) {
      return false;
    }
    pass->result = *result;
    pass->result->offsets[total.group_count] = total.row_count;
  }
  return nesti_ranker_for(ranker, count, write_partition, pass);
}

/* The spare items for sorting items take half a megabyte for each worker or a byte for each row,
 * whichever is more. Words need as many again as the largest partition has. */
static int64_t spare_items(const nesti_partitions *partitions, int64_t workers) {
  const int64_t share = nesti_min(partitions->total / (16 * workers), MAX_SPARE_ITEMS);
  return partitions->has_words ? (partitions->largest + 1) / 2
                               : nesti_min(partitions->largest, nesti_max(share, MIN_SPARE_ITEMS));
}

bool nesti_finish(nesti_ranker *ranker, const nesti_partitions *partitions, nesti_result **result) {
  int64_t workers = partitions->count > 1 ? ranker->threads : 1;
  finish_pass pass = {.ranker = ranker, .partitions = partitions};
  pass.spare_count = spare_items(partitions, workers);
  pass.spare = nesti_ranker_allocate(ranker, workers * pass.spare_count, sizeof *pass.spare);
  pass.ranked = nesti_ranker_allocate(ranker, partitions->count, sizeof *pass.ranked);
  bool done = pass.ranked && nesti_ranker_for(ranker, partitions->count, rank_partition, &pass);
  nesti_ranker_release(ranker, pass.spare);
  done = done && write_result(ranker, &pass, result);
  nesti_ranker_release(ranker, pass.ranked);
  return done;
}
