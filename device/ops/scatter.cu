/* The GPU's scatter, in which the last value for an index stays whatever the schedule. */
#include "ops/passes.h"
#include "ops/team.cuh"

#include <nestrt/cuda.h>

namespace {

constexpr int64_t TILE = 1024;

__device__ int64_t index_at(const nesti_scatter_params &params, int64_t i) {
  return nesti_load_index(params.has_short_indices, params.indices, i);
}

/* At grid scope, a table has a slot for each distinct index. That holds 1 + the last position with
 * the index, which is thus its key as well. Zero marks a free slot. */
struct table_args {
  nesti_scatter_params params;
  unsigned long long *slots;
  int64_t slot_count;
};

/* If there is a slot for every index, each has its own. Otherwise at least half are free. */
__device__ int64_t first_slot(const table_args &table, int64_t index) {
  if (table.slot_count == table.params.out_length) {
    return index;
  }
  return static_cast<int64_t>(__umul64hi(index * 0x9e3779b97f4a7c15ULL, table.slot_count));
}

__device__ void claim(const table_args &table, int64_t position) {
  const int64_t index = index_at(table.params, position);
  int64_t slot = first_slot(table, index);
  while (table.slot_count != table.params.out_length) {
    const auto holder = static_cast<int64_t>(atomicCAS(&table.slots[slot], 0, position + 1));
    if (holder == 0) {
      return;
    }
    if (index_at(table.params, holder - 1) == index) {
      break;
    }
    slot = slot + 1 < table.slot_count ? slot + 1 : 0;
  }
  atomicMax(&table.slots[slot], position + 1);
}

} // namespace

/* A team takes the values a round at a time, in order. In a round its warps take turns, and of a
 * warp's lanes with one index the last writes. */
NESTI_PORTABLE_BODY(bool, nesti_team_scatter)(nest_task *t, const nesti_scatter_params *args) {
  const nesti_scatter_params params = *args;
  const int lanes = nesti_working_lanes(t);
  const int lane = nesti_working_lane(t);
  nesti_device_barrier(t);
  for (int64_t i = lane; i - lane < params.count; i += lanes) {
    const bool has_value = i < params.count;
    const int64_t index = has_value ? index_at(params, i) : -1;
    const uint64_t raw = has_value ? nesti_load(params.type, params.in, i) : 0;
    const bool is_last =
        lanes == 1 || __match_any_sync(NESTI_ALL_LANES, index) >> lane % NEST_WARP == 1;
    for (int turn = 0; turn * NEST_WARP < lanes; turn++) {
      if (has_value && is_last && turn == lane / NEST_WARP) {
        nesti_store(params.type, params.out, index, raw);
      }
      nesti_device_barrier(t);
    }
  }
  return true;
}

NEST_CUDA_TASK(nesti_scatter_claim, table_args, NEST_BLOCK, .spawns = NEST_NO_SPAWNS) {
  const int64_t begin = nest_index(t) * TILE;
  NEST_FOR (t, i, nesti_lesser(args->params.count - begin, TILE)) {
    claim(*args, begin + i);
  }
}

NEST_CUDA_TASK(nesti_scatter_write, table_args, NEST_BLOCK, .spawns = NEST_NO_SPAWNS) {
  const nesti_scatter_params &params = args->params;
  const int64_t begin = nest_index(t) * TILE;
  NEST_FOR (t, i, nesti_lesser(args->slot_count - begin, TILE)) {
    const int64_t position = static_cast<int64_t>(args->slots[begin + i]) - 1;
    if (position >= 0) {
      const int64_t index =
          args->slot_count == params.out_length ? begin + i : index_at(params, position);
      nesti_store(params.type, params.out, index, nesti_load(params.type, params.in, position));
    }
  }
}

NESTI_PORTABLE_BODY(bool, nesti_grid_scatter)(nest_task *t, const nesti_scatter_params *args) {
  const int64_t slots = nesti_scatter_slots(args->count, args->out_length);
  const table_args table = {*args, nest_scratch(t, unsigned long long, slots), slots};
  if (!table.slots) {
    return false;
  }
  NESTI_LET(nesti_pass, clear, .kind = NESTI_PASS_FILL, .out = table.slots, .count = slots);
  nesti_grid_pass(t, &clear);
  nest_next_stage(t);
  NEST_SPAWN_WITH(t, nesti_scatter_claim, nest_grid_1d(nesti_tile_count(args->count, TILE)), table);
  nest_next_stage(t);
  NEST_SPAWN_WITH(t, nesti_scatter_write, nest_grid_1d(nesti_tile_count(slots, TILE)), table);
  return true;
}
