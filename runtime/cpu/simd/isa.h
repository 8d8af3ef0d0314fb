/* The instruction sets that the innermost loops are compiled for. One is chosen at run time. */
#ifndef NESTRT_CPU_SIMD_ISA_H
#define NESTRT_CPU_SIMD_ISA_H

#ifdef __cplusplus
#define NESTI_EXTERN_C extern "C"
#else
#define NESTI_EXTERN_C
#endif

/* Each includes those before it. */
typedef enum nesti_isa {
  NESTI_ISA_BASELINE, /* What the compiler assumes of every processor. On Arm, that is NEON. */
  NESTI_ISA_AVX2,
  /* As of Ice Lake and Zen 4. Older processors lower their clock for AVX-512, and get AVX2. */
  NESTI_ISA_AVX512,
  NESTI_ISA_COUNT
} nesti_isa;

/* The best one that this processor has. */
NESTI_EXTERN_C nesti_isa nesti_best_isa(void);

#endif
