#include "rank/cpu/scan/morsels.h"

enum {
  MORSEL_ROWS = 1 << 15,
  MORSELS_PER_WORKER = 8 /* At least. */
};

void nesti_cut_morsels(const nesti_ranker *ranker, int64_t workers, nesti_morsels *morsels) {
  const int64_t count =
      workers * nesti_max(ranker->query->row_count / MORSEL_ROWS / workers, MORSELS_PER_WORKER);
  *morsels = (nesti_morsels){.ranker = ranker, .count = count, .most_for_one = count};
}

bool nesti_take_morsel(nesti_morsels *morsels, nesti_morsel *morsel) {
  if (morsel->taken == morsels->most_for_one || nesti_ranker_halted(morsels->ranker)) {
    return false;
  }
  const int64_t rows = morsels->ranker->query->row_count;
  const int64_t count = morsels->count;
  const int64_t turn = atomic_fetch_add_explicit(&morsels->taken, 1, memory_order_relaxed);
  if (turn >= count) {
    return false;
  }
  const int64_t slice = morsels->backwards ? count - 1 - turn : turn;
  *morsel = (nesti_morsel){nesti_slice_begin(rows, count, slice),
                           nesti_slice_begin(rows, count, slice + 1), morsel->taken + 1};
  return true;
}
