/* Device memory for the benchmarks, with errors that throw. */
#ifndef NESTRT_PERF_GPU_DEVICE_CUH
#define NESTRT_PERF_GPU_DEVICE_CUH

#include <cuda_runtime.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

inline void check(cudaError_t result) {
  if (result != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(result));
  }
}

struct device_release {
  void operator()(void *memory) const {
    cudaFreeAsync(memory, nullptr);
  }
};

template <typename T>
using device_array = std::unique_ptr<T[], device_release>;

template <typename T>
device_array<T> allocate(size_t count) {
  void *memory = nullptr;
  check(cudaMallocAsync(&memory, (count + 1) * sizeof(T), nullptr));
  return device_array<T>(static_cast<T *>(memory));
}

template <typename T>
device_array<T> upload(const T *values, size_t count) {
  device_array<T> array = allocate<T>(count);
  check(cudaMemcpy(array.get(), values, count * sizeof(T), cudaMemcpyHostToDevice));
  return array;
}

template <typename T>
T download(const T *address) {
  T value;
  check(cudaMemcpy(static_cast<void *>(&value), static_cast<const void *>(address), sizeof(T),
                   cudaMemcpyDeviceToHost));
  return value;
}

/* The baselines' allocations then cost as little as those from nestrt's own pool. */
inline void keep_freed_memory() {
  cudaMemPool_t pool = nullptr;
  uint64_t everything = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything));
}

/* Call it before any kernel is launched. `contenders` are their names, with commas between. */
inline void prepare_device_for(const std::string &contenders) {
  keep_freed_memory();
  if (contenders.find("child-grids") != std::string::npos) {
    /* Plain dynamic parallelism needs many more launch slots than the default. */
    check(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 32768));
  }
}

#endif
