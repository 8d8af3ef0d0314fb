/* Spawning: a node from the run's slots, queued for a later wave or for this warp. */
#include "backend/internal.cuh"
#include "backend/origin.cuh"

#include <cub/warp/warp_scan.cuh>

namespace {

constexpr uint32_t FRAME_IS_COMING = NESTI_NONE - 1;
constexpr uint32_t FRAME_WAS_REFUSED = NESTI_NONE - 2;

/* A warp gives up its nearby children when they are enough to keep several warps busy, or when it
 * has kept the rest of the wave waiting for this many rounds. */
constexpr uint32_t CROWD = 96;
constexpr uint32_t MOST_ROUNDS = 128;

__device__ uint32_t take_slot(nesti_device_state *state, const nesti_device_kind *kind) {
  nesti_slots &slots = state->slots;
  const unsigned long long number = nesti_count_up(&slots.taken);
  if (number >= slots.throttle_at) {
    nesti_raise(state->is_throttled);
  }
  if (number < slots.ring_count) {
    return state->resources.recycled[nesti_ring_position(state, uint32_t(number))];
  }
  const unsigned long long unused = slots.first_unused + (number - slots.ring_count);
  if (unused < state->resources.capacity) {
    return uint32_t(unused);
  }
  nesti_report_failure(state, NESTI_CAUSE_QUEUE_FULL, kind, 0);
  return NESTI_NONE;
}

/* The first lane to need the team's frame takes it. The others are in its block, so they may wait.
 */
__device__ uint32_t frame_of(nesti_device_state *state, nesti_team *team,
                             const nesti_device_kind *kind) {
  if (nesti_peek(team->frame) == NESTI_NONE &&
      atomicCAS(&team->frame, NESTI_NONE, FRAME_IS_COMING) == NESTI_NONE) {
    const uint32_t slot = take_slot(state, kind);
    atomicExch(&team->frame, slot == NESTI_NONE ? FRAME_WAS_REFUSED : slot);
  }
  uint32_t frame = nesti_peek(team->frame);
  while (frame == FRAME_IS_COMING) {
    frame = nesti_peek(team->frame);
  }
  return frame;
}

__device__ int64_t first_declared(int64_t spawn_need, int64_t task_need) {
  return spawn_need != 0 ? spawn_need : task_need;
}

__device__ int64_t checked_count(nesti_device_state *state, const nesti_device_kind *kind,
                                 const nest_grid &grid) {
  const int64_t count = nesti_grid_count(grid, kind->team, &kind->needs);
  if (count < 0) {
    nesti_report_failure(state, NESTI_CAUSE_BAD_GRID, kind, 0);
  }
  return count;
}

/* Describes a spawn in a new node, and returns where its arguments go, or NULL. */
__device__ __forceinline__ void *new_spawn(nesti_device_state *state, uint32_t parent,
                                           const nesti_device_kind *kind, const nest_grid &grid,
                                           int64_t count, uint32_t *slot) {
  *slot = take_slot(state, kind);
  if (*slot == NESTI_NONE) {
    return nullptr;
  }
  nesti_node &node = state->resources.nodes[*slot];
  node.pending = count;
  node.count = count;
  node.kind = kind;
  node.parent = parent;
  node.later = NESTI_NONE;
  node.scratch = NESTI_NONE;
  node.x_extent = grid.x == count ? 0 : uint32_t(grid.x);
  node.y_extent = uint32_t(grid.y);
  node.stage = 0;
  node.team_bytes = uint32_t(first_declared(grid.team_bytes, kind->needs.team_bytes));
  node.scratch_bytes = float(first_declared(grid.scratch_bytes, kind->needs.scratch_bytes));
  node.spawns = float(first_declared(grid.spawns, kind->needs.spawns));
  if (kind->args_bytes <= NESTI_NODE_ARGS_BYTES) {
    return node.args.bytes;
  }
  node.args.elsewhere = nesti_arena_take(state, &node.scratch, kind, kind->args_bytes, 1);
  return node.args.elsewhere;
}

__device__ bool keep_nearby(nesti_nearby *nearby, const nesti_device_kind *kind,
                            const nest_grid &grid, int64_t count, uint32_t slot) {
  const bool has_own_needs = (grid.team_bytes | grid.scratch_bytes | grid.spawns) != 0;
  if (!nearby || nearby->kind != kind || count > nearby->most_instances || has_own_needs) {
    return false;
  }
  const uint32_t position = atomicAdd(&nearby->tail, 1);
  if (position - nearby->head >= NESTI_NEARBY_CAPACITY) {
    return false;
  }
  nearby->slots[position % NESTI_NEARBY_CAPACITY] = slot;
  return true;
}

/* A spawn's `next` is written only by its successor, or at the end of the instance. */
__device__ void keep_for_later(nesti_node *nodes, nesti_team *team, uint32_t slot) {
  nodes[slot].stage = team->stage;
  const uint32_t previous = atomicExch(&team->later_last, slot);
  if (previous == NESTI_NONE) {
    team->later_first = slot;
  } else {
    nodes[previous].next = slot;
  }
}

/* Deals the instances of the oldest spawns to the lanes, for as many whole spawns as fit. */
__device__ nesti_instance deal(const nesti_node *nodes, const nesti_nearby *nearby,
                               uint32_t waiting, uint32_t *dealt) {
  const uint32_t lane = threadIdx.x % 32;
  const bool has_spawn = lane < waiting;
  const uint32_t slot =
      has_spawn ? nearby->slots[(nearby->head + lane) % NESTI_NEARBY_CAPACITY] : 0;
  const uint32_t count = has_spawn ? uint32_t(nodes[slot].count) : 0;
  __shared__ cub::WarpScan<uint32_t>::TempStorage storage[NESTI_BLOCK_WARPS];
  uint32_t end = 0;
  cub::WarpScan<uint32_t>(storage[threadIdx.x / 32]).InclusiveSum(count, end);
  *dealt = __popc(__ballot_sync(NESTI_ALL_LANES, has_spawn && end <= nearby->most_instances));

  uint32_t source = 0; /* The number of spawns that end at or before this lane. */
  for (uint32_t step = 16; step > 0; step /= 2) {
    source += __shfl_sync(NESTI_ALL_LANES, end, source + step - 1) <= lane ? step : 0;
  }
  const uint32_t source_slot = __shfl_sync(NESTI_ALL_LANES, slot, source);
  const uint32_t source_end = __shfl_sync(NESTI_ALL_LANES, end, source);
  const uint32_t source_begin = __shfl_sync(NESTI_ALL_LANES, end - count, source);
  return {source < *dealt && lane < source_end ? source_slot : NESTI_NONE, lane - source_begin};
}

} // namespace

