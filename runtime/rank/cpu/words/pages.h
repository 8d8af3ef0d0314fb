/* Deals a table's words into partitions in one pass, with no count beforehand. Each worker keeps a
 * chain of pages for each partition. It collects a few cache lines of words for each, and copies
 * them to the chain at once, so a large table's pages need not be read before they are written. */
#ifndef NESTRT_RANK_CPU_WORDS_PAGES_H
#define NESTRT_RANK_CPU_WORDS_PAGES_H

#include "rank/cpu/scan/ranker.h"

typedef struct nesti_chain {
  uint32_t words;
  uint32_t last_page; /* The only one that may not be full. */
} nesti_chain;

typedef struct nesti_pages {
  nesti_word_layout layout;
  int64_t partition_count;
  int64_t workers;
  int page_bits; /* A page holds 2^page_bits words. */
  uint64_t *words;
  uint32_t *previous;  /* For each page, the one before it in its chain. */
  nesti_chain *chains; /* Indexed by worker * partition_count + partition. */
  atomic_bool is_cut;  /* Some word lacks a set bit of its order code. */
  /* A key lay beyond the layout's buckets, or there were far more rows than expected. */
  atomic_bool is_abandoned;
} nesti_pages;

/* Fills the pages with the rows that pass nesti_select, of which about `expected_rows` do. `pages`
 * has a layout, and is otherwise zeroed. Call nesti_release_pages afterwards, even if it fails. */
bool nesti_fill_pages(nesti_ranker *ranker, int64_t expected_rows, nesti_pages *pages);

void nesti_release_pages(const nesti_ranker *ranker, const nesti_pages *pages);

/* Some consecutive words of a page. */
typedef struct nesti_word_span {
  uint64_t *words;
  int64_t count;
} nesti_word_span;

/* A walk through the words of a partition, in an order that is always the same. Start with all but
 * the first two fields zeroed. */
typedef struct nesti_page_walk {
  const nesti_pages *pages;
  int64_t partition;
  int64_t next_worker;
  nesti_chain chain;    /* What is left of the current one, */
  nesti_word_span page; /* besides this. */
} nesti_page_walk;

/* The next words, up to `most` of them. There are none only at the end, or if `most` is 0. */
nesti_word_span nesti_walk_pages(nesti_page_walk *walk, int64_t most);

/* Walks on by `count` words and prefetches them. `walk` is a nesti_page_walk. */
void nesti_prefetch_pages(void *walk, int64_t count);

/* These copy the first `count` words of a partition out of its pages, and back. */
void nesti_read_pages(const nesti_pages *pages, int64_t partition, int64_t count, uint64_t *words);
void nesti_write_pages(const nesti_pages *pages, int64_t partition, int64_t count,
                       const uint64_t *words);

#endif
