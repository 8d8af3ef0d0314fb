/* What every contender is given and gives back, and the device memory that the baselines use. */
#ifndef NESTRT_PERF_GPU_PROBLEM_CUH
#define NESTRT_PERF_GPU_PROBLEM_CUH

#include <cuda_runtime.h>

#include <cstdint>
#include <memory>
#include <stdexcept>

constexpr double FILTER_ABOVE = 0.5;

/* The k largest values of each key, among the rows whose weight is above FILTER_ABOVE. */
struct problem {
  const int64_t *keys; /* NULL for one group. */
  const double *values;
  const double *weights; /* NULL for no filter. */
  uint32_t rows;
  uint32_t k;
};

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

/* A nest_ranking in device memory, with whatever owns its arrays. */
struct answer {
  int64_t row_count;
  int64_t group_count;
  const int64_t *rows;
  const double *ranks;
  const int64_t *offsets;
  std::shared_ptr<void> owner;
};

answer rank_by_two_sorts(const problem &given);
answer rank_by_segmented_sort(const problem &given);
answer rank_by_child_grids(const problem &given);

#endif
