/* Each partition is copied out of its pages, sorted and marked. No group spans two, so they need no
 * joining. The kept rows then wait in the pages until every partition's place in the result is
 * known. If all rows are kept, that is known from the start, and only the groups' offsets wait. */
#include "rank/cpu/sort/marks.h"
#include "rank/cpu/words/pages.h"
#include "rank/cpu/words/plan.h"
#include "rank/cpu/words/ties.h"
#include "rank/cpu/words/words.h"

enum {
  /* No partition may exceed this part of a worker's share, as each worker has room for it twice. */
  PARTITIONS_PER_SHARE = 3,
  /* A result that is made before the groups are counted has an offset for each possible key. That
   * is done only if there are this many rows for each. */
  ROWS_PER_EARLY_OFFSET = 4,
  CHAINS_PER_PIECE = 1 << 12
};

typedef struct word_partition {
  int64_t row_count; /* Of all its rows at first, and then of those that are kept. */
  int64_t group_count;
  int64_t first_row; /* Where its rows and groups begin in the result. */
  int64_t first_group;
  bool has_ties;
} word_partition;

typedef struct word_pass {
  nesti_ranker *ranker;
  const nesti_pages *pages;
  word_partition *parts;
  int64_t piece_count; /* Of the parallel loop over count_rows. */
  int64_t largest;
  uint64_t *scratch; /* For each worker, twice the largest partition. */
  bool writes_early;
  nesti_result *result;
} word_pass;

static void count_rows(void *context, int64_t piece, int worker) {
  (void)worker;
  const word_pass *pass = context;
  const nesti_pages *pages = pass->pages;
  const int64_t begin = pages->partition_count * piece / pass->piece_count;
  const int64_t end = pages->partition_count * (piece + 1) / pass->piece_count;
  memset(pass->parts + begin, 0, (size_t)(end - begin) * sizeof *pass->parts);
  for (int64_t number = 0; number < pages->workers; number++) {
    for (int64_t partition = begin; partition < end; partition++) {
      pass->parts[partition].row_count +=
          pages->chains[number * pages->partition_count + partition].words;
    }
  }
}

/* Finds where each partition goes in the result, and returns the result's counts. */
static nest_ranking place_partitions(const word_pass *pass) {
  nest_ranking total = {0};
  for (int64_t partition = 0; partition < pass->pages->partition_count; partition++) {
    word_partition *part = &pass->parts[partition];
    part->first_row = total.row_count;
    part->first_group = total.group_count;
    total.row_count += part->row_count;
    total.group_count += part->group_count;
  }
  return total;
}

static nesti_sorted_rows sort_partition(const word_pass *pass, int64_t partition, uint64_t *words) {
  nesti_ranker *ranker = pass->ranker;
  const nesti_word_layout *layout = &pass->pages->layout;
  const int64_t count = pass->parts[partition].row_count;
  uint64_t *spare = words + pass->largest;
  nesti_read_pages(pass->pages, partition, count, words);
  /* The last partition is empty, so this one has a next. */
  nesti_page_walk next = {.pages = pass->pages, .partition = partition + 1};
  nesti_sort_words(ranker, words, count, spare,
                   &(nesti_sort_hints){layout->key_shift, nesti_prefetch_pages, &next});
  bool has_ties =
      ranker->word_kernels->mark_words(words, count, layout->key_shift, layout->row_mask);
  if (has_ties && pass->pages->is_cut) {
    has_ties = nesti_break_ties(ranker, layout->code_bits, words, count, spare);
  }
  return (nesti_sorted_rows){.marked = words,
                             .count = count,
                             .has_ties = has_ties && nesti_shares_ranks(ranker->query->ties)};
}

static void rank_partition(void *context, int64_t partition, int worker) {
  const word_pass *pass = context;
  const nesti_ranker *ranker = pass->ranker;
  word_partition *part = &pass->parts[partition];
  if (part->row_count == 0 || nesti_ranker_halted(ranker)) {
    return;
  }
  uint64_t *words = pass->scratch + 2 * pass->largest * worker;
  const nesti_sorted_rows rows = sort_partition(pass, partition, words);
  if (pass->writes_early) {
    uint64_t *offsets = words + pass->largest;
    nesti_row_writer writer =
        nesti_start_writing(ranker, pass->result, part->first_row, 0, rows.count);
    writer.offsets = (int64_t *)offsets;
    nesti_write_sorted(ranker, rows, &writer);
    part->group_count = writer.group;
    nesti_write_pages(pass->pages, partition, part->group_count, offsets);
    return;
  }
  if (!nesti_keeps_all(ranker->query)) {
    part->row_count = nesti_keep_within(ranker, rows, ranker->query->k, words);
  }
  part->group_count = ranker->word_kernels->count_groups(words, part->row_count);
  part->has_ties = rows.has_ties;
  nesti_write_pages(pass->pages, partition, part->row_count, words);
}

