#include "example.h"

static void run_example(void) {
  const float x[] = {1, 2, 4, 8};
  const int count[] = {3};
  total_args args;
  UPLOAD(args.x, x);
  UPLOAD(args.count, count);
  ALLOC(args.total, 1);
  EXECUTE(total, 1, args);
  EXPECT(float, args.total, 7);
}
