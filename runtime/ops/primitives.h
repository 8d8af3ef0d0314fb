/* The primitives, which are all that a back end provides for the operators: sort, reduce, scan,
 * select, scatter and histogram, each at team scope and at grid scope. Everything else, groups
 * included, is built on these.
 *
 * NESTI_DECLARE_BODIES(result, name, params) declares name_cpu, which is defined in cpu/, and
 * name_cuda, which is defined in device/ops. Their parameters have been validated. The same
 * parameters give the same bits on every run. elements.h says what values mean. */
#ifndef NESTRT_OPS_PRIMITIVES_H
#define NESTRT_OPS_PRIMITIVES_H

#include "ops/elements.h"

/* Begins the definition of such a function's body for the back end that is being compiled for:
 * name_cuda under nvcc, and else name_cpu. */
#ifdef __CUDACC__
#define NESTI_PORTABLE_BODY(result, name) extern "C" __device__ result name##_cuda
#else
#define NESTI_PORTABLE_BODY(result, name) result name##_cpu
#endif

enum {
  /* Operations and groups with more values than this run at grid scope. */
  NESTI_MOST_FOR_BLOCK = NEST_ON_DEVICE ? 4096 : 32768
};

/* A stable sort by nesti_sort_key. */
typedef struct nesti_sort_params {
  const void *in;
  void *out; /* NULL, `in`, or another array. It gets the values' own bits. */
  /* NULL, or gets first_index + where each result was. It and `out` are not both NULL. */
  void *indices;
  int64_t count;
  int64_t first_index;
  /* From 1 to `count`: the outputs get only this many results, and have room for no more. A sort
   * in place needs them all. */
  int64_t needed;
  nest_type type;
  bool descending;
  bool has_short_indices;
} nesti_sort_params;

typedef struct nesti_reduce_params {
  nesti_values values;
  void *out;   /* NULL, or gets one result through nesti_store_result. */
  void *index; /* NULL, or gets first_index + where the first least or greatest value is. */
  int64_t first_index;
  nest_type out_type;
  bool has_short_indices;
} nesti_reduce_params;

typedef struct nesti_scan_params {
  nesti_values values;
  void *out; /* May be the input. It gets results through nesti_store_result. */
  /* The partial result of what came before. At grid scope it must be nesti_no_partial. */
  uint64_t start;
  nest_type out_type;
  bool exclusive;
} nesti_scan_params;

/* Each output may be NULL, and has room only for what is kept. */
typedef struct nesti_select_params {
  const uint8_t *mask;
  const void *in; /* With `type`, only for `out`. */
  void *out;
  void *indices;      /* Gets first_index + the positions. */
  int64_t *out_count; /* Written only at grid scope. */
  int64_t count;
  int64_t first_index;
  nest_type type;
  bool has_short_indices;
} nesti_select_params;

/* Every index is within `out`. The last value for each stays. */
typedef struct nesti_scatter_params {
  const void *in;
  const void *indices;
  void *out;
  int64_t count;
  int64_t out_length;
  nest_type type;
  bool has_short_indices;
} nesti_scatter_params;

/* Adds to `counts`, which have been cleared. bins.h says which bin a value is in. */
typedef struct nesti_histogram_params {
  const void *in;
  int64_t *counts;
  int64_t count;
  int64_t bins;
  double lower;
  double upper;
  nest_type type;
} nesti_histogram_params;

/* ---- Team scope ----
 *
 * The caller is a thread, a warp or a block; inside a team loop, one lane works alone. Each
 * function begins and ends with a barrier, and gives every lane the same result. Arrays may lie in
 * any memory, and counts may be 0 or huge. Only the sort takes scratch, and it releases that. */

/* False if there was no scratch. Its count is at least 1. */
NESTI_DECLARE_BODIES(bool, nesti_team_sort, nesti_sort_params)
/* Returns the partial result of `start` and all the values. */
NESTI_DECLARE_BODIES(uint64_t, nesti_team_scan, nesti_scan_params)
/* Returns how many are kept. */
NESTI_DECLARE_BODIES(int64_t, nesti_team_select, nesti_select_params)
/* Always true. */
NESTI_DECLARE_BODIES(bool, nesti_team_scatter, nesti_scatter_params)
/* False if a value is no bin's number, and the run has failed. */
NESTI_DECLARE_BODIES(bool, nesti_team_histogram, nesti_histogram_params)
/* nesti_team_reduce is declared in nestrt/detail/team.h. */

/* ---- Grid scope ----
 *
 * Any team calls these, outside team loops, with a count of at least 1. They spawn the work, with
 * at most NESTI_GRID_SCOPE_SPAWNS spawns, and may take scratch and begin stages. They do not read
 * the arrays, which an earlier stage may have yet to write. False if there was no scratch. */

enum {
  NESTI_GRID_SCOPE_SPAWNS = 8
};

NESTI_DECLARE_BODIES(bool, nesti_grid_sort, nesti_sort_params)
NESTI_DECLARE_BODIES(bool, nesti_grid_reduce, nesti_reduce_params)
NESTI_DECLARE_BODIES(bool, nesti_grid_scan, nesti_scan_params)
NESTI_DECLARE_BODIES(bool, nesti_grid_select, nesti_select_params)
NESTI_DECLARE_BODIES(bool, nesti_grid_scatter, nesti_scatter_params)
NESTI_DECLARE_BODIES(bool, nesti_grid_histogram, nesti_histogram_params)

/* Portable forms of three of them (tiled.c), which a back end's own may call. They run the
 * team-scope primitive on fixed tiles. */
NESTI_DECLARE_BODIES(bool, nesti_tiled_reduce, nesti_reduce_params)
NESTI_DECLARE_BODIES(bool, nesti_tiled_scan, nesti_scan_params)
NESTI_DECLARE_BODIES(bool, nesti_tiled_select, nesti_select_params)

/* ---- Scratch: bounds for either back end, descendants included ---- */

NESTI_INLINE int64_t nesti_team_sort_bytes(int64_t count) {
  return count <= NESTI_MOST_FOR_THREAD ? 0 : 32 * count + 256;
}

NESTI_INLINE int64_t nesti_grid_sort_bytes(nest_type type, int64_t count) {
  return (nesti_element_bytes(type) == 8 ? 34 : 26) * count + (1 << 20);
}

/* On the GPU, a scatter at grid scope has a table with this many 64-bit slots. */
NESTI_INLINE int64_t nesti_scatter_slots(int64_t count, int64_t out_length) {
  return nesti_lesser(out_length, 2 * count);
}

/* On the CPU, a histogram at grid scope is counted in up to this many parts. Each but the first has
 * its own counts in scratch, which is worth it only for several values a bin. */
NESTI_INLINE int64_t nesti_histogram_parts(int64_t count, int64_t bins) {
  return 1 + nesti_lesser(count / (2 * bins + (1 << 14)), 255);
}

/* For a reduce, a scan or a select at grid scope. */
NESTI_INLINE int64_t nesti_grid_pass_bytes(int64_t count) {
  return count / 8 + (1 << 16);
}

#endif
