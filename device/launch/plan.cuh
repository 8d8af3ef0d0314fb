/* The planner's third step: choosing a wave from the segments on top of the stack, and making a
 * grid of each. One warp does it, with a lane for each segment. Start at plan_wave.
 *
 * A wave has a budget of nodes, scratch and launches. The first two shrink with the square of what
 * is free, so that waves narrow slowly with depth, and leave room to finish a path. An instance's
 * "cost" is the share of the budget that it may use, by its declared bounds.
 *
 * Segments are admitted from the top until their costs add up to one. The last may have more
 * instances than are sure to fit; its grid goes on to those only while the wave has used less than
 * half of its budget. */
#ifndef NESTRT_DEVICE_LAUNCH_PLAN_CUH
#define NESTRT_DEVICE_LAUNCH_PLAN_CUH

#include "launch/block.cuh"

namespace nesti_plan {

constexpr float ASSUMED_SPAWNS = 3; /* For each instance of a task that declares none. */
constexpr uint32_t MANY = 1 << 30;  /* Larger counts all get grids of one shape. */
/* In a round, each of a worker's teams runs one instance. */
constexpr uint32_t MOST_ROUNDS_PER_CHUNK = 16;
constexpr uint32_t MOST_BRIEF_ROUNDS = 64; /* Of a brief leaf in a short wave. */
/* A ring keeps the rest of the wave waiting, so it stops after the first number of rounds, or the
 * second if its block is the whole wave. */
constexpr uint32_t RING_ROUNDS = 32;
constexpr uint32_t LONE_RING_ROUNDS = 256;
/* How many spawns one block of the planner should file. */
constexpr uint32_t FILED_BY_A_BLOCK = 1024;

/* It lies in shared memory. */
struct wave_plan {
  nesti_launch launches[NESTI_MOST_GRIDS];
  uint32_t launch_count;
  uint32_t grids; /* Those that are not empty. */
  uint32_t blocks;
  uint32_t launcher_slots; /* That its launchers declare. */
  uint32_t next_blocks;    /* For the planner after it. */
  bool is_short;           /* It is shaped for nestrt::short_wave to run. */
};

struct budget {
  float nodes;
  float arena_units;
};

/* A segment's part of the wave. */
struct admission {
  uint32_t total;   /* Its instances. Zero if it is left out. */
  uint32_t allowed; /* How many instances of its kind may be running at once. */
  bool is_brief;    /* It is of a leaf that declares no scratch, and whose latest wave was brief. */
};

/* What the shapes of all of a wave's grids depend on. */
struct room {
  uint32_t resident_blocks;
  uint32_t own_kernel_blocks; /* As many or more: those of a task's own kernel. */
  uint32_t spread_blocks;     /* A small grid is spread over so many. */
  bool is_narrow; /* The wave cannot keep the device busy, so rings are worth their wait. */
};

__device__ __forceinline__ uint32_t divide_up(uint32_t number, uint32_t divisor) {
  return (number + divisor - 1) / divisor;
}

__device__ __forceinline__ uint32_t clamp(uint32_t number, uint32_t least, uint32_t most) {
  return min(max(number, least), most);
}

__device__ __forceinline__ uint32_t filing_blocks(const nesti_resources &resources, float spawns) {
  const uint32_t blocks = uint32_t(fminf(spawns / FILED_BY_A_BLOCK, 2 * resources.multiprocessors));
  return blocks <= 2 ? 1 : blocks;
}

/* How much of what is free one wave may use. */
__device__ __forceinline__ float share_of(float free, float capacity) {
  return fmaxf(__fdividef(free * free, 3 * capacity + 1), 1);
}

__device__ __forceinline__ budget budget_of(const nesti_device_state *state) {
  const nesti_resources &resources = state->resources;
  const uint32_t free_nodes =
      resources.capacity - state->node_pool.first_unused + state->node_pool.ring_count;
  float units = 0;
  for (int i = 0; i < NESTI_ARENAS; i++) {
    const nesti_arena &arena = state->arenas[i];
    units = fmaxf(units, share_of(arena.end - arena.begin, resources.arenas[i].units));
  }
  return {share_of(free_nodes, resources.capacity), units};
}

/* The largest share of any resource that one instance may use. One that spawns needs a node for its
 * frame, and one for each spawn. A kind with a team of 0 is a launcher. */
__device__ __forceinline__ float cost_of(const nesti_resources &resources, const budget &limits,
                                         const nesti_stack_segment &segment) {
  const float arena_cost = __fdividef(segment.scratch_bytes / NESTI_ARENA_UNIT, limits.arena_units);
  if (segment.kind->team == 0) {
    return fmaxf(arena_cost, __fdividef(segment.kind->needs.launches, resources.launch_budget));
  }
  const float spawns = segment.spawns == 0 ? ASSUMED_SPAWNS : segment.spawns;
  return fmaxf(arena_cost, __fdividef(1 + spawns, limits.nodes));
}

/* The top segment always runs, and so does any that costs nothing. What is left of the budget is
 * shared out, for rings to use. */
__device__ __forceinline__ admission admit(float cost, uint32_t total, uint32_t segments) {
  float spent = 0;
  const float before = sum_lanes(fminf(cost * total, 2), segments, spent);
  if (lane() >= segments || (lane() > 0 && cost > 0 && before + cost > 1)) {
    return {};
  }
  const float share = spent <= 1 ? cost * total + __fdividef(1 - spent, segments) : 1 - before;
  const uint32_t affordable = cost == 0 ? MANY : uint32_t(fminf(__fdividef(share, cost), MANY));
  const bool all_fit = before + cost * total <= 1;
  return {total, all_fit && spent > 1 && cost > 0 ? total : max(affordable, all_fit ? total : 1)};
}

/* Sets the number of workers and their chunks, for workers that run `per_round` instances at once.
 * Longer chunks save claims, but each worker should get several, to balance the load. */
__device__ __forceinline__ void share_out(nesti_wave &wave, admission admitted, uint32_t per_round,
                                          uint32_t most_workers) {
  const uint32_t rounds = divide_up(admitted.total, per_round);
  const uint32_t allowed_rounds =
      admitted.allowed >= admitted.total ? rounds : admitted.allowed / per_round;
  wave.worker_count = min(allowed_rounds, most_workers);
  wave.chunk = per_round *
               clamp(min(rounds / 4, allowed_rounds) / wave.worker_count, 1, MOST_ROUNDS_PER_CHUNK);
}

/* A block is a worker. With a ring it starts on few instances, and has lanes for their children. */
__device__ __forceinline__ void shape_threads(nesti_launch &launch,
                                              const nesti_stack_segment &segment,
                                              admission admitted, uint32_t most_teams,
                                              const room &device) {
  nesti_wave &wave = launch.wave;
  const bool wants_ring = device.is_narrow && segment.spawns >= 0 && !segment.has_own_needs;
  const uint32_t grain = wants_ring ? 8 : 32;
  const uint32_t spread = divide_up(min(admitted.total, admitted.allowed), device.spread_blocks);
  const uint32_t per_round =
      min(min((spread + grain - 1) & ~(grain - 1), most_teams), admitted.allowed);
  share_out(wave, admitted, per_round, device.resident_blocks);
  wave.teams_per_block = per_round;
  if (wants_ring && wave.chunk == per_round) {
    wave.ring_rounds = RING_ROUNDS;
    wave.ring_width = clamp(admitted.allowed / wave.worker_count, per_round, 2 * most_teams);
    wave.teams_per_block = min(wave.ring_width, most_teams);
  }
  /* Claims are a large part of a brief leaf's time. But any leaf may take scratch that it has not
   * declared, and only a claim throttles it. So the chunks together are no longer than one round of
   * its own kernel. */
  if (admitted.is_brief) {
    const uint32_t rounds = min(divide_up(admitted.total, per_round), device.own_kernel_blocks);
    wave.chunk = max(wave.chunk, rounds / wave.worker_count * per_round);
  }
  launch.blocks = wave.worker_count;
  launch.threads = (wave.teams_per_block + 31) & ~31U;
}

/* A team is a worker. With few, blocks are made small, to go to different multiprocessors. */
__device__ __forceinline__ void shape_teams(nesti_launch &launch, uint32_t team, admission admitted,
                                            uint32_t most_teams, const room &device) {
  nesti_wave &wave = launch.wave;
  share_out(wave, admitted, 1, device.resident_blocks * most_teams);
  wave.teams_per_block = min(most_teams, divide_up(wave.worker_count, device.spread_blocks));
  launch.blocks = divide_up(wave.worker_count, wave.teams_per_block);
  launch.threads = wave.teams_per_block * team;
}

/* Chooses a segment's workers, chunks and blocks, so that no more instances run at once than are
 * allowed. */
__device__ __forceinline__ nesti_launch shape_grid(nesti_device_state *state,
                                                   const nesti_stack_segment &segment,
                                                   admission admitted, const room &device) {
  nesti_launch launch = {{state, state->resources.nodes, state->resources.stack + segment.top,
                          segment.kind, segment.first, segment.end, segment.item_count, lane()}};
  nesti_wave &wave = launch.wave;
  if (admitted.total == 0) {
    return launch;
  }
  const uint32_t team = segment.kind->team;
  if (team == 0) {
    launch.blocks = wave.worker_count = min(admitted.total, admitted.allowed);
    launch.threads = wave.chunk = 1;
    launch.shared_bytes = NESTI_LAUNCHER_SHARED_BYTES;
    launch.is_launcher = true;
    return launch;
  }
  wave.team_bytes = (segment.team_bytes + 15) & ~15U;
  uint32_t most_teams = team == 1 ? THREADS : (team == 32 ? NESTI_BLOCK_WARPS : 1);
  if (wave.team_bytes != 0) {
    most_teams = min(most_teams, NEST_MAX_TEAM_BYTES / wave.team_bytes);
  }
  if (team == 1) {
    shape_threads(launch, segment, admitted, most_teams, device);
  } else {
    shape_teams(launch, team, admitted, most_teams, device);
  }
  launch.shared_bytes = uint16_t(wave.teams_per_block * wave.team_bytes);
  return launch;
}

/* Whether nestrt::short_wave should run the wave, which saves a launch. It may have fewer blocks
 * resident than the tasks' own kernels, so the wave must fit in those at once. Only a leaf of
 * thread teams that has proved brief may take several rounds. */
__device__ __forceinline__ bool is_short(const nesti_device_state *state,
                                         const nesti_stack_segment &segment, admission admitted,
                                         uint32_t segments) {
  const bool is_left_out = admitted.total == 0;
  if (vote(!is_left_out && (!segment.kind->run_block || segment.team_bytes != 0)) != 0) {
    return false;
  }
  const float lanes = segment.kind->team;
  float threads = 0;
  sum_lanes((lanes == 1 && admitted.is_brief ? 1.0F / MOST_BRIEF_ROUNDS : lanes) * admitted.total,
            segments, threads);
  return threads <= float(state->resources.short_wave_blocks) * THREADS;
}

/* Adds up the grids, and writes them to the plan and the state. */
__device__ __forceinline__ void publish(nesti_device_state *state,
                                        const nesti_stack_segment &segment, admission admitted,
                                        nesti_launch launch, wave_plan &plan) {
  const uint32_t grids = vote(launch.blocks != 0);
  const uint32_t count = 32 - __clz(grids);
  uint32_t blocks = 0;
  launch.first_block = sum_lanes(launch.blocks, count, blocks);
  if (blocks == 1 && launch.wave.ring_rounds != 0) {
    launch.wave.ring_rounds = LONE_RING_ROUNDS;
  }
  float slots = 0;
  float spawns = 0; /* A guess at how many the wave makes ready. */
  const float started = min(admitted.total, admitted.allowed);
  const bool has_launchers = vote(launch.is_launcher) != 0;
  if (has_launchers) {
    sum_lanes(launch.is_launcher ? started * segment.kind->needs.launches : 0, count, slots);
  } else {
    sum_lanes(segment.spawns < 0 ? fminf(started, segment.item_count) : 2 * started, count, spawns);
  }
  if (lane() < count) {
    plan.launches[lane()] = state->launches[lane()] = launch;
    state->claimed[lane()] = segment.first + uint64_t{launch.wave.worker_count} * launch.wave.chunk;
  }
  if (lane() == 0) {
    plan.launch_count = state->launch_count = count;
    plan.grids = __popc(grids);
    plan.blocks = blocks;
    plan.launcher_slots = uint32_t(fminf(slots, MANY));
    plan.next_blocks = filing_blocks(state->resources, spawns);
  }
}

/* The stack must not be empty. */
__device__ __forceinline__ void plan_wave(nesti_device_state *state, bool may_be_short,
                                          wave_plan &plan) {
  const nesti_resources &resources = state->resources;
  const uint32_t segments = min(state->segment_count, uint32_t{NESTI_MOST_GRIDS});
  const nesti_stack_segment segment =
      resources.segments[state->segment_count - 1 - min(lane(), segments - 1)];
  const budget limits = budget_of(state);
  admission admitted = admit(cost_of(resources, limits, segment),
                             uint32_t(min(segment.end - segment.first, int64_t{MANY})), segments);
  admitted.is_brief = segment.spawns < 0 && segment.scratch_bytes == 0 &&
                      state->brief_kinds[brief_place(segment.kind)] == segment.kind;
  const bool runs_short = may_be_short && is_short(state, segment, admitted, segments);

  float threads = 0;
  sum_lanes(float(admitted.total) * segment.kind->team, segments, threads);
  room device = {runs_short ? resources.short_wave_blocks : resources.resident_blocks,
                 resources.resident_blocks};
  device.spread_blocks = min(2 * resources.multiprocessors, device.resident_blocks);
  device.is_narrow = threads <= float(device.spread_blocks) * THREADS;
  publish(state, segment, admitted, shape_grid(state, segment, admitted, device), plan);
  if (lane() == 0) {
    plan.is_short = runs_short;
    state->wave_began = device_clock();
    state->node_pool.throttle_at = uint32_t(limits.nodes / 2);
    for (nesti_arena &arena : state->arenas) {
      arena.throttle_at = uint32_t(limits.arena_units / 2);
    }
  }
}

} // namespace nesti_plan

#endif
