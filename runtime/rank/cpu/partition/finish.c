/* Three steps. In parallel, each partition is sorted, marked and cut at k as if it stood alone. A
 * short serial pass then corrects for the groups that span partitions, and finds where each
 * partition's rows go. In parallel again, the kept rows are ranked and written to the result. */
#include "rank/cpu/partition/finish.h"

#include "rank/cpu/sort/marks.h"

enum {
  MIN_SPARE_ITEMS = 1 << 15,
  MAX_SPARE_ITEMS = 1 << 22
};

/* A partition after it has been ranked alone. */
typedef struct ranked_partition {
  nesti_sorted_rows kept; /* Written over the partition's items. */
  int64_t group_count;

  /* The first key may continue a group of earlier partitions, and the last may continue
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
  const nesti_ranker *ranker;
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
  const nesti_ranker *ranker = pass->ranker;
  const nesti_partitions *partitions = pass->partitions;
  const nesti_sorter sorter = {ranker, pass->spare + worker * pass->spare_count, pass->spare_count};
  const nesti_item_list input = nesti_gather_partition(partitions, partition);
  ranked_partition *out = &pass->ranked[partition];
  *out = (ranked_partition){0};
  if (input.count == 0 || nesti_ranker_halted(ranker)) {
    return;
  }
  mark_items(pass, partition, &sorter, input, out);
  if (!nesti_keeps_all(ranker->query)) {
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
  nesti_row_writer writer = nesti_start_writing(ranker, pass->result, part->first_row,
                                                part->first_group, part->group_count);
  if (head.count > 0) {
    head.marked[0] &= ~NESTI_BEGINS_GROUP;
    writer.rank = part->carried_ranks;
    nesti_write_sorted(ranker, head, &writer);
  }
  nesti_write_sorted(ranker, rest, &writer);
}

static bool write_result(nesti_ranker *ranker, finish_pass *pass, nesti_result **result) {
  const int64_t count = pass->partitions->count;
  if (join_groups(pass) && !nesti_keeps_all(ranker->query) &&
      !nesti_ranker_for(ranker, count, cut_head, pass)) {
    return false;
  }
  if (!ranker->ranks_by_row) {
    pass->result = nesti_create_result(ranker, place_partitions(pass), result);
  }
  return nesti_ranker_for(ranker, count, write_partition, pass);
}

bool nesti_finish(nesti_ranker *ranker, const nesti_partitions *partitions, nesti_result **result) {
  /* The spare items for sorting take half a megabyte for each worker or a byte for each row,
   * whichever is more. */
  int64_t workers = partitions->count > 1 ? ranker->threads : 1;
  int64_t share = nesti_min(partitions->total / (16 * workers), MAX_SPARE_ITEMS);
  finish_pass pass = {.ranker = ranker, .partitions = partitions};
  pass.spare_count = nesti_min(partitions->largest, nesti_max(share, MIN_SPARE_ITEMS));
  pass.spare = nesti_ranker_allocate(ranker, workers * pass.spare_count, sizeof *pass.spare);
  pass.ranked = nesti_ranker_allocate(ranker, partitions->count, sizeof *pass.ranked);
  bool done = pass.ranked && nesti_ranker_for(ranker, partitions->count, rank_partition, &pass);
  nesti_ranker_release(ranker, pass.spare);
  done = done && write_result(ranker, &pass, result);
  nesti_ranker_release(ranker, pass.ranked);
  return done;
}
