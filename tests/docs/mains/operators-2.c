#include "example.h"

/* So many windows that scratch taken for each would pass what the task declares. */
enum {
  LENGTH = 60
};

/* One series rises by 1 and the other falls by 2, so a window's mean is that of its ends. */
static void run_example(void) {
  double series[2 * LENGTH];
  for (int i = 0; i < LENGTH; i++) {
    series[i] = i;
    series[LENGTH + i] = -2 * i;
  }
  series[5] = 1000; /* The first two windows drop this, and also their least value. */
  smooth_args args = {NULL, LENGTH, NULL};
  UPLOAD(args.series, series);
  ALLOC(args.means, COUNT(series));
  EXECUTE(smooth, 2, args);
  EXPECT(double, args.means, (190 - 5 - 0) / 18.0, (210 - 5 - 1) / 18.0);
  EXPECT(double, args.means + LENGTH - WINDOW - 1, 48.5, 49.5, 0);
  EXPECT(double, args.means + LENGTH, -19, -21, -23);
}
