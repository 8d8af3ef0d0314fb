#ifndef NESTRT_RANK_CPU_SIMD_CODE_KERNELS_H
#define NESTRT_RANK_CPU_SIMD_CODE_KERNELS_H

#include "rank/cpu/simd/isa.h"

#include <stdint.h>

typedef struct nesti_code_kernels {
  /* Widens [*min, *max] to hold the codes. */
  void (*widen_range)(const uint64_t *codes, int count, uint64_t *min, uint64_t *max);
} nesti_code_kernels;

NESTI_EXTERN_C const nesti_code_kernels *nesti_code_kernels_for(nesti_isa isa);

#endif
