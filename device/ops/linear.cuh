/* What the team-scope and the device-wide reductions and selections have in common. */
#ifndef NESTRT_DEVICE_OPS_LINEAR_CUH
#define NESTRT_DEVICE_OPS_LINEAR_CUH

#include "ops/primitives.h"

/* What a reduction carries: a sum, or the sort key and the position of the best value so far. */
struct nesti_tally {
  uint64_t bits;
  int64_t index;
};

/* Positions settle ties, so tallies may be combined in any order. */
static inline __host__ __device__ nesti_tally nesti_better(nesti_tally a, nesti_tally b) {
  return b.bits < a.bits || (b.bits == a.bits && b.index < a.index) ? b : a;
}

/* Writes a kept position, and its value, to the given place in the outputs. */
struct nesti_keep {
  nesti_select_job job;

  __host__ __device__ void operator()(int64_t place, int64_t position) const {
    if (job.out) {
      nesti_store(job.type, job.out, place, nesti_load(job.type, job.in, position));
    }
    if (job.indices) {
      job.indices[place] = job.first_index + position;
    }
  }
};

#endif
