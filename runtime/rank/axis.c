/* nest_rank_axis. On the CPU, each of many lines is ranked by one worker, straight into the output
 * (cpu/lines.c). Otherwise the lines' numbers become the key of an ordinary ranking. */
#include "core/job.h"
#include "cpu/job_for.h"
#include "rank/backends.h"
#include "rank/cut.h"
#include "rank/measure.h"
#include "rank/ordered_dictionary.h"
#include "rank/placement.h"
#include "rank/temporary.h"

enum {
  SLICE_ROWS = 1 << 16,
  LONGEST_CACHED_LINE = 1 << 16
};

typedef struct axis_request {
  nest_query query;
  nesti_lines lines;
} axis_request;

typedef struct numbering {
  nesti_line_args args;
  int64_t rows;
} numbering;

static void number_slice(void *context, int64_t slice, int worker) {
  (void)worker;
  const numbering *pass = context;
  const int64_t end = nesti_min((slice + 1) * SLICE_ROWS, pass->rows);
  for (int64_t row = slice * SLICE_ROWS; row < end; row++) {
    pass->args.lines[row] = nesti_line_of(pass->args.axis, row);
  }
}

static nest_status number_lines(nest_run *job, nest_axis axis, int64_t rows, nesti_temporary *key,
                                nest_error *error) {
  const nest_status status = nesti_temporary_take(job->runtime, key, error);
  if (status != NEST_OK) {
    return status;
  }
  numbering pass = {{axis, key->address}, rows};
  return key->memory == NEST_MEMORY_HOST
             ? nesti_job_for(job, (rows - 1) / SLICE_ROWS + 1, number_slice, &pass, error)
             : nesti_run_device_task(job, "nesti_rank_number_lines", rows, &pass.args,
                                     sizeof pass.args, error);
}

static nest_status rank_by_key(nest_run *job, nest_query query, const nesti_lines *lines,
                               bool on_cuda, nest_error *error) {
  const int64_t rows = query.row_count;
  nesti_temporary numbers = {.memory = on_cuda ? NEST_MEMORY_DEVICE : NEST_MEMORY_HOST,
                             .bytes = (size_t)rows * sizeof(int64_t)};
  query.key_count = lines->axis.length < rows;
  nest_status status =
      query.key_count ? number_lines(job, lines->axis, rows, &numbers, error) : NEST_OK;
  query.keys = &(nest_column){
      .type = NEST_INT64, .memory = numbers.memory, .length = rows, .values = numbers.address};
  query.flags = lines->measure.kind != NEST_MEASURE_RANK && query.k < rows ? NEST_WITH_SIZES : 0;
  nesti_result *result = NULL;
  if (status == NEST_OK) {
    status = nesti_rank_placed(job, &query, on_cuda, &result, error);
  }
  nesti_temporary_free(job->runtime, &numbers);
  if (status == NEST_OK) {
    nesti_measure_args args = {result->ranking, lines->measure, lines->out, true};
    status = nesti_write_measures(job, &args, error);
  }
  nesti_result_destroy(&result);
  return status;
}

static nest_status rank_lines(nest_run *job, const nest_query *query, const nesti_lines *lines,
                              nest_error *error) {
  if (nesti_is_placed_on_cuda(job->runtime, query)) {
    const nest_status status = rank_by_key(job, *query, lines, true, error);
    if (!nesti_turns_to_cpu(job->runtime, query, status)) {
      return status;
    }
  }
  return lines->axis.length > LONGEST_CACHED_LINE
             ? rank_by_key(job, *query, lines, false, error)
             : nesti_rank_lines_on_cpu(job, query, lines, error);
}

static nest_status axis_job(nest_run *job, void *context, nest_error *error) {
  const axis_request *request = context;
  nest_status status = nesti_query_check_data(job, &request->query, error);
  if (status != NEST_OK) {
    return status;
  }
  nesti_replaced_query replaced;
  status = nesti_replace_ordered_dictionaries(job, &request->query, &replaced, error);
  if (status == NEST_OK) {
    status = rank_lines(job, &replaced.query, &request->lines, error);
  }
  nesti_replaced_query_free(&replaced);
  return status;
}

static const char *axis_fault(const nest_query *query, nest_axis axis) {
  if (query->key_count > 0) {
    return "the lines are the groups, so the query must have no keys";
  }
  const int64_t least = query->row_count > 0;
  if (axis.length < least || axis.step < least) {
    return "the axis needs a length and a step of at least 1";
  }
  const bool divides = query->row_count == 0 || (query->row_count % axis.length == 0 &&
                                                 query->row_count / axis.length % axis.step == 0);
  return divides ? NULL : "the table's rows are not a multiple of the axis's length times its step";
}

nest_status nest_rank_axis(nest_runtime *runtime, const nest_query *query, nest_axis axis,
                           nest_measure measure, double *out, nest_error *error) {
  if (!runtime || !query) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "the runtime or the query is NULL");
  }
  axis_request request = {.lines = {axis, measure, out}};
  const nest_query *checked = &request.query;
  nest_status status = nesti_query_check(runtime, query, &request.query, error);
  if (status != NEST_OK) {
    return status;
  }
  const char *fault = axis_fault(checked, axis);
  if (fault) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "%s", fault);
  }
  status =
      nesti_check_measure(runtime, measure, out, checked->row_count, checked->result_memory, error);
  return status == NEST_OK && checked->row_count > 0
             ? nesti_job_run(runtime, "nest_rank_axis", axis_job, &request, error)
             : status;
}
