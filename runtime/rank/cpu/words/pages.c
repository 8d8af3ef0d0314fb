#include "rank/cpu/words/pages.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/scan/morsels.h"
#include "rank/cpu/scan/select.h"

enum {
  BUFFER_BITS = 6,
  BUFFER_WORDS = 1 << BUFFER_BITS, /* How many words a worker collects for a partition. */
  MAX_PAGE_BITS = 9,
  PAGES_PER_CHAIN = 4,        /* At least, on average, so that the last ones waste little. */
  MAX_EXTENT_WORDS = 1 << 18, /* An extent is the pages that a worker takes at once. */
  EXTENTS_PER_WORKER = 8,     /* At least. */
  PREFETCHED_COLUMNS = 4,
  STEP_WORDS = 32,
  UNCACHED_WORDS = 1 << 21, /* From this many on, the pages are written past the caches. */
  AHEAD = 4                 /* How many words are read before any is stored; see sort/scatter.h. */
};

typedef struct deal_pass {
  nesti_ranker *ranker;
  nesti_pages *pages;
  uint64_t *buffers; /* For each worker and partition. */
  bool bypasses_caches;
  int64_t page_count;
  int64_t extent_pages;
  _Atomic int64_t pages_taken;
  nesti_morsels morsels;
} deal_pass;

/* One worker's state. */
typedef struct dealer {
  deal_pass *pass;
  nesti_chain *chains;
  uint64_t *buffers;
  int64_t next_page;
  int64_t extent_end;
} dealer;

static bool add_page(dealer *own, nesti_chain *chain) {
  deal_pass *pass = own->pass;
  if (own->next_page == own->extent_end) {
    own->next_page =
        atomic_fetch_add_explicit(&pass->pages_taken, pass->extent_pages, memory_order_relaxed);
    own->extent_end = own->next_page + pass->extent_pages;
  }
  if (own->next_page >= pass->page_count) {
    pass->pages->is_abandoned = true;
    return false;
  }
  pass->pages->previous[own->next_page] = chain->last_page;
  chain->last_page = (uint32_t)own->next_page++;
  return true;
}

/* Copies a partition's buffer, which holds its word number `index`, to its chain. */
static __attribute__((noinline)) void flush(dealer *own, size_t partition, uint32_t index) {
  const deal_pass *pass = own->pass;
  const nesti_pages *pages = pass->pages;
  nesti_chain *chain = &own->chains[partition];
  const size_t within = index & nesti_low_bits(pages->page_bits) & ~(size_t)(BUFFER_WORDS - 1);
  if (within == 0 ? add_page(own, chain) : !pages->is_abandoned) {
    pass->ranker->word_kernels->copy_lines(
        own->buffers + partition * BUFFER_WORDS, BUFFER_WORDS,
        pages->words + ((size_t)chain->last_page << pages->page_bits) + within,
        pass->bypasses_caches);
  }
}

static inline void collect(dealer *own, uint64_t *buffers, size_t partition, uint32_t index,
                           uint64_t word) {
  buffers[partition * BUFFER_WORDS + index % BUFFER_WORDS] = word;
  if (__builtin_expect(index % BUFFER_WORDS == BUFFER_WORDS - 1, false)) {
    flush(own, partition, index);
  }
}

static void deal_words(dealer *own, const uint64_t *words, const uint32_t *found, int count) {
  nesti_chain *chains = own->chains;
  uint64_t *buffers = own->buffers;
  int i = 0;
  for (; i + AHEAD <= count; i += AHEAD) {
    size_t partitions[AHEAD];
    uint32_t indices[AHEAD];
    for (int j = 0; j < AHEAD; j++) {
      partitions[j] = found[i + j];
    }
    for (int j = 0; j < AHEAD; j++) {
      indices[j] = chains[partitions[j]].words++;
    }
    for (int j = 0; j < AHEAD; j++) {
      collect(own, buffers, partitions[j], indices[j], words[i + j]);
    }
  }
  for (; i < count; i++) {
    collect(own, buffers, found[i], chains[found[i]].words++, words[i]);
  }
}

/* Where some later rows of a column lie. */
typedef struct upcoming_values {
  const char *first;
  int64_t stride; /* 0 if they are not worth prefetching. */
} upcoming_values;

