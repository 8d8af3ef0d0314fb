/* Ranking on the CPU. It is host code in a job, whose parallel loops (cpu/job_for.h) run on the
 * pool's workers. Start at nesti_rank_on_cpu, at the end of this file. The data goes through these
 * folders in turn:
 *
 *   encode/     Packs each row's keys, order columns and number into one 128-bit item.
 *   prune/      If k is small beside the groups, drops the rows that cannot be kept.
 *   partition/  Deals the remaining items into partitions that fit in a cache, sorts and
 *               ranks each one, and writes the result.
 *   words/      Takes the place of partition/ where a row fits in 64 bits.
 *
 * They share scan/ (the ranking's state; reading and filtering columns), sort/ (sorting on one
 * worker) and simd/ (the item, the word and the innermost loops). docs/internals/ranking.md has the
 * reasons. */
#include "rank/cpu/encode/dictionary.h"
#include "rank/cpu/encode/intern.h"
#include "rank/cpu/encode/packing.h"
#include "rank/cpu/lines.h"
#include "rank/cpu/partition/finish.h"
#include "rank/cpu/prune/counting.h"
#include "rank/cpu/prune/prune.h"
#include "rank/cpu/words/words.h"

/* Divides an item's 128 bits among the key, the order code and the row number. */
static nesti_item_layout make_layout(const nesti_ranker *ranker) {
  int key_bits = ranker->keys.bits;
  int row_bits = nesti_bit_width((uint64_t)ranker->query->row_count);
  nesti_item_layout layout = {.key_bits = key_bits,
                              .high_code_mask = nesti_low_bits(64 - key_bits),
                              .row_mask = nesti_low_bits(row_bits)};
  layout.low_code_mask = ~layout.high_code_mask & ~layout.row_mask;
  layout.row_flip = ranker->query->ties == NEST_TIES_LAST ? layout.row_mask : 0;
  layout.exact = ranker->order.exact && key_bits + ranker->order.bits + row_bits <= 128;
  return layout;
}

/* Fills `partitions` with the rows that survive pruning. It leaves them empty, and still succeeds,
 * if pruning would not pay or was abandoned. */
static bool prune_if_it_pays(nesti_ranker *ranker, nesti_sample *sample,
                             nesti_partitions *partitions) {
  int64_t draws = nesti_draws_to_plan(ranker);
  if (draws == 0) {
    return true;
  }
  nesti_prune_plan plan;
  return nesti_take_sample(ranker, draws, sample) && nesti_plan_pruning(ranker, sample, &plan) &&
         (plan.workers == 0 || nesti_prune(ranker, &plan, partitions));
}

/* Fills `partitions` with the items of all the rows that may be kept. It leaves them empty
 * if it could rank the table as words instead. */
static bool partition_rows(nesti_ranker *ranker, nesti_partitions *partitions,
                           nesti_result **result) {
  int64_t rows = ranker->query->row_count;
  nesti_sample sample = {0};
  if (nesti_is_one_partition(rows)) {
    return nesti_partition_table(ranker, &sample, partitions);
  }
  bool done =
      (ranker->census ? nesti_prune_while_counting : prune_if_it_pays)(ranker, &sample, partitions);
  if (done && !partitions->items) {
    bool is_ranked = false;
    done = nesti_take_sample(ranker, nesti_draws_to_partition(ranker, rows), &sample) &&
           nesti_rank_as_words(ranker, &sample, result, &is_ranked) &&
           (is_ranked || nesti_partition_table(ranker, &sample, partitions));
  }
  nesti_ranker_release(ranker, sample.items);
  return done;
}

/* The main path, once the keys and the order columns each have a packing. */
static void rank_packed(nesti_ranker *ranker, nesti_result **result) {
  ranker->hooks->methods |= ranker->keys.field_count > 1 ? NESTI_RANK_PACKED_KEYS : 0;
  ranker->layout = make_layout(ranker);
  if (ranker->lines) {
    nesti_rank_lines(ranker);
    return;
  }
  nesti_partitions partitions = {0};
  if (partition_rows(ranker, &partitions, result) && partitions.items) {
    nesti_finish(ranker, &partitions, result);
  }
  nesti_release_partitions(ranker, &partitions);
}

/* For keys that need more than 64 bits: numbers the distinct keys, and ranks with that number as
 * the only key. */
static void rank_interned(nesti_ranker *ranker, nesti_result **result) {
  uint32_t *numbers = nesti_intern_keys(ranker);
  if (!numbers) {
    return;
  }
  nest_query query = *ranker->query;
  nest_column key = {.type = NEST_UINT32, .length = query.row_count, .values = numbers};
  query.keys = &key;
  query.key_count = 1;
  nesti_rank_nested(ranker, &query, result);
  nesti_ranker_release(ranker, numbers);
}

