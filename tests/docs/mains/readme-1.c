#include "example.h"

#include <string.h>

static void run_example(void) {
  const int dates[] = {1, 1, 1, 2, 2};
  const double prices[] = {3, 9, 5, 7.5, 8};
  const int64_t expected[] = {1, 2, 4, 3};
  nest_ranking *best;
  check(best_two(runtime, dates, prices, COUNT(dates), &best, &e));
  if (best->row_count != COUNT(expected) || memcmp(best->rows, expected, sizeof expected) != 0) {
    errx(1, "the wrong rows were kept");
  }
  nest_ranking_destroy(best);
}