static upcoming_values find_upcoming(const nesti_reader *reader, int64_t row) {
  const nesti_placed_chunk *place = nesti_chunk_of(reader, row);
  const nest_column *chunk = place->chunk;
  const int64_t stride = chunk->type == NEST_BIT ? 0 : nesti_stride(chunk);
  return row - place->first_row < chunk->length && stride > 0 && stride <= 8
             ? (upcoming_values){nesti_element(chunk, row - place->first_row), stride}
             : (upcoming_values){0};
}

/* Dealing leaves the bus idle, so it is interleaved with prefetching the columns. */
static void deal_and_prefetch(dealer *own, const uint64_t *words, const uint32_t *found, int count,
                              int64_t upcoming_row) {
  const nesti_ranker *ranker = own->pass->ranker;
  const int64_t columns =
      nesti_min((int64_t)nesti_query_column_count(ranker->query), PREFETCHED_COLUMNS);
  upcoming_values upcoming[PREFETCHED_COLUMNS];
  for (int64_t i = 0; i < columns; i++) {
    upcoming[i] = find_upcoming(&ranker->key_readers[i], upcoming_row);
  }
  for (int64_t at = 0; at < count; at += STEP_WORDS) {
    for (int64_t i = 0; i < columns; i++) {
      for (int64_t row = at; upcoming[i].stride && row < at + STEP_WORDS; row += 8) {
        nesti_prefetch(upcoming[i].first, (size_t)(row * upcoming[i].stride));
      }
    }
    deal_words(own, words + at, found + at, (int)nesti_min(STEP_WORDS, count - at));
  }
}

/* Returns whether any order code lost a set bit. */
static bool deal_block(dealer *own, nesti_rows block) {
  nesti_ranker *ranker = own->pass->ranker;
  _Alignas(64) uint64_t keys[NESTI_BLOCK_ROWS];
  _Alignas(64) uint64_t words[NESTI_BLOCK_ROWS];
  _Alignas(64) uint32_t found[NESTI_BLOCK_ROWS];
  nesti_row_list list;
  const nesti_rows rows = nesti_select(ranker, block, NULL, &list);
  /* A whole block is encoded much faster than a list. But a row that fails a filter may hold
   * values that its packing has no room for. */
  const bool encodes_all = ranker->query->filter_count == 0 && rows.count > block.count / 4;
  const nesti_rows encoded = encodes_all ? block : rows;
  nesti_encode(ranker, &ranker->keys, encoded, keys);
  nesti_encode(ranker, &ranker->order, encoded, words);
  const bool is_cut = ranker->word_kernels->make_words(&own->pass->pages->layout, keys, words,
                                                       encoded, words, found);
  for (int i = 0; rows.count < encoded.count && i < rows.count; i++) {
    const int64_t index = rows.list[i] - block.first;
    words[i] = words[index];
    found[i] = found[index];
  }
  deal_and_prefetch(own, words, found, rows.count, block.first + 2 * (int64_t)NESTI_BLOCK_ROWS);
  return is_cut;
}

/* Takes morsels of the table from a shared counter. `number` picks the chains and buffers,
 * whichever of the pool's threads runs it. */
static void run_worker(void *context, int64_t number, int worker) {
  (void)worker;
  deal_pass *pass = context;
  nesti_pages *pages = pass->pages;
  const int64_t count = pages->partition_count;
  dealer own = {pass, pages->chains + number * count, pass->buffers + number * count * BUFFER_WORDS,
                0, 0};
  memset(own.chains, 0, (size_t)count * sizeof *own.chains);
  bool is_cut = false;
  for (nesti_morsel morsel = {0};
       !pages->is_abandoned && nesti_take_morsel(&pass->morsels, &morsel);) {
    for (int64_t at = morsel.begin; at < morsel.end; at += NESTI_BLOCK_ROWS) {
      is_cut |= deal_block(&own, nesti_block(at, morsel.end));
    }
    if (own.chains[0].words > 0 || own.chains[count - 1].words > 0) {
      pages->is_abandoned = true;
    }
  }
  for (int64_t partition = 0; partition < count; partition++) {
    if (own.chains[partition].words % BUFFER_WORDS != 0) {
      flush(&own, (size_t)partition, own.chains[partition].words);
    }
  }
  pass->ranker->word_kernels->fence();
  if (is_cut) {
    pages->is_cut = true;
  }
}

