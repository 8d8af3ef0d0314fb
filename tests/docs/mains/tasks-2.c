#include "example.h"

static void run_example(void) {
  const double x[] = {3, -2, 5, -2};
  moments_args args = {NULL, COUNT(x), NULL};
  UPLOAD(args.x, x);
  ALLOC(args.result, 1);
  EXECUTE(find_moments, 1, args);
  EXPECT(double, &args.result->sum, 4);
  EXPECT(double, &args.result->squares, 42);
  EXPECT(int64_t, &args.result->least_at, 1);
}
