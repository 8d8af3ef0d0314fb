// vqsort is compiled from its headers, so that no program or package needs Highway's libraries.
#include "ops/cpu/words.h"

#include "cpu/simd/targets.h"

#include <algorithm>

#define VQSORT_ONLY_STATIC 1 // Nothing of the library.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/words.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/sort/traits-inl.h>
#include <hwy/contrib/sort/vqsort-inl.h>

#ifndef NESTI_HAS_WORD_SORTS // This file is read once for each instruction set.
#define NESTI_HAS_WORD_SORTS
struct nesti_word_sorts {
  void (*of_32_bits)(uint32_t *words, size_t count);
  void (*of_64_bits)(uint64_t *words, size_t count);
};
#endif

HWY_BEFORE_NAMESPACE();
namespace {
namespace HWY_NAMESPACE {

template <typename Word>
void sort(Word *words, size_t count) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  std::sort(words, words + count);
#elif HWY_MAJOR == 1 && HWY_MINOR == 0 && HWY_PATCH < 5
  // The steps of these releases' Sort, which would get its seed from the library.
  namespace vq = hwy::HWY_NAMESPACE::detail;
  if (count < 2) {
    return;
  }
  HWY_ALIGN Word buffer[hwy::SortConstants::BufNum<Word>(HWY_LANES(Word))] = {};
  vq::Generator random((reinterpret_cast<uintptr_t>(words) ^ count) * 0x9E3779B97F4A7C15);
  vq::Recurse(hwy::HWY_NAMESPACE::SortTag<Word>(),
              vq::SharedTraits<vq::TraitsLane<vq::OrderAscending<Word>>>(), words, words + count,
              count, buffer, random, 2 * hwy::CeilLog2(count) + 4);
#else
  hwy::HWY_NAMESPACE::VQSortStatic(words, count, hwy::SortAscending());
#endif
}

const nesti_word_sorts sorts = {sort<uint32_t>, sort<uint64_t>};

} // namespace HWY_NAMESPACE
} // namespace
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void nesti_sort_words32(uint32_t *words, int64_t count) {
  NESTI_FOR_ISA(nesti_best_isa(), sorts)->of_32_bits(words, static_cast<size_t>(count));
}

void nesti_sort_words64(uint64_t *words, int64_t count) {
  NESTI_FOR_ISA(nesti_best_isa(), sorts)->of_64_bits(words, static_cast<size_t>(count));
}
#endif