extern "C" __device__ void *nesti_device_spawn(nesti_device_state *state, nesti_team *team,
                                               nesti_nearby *nearby, const nesti_device_kind *kind,
                                               nest_grid grid) {
  const int64_t count = checked_count(state, kind, grid);
  const uint32_t frame = count > 0 ? frame_of(state, team, kind) : FRAME_WAS_REFUSED;
  uint32_t slot = NESTI_NONE;
  void *args =
      frame == FRAME_WAS_REFUSED ? nullptr : new_spawn(state, frame, kind, grid, count, &slot);
  if (!args) {
    return nullptr;
  }
  nesti_note_origin(state, slot, team->slot);
  if (team->stage != 0) {
    keep_for_later(state->resources.nodes, team, slot);
    return args;
  }
  atomicAdd(&team->ready, 1);
  if (!keep_nearby(nearby, kind, grid, count, slot)) {
    nesti_make_ready(state, slot);
  }
  return args;
}

extern "C" __device__ void *nesti_device_spawn_under(nesti_device_state *state, uint32_t parent,
                                                     const nesti_device_kind *kind,
                                                     nest_grid grid) {
  const int64_t count = checked_count(state, kind, grid);
  uint32_t slot = NESTI_NONE;
  void *args = count > 0 ? new_spawn(state, parent, kind, grid, count, &slot) : nullptr;
  if (args) {
    if (parent != NESTI_NONE) {
      nesti_count_up(&state->resources.nodes[parent].pending);
      nesti_note_origin(state, slot, parent);
    }
    nesti_make_ready(state, slot);
  }
  return args;
}

extern "C" __device__ int64_t nesti_device_claim(nesti_device_state *state, uint32_t launch,
                                                 uint32_t chunk) {
  /* The mailbox is far away, so one thread of the grid watches it for all. */
  if (blockIdx.x == 0 && threadIdx.x == 0 && nesti_peek(state->resources.mailbox->is_cancelled)) {
    nesti_raise(state->is_throttled);
  }
  if (nesti_peek(state->is_throttled)) {
    return INT64_MAX;
  }
  return static_cast<int64_t>(atomicAdd(&state->claimed[launch], chunk));
}

extern "C" __device__ nesti_instance nesti_device_take_nearby(nesti_device_state *state,
                                                              nesti_nearby *nearby,
                                                              uint32_t round) {
  __syncwarp(); /* The parents' nodes, arguments and results must be complete. */
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t head = nearby->head;
  const uint32_t waiting = min(nearby->tail - head, NESTI_NEARBY_CAPACITY);
  nesti_instance mine = {NESTI_NONE, 0};
  uint32_t taken = waiting;
  if (waiting > CROWD || round >= MOST_ROUNDS ||
      __any_sync(NESTI_ALL_LANES, nesti_peek(state->is_throttled))) {
    for (uint32_t i = lane; i < waiting; i += 32) {
      nesti_make_ready(state, nearby->slots[(head + i) % NESTI_NEARBY_CAPACITY]);
    }
  } else if (waiting > 0) {
    mine = deal(state->resources.nodes, nearby, waiting, &taken);
    nesti_note_nearby(state, nearby->kind, mine.slot != NESTI_NONE);
  }
  __syncwarp();
  if (lane == 0) {
    nearby->head = head + taken;
    nearby->tail = head + waiting;
  }
  __syncwarp();
  return mine;
}
