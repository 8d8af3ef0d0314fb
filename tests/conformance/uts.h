/* Unbalanced Tree Search (Olivier and others, 2006): trees whose shape comes from SHA-1. */
#ifndef NESTRT_TESTS_UTS_H
#define NESTRT_TESTS_UTS_H

#include <nestrt/task.h>

#include <math.h>

/* Binomial if `q` is not zero: below the root, a node has `m` children with probability q, or none.
 * Otherwise geometric: above `depth`, nodes have `branching` children on average. */
typedef struct uts_shape {
  double branching;
  double q;
  int32_t m;
  int32_t depth;
} uts_shape;

typedef struct uts_node {
  uint32_t state[5];
  int32_t depth;
} uts_node;

enum {
  UTS_COUNTERS = 64,
  UTS_COUNTER_STRIDE = 16, /* A cache line or more apart. */
  UTS_T1_SEED = 19,
  UTS_T1_NODES = 4130071,
  UTS_T3_SEED = 42,
  UTS_T3_NODES = 4112897
};

NEST_FN uts_shape uts_t1(void) {
  const uts_shape shape = {4, 0, 0, 10};
  return shape;
}

NEST_FN uts_shape uts_t3(void) {
  const uts_shape shape = {2000, 0.124875, 8, 0};
  return shape;
}

NEST_FN uint32_t uts_rotate(uint32_t word, int bits) {
  return word << bits | word >> (32 - bits);
}

/* The SHA-1 of a message of a few whole words, which `block` holds before zeros. */
NEST_FN uts_node uts_hash(uint32_t block[16], int words, int32_t depth) {
  const uint32_t start[5] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
  uint32_t a = start[0], b = start[1], c = start[2], d = start[3], e = start[4];
  block[words] = 0x80000000;
  block[15] = 32 * (uint32_t)words;
#if NEST_ON_DEVICE
#pragma unroll
#elif !defined(__CUDACC__)
#pragma GCC unroll 80
#endif
  for (int i = 0; i < 80; i++) {
    if (i >= 16) {
      block[i % 16] = uts_rotate(
          block[(i + 13) % 16] ^ block[(i + 8) % 16] ^ block[(i + 2) % 16] ^ block[i % 16], 1);
    }
    const uint32_t mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5A827999
                           : i < 40 ? (b ^ c ^ d) + 0x6ED9EBA1
                           : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8F1BBCDC
                                    : (b ^ c ^ d) + 0xCA62C1D6;
    const uint32_t next = uts_rotate(a, 5) + mixed + e + block[i % 16];
    e = d;
    d = c;
    c = uts_rotate(b, 30);
    b = a;
    a = next;
  }
  const uts_node node = {{start[0] + a, start[1] + b, start[2] + c, start[3] + d, start[4] + e},
                         depth};
  return node;
}

NEST_FN uts_node uts_root(uint32_t seed) {
  uint32_t block[16] = {0, 0, 0, 0, seed};
  return uts_hash(block, 5, 0);
}

NEST_FN uts_node uts_child(const uts_node *parent, int64_t number) {
  const uint32_t *state = parent->state;
  uint32_t block[16] = {state[0], state[1], state[2], state[3], state[4], (uint32_t)number};
  return uts_hash(block, 6, parent->depth + 1);
}

NEST_FN int32_t uts_child_count(const uts_shape *shape, const uts_node *node) {
  const double chance = (node->state[4] & 0x7FFFFFFF) / 2147483648.0;
  if (shape->q != 0) {
    return node->depth == 0 ? (int32_t)shape->branching : (chance < shape->q ? shape->m : 0);
  }
  if (node->depth >= shape->depth) {
    return 0;
  }
  const double count = floor(log(1 - chance) / log(1 - 1 / (1 + shape->branching)));
  return count < 100 ? (int32_t)count : 100;
}

/* Each instance is one child of `parent`. */
typedef struct uts_args {
  uts_shape shape;
  uts_node parent;
  int64_t *counters;
} uts_args;

typedef enum uts_method {
  UTS_BY_ATOMICS,
  UTS_BY_CONTINUATIONS
} uts_method;

/* The number of nodes in a tree, found by tasks, or -1. */
NESTI_EXTERN int64_t uts_count(nest_runtime *runtime, uts_shape shape, uint32_t seed,
                               uts_method method, nest_error *error);

#endif