/* With no class to look along, rows need not be gathered first. */
static void write_from_pages(const word_pass *pass, int64_t partition, nesti_row_writer *writer) {
  const nesti_word_kernels *kernels = pass->ranker->word_kernels;
  nesti_page_walk walk = {.pages = pass->pages, .partition = partition};
  int64_t left = pass->parts[partition].row_count;
  for (nesti_word_span span = nesti_walk_pages(&walk, left); left > 0;) {
    left -= span.count;
    const nesti_word_span next = nesti_walk_pages(&walk, left);
    kernels->write_rows(span.words, span.count, NULL, left > 0 ? next.words : span.words, writer);
    span = next;
  }
  kernels->fence();
}

static void write_partition(void *context, int64_t partition, int worker) {
  const word_pass *pass = context;
  const nesti_ranker *ranker = pass->ranker;
  const word_partition *part = &pass->parts[partition];
  if (part->row_count == 0 || nesti_ranker_halted(ranker)) {
    return;
  }
  if (pass->writes_early) {
    nesti_read_pages(pass->pages, partition, part->group_count,
                     (uint64_t *)pass->result->offsets + part->first_group);
    return;
  }
  nesti_row_writer writer = nesti_start_writing(ranker, pass->result, part->first_row,
                                                part->first_group, part->group_count);
  if (part->has_ties || ranker->ranks_by_row) {
    const nesti_sorted_rows rows = {.marked = pass->scratch + 2 * pass->largest * worker,
                                    .count = part->row_count,
                                    .has_ties = part->has_ties};
    nesti_read_pages(pass->pages, partition, rows.count, rows.marked);
    nesti_write_sorted(ranker, rows, &writer);
  } else {
    write_from_pages(pass, partition, &writer);
  }
}

/* `most` has the count of all the rows, and a bound on their groups. */
static bool write_result(word_pass *pass, nest_ranking most, nesti_result **result) {
  nesti_ranker *ranker = pass->ranker;
  const int64_t count = pass->pages->partition_count;
  pass->writes_early = nesti_keeps_all(ranker->query) && !ranker->ranks_by_row &&
                       most.group_count * ROWS_PER_EARLY_OFFSET <= most.row_count;
  if (pass->writes_early && !nesti_create_result(ranker, most, result)) {
    return false;
  }
  pass->result = pass->writes_early ? *result : NULL;
  if (!nesti_ranker_for(ranker, count, rank_partition, pass)) {
    return false;
  }
  const nest_ranking total = place_partitions(pass);
  if (pass->writes_early) {
    pass->result->ranking.group_count = total.group_count;
    pass->result->offsets[total.group_count] = total.row_count;
  } else if (!ranker->ranks_by_row) {
    pass->result = nesti_create_result(ranker, total, result);
  }
  return nesti_ranker_for(ranker, count, write_partition, pass);
}

static bool finish(word_pass *pass, nesti_result **result, bool *is_ranked) {
  nesti_ranker *ranker = pass->ranker;
  const nesti_pages *pages = pass->pages;
  pass->piece_count = 1 + pages->workers * pages->partition_count / CHAINS_PER_PIECE;
  if (!nesti_ranker_for(ranker, pass->piece_count, count_rows, pass)) {
    return false;
  }
  nest_ranking most = place_partitions(pass);
  for (int64_t partition = 0; partition < pages->partition_count; partition++) {
    const int64_t rows = pass->parts[partition].row_count;
    pass->largest = nesti_max(pass->largest, rows);
    most.group_count += nesti_min(rows, (int64_t)1 << pages->layout.buckets.shift);
  }
  if (pass->largest * PARTITIONS_PER_SHARE * ranker->threads > most.row_count) {
    return true;
  }
  *is_ranked = true;
  ranker->hooks->methods |= NESTI_RANK_WORDS;
  pass->scratch =
      nesti_ranker_allocate(ranker, 2 * pass->largest * ranker->threads, sizeof *pass->scratch);
  return pass->scratch && write_result(pass, most, result);
}

bool nesti_rank_as_words(nesti_ranker *ranker, const nesti_sample *sample, nesti_result **result,
                         bool *is_ranked) {
  *is_ranked = false;
  nesti_pages pages = {0};
  if (!nesti_lay_out_words(ranker, sample, &pages.layout)) {
    return true;
  }
  word_pass pass = {.ranker = ranker, .pages = &pages};
  bool done = nesti_fill_pages(ranker, sample->selected_rows, &pages);
  if (done && !pages.is_abandoned) {
    pass.parts = nesti_ranker_allocate(ranker, pages.partition_count, sizeof *pass.parts);
    done = pass.parts && finish(&pass, result, is_ranked);
  }
  nesti_ranker_release(ranker, pass.scratch);
  nesti_ranker_release(ranker, pass.parts);
  nesti_release_pages(ranker, &pages);
  return done;
}
