/* Errors, ownership, runtimes and memory. */
#include "native.h"

#include <nestrt/buffer.h>

#include <string.h>
#include <unistd.h>

static const char OWNER[] = "nestrt.owner";
static const double SECONDS_BETWEEN_SIGNAL_CHECKS = 0.02;

static PyObject *exception_for(nest_status status) {
  switch (status) {
  case NEST_ERROR_ARGUMENT:
    return PyExc_ValueError;
  case NEST_ERROR_UNSUPPORTED:
    return PyExc_NotImplementedError;
  case NEST_ERROR_MEMORY:
    return PyExc_MemoryError;
  case NEST_ERROR_IO:
    return PyExc_OSError;
  default:
    return PyExc_RuntimeError;
  }
}

PyObject *raise_error(const nest_error *error) {
  /* Unlike PyErr_SetString, this accepts a message that was cut in the middle of a character. */
  return PyErr_Format(exception_for(error->status), "%s", error->message);
}

typedef struct owner {
  void *thing;
  void (*destroy)(void *);
  PyObject *parent;
  pid_t process;
} owner;

static void end_owner(PyObject *capsule) {
  owner *ending = PyCapsule_GetPointer(capsule, OWNER);
  /* A forked child lacks the threads that destroying would wait for. */
  if (ending->process == getpid()) {
    ending->destroy(ending->thing);
  }
  Py_XDECREF(ending->parent);
  PyMem_Free(ending);
}

PyObject *own(void *thing, void (*destroy)(void *), PyObject *parent) {
  owner *made = PyMem_Malloc(sizeof *made);
  PyObject *capsule = made ? PyCapsule_New(made, OWNER, end_owner) : PyErr_NoMemory();
  if (!made || !capsule) {
    PyMem_Free(made);
    destroy(thing);
    return NULL;
  }
  *made = (owner){thing, destroy, Py_XNewRef(parent), getpid()};
  return capsule;
}

int to_thing(PyObject *capsule, void *thing) {
  const owner *found = PyCapsule_GetPointer(capsule, OWNER);
  if (found) {
    memcpy(thing, &found->thing, sizeof found->thing);
  }
  return found != NULL;
}

int to_address(PyObject *integer, void *address) {
  void *value = PyLong_AsVoidPtr(integer);
  memcpy(address, &value, sizeof value);
  return value || !PyErr_Occurred();
}

bool finish_run(nest_run *run) {
  bool has_finished = false;
  while (!has_finished && PyErr_CheckSignals() == 0) {
    PyThreadState *thread = PyEval_SaveThread();
    has_finished = nest_run_poll(run, SECONDS_BETWEEN_SIGNAL_CHECKS);
    PyEval_RestoreThread(thread);
  }
  nest_error error;
  PyThreadState *thread = PyEval_SaveThread();
  const bool has_failed = has_finished && nest_run_wait(run, &error) != NEST_OK;
  nest_run_destroy(run);
  PyEval_RestoreThread(thread);
  if (has_failed) {
    raise_error(&error);
  }
  return has_finished && !has_failed;
}

static void destroy_runtime(void *runtime) {
  nest_runtime_destroy(runtime, NULL);
}

static PyObject *create_runtime(PyObject *Py_UNUSED(module), PyObject *args) {
  nest_options options = NEST_OPTIONS_INIT;
  long long queue_capacity = 0, arena_bytes = 0, step_limit = 0;
  if (!PyArg_ParseTuple(args, "iiiLLL", &options.backend, &options.threads, &options.device,
                        &queue_capacity, &arena_bytes, &step_limit)) {
    return NULL;
  }
  options.queue_capacity = queue_capacity;
  options.arena_bytes = arena_bytes;
  options.step_limit = step_limit;
  nest_runtime *runtime = NULL;
  nest_error error;
  PyThreadState *thread = PyEval_SaveThread();
  const nest_status status = nest_runtime_create(&options, &runtime, &error);
  PyEval_RestoreThread(thread);
  if (status != NEST_OK) {
    return raise_error(&error);
  }
  const int threads = nest_runtime_peek_options(runtime)->threads;
  return Py_BuildValue("Ni", own(runtime, destroy_runtime, NULL), threads);
}

static PyObject *settle(PyObject *Py_UNUSED(module), PyObject *handle) {
  const nest_runtime *runtime = NULL;
  if (!to_thing(handle, &runtime)) {
    return NULL;
  }
  PyThreadState *thread = PyEval_SaveThread();
  const nest_options *options = nest_runtime_options(runtime);
  PyEval_RestoreThread(thread);
  const char *reason = nest_runtime_fallback_reason(runtime);
  return Py_BuildValue("iiN", options->backend, options->device,
                       reason ? PyUnicode_FromFormat("%s", reason) : Py_NewRef(Py_None));
}

