/* The kernels that turn a column's values into codes: small unsigned integers, lower meaning
 * better. A raw number is a column's element widened to 64 bits, as nesti_load_raw gives it. */
#ifndef NESTRT_RANK_CPU_SIMD_CODE_KERNELS_H
#define NESTRT_RANK_CPU_SIMD_CODE_KERNELS_H

#include "cpu/simd/isa.h"
#include "ops/ordered.h"

/* A number's code is (ordered ^ flip) - base, where `ordered` is its nesti_ordered form. */
typedef struct nesti_coding {
  nest_type type;
  uint64_t flip;    /* Inverts the code's bits in a descending column; otherwise 0. */
  uint64_t base;    /* Makes the best value's code 0. */
  uint64_t missing; /* The code of NaN and null. */
  uint64_t worst;   /* The code of the worst value that there is room for. */
} nesti_coding;

/* How a field joins those before it: code = code * radix + (field >> dropped << shift). */
typedef struct nesti_splicing {
  uint64_t radix;
  int dropped;
  int shift;
} nesti_splicing;

typedef struct nesti_code_kernels {
  /* nesti_load_raw for each of an array of 8-bit, 16-bit or 32-bit integers. */
  void (*widen)(nest_type type, const void *values, int count, uint64_t *raw);
  /* The same for the lowest 1 to 64 bits of a word. */
  void (*widen_bits)(uint64_t bits, int count, uint64_t *raw);
  /* Writes each number's code << shift. `nulls` has a bit for each, or is NULL; `codes` may be
   * `raw`. For integers, and a coding->worst below 2^63, it returns whether all had room. */
  bool (*encode)(const uint64_t *raw, const uint64_t *nulls, int count, const nesti_coding *coding,
                 int shift, uint64_t *codes);
  void (*splice)(const uint64_t *fields, int count, const nesti_splicing *how, uint64_t *codes);
  /* Mixes one more word into each hash. */
  void (*mix)(const uint64_t *words, int count, uint64_t *hashes);
} nesti_code_kernels;

NESTI_EXTERN_C const nesti_code_kernels *nesti_code_kernels_for(nesti_isa isa);

#endif
