/* Steps of Jacobi's iteration on a square plate: a loop of short, regular sweeps. */
#include "workloads.cuh"

#include <nestrt/nestrt.h>

struct plate {
  const float *from;
  float *to;
  uint32_t side;
  int32_t steps; /* Those that are left. */
};

/* A cell on the edge keeps its value. */
__host__ __device__ inline void relax(const plate &now, uint32_t cell) {
  const uint32_t side = now.side;
  const uint32_t x = cell % side;
  const float *at = now.from + cell;
  const bool is_inside = x > 0 && x < side - 1 && cell >= side && cell < side * (side - 1);
  now.to[cell] = is_inside ? (*(at - side) + at[side] + at[-1] + at[1]) / 4 : *at;
}

__host__ __device__ inline plate next_step(const plate &now) {
  return {now.to, const_cast<float *>(now.from), now.side, now.steps - 1};
}

NEST_TASK(jacobi_sweep, plate, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  relax(*args, static_cast<uint32_t>(nest_index(t)));
}

NEST_TASK(jacobi_step, plate, NEST_THREAD) {
  const plate next = next_step(*args);
  NEST_SPAWN(t, jacobi_sweep, int64_t{args->side} * args->side, .from = args->from, .to = args->to,
             .side = args->side);
  if (next.steps > 0) {
    NEST_AGAIN(t, jacobi_step, .from = next.from, .to = next.to, .side = next.side,
               .steps = next.steps);
  }
}

namespace jacobi {

constexpr uint32_t THREADS = 256;
constexpr int32_t STEPS = 32; /* Even, so that the result ends where the input was. */

__global__ void sweep(plate now) {
  const uint32_t cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell < now.side * now.side) {
    relax(now, cell);
  }
}

std::vector<float> solve_on_the_host(std::vector<float> cells, uint32_t side) {
  for (int32_t step = 0; step < STEPS; step++) {
    const std::vector<float> old = cells;
    for (uint32_t y = 1; y + 1 < side; y++) {
      for (uint32_t i = y * side + 1; i + 1 < (y + 1) * side; i++) {
        cells[i] = (old[i - side] + old[i + side] + old[i - 1] + old[i + 1]) / 4;
      }
    }
  }
  return cells;
}

} // namespace jacobi

timing time_jacobi(const trial &asked) {
  using namespace jacobi;
  const auto side = static_cast<uint32_t>(asked.size);
  std::vector<float> cells(size_t{side} * side);
  for (size_t i = 0; i < cells.size(); i++) {
    cells[i] = static_cast<float>(noise(i, KEY_NOISE));
  }
  const size_t bytes = cells.size() * sizeof(float);
  const auto first = allocate<float>(cells.size());
  const auto second = allocate<float>(cells.size());
  const auto solve = [&] {
    if (asked.runtime) {
      call_nestrt(nest_execute, asked.runtime,
                  NEST_CALL(jacobi_step, 1, .from = first.get(), .to = second.get(), .side = side,
                            .steps = STEPS));
      return;
    }
    for (plate now = {first.get(), second.get(), side, STEPS}; now.steps > 0;
         now = next_step(now)) {
      sweep<<<(cells.size() + THREADS - 1) / THREADS, THREADS>>>(now);
    }
  };
  const timing took = time_rounds(asked.rounds, solve, [&] {
    check(cudaMemcpy(first.get(), cells.data(), bytes, cudaMemcpyHostToDevice));
  });
  std::vector<float> found(cells.size());
  check(cudaMemcpy(found.data(), first.get(), bytes, cudaMemcpyDeviceToHost));
  require_right(found == solve_on_the_host(cells, side), asked.contender);
  return {took.median / STEPS, took.least / STEPS, took.most / STEPS, took.rounds};
}
