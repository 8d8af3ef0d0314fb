/* The time model's constants, for an H100 SXM. Times are in cycles. Each line gives its source:
 *
 *   [spec]      NVIDIA's H100 architecture paper and the CUDA Programming Guide
 *   [latency]   measured on a GH200: github.com/markdewing/AI_kernels, in latency/
 *   [atomics]   inferred from an RTX 4090: github.com/PWhiddy/webgpu-atomics-benchmark
 *   [launches]  another project's timings of launches on other GPUs; none was found for an H100
 *   [link]      measured: github.com/NVIDIA/nvbandwidth/issues/24
 *   [assumed]   a judgement, with no measurement behind it
 *
 * The GPU report compares the model with a real GPU, so that these can be corrected. */
#ifndef NEST_SIM_COSTS_H
#define NEST_SIM_COSTS_H

#define CYCLES_PER_US 1755 /* [latency] */
#define NANOSECONDS(ns) ((ns)*CYCLES_PER_US / 1000)
#define GB_PER_SECOND(rate) ((rate)*1000 / CYCLES_PER_US) /* as bytes a cycle */

enum {
  /* The device. */
  MODEL_ARCHITECTURE = 90,               /* [spec] */
  MODEL_MULTIPROCESSORS = 132,           /* [spec] */
  MODEL_MEMORY_MIB = 80 << 10,           /* [spec] */
  MODEL_THREADS_PER_SM = 2048,           /* [spec] */
  MODEL_BLOCKS_PER_SM = 32,              /* [spec] */
  MODEL_SHARED_BYTES_PER_SM = 228 << 10, /* [spec] */
  MODEL_RESERVED_SHARED_BYTES = 1 << 10, /* [spec] for each block */
  MODEL_L1_BYTES = 128 << 10,            /* [assumed] what shared memory leaves of 256 KiB */
  MODEL_L2_BYTES = 32 << 20,             /* [assumed] of 50 MB, whose halves hold some data twice */
  MODEL_UNKNOWN_REGISTERS = 64,          /* [assumed] for a kernel that has no machine code */

  /* Throughputs, for each cycle. */
  INSTRUCTIONS_PER_CYCLE = 3,                 /* [assumed] on each SM; the peak is 4 */
  L2_BYTES_PER_CYCLE = GB_PER_SECOND(5000),   /* [assumed] */
  DRAM_BYTES_PER_CYCLE = GB_PER_SECOND(2700), /* [assumed] 80% of the peak */
  LINK_BYTES_PER_CYCLE = GB_PER_SECOND(45),   /* [link] pinned memory, in each direction */
  PAGEABLE_BYTES_PER_US = 10000,              /* [assumed] */
  L2_PORT_BYTES_PER_CYCLE = 64,               /* [assumed] between one SM and L2 */
  L2_BYTES_PER_ATOMIC = 64,                   /* [assumed] the bandwidth that one update takes */
  HOT_LINE_CYCLES = 1,                        /* [atomics] for each request to one line */

  /* What a warp waits for. */
  ISSUE_CYCLES = 2,                       /* [assumed] between instructions of one warp */
  ARITHMETIC_CYCLES = 4,                  /* [spec] until an instruction's result can be used */
  BRANCH_CYCLES = 6,                      /* [assumed] */
  CALL_CYCLES = 20,                       /* [assumed] and as much for the return */
  BARRIER_CYCLES = 30,                    /* [assumed] also a fence for the block */
  SHARED_CYCLES = 28,                     /* [assumed] also a shuffle or a vote */
  MATCH_CYCLES = 10,                      /* [assumed] for each distinct value of a match.any */
  SPILL_CYCLES = 10,                      /* [assumed] for each spilled load or store */
  L1_CYCLES = 40,                         /* [latency] */
  L2_CYCLES = 280,                        /* [latency] */
  DRAM_CYCLES = 690,                      /* [latency] */
  FENCE_CYCLES = 500,                     /* [assumed] a fence for the device */
  HOST_MEMORY_CYCLES = NANOSECONDS(1000), /* [assumed] pinned memory, or a fence for the system */
  PAGE_FAULT_CYCLES =
      NANOSECONDS(25000),       /* [assumed] one at a time, at managed memory's first use */
  PAGE_FAULT_BYTES = 256 << 10, /* [assumed] what one brings in, which makes 10 GB/s */
  BLOCK_START_CYCLES = 200,     /* [assumed] */
  BLOCK_SPACING_CYCLES = 1,     /* [assumed] between the starts of two blocks */

  /* Launches from the device. A chain of them takes 8.7 us a link, or 7.4 as tail launches. */
  DEVICE_LAUNCH_CALL = NANOSECONDS(2000), /* [assumed] the share that the calling warp waits */
  CHILD_START = NANOSECONDS(6700),        /* [launches] from the call to the child's start */
  TAIL_START = NANOSECONDS(5400),         /* [launches] from the end of all that it waits for */
  DEVICE_STREAM_GAP = NANOSECONDS(4000),  /* [assumed] between grids of a kernel's stream */
  CHILD_SPACING = NANOSECONDS(1000),      /* [assumed] between the starts of any two children */

  /* The host. Its own computing takes no time. */
  HOST_LAUNCH_CALL = NANOSECONDS(2000),  /* [launches] also a copy or a memset */
  HOST_MARKER_CALL = NANOSECONDS(500),   /* [assumed] an event, or a stream-ordered allocation */
  HOST_ALLOCATION = NANOSECONDS(100000), /* [assumed] any other allocation */
  HOST_LAUNCH_START = NANOSECONDS(2000), /* [assumed] from the call to the start, if it is idle */
  HOST_STREAM_GAP = NANOSECONDS(1500),   /* [launches] between grids of a stream */
  GRAPH_NODE_GAP = NANOSECONDS(600),     /* [launches] */
  COPY_START = NANOSECONDS(2000),        /* [assumed] a copy to or from the host */
  PAGEABLE_COPY_END = NANOSECONDS(4000), /* [assumed] more, if its target is pageable */
  SPINNING_WAKE = NANOSECONDS(3000),     /* [assumed] until a waiting thread goes on */
  SLEEPING_WAKE = NANOSECONDS(20000),    /* [assumed] after a blocking wait, or for a callback */
  THREAD_HANDOVER = NANOSECONDS(10000)   /* [assumed] when another host thread takes over */
};

#endif
