// Needs nothing of the C++ library, so that plain C programs can link it.
#include "ops/cpu/words.h"

#include <hwy/contrib/sort/vqsort.h>

namespace {

template <typename Word>
void sort_words(Word *words, int64_t count) {
  const hwy::Sorter sorter;
  sorter(words, static_cast<size_t>(count), hwy::SortAscending());
}

} // namespace

void nesti_sort_words32(uint32_t *words, int64_t count) {
  sort_words(words, count);
}

void nesti_sort_words64(uint64_t *words, int64_t count) {
  sort_words(words, count);
}
