/* The operators' `_call` functions, which make a nest_call for the host to launch. */
#include "ops/calls.h"

#include "core/error.h"
#include "core/runtime.h"
#include "ops/contracts.h"

#include <string.h>

/* An operator's task, and the struct that the caller fills in for it. */
typedef struct args_type {
  const char *task;
  const char *name;
  size_t size;
  size_t first_size; /* In the first release that had it. */
} args_type;

/* `first_end` is the field that was last at the struct's first release. */
#define ARGS_TYPE(task, type, first_end)                                                           \
  { #task, #type, sizeof(type), NESTI_SIZE_THROUGH(type, first_end) }

static const args_type args_types[] = {
    [NESTI_OP_REDUCE] = ARGS_TYPE(nest_reduce, nest_reduce_args, reserved),
    [NESTI_OP_SCAN] = ARGS_TYPE(nest_scan, nest_scan_args, exclusive),
    [NESTI_OP_REDUCE_BY_KEY] = ARGS_TYPE(nest_reduce_by_key, nest_reduce_by_key_args, out_count),
    [NESTI_OP_SELECT] = ARGS_TYPE(nest_select, nest_select_args, out_count),
    [NESTI_OP_GATHER] = ARGS_TYPE(nest_gather, nest_gather_args, out),
    [NESTI_OP_SCATTER] = ARGS_TYPE(nest_scatter, nest_scatter_args, out_length),
    [NESTI_OP_HISTOGRAM] = ARGS_TYPE(nest_histogram, nest_histogram_args, upper),
    [NESTI_OP_SORT] = ARGS_TYPE(nest_sort, nest_sort_args, reserved),
    [NESTI_OP_TOP_K] = ARGS_TYPE(nest_top_k, nest_top_k_args, out_offsets),
    [NESTI_OP_UNIQUE] = ARGS_TYPE(nest_unique, nest_unique_args, out_count),
    [NESTI_OP_ISIN] = ARGS_TYPE(nest_isin, nest_isin_args, mask),
    [NESTI_OP_SEARCHSORTED] = ARGS_TYPE(nest_searchsorted, nest_searchsorted_args, indices),
    [NESTI_OP_SPLIT] = ARGS_TYPE(nest_split, nest_split_args, keys),
};

_Static_assert(sizeof(nest_call) == 1168, "its size is part of the binary interface");

nest_status nesti_check_op_pointers(nest_runtime *runtime, const nesti_op_validation *validation,
                                    const char *type_name, nest_error *error) {
  nesti_backend *backend = runtime->backend;
  nest_status status = NEST_OK;
  for (int i = 0; i < validation->array_count && status == NEST_OK; i++) {
    const nesti_op_array *array = &validation->arrays[i];
    /* An empty array may begin where its buffer ends. */
    if (array->bytes != 0) {
      status = backend->table->check_pointer(backend, array->begin, array->name, error);
    }
  }
  if (status != NEST_OK && error) {
    nesti_set_error(error, status, "in a %s, %s", type_name, error->message);
  }
  return status;
}

nest_status nesti_read_op_args(const nest_call *call, void *args, size_t size, size_t first_size,
                               const char *type_name, nest_error *error) {
  size_t given_size = 0;
  memcpy(&given_size, call->detail.args, sizeof given_size);
  if (given_size < first_size || given_size > NEST_MAX_ARGS_BYTES) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "a %s is NULL, or its size field is %zu; set that to the struct's size",
                      type_name, given_size);
  }
  return nesti_read_sized(args, size, first_size, call->detail.args, type_name, error);
}

/* The operator of a call from make_call, which took the call's name from args_types. */
static nesti_op_kind kind_of(const nest_call *call) {
  nesti_op_kind kind = NESTI_OP_REDUCE;
  while (args_types[kind].task != call->detail.name) {
    kind++;
  }
  return kind;
}

/* Called at the launch. Checks the caller's struct, which may be of another version, and declares
 * the scratch that the operation needs. */
