#include "rank/measure.h"

#include "core/error.h"
#include "core/job.h"
#include "core/runtime.h"
#include "cpu/job_for.h"
#include "rank/backends.h"

enum {
  SLICE_ROWS = 1 << 16,
  ROWS_AHEAD = 32 /* A ranking's rows lie anywhere in the table, so their places are prefetched. */
};

static void blank_slice(void *context, int64_t slice, int worker) {
  (void)worker;
  const nesti_measure_args *args = context;
  const int64_t end = nesti_min((slice + 1) * SLICE_ROWS, args->ranking.table_rows);
  for (int64_t row = slice * SLICE_ROWS; row < end; row++) {
    args->out[row] = nesti_no_measure();
  }
}

static void measure_slice(void *context, int64_t slice, int worker) {
  (void)worker;
  const nesti_measure_args args = *(const nesti_measure_args *)context;
  const nest_ranking *ranking = &args.ranking;
  int64_t at = slice * SLICE_ROWS;
  const int64_t end = nesti_min(at + SLICE_ROWS, ranking->row_count);
  for (int64_t group = nesti_last_at_most(ranking->offsets, ranking->group_count, at); at < end;
       group++) {
    const nesti_group_measure measure =
        nesti_measure_for(args.measure, nesti_rank_count(ranking, group));
    for (const int64_t stop = nesti_min(end, ranking->offsets[group + 1]); at < stop; at++) {
      if (args.is_aligned && at + ROWS_AHEAD < end) {
        __builtin_prefetch(args.out + ranking->rows[at + ROWS_AHEAD], 1);
      }
      args.out[args.is_aligned ? ranking->rows[at] : at] =
          nesti_measure_of(measure, ranking->ranks[at]);
    }
  }
}

/* Runs one step over `count` rows, where the ranking lies. */
static nest_status run_step(nest_run *job, nesti_measure_args *args, int64_t count,
                            nesti_loop_body on_host, const char *on_device, nest_error *error) {
  if (count == 0) {
    return NEST_OK;
  }
  return args->ranking.memory == NEST_MEMORY_HOST
             ? nesti_job_for(job, (count - 1) / SLICE_ROWS + 1, on_host, args, error)
             : nesti_run_device_task(job, on_device, count, args, sizeof *args, error);
}

nest_status nesti_write_measures(nest_run *job, void *context, nest_error *error) {
  nesti_measure_args *args = context;
  const nest_ranking *ranking = &args->ranking;
  const bool has_gaps = args->is_aligned && ranking->row_count < ranking->table_rows;
  const nest_status status = run_step(job, args, has_gaps ? ranking->table_rows : 0, blank_slice,
                                      "nesti_rank_blank", error);
  return status == NEST_OK
             ? run_step(job, args, ranking->row_count, measure_slice, "nesti_rank_measure", error)
             : status;
}

nest_status nesti_check_measure(nest_runtime *runtime, nest_measure measure, const double *out,
                                int64_t count, nest_memory memory, nest_error *error) {
  if ((unsigned)measure.kind > NEST_MEASURE_NTILE) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "the measure's kind is not a nest_measure_kind");
  }
  if (measure.kind == NEST_MEASURE_NTILE ? measure.buckets < 1 : measure.buckets != 0) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "buckets must be at least 1 for NEST_MEASURE_NTILE, and otherwise 0");
  }
  if (count == 0) {
    return NEST_OK;
  }
  if (!out || (uintptr_t)out % sizeof *out != 0) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "out is NULL or not aligned");
  }
  if (memory == NEST_MEMORY_HOST) {
    nesti_settle_if_cuda_is_in_use(runtime);
    return runtime->backend->table->check_host_pointer(runtime->backend, out, "out", error);
  }
  if (!nesti_is_cuda(runtime)) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "the ranking is in device memory, but the runtime is on the CPU");
  }
  return runtime->backend->table->check_pointer(runtime->backend, out, "out", error);
}

static nest_status measure_ranking(nest_runtime *runtime, const nest_ranking *ranking,
                                   nesti_measure_args args, nest_error *error) {
  if (!runtime || !ranking) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "the runtime or the ranking is NULL");
  }
  const int64_t count = args.is_aligned ? ranking->table_rows : ranking->row_count;
  const nest_status status =
      nesti_check_measure(runtime, args.measure, args.out, count, ranking->memory, error);
  if (status != NEST_OK) {
    return status;
  }
  if (args.measure.kind != NEST_MEASURE_RANK && ranking->is_cut && !ranking->rank_counts) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "percentiles and buckets need the groups' sizes: with a k, rank with the "
                      "flag NEST_WITH_SIZES");
  }
  args.ranking = *ranking;
  return nesti_job_run(runtime, args.is_aligned ? "nest_ranking_align" : "nest_ranking_measure",
                       nesti_write_measures, &args, error);
}

nest_status nest_ranking_measure(nest_runtime *runtime, const nest_ranking *ranking,
                                 nest_measure measure, double *out, nest_error *error) {
  return measure_ranking(runtime, ranking, (nesti_measure_args){.measure = measure, .out = out},
                         error);
}

nest_status nest_ranking_align(nest_runtime *runtime, const nest_ranking *ranking,
                               nest_measure measure, double *out, nest_error *error) {
  const nesti_measure_args args = {.measure = measure, .out = out, .is_aligned = true};
  return measure_ranking(runtime, ranking, args, error);
}
