#include "ops/cpu/sort.h"

#include "core/run.h"
#include "core/runtime.h"
#include "ops/cpu/words.h"

enum {
  MOST_FOR_PLACING = 10,
  MOST_ON_STACK = 512,
  PICKING_BLOCK = 256
};

static nesti_host_memory *memory_of(const nest_task *t) {
  return &t->cpu.worker->run->runtime->host_memory;
}

static int64_t *borrow(nest_task *t, int64_t numbers) {
  int64_t *memory = nesti_host_allocate(memory_of(t), (size_t)numbers * sizeof *memory);
  if (!memory) {
    nesti_fail(t, NEST_ERROR_MEMORY, "there is no memory for a sort");
  }
  return memory;
}

/* ---- Sorting all ---- */

NESTI_CPU_INLINE int64_t position_at(nesti_order order, nest_type word_type, int64_t i) {
  return (int64_t)(nesti_load(word_type, order.words, i) & order.position_mask);
}

NESTI_CPU_INLINE void permute_fixed(nesti_order order, nest_type word_type, nest_type type,
                                    const void *from, void *to, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    nesti_store(type, to, i, nesti_load(type, from, position_at(order, word_type, i)));
  }
}

/* `from` may be `to`; `spare` has room for a copy. */
static void permute(nesti_order order, nest_type type, const void *from, void *to,
                    const nesti_sort_job *job, void *spare) {
  if (from == to) {
    from = memcpy(spare, from, (size_t)(job->count * nesti_element_bytes(type)));
  }
  if (order.word_type == NEST_UINT64) {
    permute_fixed(order, NEST_UINT64, type, from, to, job->needed);
  } else if (nesti_is_narrow(type)) {
    permute_fixed(order, NEST_UINT32, NEST_UINT32, from, to, job->needed);
  } else {
    permute_fixed(order, NEST_UINT32, NEST_UINT64, from, to, job->needed);
  }
}

/* `room` holds two numbers for each value. */
static void sort_in(int64_t *room, nesti_sort_job job, const int64_t *origins) {
  nesti_keys keys = {.keys = room, .count = job.count};
  nesti_make_keys(&keys, job.type, job.descending, job.in);
  if (keys.are_in_order && (!job.out || job.out == job.in) && job.indices == origins) {
    return;
  }
  nesti_order order = {.words = room + job.count};
  nesti_find_order(&keys, &order);
  if (job.out) {
    permute(order, job.type, job.in, job.out, &job, room);
  }
  if (job.indices && origins) {
    permute(order, NEST_INT64, origins, job.indices, &job, room);
  } else if (job.indices) {
    for (int64_t i = 0; i < job.needed; i++) {
      job.indices[i] = job.first_index + position_at(order, order.word_type, i);
    }
  }
}

/* Equal 32-bit values have the same bits, NaN and -0.0 aside, so they need no stable sort. */
NESTI_VECTORISED(sort_plain_words, (const nesti_sort_job *whole, bool *is_done), (whole, is_done)) {
  const nesti_sort_job job = *whole;
  const nesti_word32 *in = job.in;
  nesti_word32 *out = job.out;
  const uint32_t sign = 0x80000000U;
  const uint32_t magnitude = job.type == NEST_FLOAT32 ? ~sign : 0;
  uint32_t is_special = 0;
  for (int64_t i = 0; magnitude != 0 && i < job.count; i++) {
    is_special |= (in[i] == sign) | ((in[i] & magnitude) > (uint32_t)nesti_infinity_bits(job.type));
  }
  *is_done = !is_special;
  if (is_special) {
    return;
  }
  const uint32_t flip = (job.type == NEST_UINT32 ? 0 : sign) ^ (job.descending ? UINT32_MAX : 0);
#pragma omp simd
  for (int64_t i = 0; i < job.count; i++) {
    out[i] = in[i] ^ (magnitude & -(in[i] >> 31)) ^ flip;
  }
  nesti_sort_words32(out, job.count);
  for (int64_t i = 0; i < job.count; i++) {
    out[i] ^= (magnitude & -((out[i] ^ flip) >> 31)) ^ flip;
  }
}

