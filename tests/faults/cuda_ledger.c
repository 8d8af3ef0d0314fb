/* Adds the host's CUDA resources to the injector's count. One that the program has tried to give
 * back counts as given back, even if that call was the one to fail. */
#include "injector.h"

#include <cuda_runtime_api.h>

#define TAKES(function, parameters, ...)                                                           \
  WRAP(function);                                                                                  \
  cudaError_t __wrap_##function parameters {                                                       \
    const cudaError_t result = __real_##function(__VA_ARGS__);                                     \
    injector_count(result == cudaSuccess);                                                         \
    return result;                                                                                 \
  }

#define GIVES_BACK(function, parameters, ...)                                                      \
  WRAP(function);                                                                                  \
  cudaError_t __wrap_##function parameters {                                                       \
    injector_count(-1);                                                                            \
    return __real_##function(__VA_ARGS__);                                                         \
  }

TAKES(cudaStreamCreateWithFlags, (cudaStream_t * stream, unsigned flags), stream, flags)
GIVES_BACK(cudaStreamDestroy, (cudaStream_t stream), stream)

TAKES(cudaEventCreateWithFlags, (cudaEvent_t * event, unsigned flags), event, flags)
GIVES_BACK(cudaEventDestroy, (cudaEvent_t event), event)

TAKES(cudaHostAlloc, (void **memory, size_t bytes, unsigned flags), memory, bytes, flags)
GIVES_BACK(cudaFreeHost, (void *memory), memory)

TAKES(cudaMemPoolCreate, (cudaMemPool_t * pool, const struct cudaMemPoolProps *kind), pool, kind)
GIVES_BACK(cudaMemPoolDestroy, (cudaMemPool_t pool), pool)

TAKES(cudaMallocFromPoolAsync,
      (void **memory, size_t bytes, cudaMemPool_t pool, cudaStream_t stream), memory, bytes, pool,
      stream)
GIVES_BACK(cudaFreeAsync, (void *memory, cudaStream_t stream), memory, stream)
