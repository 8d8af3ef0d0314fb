#ifndef NESTRT_TESTS_SOAK_H
#define NESTRT_TESTS_SOAK_H

#include "../faults/require.h"

#include <nestrt/nestrt.h>

#include <stdatomic.h>

enum {
  MOST_MARKS = 1 << 16
};

/* Work that adds one to each of `size` marks, with an instance for each. Its shape comes from the
 * seed. The instance of `failing`, if that is among them, fails the run. */
typedef struct tree {
  uint64_t seed;
  int32_t *marks;
  int64_t size;
  const int32_t *failing;
} tree;

nest_call tree_call(tree whole);

/* How many marks have been made. Ends the program if one has been made twice. */
int64_t count_marks(tree whole);

typedef struct tally {
  atomic_llong instances, runs, graphs, cancelled, failed;
} tally;

/* One host thread. */
typedef struct client {
  uint64_t random;
  nest_runtime *runtime; /* Of this round. */
  tally *totals;
  int32_t marks[MOST_MARKS];
} client;

/* A tree over some of the client's marks, which it clears. */
tree plant_tree(client *self, int64_t first_mark, int64_t most_marks);

/* Waits for a run in one of several ways, perhaps after cancelling it, and destroys it. */
nest_status see_through(client *self, nest_run *run, nest_error *error);

/* Counts how a run ended, and ends the program if it had no reason to end so. */
void note_ending(client *self, nest_status status, bool must_fail, const nest_error *error);

void play_graph(client *self);

/* A number below `bound`, by splitmix64. */
static inline int64_t below(uint64_t *state, int64_t bound) {
  uint64_t mixed = *state += UINT64_C(0x9E3779B97F4A7C15);
  mixed = (mixed ^ mixed >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94D049BB133111EB);
  return (int64_t)((mixed ^ mixed >> 31) % (uint64_t)bound);
}

#endif