bool nesti_fill_pages(nesti_ranker *ranker, int64_t expected_rows, nesti_pages *pages) {
  const int64_t rows = ranker->query->row_count;
  pages->partition_count = pages->layout.buckets.last + 1;
  pages->workers = nesti_min(ranker->threads, nesti_slice_count(ranker, rows));
  const int64_t chain_count = pages->workers * pages->partition_count;
  const int page_bits =
      nesti_bit_width((uint64_t)(expected_rows / chain_count / PAGES_PER_CHAIN)) - 1;
  pages->page_bits = (int)nesti_min(nesti_max(page_bits, BUFFER_BITS), MAX_PAGE_BITS);
  const int64_t extent_words =
      nesti_min(expected_rows / pages->workers / EXTENTS_PER_WORKER, MAX_EXTENT_WORDS);
  deal_pass pass = {.ranker = ranker,
                    .pages = pages,
                    .bypasses_caches = expected_rows >= UNCACHED_WORDS,
                    .extent_pages = nesti_max(extent_words >> pages->page_bits, 1)};
  nesti_cut_morsels(ranker, pages->workers, &pass.morsels);
  pass.page_count = (nesti_min(rows, 2 * expected_rows) >> pages->page_bits) + chain_count +
                    pages->workers * pass.extent_pages;
  pages->words =
      nesti_ranker_allocate(ranker, pass.page_count << pages->page_bits, sizeof *pages->words);
  pages->previous = nesti_ranker_allocate(ranker, pass.page_count, sizeof *pages->previous);
  pages->chains = nesti_ranker_allocate(ranker, chain_count, sizeof *pages->chains);
  pass.buffers = nesti_ranker_allocate(ranker, chain_count * BUFFER_WORDS, sizeof *pass.buffers);
  const bool done = pass.buffers && nesti_ranker_for(ranker, pages->workers, run_worker, &pass);
  nesti_ranker_release(ranker, pass.buffers);
  return done;
}

void nesti_release_pages(const nesti_ranker *ranker, const nesti_pages *pages) {
  nesti_ranker_release(ranker, pages->words);
  nesti_ranker_release(ranker, pages->previous);
  nesti_ranker_release(ranker, pages->chains);
}

/* Each chain is followed from its last page back to its first. */
nesti_word_span nesti_walk_pages(nesti_page_walk *walk, int64_t most) {
  const nesti_pages *pages = walk->pages;
  nesti_chain *chain = &walk->chain;
  while (chain->words == 0 && walk->next_worker < pages->workers) {
    *chain = pages->chains[walk->next_worker++ * pages->partition_count + walk->partition];
  }
  if (walk->page.count == 0 && chain->words > 0) {
    const uint32_t count = ((chain->words - 1) & (uint32_t)nesti_low_bits(pages->page_bits)) + 1;
    walk->page =
        (nesti_word_span){pages->words + ((size_t)chain->last_page << pages->page_bits), count};
    *chain = (nesti_chain){chain->words - count, pages->previous[chain->last_page]};
  }
  const nesti_word_span span = {walk->page.words, nesti_min(walk->page.count, most)};
  if (span.count > 0) {
    walk->page = (nesti_word_span){span.words + span.count, walk->page.count - span.count};
  }
  return span;
}

void nesti_prefetch_pages(void *walk, int64_t count) {
  for (nesti_word_span span; (span = nesti_walk_pages(walk, count)).count > 0;
       count -= span.count) {
    nesti_prefetch_bytes(span.words, (size_t)span.count * sizeof *span.words);
  }
}

void nesti_read_pages(const nesti_pages *pages, int64_t partition, int64_t count, uint64_t *words) {
  nesti_page_walk walk = {.pages = pages, .partition = partition};
  for (int64_t at = 0; at < count;) {
    const nesti_word_span span = nesti_walk_pages(&walk, count - at);
    memcpy(words + at, span.words, (size_t)span.count * sizeof *words);
    at += span.count;
  }
}

void nesti_write_pages(const nesti_pages *pages, int64_t partition, int64_t count,
                       const uint64_t *words) {
  nesti_page_walk walk = {.pages = pages, .partition = partition};
  for (int64_t at = 0; at < count;) {
    const nesti_word_span span = nesti_walk_pages(&walk, count - at);
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): the pages hold `count` words.
    memcpy(span.words, words + at, (size_t)span.count * sizeof *words);
    at += span.count;
  }
}