static nest_status prepare(nest_runtime *runtime, nest_call *call, nest_error *error) {
  const nesti_op_kind kind = kind_of(call);
  const args_type type = args_types[kind];
  nesti_op op = {.kind = kind};
  const nest_status status =
      nesti_read_op_args(call, &op.as, type.size, type.first_size, type.name, error);
  if (status != NEST_OK) {
    return status;
  }
  nesti_op_validation validation;
  nesti_validate_op(&validation, &op, false);
  if (validation.fault[0]) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "in a %s, %s%s%s", type.name, validation.fault[0],
                      validation.fault[1], validation.fault[2]);
  }
  memcpy(call->detail.args, &op.as, type.size);
  call->detail.args_bytes = type.size;
  call->grid = nest_grid_1d(1);
  call->grid.scratch_bytes = validation.scratch_bytes + NESTI_THREAD_SCRATCH_BYTES;
  return nesti_check_op_pointers(runtime, &validation, type.name, error);
}

nest_call nesti_make_op_call(const char *task, const nesti_cpu_kind *cpu, const void *args) {
  size_t size = 0;
  if (args) {
    memcpy(&size, args, sizeof size);
  }
  const bool is_plausible = size >= sizeof size && size <= NEST_MAX_ARGS_BYTES;
  return nesti_make_call(task, cpu, nest_grid_1d(1), is_plausible ? args : &size,
                         is_plausible ? size : sizeof size);
}

static nest_call make_call(nesti_op_kind kind, const nesti_cpu_kind *cpu, const void *args) {
  nest_call call = nesti_make_op_call(args_types[kind].task, cpu, args);
  call.detail.prepare = prepare;
  return call;
}

nest_call nest_reduce_call(const nest_reduce_args *args) {
  return make_call(NESTI_OP_REDUCE, &nesti_cpu_of_nest_reduce, args);
}

nest_call nest_scan_call(const nest_scan_args *args) {
  return make_call(NESTI_OP_SCAN, &nesti_cpu_of_nest_scan, args);
}

nest_call nest_reduce_by_key_call(const nest_reduce_by_key_args *args) {
  return make_call(NESTI_OP_REDUCE_BY_KEY, &nesti_cpu_of_nest_reduce_by_key, args);
}

nest_call nest_select_call(const nest_select_args *args) {
  return make_call(NESTI_OP_SELECT, &nesti_cpu_of_nest_select, args);
}

nest_call nest_gather_call(const nest_gather_args *args) {
  return make_call(NESTI_OP_GATHER, &nesti_cpu_of_nest_gather, args);
}

nest_call nest_scatter_call(const nest_scatter_args *args) {
  return make_call(NESTI_OP_SCATTER, &nesti_cpu_of_nest_scatter, args);
}

nest_call nest_histogram_call(const nest_histogram_args *args) {
  return make_call(NESTI_OP_HISTOGRAM, &nesti_cpu_of_nest_histogram, args);
}

nest_call nest_sort_call(const nest_sort_args *args) {
  return make_call(NESTI_OP_SORT, &nesti_cpu_of_nest_sort, args);
}

nest_call nest_top_k_call(const nest_top_k_args *args) {
  return make_call(NESTI_OP_TOP_K, &nesti_cpu_of_nest_top_k, args);
}

nest_call nest_unique_call(const nest_unique_args *args) {
  return make_call(NESTI_OP_UNIQUE, &nesti_cpu_of_nest_unique, args);
}

nest_call nest_isin_call(const nest_isin_args *args) {
  return make_call(NESTI_OP_ISIN, &nesti_cpu_of_nest_isin, args);
}

nest_call nest_searchsorted_call(const nest_searchsorted_args *args) {
  return make_call(NESTI_OP_SEARCHSORTED, &nesti_cpu_of_nest_searchsorted, args);
}

nest_call nest_split_call(const nest_split_args *args) {
  return make_call(NESTI_OP_SPLIT, &nesti_cpu_of_nest_split, args);
}
