/* simd/ holds the innermost loops of ranking on the CPU, here called kernels. They work on plain
 * arrays, and are compiled for each instruction set in isa.h. Read this file, item.h and word.h
 * first, then the tables of kernels: code_kernels.h, text_kernels.h, scan_kernels.h, item_kernels.h
 * and word_kernels.h. */
#ifndef NESTRT_RANK_CPU_SIMD_BLOCK_H
#define NESTRT_RANK_CPU_SIMD_BLOCK_H

#include <stddef.h>
#include <stdint.h>

enum {
  /* Rows go through every step in blocks of this many, which stay in the L1 cache. A kernel's count
   * that is an int is at most this. */
  NESTI_BLOCK_ROWS = 512,
  NESTI_BLOCK_WORDS = NESTI_BLOCK_ROWS / 64 /* The 64-bit words in a mask of a block. */
};

/* Maps 64-bit words to numbered buckets, keeping their order. A word's bucket is (word >> shift) -
 * first, taken as a signed number and clamped to [0, last]. */
typedef struct nesti_bucket_map {
  int shift;
  uint64_t first;
  int64_t last;
} nesti_bucket_map;

static inline uint32_t nesti_find_bucket(nesti_bucket_map buckets, uint64_t word) {
  const int64_t bucket = (int64_t)((word >> buckets.shift) - buckets.first);
  return (uint32_t)(bucket < 0 ? 0 : bucket < buckets.last ? bucket : buckets.last);
}

/* A compiler barrier: no load or store is moved across it. */
static inline void nesti_compiler_barrier(void) {
  __asm__ volatile("" ::: "memory");
}

/* Prefetches into the L2 cache, so that lines do not crowd L1 before they are needed. The address
 * need not lie in any object. GCC deletes a call that it has not yet inlined, as having no effect,
 * so this and any function that only calls it must be always_inline. */
static inline __attribute__((always_inline)) void nesti_prefetch(const void *base,
                                                                 size_t bytes_on) {
  __builtin_prefetch((const void *)((uintptr_t)base + bytes_on), 0, 2);
}

static inline __attribute__((always_inline)) void nesti_prefetch_bytes(const void *base,
                                                                       size_t bytes) {
  for (size_t at = 0; at < bytes; at += 64) {
    nesti_prefetch(base, at);
  }
}

#endif
