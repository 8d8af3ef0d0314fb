#include "tasks.h"

NEST_FN void append_now(append_args args) {
  *args.cell = *args.cell * 10 + args.digit;
}

/* A warp, so that on CUDA each generation takes a wave. */
NEST_TASK(append, append_args, NEST_WARP) {
  if (args->delay > 0) {
    NEST_SPAWN(t, append, 1, .cell = args->cell, .digit = args->digit, .delay = args->delay - 1);
  } else {
    NEST_ONCE(t) {
      append_now(*args);
    }
  }
}

NEST_TASK(add_input, gather_args, NEST_THREAD) {
  const int64_t terms[] = {*args->a, *args->b, *args->c, 1};
  nest_atomic_add(t, args->sum, terms[nest_index(t)]);
}

NEST_TASK(gather, gather_args, NEST_THREAD) {
  NEST_SPAWN(t, add_input, 4, .sum = args->sum, .a = args->a, .b = args->b, .c = args->c);
}

NEST_TASK(refuse, refuse_args, NEST_THREAD) {
  nest_fail(t, "the books do not balance");
}

NEST_TASK(endless, refuse_args, NEST_THREAD) {
  NEST_THEN(t, endless, .unused = 0);
}

#ifdef __CUDACC__
static __global__ void append_kernel(append_args args) {
  append_now(args);
}
#endif

nest_status append_in_stream(void *context, void *stream, nest_error *error) {
  (void)error;
  const append_args *args = (const append_args *)context;
  if (!stream) {
    append_now(*args);
    return NEST_OK;
  }
#ifdef __CUDACC__
  append_kernel<<<1, 1, 0, (cudaStream_t)stream>>>(*args);
  return cudaGetLastError() == cudaSuccess ? NEST_OK : NEST_ERROR_DEVICE;
#else
  return NEST_ERROR_UNSUPPORTED;
#endif
}

nest_status require_idle_stream(void *context, nest_error *error) {
  (void)context;
  (void)error;
#ifdef __CUDACC__
  return cudaStreamQuery(cudaStreamLegacy) == cudaSuccess ? NEST_OK : NEST_ERROR_STATE;
#else
  return NEST_ERROR_UNSUPPORTED;
#endif
}
