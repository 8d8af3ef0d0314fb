/* The structs that task kernels, the planner and the CUDA back end's host side share.
 * device/backend/state.h has the overview, and the rest of a run's state. */
#ifndef NESTRT_DETAIL_DEVICE_LAYOUT_H
#define NESTRT_DETAIL_DEVICE_LAYOUT_H

#include <nestrt/detail/context.h>

/* No node. Nodes are referred to by 32-bit indices. */
#define NESTI_NONE UINT32_MAX

enum {
  NESTI_BLOCK_THREADS = 256,
  NESTI_BLOCK_WARPS = NESTI_BLOCK_THREADS / 32,
  NESTI_NODE_ARGS_BYTES = 128
};

typedef struct nesti_device_state nesti_device_state;
typedef struct nesti_device_kind nesti_device_kind;
typedef struct nesti_node nesti_node;
typedef struct nesti_scratch_block nesti_scratch_block;
typedef struct nesti_wave_item nesti_wave_item;
typedef struct nesti_wave nesti_wave;
typedef struct nesti_block_storage nesti_block_storage;
typedef struct nesti_cuda_kind nesti_cuda_kind;
typedef struct nest_spawner nest_spawner;
typedef struct nest_launcher nest_launcher;

/* A task, as spawns and the planner know it. NEST_TASK defines one in device memory. */
struct __attribute__((aligned(16))) nesti_device_kind {
  void (*kernel)(nesti_wave);
  /* Does the work of one block of that kernel, inside the planner's. Not every task has it. */
  void (*run_block)(const nesti_wave *wave, uint32_t block, nesti_block_storage *storage);
  int32_t team; /* Zero for a launcher. */
  int32_t args_bytes;
  nesti_needs needs;
};

/* The flags of a spawn. */
enum {
  NESTI_HAS_OWN_NEEDS = 1, /* Its grid declared some. Otherwise they are its task's. */
  NESTI_HAS_PRIORITY = 2,
  NESTI_IS_SUCCESSOR = 4,     /* It comes from NEST_AGAIN. */
  NESTI_FRAME_IS_SCRATCH = 8, /* Of a successor: its frame is freed as a block of scratch. */
  NESTI_ODD_STAGE = 16        /* Tells one stage from the next in a list of later spawns. */
};

/* A spawn's flags and its own needs. The last two are the upper halves of floats. */
typedef struct __attribute__((aligned(8))) nesti_traits {
  uint16_t flags;
  uint16_t team_bytes;
  uint16_t scratch_bytes;
  uint16_t spawns;
} nesti_traits;

/* An element of a run's queue. It is a spawn, or the "frame" of an instance that has spawned: what
 * that instance's children report to. A spawn of one instance also serves as its frame. A frame
 * uses the first 32 bytes alone. */
struct __attribute__((aligned(64))) nesti_node {
  unsigned long long pending;   /* Unfinished instances of a spawn, or spawns of a frame's stage. */
  int64_t count;                /* Of instances. */
  nesti_scratch_block *scratch; /* The list of the blocks that it owns. */
  uint32_t parent;              /* The node that it reports to, if anything waits for it. */
  uint32_t later;               /* The first spawn of the stages that wait. */

  const nesti_device_kind *kind;
  nesti_traits traits;
  uint32_t x_extent; /* Zero if the grid has one dimension. */
  uint32_t y_extent;
  uint32_t next; /* In its parent's list of later spawns. */
  union {
    float priority;
    /* How many instances in a row have given it their place: the steps of its loop if it is a
     * successor, and otherwise ancestors that needed no frame. */
    uint32_t predecessors;
  };

  union {
    unsigned char bytes[NESTI_NODE_ARGS_BYTES];
    void *elsewhere; /* Larger arguments lie in the arena. */
  } args;
};

/* A ready spawn, on the planner's stack. The instances of the spawns in one segment are numbered
 * consecutively, as "positions", and this one's start at `begin`. */
struct __attribute__((aligned(16))) nesti_wave_item {
  int64_t begin;
  uint32_t node_index;
};

/* The parameter of a task's kernel: the positions that it is to run, from `first` up to `end`. A
 * "worker" is a team or, for thread teams, a block. Each runs the chunk of positions that has its
 * number, and then claims more for as long as the wave has room. */
struct nesti_wave {
  nesti_device_state *state;
  nesti_node *nodes;
  /* The item that holds `first`. The others follow at falling addresses, down the stack. */
  const nesti_wave_item *items;
  const nesti_device_kind *kind;
  int64_t first;
  int64_t end;
  uint32_t item_count;
  uint32_t launch; /* The grid's number in its wave. */
  uint32_t worker_count;
  uint32_t chunk;           /* Positions that a worker claims at once. */
  uint32_t teams_per_block; /* A block's threads beyond those teams are idle. */
  uint32_t team_bytes;
  uint32_t ring_rounds; /* How many rounds a block may run from its ring, */
  uint32_t ring_width;  /* and how many instances one of those may have. */
};

/* What the host knows of a task with a CUDA body. The linker gathers pointers to them. */
struct nesti_cuda_kind {
  const char *name;
  const void *device_kind; /* The symbol of its nesti_device_kind. */
  const void *kernel;
  /* A launcher's body. NULL for other tasks. */
  void (*launch_from_host)(struct nest_launcher *launcher, const void *args);
  int32_t team;
  int32_t args_bytes;
  nesti_needs needs;
};

/* A kind that cannot be in the linker's section, since it is a template's. nesti_list_kind is
 * called once for each, before main or while its library is loaded. */
typedef struct nesti_listed_kind {
  const nesti_cuda_kind *kind;
  const struct nesti_listed_kind *next;
} nesti_listed_kind;

#ifdef __CUDACC__
extern "C" NESTI_HIDDEN void nesti_list_kind(nesti_listed_kind *link);
#endif

struct nest_spawner {
  nesti_device_state *state;
  uint32_t parent;
  void *host; /* Its run slot or, for a launcher that runs on the host, its host_launcher. */
};

struct nest_launcher {
  int64_t index;
  struct CUstream_st *stream;
  nest_spawner spawner;
  uint32_t multiprocessors; /* Of the device. */
};

/* What a launcher calls when it runs on the host (device/backend/host/host_launch.c). Each fails
 * the run if it cannot do its job. */
NESTI_EXTERN void *nesti_host_launcher_scratch(nest_launcher *t, int64_t count, size_t size);
NESTI_EXTERN void nesti_host_launcher_read(nest_launcher *t, void *to, const void *from,
                                           size_t bytes);
NESTI_EXTERN void nesti_host_launcher_fail(nest_launcher *t, const char *message);
NESTI_EXTERN void nesti_host_launcher_fail_cuda(nest_launcher *t, int code);

#endif
