#include "example.h"

static void run_example(void) {
  const double values[] = {1, 3, 2, 2, 4};
  const int64_t offsets[] = {0, 2, 5};
  normalise_args args;
  UPLOAD(args.values, values);
  UPLOAD(args.offsets, offsets);
  EXECUTE(normalise, 2, args);
  EXPECT(double, args.values, 0.25, 0.75, 0.25, 0.25, 0.5);
}
