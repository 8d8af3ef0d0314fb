/* The CPU's scatter. At grid scope each worker owns a range of the output, and goes through all the
 * indices in order for those in its range. So the last value wins, with no atomics and no scratch.
 */
#include "ops/cpu/workers.h"
#include "ops/portable.h"

enum {
  BLOCK = 1024,
  AHEAD = 32,
  /* Every part reads all the indices, which soon costs more than its share of the writes. */
  MOST_PARTS = 8,
  /* One worker is as fast if the output fits in its cache. */
  LEAST_PART_BYTES = 1 << 20
};

NESTI_CPU_INLINE void scatter_all(nesti_scatter_params params, nest_type type, bool is_short) {
  for (int64_t i = 0; i < params.count; i++) {
    nesti_store(type, params.out, nesti_load_index(is_short, params.indices, i),
                nesti_load(type, params.in, i));
  }
}

bool nesti_team_scatter_cpu(nest_task *t, const nesti_scatter_params *args) {
  (void)t;
  if (args->has_short_indices) {
    NESTI_WITH_WIDTH(args->type, type, scatter_all(*args, type, true))
  } else {
    NESTI_WITH_WIDTH(args->type, type, scatter_all(*args, type, false))
  }
  return true;
}

/* A block's writes to one range of the output. */
typedef struct writes {
  int64_t count;
  int64_t places[BLOCK + AHEAD];
  uint16_t sources[BLOCK];
} writes;

/* Lists them without a branch on each index. */
NESTI_CPU_INLINE void list_writes(writes *own, const void *indices, bool is_short, int64_t count,
                                  int64_t first_place, int64_t places) {
  int64_t listed = 0;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) {
    const int64_t place = nesti_load_index(is_short, indices, i);
    own->places[listed] = place;
    own->sources[listed] = (uint16_t)i;
    listed += (uint64_t)(place - first_place) < (uint64_t)places;
  }
  own->count = listed;
}

NESTI_CPU_INLINE void make_writes(const writes *own, nest_type type, const void *in, void *out) {
  for (int64_t i = 0, count = own->count; i < count; i++) {
    __builtin_prefetch((char *)out + own->places[i + AHEAD] * nesti_element_bytes(type), 1);
    nesti_store(type, out, own->places[i], nesti_load(type, in, own->sources[i]));
  }
}

NEST_CPU_TASK(nesti_scatter_part, nesti_scatter_params, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  if (nest_count(t) == 1) {
    nesti_team_scatter_cpu(t, args);
    return;
  }
  const int64_t places = nesti_tile_count(args->out_length, nest_count(t));
  writes own = {0};
  for (int64_t begin = 0; begin < args->count; begin += BLOCK) {
    const int64_t count = nesti_lesser(args->count - begin, BLOCK);
    const void *indices = nesti_index_at(args->has_short_indices, args->indices, begin);
    if (args->has_short_indices) {
      list_writes(&own, indices, true, count, nest_index(t) * places, places);
    } else {
      list_writes(&own, indices, false, count, nest_index(t) * places, places);
    }
    NESTI_WITH_WIDTH(args->type, type,
                     make_writes(&own, type, nesti_element_at(type, args->in, begin), args->out))
  }
}

bool nesti_grid_scatter_cpu(nest_task *t, const nesti_scatter_params *args) {
  const int64_t worth = 1 + args->out_length * nesti_element_bytes(args->type) / LEAST_PART_BYTES;
  const int64_t parts = nesti_lesser(nesti_lesser(worth, MOST_PARTS), nesti_worker_count(t));
  NEST_SPAWN_WITH(t, nesti_scatter_part, nest_grid_1d(parts), *args);
  return true;
}
