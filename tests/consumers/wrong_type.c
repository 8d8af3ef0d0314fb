/* Must not compile, even without nvcc: a spawn's argument has the wrong type. */
#include <nestrt/nestrt.h>

typedef struct wrong_args {
  int *whole;
  double *real;
} wrong_args;

NEST_TASK(confuse, wrong_args, NEST_THREAD) {
  /* NOLINTNEXTLINE(clang-diagnostic-incompatible-pointer-types): the mistake under test. */
  NEST_SPAWN(t, confuse, 0, .whole = args->real);
}
