#include "ops/rank/cpu.h"

#include "core/error.h"

nest_status nesti_rank_on_cpu(nest_run *job, const nest_query *query, nesti_rank_probe *probe,
                              nesti_result **result, nest_error *error) {
  (void)job, (void)query, (void)probe, (void)result;
  return NESTI_FAIL(error, NEST_ERROR_UNSUPPORTED, "this build cannot rank on the CPU");
}
