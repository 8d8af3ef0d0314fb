/* Where operations begin on the host. */
#include "core/error.h"
#include "core/runtime.h"
#include "ops/contracts.h"

#include <string.h>

static nest_status check_pointers(nest_runtime *runtime, const nesti_survey *survey,
                                  nest_error *error) {
  nesti_backend *backend = runtime->backend;
  nest_status status = NEST_OK;
  for (int i = 0; i < survey->array_count && status == NEST_OK; i++) {
    const nesti_array *array = &survey->arrays[i];
    /* An empty array may begin where its buffer ends. */
    if (array->bytes != 0) {
      status = backend->table->check_pointer(backend, array->begin, array->name, error);
    }
  }
  return status;
}

/* Checks the caller's struct, which may be of a later version. */
static nest_status prepare(nest_runtime *runtime, nest_call *call, nesti_op_kind kind, size_t size,
                           const char *type_name, nest_error *error) {
  size_t given_size = 0;
  memcpy(&given_size, call->detail.args, sizeof given_size);
  if (given_size < size || given_size > NEST_MAX_ARGS_BYTES) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "a %s is NULL, or its size field is %zu; set that to the struct's size",
                      type_name, given_size);
  }
  nesti_op op = {.kind = kind};
  const nest_status status =
      nesti_read_sized(&op.as, size, size, call->detail.args, type_name, error);
  if (status != NEST_OK) {
    return status;
  }
  nesti_survey survey;
  nesti_survey_op(&survey, &op, false);
  if (survey.fault[0]) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "in a %s, %s%s%s", type_name, survey.fault[0],
                      survey.fault[1], survey.fault[2]);
  }
  memcpy(call->detail.args, &op.as, size);
  call->detail.args_bytes = size;
  call->grid = nest_grid_1d(1);
  call->grid.scratch_bytes = survey.scratch_bytes + NESTI_THREAD_SCRATCH_BYTES;
  return check_pointers(runtime, &survey, error);
}

/* Copies as much as the caller's struct says that it has, or else just what it says. */
static nest_call make_call(const char *name, const nesti_cpu_kind *cpu, const void *args) {
  size_t size = 0;
  if (args) {
    memcpy(&size, args, sizeof size);
  }
  if (size < sizeof size || size > NEST_MAX_ARGS_BYTES) {
    return nesti_make_call(name, cpu, nest_grid_1d(1), &size, sizeof size);
  }
  return nesti_make_call(name, cpu, nest_grid_1d(1), args, size);
}

#define DEFINE_CALL(name)                                                                          \
  static nest_status prepare_##name(nest_runtime *runtime, nest_call *call, nest_error *error) {   \
    return prepare(runtime, call, NESTI_OP_##name, sizeof(nest_##name##_args),                     \
                   "nest_" #name "_args", error);                                                  \
  }                                                                                                \
  nest_call nest_##name##_call(const nest_##name##_args *args) {                                   \
    nest_call call = make_call("nest_" #name, &nesti_cpu_of_nest_##name, args);                    \
    call.detail.prepare = prepare_##name;                                                          \
    return call;                                                                                   \
  }

NESTI_EACH_OP(DEFINE_CALL)
