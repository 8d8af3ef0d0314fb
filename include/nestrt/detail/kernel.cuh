/* The kernel of a task, which the planner launches with a nesti_wave. Each worker (a team, or a
 * block of thread teams) takes chunks of the grid's positions. For each position it finds the
 * spawn, runs the task's body, and reports to the spawn's join. */
#ifndef NESTRT_DETAIL_KERNEL_CUH
#define NESTRT_DETAIL_KERNEL_CUH

#include <nestrt/detail/device.cuh>

/* The item that holds a position. Every spawn has an instance, which bounds the search on both
 * sides, and ends it at once if none has more. */
NESTI_DEVICE_INLINE nesti_wave_item nesti_find_item(const nesti_wave &wave, int64_t position) {
  const int64_t count = wave.item_count;
  uint32_t low = static_cast<uint32_t>(max(count - (wave.end - position), int64_t{0}));
  uint32_t high = static_cast<uint32_t>(min(count - 1, position - wave.first));
  while (low < high) {
    const uint32_t middle = high - (high - low) / 2;
    if ((wave.items - middle)->begin <= position) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return *(wave.items - low);
}

/* The same in the ring's current round. */
NESTI_DEVICE_INLINE nesti_wave_item nesti_find_in_ring(const nesti_ring &ring, uint32_t position) {
  const uint32_t half = ring.filling ^ 1;
  uint32_t low = 0;
  uint32_t high = min(ring.spawns - 1, position);
  while (low < high) {
    const uint32_t middle = (low + high) / 2;
    if (ring.ends[half][middle] <= position) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return {low == 0 ? 0 : ring.ends[half][low - 1], ring.node_indices[half][low]};
}

struct nesti_extents {
  int64_t count;
  uint32_t x;
  uint32_t y;
};

/* Sets an instance's number and coordinates. */
NESTI_DEVICE_INLINE void nesti_place_instance(nest_task *t, const nesti_extents &extents,
                                              int64_t index) {
  t->index = index;
  t->count = extents.count;
  t->x = index;
  if (extents.x != 0) {
    const uint64_t row = static_cast<uint64_t>(index) / extents.x;
    const uint64_t layer = row < extents.y ? 0 : row / extents.y;
    t->x = static_cast<int64_t>(index - row * extents.x);
    t->y = static_cast<int64_t>(row - layer * extents.y);
    t->z = static_cast<int64_t>(layer);
  }
}

/* What the compiler knows of a task. A class that derives from this adds the task's `body`. */
template <int Lanes, typename Args, int64_t Spawns, bool IsPortable>
struct nesti_task_code {
  using args_type = Args;
  static constexpr int lanes = Lanes;
  static constexpr bool is_leaf = Spawns < 0;
  /* nestrt::short_wave takes as many registers as the greediest task that it might run, and the
   * shared variables of them all. So only portable tasks with small arguments have a run_block, and
   * nestrt's own do not. A host-launch program has no use for one. */
#if defined(NESTI_CUDA_HALF_ONLY) || defined(NESTI_HOST_LAUNCH)
  static constexpr bool has_run_block = false;
#else
  static constexpr bool has_run_block = IsPortable && sizeof(Args) <= NESTI_NODE_ARGS_BYTES;
#endif
};

/* One thread's view of its worker. */
template <typename Task>
class nesti_device_worker {
public:
  static constexpr int lanes = Task::lanes;
  static constexpr bool has_ring = lanes == 1 && !Task::is_leaf;

  __device__ __forceinline__ nesti_device_worker(const nesti_wave &wave, nesti_team *teams,
                                                 nesti_ring *ring, uint64_t *exchange,
                                                 char *team_memory)
      : wave_(wave), teams_(teams), ring_(ring), exchange_(exchange), team_memory_(team_memory) {}

  __device__ __forceinline__ void run(uint32_t block) {
    const uint32_t number = lanes == 1 ? block : block * wave_.teams_per_block + team_number();
    if (lanes != 1 && (team_number() >= wave_.teams_per_block || number >= wave_.worker_count)) {
      return;
    }
    open_ring();
    for (int64_t begin = wave_.first + int64_t{number} * wave_.chunk; begin < wave_.end;
         begin = claim()) {
      run_chunk(begin);
    }
    if constexpr (lanes == 1) {
      gather_reports();
    }
    report();
  }

private:
  using args_type = typename Task::args_type;

  /* A block's count of finished instances must fit in 32 bits. */
  static constexpr uint32_t most_unreported = 1 << 23;
  /* A small leaf has registers to spare, and instances so short that loading these would show. */
  static constexpr bool keeps_args = lanes == 1 && Task::is_leaf && sizeof(args_type) <= 48;
  /* Small scratch follows the arguments, and the room for a block's header. */
  static constexpr uint32_t small_offset = (sizeof(args_type) + 15) / 16 * 16 + 16;

  __device__ __forceinline__ static uint32_t team_number() {
    return threadIdx.x / lanes;
  }

  __device__ __forceinline__ uint32_t stride() const {
    return lanes == 1 ? wave_.teams_per_block : 1;
  }

  __device__ __forceinline__ nesti_ring *ring() const {
    return has_ring && wave_.ring_rounds != 0 ? ring_ : nullptr;
  }

  __device__ __forceinline__ void open_ring() {
    if (ring()) {
      if (threadIdx.x == 0) {
        ring_->kind = wave_.kind;
        ring_->filling = 0;
        ring_->tally = 0;
      }
      __syncthreads();
    }
  }

  /* The start of this worker's next chunk, or INT64_MAX if it has none. */
  __device__ __forceinline__ int64_t claim() {
    if (int64_t{wave_.worker_count} * wave_.chunk >= wave_.end - wave_.first) {
      return INT64_MAX;
    }
    nest_task worker = {};
    worker.device.exchange = exchange_;
    worker.device.lanes = lanes == 1 ? NESTI_BLOCK_THREADS : lanes;
    worker.device.lane = threadIdx.x % worker.device.lanes;
    const int64_t begin =
        worker.device.lane == 0 ? nesti_device_claim(wave_.state, wave_.launch, wave_.chunk) : 0;
    return static_cast<int64_t>(nesti_device_broadcast(&worker, begin));
  }

  /* Runs a chunk as round 0, and then the rounds of the ring. One loop serves both, so that the
   * body is compiled once. */
  __device__ __forceinline__ void run_chunk(int64_t begin) {
    const uint32_t offset = lanes == 1 ? threadIdx.x : 0;
    uint32_t count = static_cast<uint32_t>(min(int64_t{wave_.chunk}, wave_.end - begin));
    for (uint32_t round = 0; count != 0; round++) {
      const bool is_in_ring = has_ring && round != 0;
      const bool is_one_spawn = !is_in_ring && wave_.item_count == 1;
#pragma unroll 1
      for (uint32_t done = 0; done < count; done += is_one_spawn ? count : stride()) {
        if ((lanes != 1 || offset < wave_.teams_per_block) && done + offset < count) {
          const int64_t position = (is_in_ring ? 0 : begin) + done + offset;
          const nesti_wave_item item = is_in_ring ? nesti_find_in_ring(*ring_, done + offset)
                                                  : nesti_find_item(wave_, position);
          run_instances(item.node_index, position - item.begin, is_one_spawn ? count - offset : 1);
        }
        if constexpr (lanes == 1) {
          __syncwarp();
        }
      }
      const uint32_t width = round < wave_.ring_rounds ? wave_.ring_width : 0;
      count = ring() ? nesti_device_turn_ring(wave_.state, ring_, wave_.launch, width) : 0;
    }
  }

  /* Runs every stride()-th of the `span` instances of a spawn from `index` on. Finished instances
   * are counted in a register until the spawn changes, to save an atomic for each. */
  __device__ __forceinline__ void run_instances(uint32_t node_index, int64_t index, uint32_t span) {
    if (node_index != finished_node_ || finished_ >= most_unreported) {
      report();
      finished_node_ = node_index;
    }
    nesti_node &node = wave_.nodes[node_index];
    const nesti_extents extents = {node.count, node.x_extent, node.y_extent};
    const uint32_t step = stride();
    const auto *inside = static_cast<const args_type *>(__builtin_assume_aligned(&node.args, 16));
    if constexpr (keeps_args) {
      const args_type args = *inside;
#pragma unroll 1
      for (uint32_t done = 0; done < span; done += step) {
        finished_ += run_instance(node, extents, index + done, &args);
      }
    } else {
#pragma unroll 1
      for (uint32_t done = 0; done < span; done += step) {
        finished_ += run_instance(node, extents, index + done, inside);
      }
    }
    finished_ = extents.count == 1 && finished_ != 0 ? NESTI_ONLY_INSTANCE : finished_;
  }

  /* Returns whether this lane is to report the instance as finished. */
  __device__ __forceinline__ bool run_instance(nesti_node &node, const nesti_extents &extents,
                                               int64_t index, const args_type *inside) {
    nest_task t = {};
    nesti_place_instance(&t, extents, index);
    const uint32_t team_offset = team_number() * wave_.team_bytes;
    t.team_memory = team_memory_ + team_offset;
    t.device.state = wave_.state;
    t.device.team = &teams_[team_number()];
    t.device.exchange = exchange_;
    t.device.ring = ring();
    t.device.node_index = finished_node_;
    t.device.lane = static_cast<int32_t>(threadIdx.x % lanes);
    t.device.lanes = lanes;
    if constexpr (small_offset < NESTI_NODE_ARGS_BYTES) {
      t.device.small_scratch = reinterpret_cast<char *>(node.args.bytes) + small_offset;
      t.device.small_bytes = extents.count == 1 ? NESTI_NODE_ARGS_BYTES - small_offset : 0;
    }
    if (lanes > 1 && t.device.lane == 0) {
      nesti_device_open_team(&t);
    }
    nesti_device_barrier(&t);

    if constexpr (sizeof(args_type) <= NESTI_NODE_ARGS_BYTES) {
      const args_type args = *inside;
      Task::body(&t, &args);
    } else {
      Task::body(&t, static_cast<const args_type *>(node.args.elsewhere));
    }

    t.scope = NESTI_WHOLE_TEAM;
    const bool holds_something = meet(t.holds_something);
    return t.device.lane == 0 &&
           (!holds_something || nesti_device_end_instance(wave_.state, t.device.team, ring()));
  }

  /* The team's barrier, which returns whether any lane's flag is set. */
  __device__ __forceinline__ static bool meet(bool flag) {
    if constexpr (lanes == 1) {
      return flag;
    } else if constexpr (lanes == 32) {
      __syncwarp();
      return __any_sync(NESTI_ALL_LANES, flag);
    } else {
      return __syncthreads_or(flag);
    }
  }

  __device__ __forceinline__ void report() {
    if (finished_ != 0) {
      nesti_device_arrive(wave_.state, finished_node_, finished_);
      finished_ = 0;
    }
  }

  /* If the whole grid reports to one join, each block does so once. */
  __device__ __forceinline__ void gather_reports() {
    if (wave_.item_count != 1 || wave_.worker_count == 1 || ring()) {
      return;
    }
    for (int distance = 16; distance > 0; distance /= 2) {
      finished_ += __shfl_xor_sync(NESTI_ALL_LANES, finished_, distance);
    }
    uint64_t *of_warp = exchange_;
    if (threadIdx.x % 32 == 0) {
      of_warp[threadIdx.x / 32] = finished_;
    }
    __syncthreads();
    finished_ = 0;
    finished_node_ = wave_.items->node_index;
    for (uint32_t warp = 0; threadIdx.x == 0 && warp < blockDim.x / 32; warp++) {
      finished_ += static_cast<uint32_t>(of_warp[warp]);
    }
  }

  const nesti_wave &wave_;
  nesti_team *teams_;
  nesti_ring *ring_;
  uint64_t *exchange_;
  char *team_memory_;
  uint32_t finished_node_ = NESTI_NONE;
  uint32_t finished_ = 0;
};

/* The body of a task's kernel. */
template <typename Task>
NESTI_DEVICE_INLINE void nesti_run_wave(const nesti_wave &wave) {
  __shared__ nesti_team teams[NESTI_BLOCK_THREADS / Task::lanes];
  __shared__ nesti_ring ring;
  __shared__ uint64_t exchange[NESTI_BLOCK_WARPS];
  extern __shared__ uint4 nesti_team_memory[];
  nesti_device_worker<Task>(wave, teams, &ring, exchange,
                            reinterpret_cast<char *>(nesti_team_memory))
      .run(blockIdx.x);
}

/* A nesti_device_kind's run_block. The grid has no team memory. */
template <typename Task>
__device__ void nesti_run_block(const nesti_wave *wave, uint32_t block,
                                nesti_block_storage *storage) {
  if constexpr (Task::has_run_block) {
    nesti_device_worker<Task>(*wave, storage->teams, &storage->ring, storage->exchange, nullptr)
        .run(block);
  }
}

#define NESTI_RUN_BLOCK(task) (task::has_run_block ? nesti_run_block<task> : nullptr)

#endif
