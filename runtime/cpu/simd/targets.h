/* Included before Highway by each file that it compiles once for every instruction set in isa.h.
 * Only Highway's headers are used, so these files need neither its library nor that of C++. */
#ifndef NESTRT_CPU_SIMD_TARGETS_H
#define NESTRT_CPU_SIMD_TARGETS_H

#define HWY_IS_DEBUG_BUILD 0 /* Its assertions abort. */
#define HWY_WANT_AVX3_DL
#ifdef __x86_64__
#define HWY_DISABLED_TARGETS (~(HWY_AVX3_DL | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#else
/* The kernels keep vectors in arrays, which SVE's do not allow. */
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define HWY_COMPILE_ONLY_STATIC
#endif

#include "cpu/simd/isa.h"

#include <stdint.h>

/* Widens the bits of a comparison's mask. GCC 12 can merge that step into an AVX-512 comparison,
 * spill only the mask's own bytes, and reload the wider number with garbage above them. The empty
 * statement keeps the two apart. */
template <typename Bits>
static inline __attribute__((always_inline)) uint64_t nesti_widen_mask(Bits bits) {
  __asm__("" : "+r"(bits));
  return bits;
}

/* The address of the object `name` that was compiled for `isa`. */
#define NESTI_FOR_ISA(isa, name)                                                                   \
  nesti_first_built((isa), &HWY_STATIC_DISPATCH(name), HWY_CHOOSE_AVX2(name),                      \
                    HWY_CHOOSE_AVX3_DL(name))

/* A form is null if the compiler does not build it, or builds only a better one. */
template <typename Table, typename Avx2, typename Avx512>
static const Table *nesti_first_built(nesti_isa isa, const Table *baseline, Avx2 avx2,
                                      Avx512 avx512) {
  const Table *const forms[NESTI_ISA_COUNT] = {baseline, avx2, avx512};
  int index = isa;
  while (!forms[index]) {
    index--;
  }
  return forms[index];
}

#endif
