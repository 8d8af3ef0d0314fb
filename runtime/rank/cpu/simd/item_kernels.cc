#include "rank/cpu/simd/item_kernels.h"

#include "rank/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rank/cpu/simd/item_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace {
namespace HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void widen_range(const uint64_t *codes, int count, uint64_t *min, uint64_t *max) {
  for (int i = 0; i < count; i++) {
    *min = codes[i] < *min ? codes[i] : *min;
    *max = codes[i] > *max ? codes[i] : *max;
  }
}

const nesti_item_kernels kernels = {.widen_range = widen_range};

} // namespace HWY_NAMESPACE
} // namespace
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const nesti_item_kernels *nesti_item_kernels_for(nesti_isa isa) {
  return NESTI_FOR_ISA(isa, kernels);
}
#endif
