/* Makes the library choose no later instruction set than the number in NESTRT_TEST_ISA. */
#include "cpu/simd/isa.h"

#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
nesti_isa __real_nesti_best_isa(void);
nesti_isa __wrap_nesti_best_isa(void);

nesti_isa __wrap_nesti_best_isa(void) {
  const char *text = getenv("NESTRT_TEST_ISA");
  if (!text) {
    abort();
  }
  const nesti_isa latest = (nesti_isa)strtol(text, NULL, 10);
  const nesti_isa best = __real_nesti_best_isa();
  return best < latest ? best : latest;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