bool nesti_sort_all(nest_task *t, const nesti_sort_job *job, const int64_t *origins) {
  if (job->count <= MOST_ON_STACK) {
    int64_t room[2 * MOST_ON_STACK];
    sort_in(room, *job, origins);
    return true;
  }
  bool is_done = false;
  if (nesti_is_narrow(job->type) && !job->indices && job->needed == job->count) {
    sort_plain_words(job, &is_done);
  }
  if (is_done) {
    return true;
  }
  int64_t *room = borrow(t, 2 * job->count);
  if (room) {
    sort_in(room, *job, origins);
    nesti_host_release(memory_of(t), room);
  }
  return room != NULL;
}

/* ---- Picking the first few ----
 *
 * Values that beat the last of the best so far are listed, and the list is cut back when full. */

typedef struct shortlist {
  nesti_sort_job job; /* Sorts the list in place. */
  int64_t *room;
  int64_t bar;
  bool has_bar;
} shortlist;

static void cut_back(shortlist *list) {
  const nesti_sort_job job = list->job;
  sort_in(list->room, job, job.indices);
  list->job.count = job.needed;
  list->bar =
      nesti_signed_key(job.type, job.descending, nesti_load(job.type, job.in, job.needed - 1));
  list->has_bar = true;
}

static void consider_block(shortlist *list, const nesti_sort_job *job, int64_t begin) {
  int64_t block[PICKING_BLOCK];
  nesti_keys keys = {.keys = block, .count = nesti_lesser(job->count - begin, PICKING_BLOCK)};
  nesti_make_keys(&keys, job->type, job->descending, nesti_element_at(job->type, job->in, begin));
  if (list->has_bar && keys.least >= list->bar) {
    return;
  }
  int64_t listed = list->job.count;
  for (int64_t i = 0; i < keys.count; i++) {
    nesti_store(job->type, list->job.out, listed, nesti_load(job->type, job->in, begin + i));
    list->job.indices[listed] = job->first_index + begin + i;
    listed += !list->has_bar | (block[i] < list->bar);
  }
  list->job.count = listed;
}

bool nesti_pick_first(nest_task *t, const nesti_sort_job *job) {
  const int64_t full = 2 * job->needed + PICKING_BLOCK / 4;
  const int64_t capacity = full + PICKING_BLOCK;
  int64_t *memory = borrow(t, 4 * capacity);
  if (!memory) {
    return false;
  }
  shortlist list = {.job = {.in = memory,
                            .out = memory,
                            .indices = memory + capacity,
                            .needed = job->needed,
                            .type = job->type,
                            .descending = job->descending},
                    .room = memory + 2 * capacity};
  for (int64_t begin = 0; begin < job->count; begin += PICKING_BLOCK) {
    if (list.job.count >= full) {
      cut_back(&list);
    }
    consider_block(&list, job, begin);
  }
  list.job.out = job->out;
  list.job.indices = job->indices;
  sort_in(list.room, list.job, memory + capacity);
  nesti_host_release(memory_of(t), memory);
  return true;
}

/* ---- The shortest sorts: each value's place is the number that come before it ---- */

NESTI_CPU_INLINE void place_each(const nesti_sort_job *job, nest_type type) {
  uint64_t raws[MOST_FOR_PLACING];
  uint64_t keys[MOST_FOR_PLACING];
  const int64_t count = job->count;
  int64_t places[MOST_FOR_PLACING];
  for (int64_t i = 0; i < count; i++) {
    raws[i] = nesti_load(type, job->in, i);
    keys[i] = nesti_sort_key(type, job->descending, raws[i]);
    int64_t place = i;
    for (int64_t earlier = 0; earlier < i; earlier++) {
      const bool is_passed = keys[i] < keys[earlier];
      places[earlier] += is_passed;
      place -= is_passed;
    }
    places[i] = place;
  }
  for (int64_t i = 0; i < count; i++) {
    if (job->out && places[i] < job->needed) {
      nesti_store(type, job->out, places[i], raws[i]);
    }
    if (job->indices && places[i] < job->needed) {
      job->indices[places[i]] = job->first_index + i;
    }
  }
}

bool nesti_cpu_team_sort(nest_task *t, const nesti_sort_job *args) {
  if (args->count <= MOST_FOR_PLACING) {
    NESTI_WITH_TYPE(args->type, type, place_each(args, type))
    return true;
  }
  if (nesti_is_worth_picking(args->needed, args->count)) {
    return nesti_pick_first(t, args);
  }
  return nesti_sort_all(t, args, NULL);
}