static PyObject *order_stream(nest_status (*order)(nest_runtime *, void *, nest_error *),
                              PyObject *args) {
  nest_runtime *runtime = NULL;
  void *stream = NULL;
  nest_error error;
  if (!PyArg_ParseTuple(args, "O&O&", to_thing, &runtime, to_address, &stream)) {
    return NULL;
  }
  return order(runtime, stream, &error) == NEST_OK ? Py_NewRef(Py_None) : raise_error(&error);
}

static PyObject *follow(PyObject *Py_UNUSED(module), PyObject *args) {
  return order_stream(nest_runtime_follow, args);
}

static PyObject *precede(PyObject *Py_UNUSED(module), PyObject *args) {
  return order_stream(nest_runtime_precede, args);
}

static void destroy_buffer(void *buffer) {
  nest_buffer_destroy(buffer);
}

static PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *args) {
  nest_runtime *runtime = NULL;
  Py_ssize_t bytes = 0;
  if (!PyArg_ParseTuple(args, "O&n", to_thing, &runtime, &bytes)) {
    return NULL;
  }
  nest_buffer *buffer = NULL;
  nest_error error;
  PyThreadState *thread = PyEval_SaveThread();
  const nest_status status = nest_buffer_create_async(runtime, (size_t)bytes, &buffer, &error);
  PyEval_RestoreThread(thread);
  if (status != NEST_OK) {
    return raise_error(&error);
  }
  void *data = nest_buffer_data(buffer);
  return Py_BuildValue("NN", own(buffer, destroy_buffer, PyTuple_GetItem(args, 0)),
                       PyLong_FromVoidPtr(data));
}

static PyObject *copy(PyObject *Py_UNUSED(module), PyObject *args) {
  nest_runtime *runtime = NULL;
  void *to = NULL;
  void *from = NULL;
  Py_ssize_t bytes = 0;
  if (!PyArg_ParseTuple(args, "O&O&O&n", to_thing, &runtime, to_address, &to, to_address, &from,
                        &bytes)) {
    return NULL;
  }
  nest_error error;
  PyThreadState *thread = PyEval_SaveThread();
  nest_status status = nest_copy(runtime, to, from, (size_t)bytes, &error);
  if (status == NEST_OK) { /* The source may be the result of an enqueued run that failed. */
    status = nest_runtime_check(runtime, &error);
  }
  PyEval_RestoreThread(thread);
  return status == NEST_OK ? Py_NewRef(Py_None) : raise_error(&error);
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  const int number = nest_version();
  return PyUnicode_FromFormat("%d.%d.%d", number / 10000, number / 100 % 100, number % 100);
}

/* _native.pyi has their signatures. */
static PyMethodDef functions[] = {
    {"align", align, METH_VARARGS, NULL},
    {"allocate", allocate, METH_VARARGS, NULL},
    {"arrow_column", arrow_column, METH_VARARGS, NULL},
    {"arrow_host_stream", arrow_host_stream, METH_O, NULL},
    {"arrow_is_on_host", arrow_is_on_host, METH_O, NULL},
    {"arrow_name", arrow_name, METH_O, NULL},
    {"copy", copy, METH_VARARGS, NULL},
    {"create_runtime", create_runtime, METH_VARARGS, NULL},
    {"export_dlpack", export_dlpack, METH_VARARGS, NULL},
    {"follow", follow, METH_VARARGS, NULL},
    {"import_arrow", import_arrow, METH_VARARGS, NULL},
    {"import_dlpack", import_dlpack, METH_VARARGS, NULL},
    {"load_module", load_module, METH_VARARGS, NULL},
    {"make_plan", make_plan, METH_VARARGS, NULL},
    {"operate", operate, METH_VARARGS, NULL},
    {"plain_column", plain_column, METH_VARARGS, NULL},
    {"precede", precede, METH_VARARGS, NULL},
    {"rank", rank, METH_VARARGS, NULL},
    {"rank_axis", rank_axis, METH_VARARGS, NULL},
    {"run_task", run_task, METH_VARARGS, NULL},
    {"settle", settle, METH_O, NULL},
    {"version", version, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, AS_SLOT(add_launcher)}, {0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nestrt._native",
                                 .m_methods = functions, .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
  return PyModuleDef_Init(&definition);
}
