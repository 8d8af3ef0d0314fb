/* The innermost loops that make, sort and mark words, and that rank marked rows (word.h). */
#ifndef NESTRT_RANK_CPU_SIMD_WORD_KERNELS_H
#define NESTRT_RANK_CPU_SIMD_WORD_KERNELS_H

#include "cpu/simd/isa.h"
#include "rank/cpu/simd/word.h"

/* Where write_rows has got to. `rows` and `ranks` must be aligned alike. */
typedef struct nesti_row_writer {
  int64_t *rows;
  double *ranks;
  int64_t *offsets;
  int64_t row;       /* The index of the next row, */
  int64_t group;     /* and of the next offset. */
  int64_t group_end; /* The offsets from this one on belong to another worker. */
  int64_t rank;      /* Of the previous row. */
  uint64_t row_mask;
  uint64_t row_flip;
  bool bypasses_caches;
} nesti_row_writer;

typedef struct nesti_word_kernels {
  /* Makes each row's word, and finds its partition. `words` may be `codes`. Returns whether any
   * code lost a set bit. */
  bool (*make_words)(const nesti_word_layout *layout, const uint64_t *keys, const uint64_t *codes,
                     nesti_rows rows, uint64_t *words, uint32_t *found);
  /* Copies words to whole cache lines. */
  void (*copy_lines)(const uint64_t *from, int count, uint64_t *to, bool bypasses_caches);
  /* Stores that bypass the caches must be followed by this, before another thread reads them. */
  void (*fence)(void);
  int network_words; /* From 16 to 128. */
  /* Sorts up to `network_words` words into `to`, which may be `from`. */
  void (*sort_few)(const uint64_t *from, int count, uint64_t *to);
  /* Copies more words than that: those below `pivot` first, which it counts, and then the others.
   */
  int64_t (*split_words)(const uint64_t *from, int64_t count, uint64_t pivot, uint64_t *to);
  /* Marks one or more sorted words. Returns whether any two tie. */
  bool (*mark_words)(uint64_t *words, int64_t count, int key_shift, uint64_t row_mask);
  /* The index of the first marked row that begins no class, or else `count`. */
  int64_t (*find_tie)(const uint64_t *marked, int64_t count);
  int64_t (*count_groups)(const uint64_t *marked, int64_t count);
  /* Copies the first k marked rows of each group, and counts them. `kept` may overlap `marked` if
   * it begins no later. */
  int64_t (*keep_first)(const uint64_t *marked, int64_t count, int64_t k, uint64_t *kept);
  /* Writes marked rows to a result. If `ranks` is NULL, they count up within each group. It
   * prefetches as many rows from `upcoming` on. */
  void (*write_rows)(const uint64_t *marked, int64_t count, const double *ranks,
                     const uint64_t *upcoming, nesti_row_writer *writer);
} nesti_word_kernels;

NESTI_EXTERN_C const nesti_word_kernels *nesti_word_kernels_for(nesti_isa isa);

#endif
