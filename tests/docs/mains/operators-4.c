#include "example.h"

enum {
  SMALL_ROWS = 6,
  ROWS = SMALL_ROWS + 301 /* The last group needs a block, and scratch for its sort. */
};

static void run_example(void) {
  int64_t keys[ROWS] = {5, 6, 5, -7, 5, 6};
  double prices[ROWS] = {2, 2, 9, 8, 4, 3};
  for (int row = SMALL_ROWS; row < ROWS; row++) {
    keys[row] = 9;
    prices[row] = row * 2 % 301; /* Each of 0 to 300. */
  }
  table_args args = {NULL, NULL, ROWS, NULL, NULL, NULL, NULL};
  UPLOAD(args.keys, keys);
  UPLOAD(args.prices, prices);
  ALLOC(args.rows, args.count);
  ALLOC(args.offsets, args.count + 1);
  ALLOC(args.group_count, 1);
  ALLOC(args.medians, args.count);
  EXECUTE(median_by_key, 1, args);
  EXPECT(int64_t, args.group_count, 4);
  EXPECT(double, args.medians, 8, 4, 2.5, 150);
}
