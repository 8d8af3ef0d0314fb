/* A short cut for CPU workers: the node that a worker would pop next runs where it is freed, with
 * no visit to the deque. It halves the cost of a small node. */
#ifndef NESTRT_GRAPH_IN_PLACE_H
#define NESTRT_GRAPH_IN_PLACE_H

#include "cpu/execute.h"
#include "cpu/records.h"

#include <string.h>

/* Whether a call is of one instance, with nothing to allocate or admit. */
static inline bool nesti_fits_in_place(const nest_call *call) {
  const nest_grid one = nest_grid_1d(1);
  const nesti_cpu_kind *kind = call->detail.cpu;
  return kind && kind->needs.scratch_bytes < NESTI_NOTABLE_SCRATCH_BYTES &&
         call->detail.args_bytes <= NESTI_RECORD_ARGS_BYTES &&
         memcmp(&call->grid, &one, sizeof one) == 0;
}

/* The calling thread's worker, if it may take short cuts. */
static inline nesti_cpu_worker *nesti_worker_for_short_cuts(void) {
  nesti_cpu_worker *worker = nesti_current_worker;
  return worker && !worker->pool->is_watched ? worker : NULL;
}

static inline bool nesti_works_for(const nesti_cpu_worker *worker, const nest_run *family) {
  return worker && atomic_load_explicit(&worker->family, memory_order_relaxed) == family;
}

/* Returns true if the call is done, with all its descendants. Otherwise the last of them calls
 * nesti_run_finish. */
static inline bool nesti_run_in_place(nesti_cpu_worker *worker, nest_run *run,
                                      const nest_call *call) {
  worker->fast.run = run;
  nesti_record *root = nesti_cpu_take_record(&worker->fast, call->detail.cpu, NULL);
  if (!root) {
    return true;
  }
  memcpy(root->args.bytes, call->detail.args, call->detail.args_bytes);
  return nesti_cpu_settle(&worker->fast, root, root->kind->run_one(&worker->fast, root));
}

#endif
