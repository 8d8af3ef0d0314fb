/* perf_gpu_rank CONTENDER FOLDER K ROUNDS
 *
 * Ranks the columns in FOLDER (raw arrays named key, value and weight), with the table and the
 * result in device memory. Writes the result there as rows, ranks and offsets, and prints the
 * least seconds between two CUDA events. With no arguments, succeeds if there is a CUDA device. */
#include "problem.cuh"

#include <nestrt/rank.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <vector>

namespace {

using contender = std::function<answer(const problem &)>;
using std::filesystem::path;

constexpr size_t PENDING_LAUNCHES = 32768;

/* NULL if there is no such file. */
template <typename T>
device_array<T> load(const path &file) {
  if (!exists(file)) {
    return nullptr;
  }
  std::vector<char> bytes(file_size(file));
  if (!std::ifstream(file, std::ios::binary).read(bytes.data(), bytes.size())) {
    throw std::runtime_error("cannot read " + file.string());
  }
  device_array<T> array = allocate<T>(bytes.size() / sizeof(T));
  check(cudaMemcpy(array.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  return array;
}

template <typename T>
void save(const path &file, const T *array, int64_t count) {
  std::vector<char> bytes(count * sizeof(T));
  check(cudaMemcpy(bytes.data(), array, bytes.size(), cudaMemcpyDeviceToHost));
  if (!std::ofstream(file, std::ios::binary).write(bytes.data(), bytes.size())) {
    throw std::runtime_error("cannot write " + file.string());
  }
}

nest_column device_column(nest_type type, const void *values, uint32_t rows) {
  nest_column column = {};
  column.type = type;
  column.memory = NEST_MEMORY_DEVICE;
  column.length = rows;
  column.values = values;
  return column;
}

answer rank_by_nestrt(nest_runtime *runtime, const problem &given) {
  const nest_column key = device_column(NEST_INT64, given.keys, given.rows);
  const nest_order order = {device_column(NEST_FLOAT64, given.values, given.rows), NEST_DESCENDING};
  nest_filter filter = {device_column(NEST_FLOAT64, given.weights, given.rows), NEST_GREATER, {}};
  filter.value.type = NEST_FLOAT64;
  filter.value.float64 = FILTER_ABOVE;

  nest_query query = NEST_QUERY_INIT;
  query.k = given.k;
  query.keys = &key;
  query.key_count = given.keys ? 1 : 0;
  query.order = &order;
  query.order_count = 1;
  query.filters = &filter;
  query.filter_count = given.weights ? 1 : 0;
  query.result_memory = NEST_MEMORY_DEVICE;
  nest_ranking *made = nullptr;
  nest_error error;
  if (nest_rank(runtime, &query, &made, &error) != NEST_OK) {
    throw std::runtime_error(error.message);
  }
  const std::shared_ptr<nest_ranking> owner(made, nest_ranking_destroy);
  return {made->row_count, made->group_count, made->rows, made->ranks, made->offsets, owner};
}

contender start_nestrt() {
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CUDA;
  nest_runtime *made = nullptr;
  nest_error error;
  if (nest_runtime_create(&options, &made, &error) != NEST_OK) {
    throw std::runtime_error(error.message);
  }
  const std::shared_ptr<nest_runtime> runtime(
      made, [](nest_runtime *ended) { nest_runtime_destroy(ended, nullptr); });
  return [runtime](const problem &given) { return rank_by_nestrt(runtime.get(), given); };
}

contender start(const std::string &name) {
  if (name == "nestrt") {
    return start_nestrt();
  }
  if (name == "two-sorts") {
    return rank_by_two_sorts;
  }
  if (name == "segmented-sort") {
    return rank_by_segmented_sort;
  }
  if (name == "child-grids") {
    check(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, PENDING_LAUNCHES));
    return rank_by_child_grids;
  }
  throw std::runtime_error("no contender is called " + name);
}

/* The baselines' allocations then cost as little as those from nestrt's own pool. */
void keep_freed_memory() {
  cudaMemPool_t pool = nullptr;
  uint64_t everything = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything));
}

float seconds_to(const std::function<void()> &work) {
  cudaEvent_t begin = nullptr;
  cudaEvent_t end = nullptr;
  check(cudaEventCreate(&begin));
  check(cudaEventCreate(&end));
  check(cudaEventRecord(begin));
  work();
  check(cudaEventRecord(end));
  check(cudaEventSynchronize(end));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, begin, end));
  check(cudaEventDestroy(begin));
  check(cudaEventDestroy(end));
  return milliseconds / 1000;
}

void measure(const contender &rank, const path &folder, uint32_t k, int rounds) {
  keep_freed_memory();
  const auto keys = load<int64_t>(folder / "key");
  const auto values = load<double>(folder / "value");
  const auto weights = load<double>(folder / "weight");
  const auto rows = static_cast<uint32_t>(file_size(folder / "value") / sizeof(double));
  const problem given = {keys.get(), values.get(), weights.get(), rows, k};

  answer result = {};
  float least = INFINITY;
  for (int round = 0; round < rounds; round++) {
    result = {};
    least = std::min(least, seconds_to([&] { result = rank(given); }));
  }
  save(folder / "rows", result.rows, result.row_count);
  save(folder / "ranks", result.ranks, result.row_count);
  save(folder / "offsets", result.offsets, result.group_count + 1);
  std::cout << least << '\n';
}

} // namespace

int main(int count, char **arguments) {
  if (count == 1) {
    int devices = 0;
    return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0 ? 0 : 1;
  }
  if (count != 5) {
    std::cerr << "usage: perf_gpu_rank CONTENDER FOLDER K ROUNDS\n";
    return 2;
  }
  try {
    measure(start(arguments[1]), arguments[2], std::stoul(arguments[3]), std::stoi(arguments[4]));
  } catch (const std::exception &failure) {
    std::cerr << "perf_gpu_rank: " << failure.what() << '\n';
    return 1;
  }
  return 0;
}
