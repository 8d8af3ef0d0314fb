#include "core/error.h"
#include "ops/rank/query.h"

nest_status nesti_rank_on_device(nest_run *job, const nest_query *query, nesti_result **result,
                                 nest_error *error) {
  (void)job, (void)query, (void)result;
  return NESTI_FAIL(error, NEST_ERROR_UNSUPPORTED, "this build cannot rank on CUDA");
}
