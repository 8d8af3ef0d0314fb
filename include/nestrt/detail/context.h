/* struct nest_task, the `t` of a running instance, and what both back ends know of a task. */
#ifndef NESTRT_DETAIL_CONTEXT_H
#define NESTRT_DETAIL_CONTEXT_H

#ifndef NESTRT_RUN_H
#error "This needs the types of <nestrt/run.h>: include <nestrt/task.h> instead"
#endif

#ifdef __CUDA_ARCH__
#define NESTI_ON_DEVICE 1
#define NESTI_CONST static __device__ const
#else
#define NESTI_ON_DEVICE 0
#define NESTI_CONST static __attribute__((unused)) const
#endif

/* What a task's definition declares for each instance. Zero: nothing declared. */
typedef struct nesti_needs {
  int64_t team_bytes;
  int64_t scratch_bytes;
  int64_t spawns;
  int64_t launches;
} nesti_needs;

enum {
  /* On the CPU, instances that declare less scratch than this are admitted without a look at the
   * arena, unless the caller has set its size. */
  NESTI_NOTABLE_SCRATCH_BYTES = 65536
};

/* Who is running the current statement, which decides whether a spawn, an allocation or an atomic
 * acts once for the team or once for each lane. */
typedef enum nesti_scope {
  NESTI_WHOLE_TEAM,
  NESTI_ONE_LANE, /* Inside NEST_ONCE. */
  NESTI_TEAM_LOOP
} nesti_scope;

/* What an atomic, or a reducing team loop, does. */
typedef enum nesti_operation {
  NESTI_LOAD,
  NESTI_ADD,
  NESTI_MIN,
  NESTI_MAX,
  NESTI_OR,
  NESTI_EXCHANGE,
  NESTI_COMPARE_EXCHANGE
} nesti_operation;

/* A spawn on the CPU, as its parent remembers it for the inlined join. */
typedef struct nesti_child {
  struct nesti_record *record;
  /* Its task, if it is one instance that needs no admission, and so can be called directly. */
  const struct nesti_cpu_kind *plain_kind;
} nesti_child;

/* It has the fields of both back ends under every compiler, so that a helper in a C file can take
 * the `t` of a task in a CUDA file. */
struct nest_task {
  int64_t index, count;
  int64_t x, y, z;
  void *team_memory;
  nesti_scope scope;
  /* It has spawned or taken scratch, so there is work to do when its function returns. */
  bool holds_something;
  bool has_successor; /* It has used NEST_AGAIN. */
  struct {
    struct nesti_worker *worker;
    struct nesti_record *frame; /* The record that its children report to. */
    /* Where the next spawn of a later stage is linked in. NULL during the first stage. */
    struct nesti_record **later_end;
    /* Of the first stage's spawns: their number, the last two, and the position in the deque of the
     * first. */
    int64_t pushed;
    nesti_child newest, previous;
    int64_t first_position;
    struct nesti_record *unsent; /* The spawn whose arguments are being written. */
    /* A continuation that is the only later spawn is "held": its task is noted here and its
     * arguments lie in the frame. It gets a record only if the join cannot finish in place. */
    const struct nesti_cpu_kind *held_kind;
    uint32_t held_bytes;
    bool has_later;  /* The frame's list of later stages is not empty. */
    bool owns_block; /* The frame has scratch from the arena to release. */
    bool new_stage;  /* The next spawn is the first of a stage. */
    bool took_small_scratch;
    bool holds_small_scratch; /* It took that itself, and has not released it. */
    bool may_claim_more;      /* Only in the `next` of a run_row: see nesti_cpu_claim_instance. */
  } cpu;
  struct {
    struct nesti_device_state *state; /* The run's. */
    struct nesti_team *team;
    uint64_t *exchange;      /* See nesti_device_exchange. */
    struct nesti_ring *ring; /* NULL unless its block may run its children. */
    char *small_scratch;     /* The room that its arguments leave in its spawn's node, */
    uint32_t small_bytes;    /* if that spawn has no other instance. */
    uint32_t node_index;     /* Of the spawn that it belongs to. */
    int32_t lane;
    int32_t lanes;
  } device;
};

typedef struct nest_task nest_task;

/* The number of instances, or -1 if the grid is not valid for a task with this team and these
 * needs. */
NESTI_INLINE int64_t nesti_grid_count(nest_grid grid, int32_t team, const nesti_needs *needs) {
  if (grid.team_bytes == 0) {
    grid.team_bytes = needs->team_bytes;
  }
  const int64_t most_team_bytes = team == 1 ? NEST_MAX_TEAM_BYTES / 32 : NEST_MAX_TEAM_BYTES;
  if ((grid.x | grid.y | grid.z | grid.team_bytes | grid.scratch_bytes) < 0 ||
      grid.spawns < NEST_NO_SPAWNS || grid.team_bytes > most_team_bytes) {
    return -1;
  }
  if (grid.y == 1 && grid.z == 1) {
    return grid.x;
  }
  if (grid.x > UINT32_MAX || grid.y > UINT32_MAX) {
    return -1;
  }
  const uint64_t plane = (uint64_t)grid.x * (uint64_t)grid.y;
  if (grid.z != 0 && plane > (uint64_t)(INT64_MAX / grid.z)) {
    return -1;
  }
  return (int64_t)(plane * (uint64_t)grid.z);
}

#define NESTI_BAD_GRID                                                                             \
  "a grid is not valid: an extent or a need is negative, there are too many instances, or "        \
  "team_bytes is above the limit"

#define NESTI_BAD_RELEASE                                                                          \
  "it released scratch that it does not hold: an ancestor's, a block that was released already, "  \
  "or a pointer that nest_scratch did not return"

#endif
