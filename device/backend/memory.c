/* Device memory: from the caller's allocator, or from a stream-ordered pool of our own. */
#include "backend/host.h"

#include "core/error.h"

nest_status nesti_create_pool(nesti_cuda *cuda, size_t kept_bytes, nest_error *error) {
  int has_pools = 0;
  cudaError_t result =
      cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, cuda->device);
  if (result == cudaSuccess && has_pools && !cuda->runtime->options.allocator.allocate) {
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = cuda->device}};
    uint64_t threshold = kept_bytes;
    result = cudaMemPoolCreate(&cuda->pool, &properties);
    if (result == cudaSuccess) {
      result = cudaMemPoolSetAttribute(cuda->pool, cudaMemPoolAttrReleaseThreshold, &threshold);
    }
  }
  return nesti_cuda_check(cuda, result, "create a memory pool", error);
}

static size_t at_least_one(size_t bytes) {
  return bytes > 0 ? bytes : 1;
}

nest_status nesti_allocate_in(nesti_cuda *cuda, cudaStream_t stream, size_t bytes, void **memory,
                              nest_error *error) {
  const nest_allocator *allocator = &cuda->runtime->options.allocator;
  cudaError_t result = cudaSuccess;
  bytes = at_least_one(bytes);
  if (allocator->allocate) {
    *memory = allocator->allocate(allocator->context, bytes, stream);
    result = *memory ? cudaSuccess : cudaErrorMemoryAllocation;
  } else if (cuda->pool) {
    result = cudaMallocFromPoolAsync(memory, bytes, cuda->pool, stream);
  } else {
    result = cudaMalloc(memory, bytes);
  }
  const nest_status status = nesti_cuda_check(cuda, result, "allocate memory", error);
  if (status != NEST_OK) {
    *memory = NULL;
  }
  if (status == NEST_ERROR_MEMORY) {
    return NESTI_FAIL(error, status, "no device memory for %zu bytes", bytes);
  }
  return status;
}

void nesti_release_in(nesti_cuda *cuda, cudaStream_t stream, void *memory, size_t bytes) {
  const nest_allocator *allocator = &cuda->runtime->options.allocator;
  if (!memory) {
    return;
  }
  if (allocator->release) {
    allocator->release(allocator->context, memory, at_least_one(bytes), stream);
  } else {
    const cudaError_t result = cuda->pool ? cudaFreeAsync(memory, stream) : cudaFree(memory);
    (void)nesti_cuda_check(cuda, result, "free memory", NULL);
  }
}

nest_status nesti_cuda_allocate(nesti_backend *backend, size_t bytes, bool zeroed, void **memory,
                                nest_error *error) {
  nesti_cuda *cuda = nesti_cuda_of(backend);
  *memory = NULL;
  int previous = 0;
  nest_status status = nesti_enter_device(cuda, &previous, error);
  if (status == NEST_OK) {
    status = nesti_allocate_in(cuda, cuda->entry, bytes, memory, error);
  }
  if (status == NEST_OK && zeroed && bytes > 0) {
    status = nesti_cuda_check(cuda, cudaMemsetAsync(*memory, 0, bytes, cuda->entry), "zero memory",
                              error);
  }
  if (status != NEST_OK) {
    nesti_release_in(cuda, cuda->entry, *memory, bytes);
    *memory = NULL;
  }
  nesti_leave_device(cuda, previous);
  return status;
}

void nesti_cuda_release(nesti_backend *backend, void *memory, size_t bytes) {
  nesti_cuda *cuda = nesti_cuda_of(backend);
  int previous = 0;
  /* The caller's own kernels may still be reading it. */
  if (nesti_enter_device(cuda, &previous, NULL) == NEST_OK) {
    (void)nesti_follow_caller(cuda, NULL);
  }
  nesti_release_in(cuda, cuda->entry, memory, bytes);
  nesti_leave_device(cuda, previous);
}

nest_status nesti_cuda_copy(nesti_backend *backend, void *to, const void *from, size_t bytes,
                            bool wait, nest_error *error) {
  nesti_cuda *cuda = nesti_cuda_of(backend);
  int previous = 0;
  nest_status status = nesti_enter_device(cuda, &previous, error);
  if (status == NEST_OK && bytes > 0) {
    status = nesti_follow_caller(cuda, error);
  }
  if (status == NEST_OK && bytes > 0) {
    const cudaError_t result = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cuda->entry);
    status = nesti_cuda_check(cuda, result, "copy memory", error);
  }
  /* After a failure the caller frees the sources of earlier copies. */
  if (wait || status != NEST_OK) {
    const nest_status drained =
        nesti_drain_stream(cuda, cuda->entry, status == NEST_OK ? error : NULL);
    status = status == NEST_OK ? drained : status;
  }
  nesti_leave_device(cuda, previous);
  return status;
}

static nest_status check_place(nesti_cuda *cuda, const void *pointer, const char *what,
                               nest_error *error) {
  struct cudaPointerAttributes place;
  int reads_any_memory = 0;
  cudaError_t result = cudaPointerGetAttributes(&place, pointer);
  if (result == cudaSuccess && place.type == cudaMemoryTypeUnregistered) {
    result =
        cudaDeviceGetAttribute(&reads_any_memory, cudaDevAttrPageableMemoryAccess, cuda->device);
  }
  if (result != cudaSuccess) {
    return nesti_cuda_check(cuda, result, "look up a pointer", error);
  }
  if (place.type == cudaMemoryTypeUnregistered && !reads_any_memory) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "%s is a host pointer, which the GPU cannot use; see nest_buffer_wrap", what);
  }
  if (place.type == cudaMemoryTypeDevice && place.device != cuda->device) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "%s is on device %d, and the runtime is on %d",
                      what, place.device, cuda->device);
  }
  return NEST_OK;
}

nest_status nesti_cuda_check_pointer(nesti_backend *backend, const void *pointer, const char *what,
                                     nest_error *error) {
  if (!pointer) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "%s is NULL", what);
  }
  nesti_cuda *cuda = nesti_cuda_of(backend);
  int previous = 0;
  nest_status status = nesti_enter_device(cuda, &previous, error);
  if (status == NEST_OK) {
    status = check_place(cuda, pointer, what, error);
  }
  nesti_leave_device(cuda, previous);
  return status;
}