/* Whether an item would hold the whole order code but for the slack of guessed ranges. Tied rows
 * would then be read again, which costs more than measuring the ranges. */
static bool slack_overfills_items(const nesti_ranker *ranker) {
  const int excess = ranker->keys.bits + ranker->order.bits +
                     nesti_bit_width((uint64_t)ranker->query->row_count) - 128;
  return ranker->order.exact && excess > 0 &&
         excess <= nesti_spare_bits(&ranker->keys) + nesti_spare_bits(&ranker->order);
}

/* Ranks the query, unless it meets a value outside a range guessed from a sample. Columns that pack
 * badly are first replaced by small integers, and the changed query comes back through rank(). */
static void attempt(nesti_ranker *ranker, bool may_guess, nesti_result **result) {
  if (nesti_has_dictionary_to_rank(ranker->query)) {
    nesti_rank_with_dictionaries(ranker, result);
    return;
  }
  if (!nesti_pack_keys(ranker, may_guess)) {
    return;
  }
  if (!ranker->keys.exact) {
    rank_interned(ranker, result);
    return;
  }
  if (!nesti_pack_order(ranker, may_guess)) {
    return;
  }
  if (slack_overfills_items(ranker)) {
    nesti_forget_guesses(ranker);
    attempt(ranker, false, result);
  } else {
    rank_packed(ranker, result);
  }
}

/* Guessing a column's range saves a pass over it. After a wrong guess, the second attempt measures
 * every range. */
static nest_status rank(nesti_ranker *ranker, nesti_result **result) {
  if (nesti_ranker_open(ranker)) {
    attempt(ranker, true, result);
  }
  if (ranker->status == NEST_OK && ranker->wrong_guess) {
    ranker->hooks->methods |= NESTI_RANK_WRONG_GUESS;
    nesti_forget_guesses(ranker);
    attempt(ranker, false, result);
  }
  return nesti_ranker_close(ranker);
}

/* Runs `query` with a ranker of its own, and passes its status to `outer`. */
static bool rank_within(nesti_ranker *outer, const nest_query *query, uint32_t *ranks_by_row,
                        nesti_result **result) {
  nesti_ranker inner = {
      .job = outer->job, .query = query, .hooks = outer->hooks, .error = outer->error};
  inner.task = outer->task;
  inner.threads = outer->threads;
  inner.ranks_by_row = ranks_by_row;
  inner.census = ranks_by_row ? NULL : outer->census;
  inner.lines = ranks_by_row ? NULL : outer->lines;
  outer->status = rank(&inner, result);
  return outer->status == NEST_OK;
}

bool nesti_rank_nested(nesti_ranker *ranker, const nest_query *query, nesti_result **result) {
  return rank_within(ranker, query, ranker->ranks_by_row, result);
}

bool nesti_rank_rows(nesti_ranker *ranker, const nest_query *query, uint32_t *ranks) {
  return rank_within(ranker, query, ranks, NULL);
}

nest_status nesti_rank_on_cpu(nest_run *job, const nest_query *query, nesti_rank_hooks *hooks,
                              nesti_result **result, nest_error *error) {
  nesti_ranker ranker = {.job = job, .query = query, .hooks = hooks, .error = error};
  ranker.threads = nesti_pool_size(job->runtime);
  return rank(&ranker, result);
}

nest_status nesti_rank_for_cut_on_cpu(nest_run *job, const nest_query *query,
                                      nesti_group_census *census, nesti_result **result,
                                      nest_error *error) {
  nesti_ranker ranker = {
      .job = job, .query = query, .hooks = &(nesti_rank_hooks){0}, .error = error};
  ranker.threads = nesti_pool_size(job->runtime);
  ranker.census = census;
  return rank(&ranker, result);
}

nest_status nesti_rank_lines_on_cpu(nest_run *job, const nest_query *query,
                                    const nesti_lines *lines, nest_error *error) {
  nesti_ranker ranker = {
      .job = job, .query = query, .hooks = &(nesti_rank_hooks){0}, .error = error};
  ranker.threads = nesti_pool_size(job->runtime);
  ranker.lines = lines;
  return rank(&ranker, NULL);
}

nest_status nesti_rank_in_task(nest_task *t, int workers, const nest_query *query,
                               nesti_result **result, nest_error *error) {
  nesti_ranker ranker = {.job = t->cpu.worker->run,
                         .task = t,
                         .query = query,
                         .hooks = &(nesti_rank_hooks){0},
                         .threads = workers,
                         .error = error};
  return rank(&ranker, result);
}
