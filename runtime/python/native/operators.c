/* Runs an operator whose struct is given as a dict of integers, by the names of its fields. A
 * double is given as its bits. */
#include "native.h"

#include <nestrt/ops.h>

#include <string.h>

typedef union operator_args {
  nest_reduce_args reduce;
  nest_scan_args scan;
  nest_reduce_by_key_args reduce_by_key;
  nest_select_args select;
  nest_gather_args gather;
  nest_scatter_args scatter;
  nest_histogram_args histogram;
  nest_sort_args sort;
  nest_top_k_args top_k;
  nest_unique_args unique;
  nest_isin_args isin;
  nest_searchsorted_args searchsorted;
} operator_args;

typedef struct field {
  const char *path;
  size_t offset;
  size_t bytes;
} field;

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is the path to a member. */
#define FIELD(path)                                                                                \
  { #path, offsetof(operator_args, path), sizeof(((operator_args *)NULL)->path) }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
static const field fields[] = {
    FIELD(reduce.type), FIELD(reduce.out_type), FIELD(reduce.in), FIELD(reduce.count),
    FIELD(reduce.out), FIELD(reduce.indices), FIELD(reduce.reduction),
    FIELD(reduce.groups.offsets), FIELD(reduce.groups.count),

    FIELD(scan.type), FIELD(scan.out_type), FIELD(scan.in), FIELD(scan.count), FIELD(scan.out),
    FIELD(scan.reduction), FIELD(scan.exclusive),

    FIELD(reduce_by_key.type), FIELD(reduce_by_key.out_type), FIELD(reduce_by_key.key_type),
    FIELD(reduce_by_key.reduction), FIELD(reduce_by_key.keys), FIELD(reduce_by_key.in),
    FIELD(reduce_by_key.count), FIELD(reduce_by_key.out_keys), FIELD(reduce_by_key.out),
    FIELD(reduce_by_key.out_count),

    FIELD(select.type), FIELD(select.in), FIELD(select.mask), FIELD(select.count),
    FIELD(select.out), FIELD(select.indices), FIELD(select.indices32), FIELD(select.out_count),

    FIELD(gather.type), FIELD(gather.in), FIELD(gather.in_count), FIELD(gather.indices),
    FIELD(gather.indices32), FIELD(gather.count), FIELD(gather.out),

    FIELD(scatter.type), FIELD(scatter.in), FIELD(scatter.indices), FIELD(scatter.indices32),
    FIELD(scatter.count), FIELD(scatter.out), FIELD(scatter.out_length),

    FIELD(histogram.type), FIELD(histogram.in), FIELD(histogram.count), FIELD(histogram.counts),
    FIELD(histogram.bins), FIELD(histogram.lower), FIELD(histogram.upper),

    FIELD(sort.type), FIELD(sort.direction), FIELD(sort.in), FIELD(sort.count), FIELD(sort.out),
    FIELD(sort.indices), FIELD(sort.indices32), FIELD(sort.groups.offsets), FIELD(sort.groups.count),

    FIELD(top_k.type), FIELD(top_k.direction), FIELD(top_k.in), FIELD(top_k.count), FIELD(top_k.k),
    FIELD(top_k.out), FIELD(top_k.indices), FIELD(top_k.out_count), FIELD(top_k.groups.offsets),
    FIELD(top_k.groups.count), FIELD(top_k.out_offsets),

    FIELD(unique.type), FIELD(unique.in), FIELD(unique.count), FIELD(unique.out),
    FIELD(unique.indices), FIELD(unique.counts), FIELD(unique.inverse), FIELD(unique.out_count),

    FIELD(isin.type), FIELD(isin.in), FIELD(isin.count), FIELD(isin.set), FIELD(isin.set_count),
    FIELD(isin.mask),

    FIELD(searchsorted.type), FIELD(searchsorted.right), FIELD(searchsorted.sorted),
    FIELD(searchsorted.sorted_count), FIELD(searchsorted.in), FIELD(searchsorted.count),
    FIELD(searchsorted.indices), FIELD(searchsorted.indices32),
};
/* clang-format on */

static bool set_field(operator_args *args, PyObject *path, PyObject *integer) {
  const int64_t wide = PyLong_AsLongLong(integer);
  const int32_t narrow = (int32_t)wide;
  for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
    if (PyUnicode_CompareWithASCIIString(path, fields[i].path) == 0) {
      const void *value = fields[i].bytes == sizeof narrow ? (const void *)&narrow : &wide;
      memcpy((char *)args + fields[i].offset, value, fields[i].bytes);
      return !PyErr_Occurred();
    }
  }
  PyErr_Format(PyExc_KeyError, "no operator has the field %R", path);
  return false;
}

#define DESCRIBE_IF_NAMED(op)                                                                      \
  if (strcmp(name, #op) == 0) {                                                                    \
    args->op.size = sizeof args->op;                                                               \
    return nest_##op##_call(&args->op);                                                            \
  }

/* An unknown name gives a call that the launch refuses. */
static nest_call describe(const char *name, operator_args *args) {
  DESCRIBE_IF_NAMED(reduce)
  DESCRIBE_IF_NAMED(scan)
  DESCRIBE_IF_NAMED(reduce_by_key)
  DESCRIBE_IF_NAMED(select)
  DESCRIBE_IF_NAMED(gather)
  DESCRIBE_IF_NAMED(scatter)
  DESCRIBE_IF_NAMED(histogram)
  DESCRIBE_IF_NAMED(sort)
  DESCRIBE_IF_NAMED(top_k)
  DESCRIBE_IF_NAMED(unique)
  DESCRIBE_IF_NAMED(isin)
  DESCRIBE_IF_NAMED(searchsorted)
  return (nest_call){0};
}

PyObject *operate(PyObject *Py_UNUSED(module), PyObject *args) {
  nest_runtime *runtime = NULL;
  const char *name = NULL;
  PyObject *values = NULL;
  int waits = 0;
  if (!PyArg_ParseTuple(args, "O&sO!p", to_thing, &runtime, &name, &PyDict_Type, &values, &waits)) {
    return NULL;
  }
  operator_args given;
  memset(&given, 0, sizeof given);
  PyObject *path = NULL;
  PyObject *value = NULL;
  for (Py_ssize_t position = 0; PyDict_Next(values, &position, &path, &value);) {
    if (!set_field(&given, path, value)) {
      return NULL;
    }
  }
  nest_run *run = NULL;
  nest_error error;
  PyThreadState *thread = PyEval_SaveThread();
  const nest_call call = describe(name, &given);
  nest_status status = waits ? nest_launch(runtime, call, &run, &error)
                             : nest_enqueue(runtime, call, NULL, NULL, &error);
  if (status == NEST_OK && !waits) {
    status = nest_runtime_check(runtime, &error);
  }
  PyEval_RestoreThread(thread);
  if (status != NEST_OK) {
    return raise_error(&error);
  }
  return !waits || finish_run(run) ? Py_NewRef(Py_None) : NULL;
}
