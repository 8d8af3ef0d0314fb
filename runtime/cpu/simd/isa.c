#include "cpu/simd/isa.h"

#ifdef __x86_64__
#define HAS(feature) __builtin_cpu_supports(feature)

/* The lists are what Highway lets the compiler use for its targets AVX2 and AVX3_DL, but for three
 * that no kernel may use: F16C and VAES, which Clang 14 cannot test for, and AVX-VNNI, which
 * Highway 1.0.3 allows although Ice Lake and Zen 4 lack it. */
nesti_isa nesti_best_isa(void) {
  if (!(HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("fma") && HAS("aes") && HAS("pclmul"))) {
    return NESTI_ISA_BASELINE;
  }
  if (!(HAS("avx512f") && HAS("avx512vl") && HAS("avx512dq") && HAS("avx512bw") &&
        HAS("avx512cd") && HAS("avx512vbmi") && HAS("avx512vbmi2") && HAS("avx512vnni") &&
        HAS("avx512bitalg") && HAS("avx512vpopcntdq") && HAS("vpclmulqdq") && HAS("gfni"))) {
    return NESTI_ISA_AVX2;
  }
  return NESTI_ISA_AVX512;
}
#else
nesti_isa nesti_best_isa(void) {
  return NESTI_ISA_BASELINE;
}
#endif
