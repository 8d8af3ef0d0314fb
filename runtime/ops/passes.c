#include "ops/lookups.h"

enum {
  TILE = NEST_ON_DEVICE ? 1024 : 16384
};

/* ---- Moving values ---- */

NESTI_INLINE bool gather(nest_task *t, nesti_pass pass, nest_type type) {
  const int64_t step = pass.stride != 0 ? pass.stride / nesti_element_bytes(type) : 1;
  int is_outside = 0;
  NEST_FOR_MAX (t, j, pass.count, is_outside) {
    const int64_t i = pass.first + j;
    const int64_t from =
        pass.indices ? nesti_load_index(pass.has_short_indices, pass.indices, i) : i;
    if (!pass.indices || (uint64_t)from < (uint64_t)pass.limit) {
      nesti_store(type, pass.out, i, nesti_load(type, pass.in, from * step));
    } else {
      is_outside = 1;
    }
  }
  return !is_outside || nesti_refuse(t, "a gather's index is negative, or not below in_count");
}

NESTI_INLINE bool check_indices(nest_task *t, nesti_pass pass) {
  /* Both an index and its distance from the last place must have no sign. */
  int64_t signs = 0;
  NEST_FOR_REDUCE (t, j, pass.count, NEST_SUM_INTO(signs)) {
    const uint64_t index =
        (uint64_t)nesti_load_index(pass.has_short_indices, pass.indices, pass.first + j);
    signs += (int64_t)((index | ((uint64_t)pass.limit - 1 - index)) >> 63);
  }
  return signs == 0 || nesti_refuse(t, "a scatter's index is negative, or not below out_length");
}

NESTI_INLINE void permute(nest_task *t, nesti_pass pass) {
  NEST_FOR (t, j, pass.count) {
    const int64_t i = pass.first + j;
    const int64_t place = nesti_load_index(pass.has_short_indices, pass.indices, i);
    ((int64_t *)pass.out)[place] = ((const int64_t *)pass.in)[i];
  }
}

NESTI_INLINE void fill(nest_task *t, nesti_pass pass) {
  NEST_FOR (t, j, pass.count) {
    const int64_t i = pass.first + j;
    ((int64_t *)pass.out)[pass.indices ? ((const int64_t *)pass.indices)[i] : i] = pass.value;
  }
}

/* ---- Runs and groups ---- */

NESTI_INLINE void mark_heads(nest_task *t, nesti_pass pass, nest_type type) {
  uint8_t *heads = (uint8_t *)pass.out;
  NEST_FOR (t, j, pass.count) {
    const int64_t i = pass.first + j;
    const bool is_head =
        i == 0 || nesti_key_at(type, pass.in, i) != nesti_key_at(type, pass.in, i - 1);
    heads[i] = is_head | (pass.flag && heads[i]);
  }
}

NESTI_INLINE void widen_later_heads(nest_task *t, nesti_pass pass) {
  NEST_FOR (t, j, pass.count) {
    const int64_t i = pass.first + j;
    ((int64_t *)pass.out)[i] = i != 0 && ((const uint8_t *)pass.in)[i];
  }
}

NESTI_INLINE bool measure_groups(nest_task *t, nesti_pass pass) {
  const int64_t *offsets = (const int64_t *)pass.indices;
  int is_bad = 0;
  NEST_FOR_MAX (t, j, pass.count, is_bad) {
    const int64_t begin = offsets[pass.first + j];
    const int64_t end = offsets[pass.first + j + 1];
    if (begin < 0 || end < begin || end > pass.limit) {
      is_bad = 1;
    } else if (pass.out) {
      ((int64_t *)pass.out)[pass.first + j] = nesti_lesser(end - begin, pass.value);
    }
  }
  return !is_bad ||
         nesti_refuse(t, "the groups' offsets are negative, out of order or beyond the count");
}

/* ---- Running a pass ---- */

NESTI_INLINE void run_typed(nest_task *t, nesti_pass pass, nest_type type) {
  switch (pass.kind) {

  case NESTI_PASS_HEADS:
    mark_heads(t, pass, type);
    break;
  case NESTI_PASS_SEARCH:
    nesti_search(t, pass, type);
    break;
  case NESTI_PASS_BOUND:
    nesti_bound(t, pass, type);
    break;
  case NESTI_PASS_INSERT:
    nesti_insert(t, pass, type);
    break;
  default:
    nesti_look_up(t, pass, type);
    break;
  }
}

NESTI_PORTABLE_BODY(bool, nesti_team_pass)(nest_task *t, const nesti_pass *args) {
  nesti_pass pass = *args;
  if (pass.count_at) {
    pass.count = nesti_lesser(pass.count, *pass.count_at - pass.first);
  }
  bool is_valid = true;
  switch (pass.kind) {
  case NESTI_PASS_GATHER:
    NESTI_WITH_WIDTH(pass.type, type, is_valid = gather(t, pass, type))
    return is_valid;
  case NESTI_PASS_CHECK:
    return check_indices(t, pass);
  case NESTI_PASS_PERMUTE:
    permute(t, pass);
    return true;
  case NESTI_PASS_FILL:
    fill(t, pass);
    return true;
  case NESTI_PASS_LATER_HEADS:
    widen_later_heads(t, pass);
    return true;
  case NESTI_PASS_SIZES:
    return measure_groups(t, pass);
  default:
    NESTI_WITH_TYPE(pass.type, type, run_typed(t, pass, type))
    return true;
  }
}

typedef struct pass_args {
  nesti_pass pass;
} pass_args;

NEST_TASK(nesti_pass_tile, pass_args, NEST_BLOCK, .spawns = NEST_NO_SPAWNS) {
  nesti_pass tile = args->pass;
  tile.first += nest_index(t) * TILE;
  tile.count = nesti_lesser(tile.count - nest_index(t) * TILE, TILE);
  nesti_team_pass(t, &tile);
}

NESTI_PORTABLE_BODY(bool, nesti_grid_pass)(nest_task *t, const nesti_pass *args) {
  NEST_SPAWN(t, nesti_pass_tile, nesti_tile_count(args->count, TILE), .pass = *args);
  return true;
}
