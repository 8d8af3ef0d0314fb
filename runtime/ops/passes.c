#include "ops/passes.h"

enum {
  TILE = NEST_ON_DEVICE ? 1024 : 16384,
  LOOK_AHEAD = 24
};

NESTI_INLINE void prefetch(const void *address) {
#if NEST_ON_DEVICE
  (void)address;
#else
  __builtin_prefetch(address);
#endif
}

NESTI_INLINE uint64_t key_at(nest_type type, const void *array, int64_t index) {
  return nesti_sort_key(type, false, nesti_load(type, array, index));
}

/* ---- Moving values ---- */

NESTI_INLINE bool gather(nest_task *t, nesti_pass pass, nest_type type) {
  const int64_t step = pass.stride != 0 ? pass.stride / nesti_element_bytes(type) : 1;
  int is_outside = 0;
  NEST_FOR_MAX (t, j, pass.count, is_outside) {
    const int64_t i = pass.first + j;
    const int64_t from = pass.indices ? pass.indices[i] : i;
    if (!pass.indices || (uint64_t)from < (uint64_t)pass.limit) {
      nesti_store(type, pass.out, i, nesti_load(type, pass.in, from * step));
    } else {
      is_outside = 1;
    }
  }
  return !is_outside || nesti_refuse(t, "an index is negative, or not below in_count");
}

NESTI_INLINE void scatter(nest_task *t, nesti_pass pass) {
  NEST_FOR (t, j, pass.count) {
    const int64_t i = pass.first + j;
    nesti_store(pass.type, pass.out, pass.indices[i], nesti_load(pass.type, pass.in, i));
  }
}

NESTI_INLINE void fill(nest_task *t, nesti_pass pass) {
  NEST_FOR (t, j, pass.count) {
    const int64_t i = pass.first + j;
    ((int64_t *)pass.out)[pass.indices ? pass.indices[i] : i] = pass.value;
  }
}

/* ---- Runs and groups ---- */

NESTI_INLINE void mark_heads(nest_task *t, nesti_pass pass, nest_type type) {
  uint8_t *heads = (uint8_t *)pass.out;
  NEST_FOR (t, j, pass.count) {
    const int64_t i = pass.first + j;
    const bool is_head = i == 0 || key_at(type, pass.in, i) != key_at(type, pass.in, i - 1);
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
  int is_bad = 0;
  NEST_FOR_MAX (t, j, pass.count, is_bad) {
    const int64_t begin = pass.indices[pass.first + j];
    const int64_t end = pass.indices[pass.first + j + 1];
    if (begin < 0 || end < begin || end > pass.limit) {
      is_bad = 1;
    } else if (pass.out) {
      ((int64_t *)pass.out)[pass.first + j] = nesti_lesser(end - begin, pass.value);
    }
  }
  return !is_bad ||
         nesti_refuse(t, "the groups' offsets are negative, out of order or beyond the count");
}

/* ---- Searching ---- */

NESTI_INLINE void search(nest_task *t, nesti_pass pass, nest_type type) {
  NEST_FOR (t, j, pass.count) {
    const uint64_t key = key_at(type, pass.in, pass.first + j);
    int64_t low = 0;
    for (int64_t left = pass.limit; left > 0; left /= 2) {
      const uint64_t other = key_at(type, pass.table, low + left / 2);
      const int64_t is_before = (other < key) | ((other == key) & pass.flag);
      low += -is_before & (left - left / 2);
    }
    ((int64_t *)pass.out)[pass.first + j] = low;
  }
}

/* ---- Hash sets of sort keys. Their layout depends on the schedule; no answer does. ---- */

NESTI_INLINE int64_t bucket_of(uint64_t key, int64_t words) {
  const uint64_t odd = 0x9e3779b97f4a7c15;
  uint64_t hash = (key ^ (key >> 32)) * odd;
  hash = (hash ^ (hash >> 32)) * odd;
  return (int64_t)(hash >> 22) & (words - 1 - NESTI_BUCKET_WORDS);
}

NESTI_INLINE void prefetch_bucket(nesti_pass pass, nest_type type, const uint64_t *set, int64_t j) {
  if (!NEST_ON_DEVICE && j + LOOK_AHEAD < pass.count) {
    prefetch(set + bucket_of(key_at(type, pass.in, pass.first + j + LOOK_AHEAD), pass.limit));
  }
}

NESTI_INLINE void insert_key(nest_task *t, uint64_t *set, int64_t words, uint64_t key) {
  if (key == 0) {
    nest_atomic_exchange(t, &set[words - 1], 1);
    return;
  }
  for (int64_t place = bucket_of(key, words);; place = (place + 1) & (words - 2)) {
    uint64_t there = nest_atomic_load(t, &set[place]);
    if (there == 0) {
      there = nest_atomic_compare_exchange(t, &set[place], 0, key);
    }
    if (there == 0 || there == key) {
      return;
    }
  }
}

NESTI_INLINE void insert(nest_task *t, nesti_pass pass, nest_type type) {
  uint64_t *set = (uint64_t *)pass.out;
  NEST_FOR (t, j, pass.count) {
    prefetch_bucket(pass, type, set, j);
    const uint64_t raw = nesti_load(type, pass.in, pass.first + j);
    if (!nesti_is_nan(type, raw)) {
      insert_key(t, set, pass.limit, nesti_sort_key(type, false, raw));
    }
  }
}

/* A bucket fills in order, so one whose last word is free ends the search. */
NESTI_INLINE bool holds_key(const uint64_t *set, int64_t words, uint64_t key) {
  if (key == 0) {
    return set[words - 1] != 0;
  }
  for (int64_t at = bucket_of(key, words);; at = (at + NESTI_BUCKET_WORDS) & (words - 2)) {
    const int matches =
        (set[at] == key) + (set[at + 1] == key) + (set[at + 2] == key) + (set[at + 3] == key);
    if (matches + (set[at + 3] == 0) != 0) {
      return matches != 0;
    }
  }
}

NESTI_INLINE void look_up(nest_task *t, nesti_pass pass, nest_type type) {
  const uint64_t *set = (const uint64_t *)pass.table;
  NEST_FOR (t, j, pass.count) {
    prefetch_bucket(pass, type, set, j);
    const int64_t i = pass.first + j;
    ((uint8_t *)pass.out)[i] = holds_key(set, pass.limit, key_at(type, pass.in, i));
  }
}

/* ---- Running a pass ---- */

NESTI_INLINE bool run_typed(nest_task *t, nesti_pass pass, nest_type type) {
  switch (pass.kind) {
  case NESTI_PASS_GATHER:
    return gather(t, pass, type);
  case NESTI_PASS_HEADS:
    mark_heads(t, pass, type);
    return true;
  case NESTI_PASS_SEARCH:
    search(t, pass, type);
    return true;
  case NESTI_PASS_INSERT:
    insert(t, pass, type);
    return true;
  default:
    look_up(t, pass, type);
    return true;
  }
}

NESTI_PORTABLE_BODY(bool, team_pass)(nest_task *t, const nesti_pass *args) {
  nesti_pass pass = *args;
  if (pass.count_at) {
    pass.count = nesti_lesser(pass.count, *pass.count_at - pass.first);
  }
  switch (pass.kind) {
  case NESTI_PASS_SCATTER:
    scatter(t, pass);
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
    NESTI_WITH_TYPE(pass.type, type, return run_typed(t, pass, type))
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

NESTI_PORTABLE_BODY(bool, spread_pass)(nest_task *t, const nesti_pass *args) {
  NEST_SPAWN(t, nesti_pass_tile, nesti_tile_count(args->count, TILE), .pass = *args);
  return true;
}
