/* Running a spawn of many instances.
 *
 * A "cursor", which is the spawn's record or a piece split from it, holds the instances that have
 * not begun. A worker cuts a chunk from its front, and pushes the cursor back for thieves before it
 * runs the chunk, so a slow instance delays at most its own chunk. Chunks grow only while instances
 * prove quick. The spawn's `pending` counts unfinished instances. */
#include "core/system.h"
#include "cpu/admission.h"
#include "cpu/check.h"
#include "cpu/deque.h"
#include "cpu/execute.h"
#include "cpu/records.h"
#include "cpu/schedule.h"
#include "cpu/trace.h"

enum {
  CHUNK_NANOSECONDS = 20000,
  MEASURABLE_NANOSECONDS = 200, /* Several times what it takes to read the clock. */
  CHUNKS_PER_WORKER = 4,
  LONGEST_CHUNK = 1 << 20,
  FEW = 32
};

/* One worker's progress through a spawn. */
typedef struct grid_walk {
  nesti_cpu_worker *worker;
  nesti_record *spawn;
  /* For the next instance. It is reused until one leaves work in it. */
  nesti_record *spare_frame;
  int64_t count;
  int64_t finished; /* Instances that it has finished, and not yet reported. */
  int64_t offered;  /* Cursors that it has pushed and not popped. */
  int64_t chunk;
  int64_t chunk_started;
  nesti_reservation needs;
  nesti_outcome (*run_row)(nest_task *next, nesti_record *record, int64_t x_end);
  nest_task next;
} grid_walk;

/* Sets `next` to the instance `index`, and returns the x at which its row ends, or `length`
 * instances do if that is sooner. */
static inline int64_t seek(grid_walk *walk, int64_t index, int64_t length) {
  const nest_grid *grid = &walk->spawn->grid;
  nest_task *next = &walk->next;
  next->index = index;
  next->cpu.frame = walk->spare_frame;
  if (grid->x == walk->count) {
    next->x = index;
    return index + length;
  }
  next->x = index % grid->x;
  next->y = index / grid->x % grid->y;
  next->z = index / grid->x / grid->y;
  return length < grid->x - next->x ? next->x + length : grid->x;
}

static nesti_outcome run_checked(grid_walk *walk, int64_t position) {
  const int64_t index = nesti_check_permute(walk->worker->pool, position, walk->count);
  nesti_check_begin(walk->worker, walk->spawn, walk->spare_frame);
  const nesti_outcome outcome = walk->run_row(&walk->next, walk->spawn, seek(walk, index, 1));
  nesti_check_end(walk->worker, walk->spawn, walk->spare_frame);
  walk->next.index = position + 1;
  return outcome;
}

static inline bool needs_room(const grid_walk *walk) {
  return walk->needs.bytes != 0 || walk->needs.records != 0;
}

/* Provides a frame for the next instance. False if the run has stopped. */
static inline bool may_go_on(grid_walk *walk) {
  if (!walk->spare_frame) {
    walk->spare_frame = nesti_cpu_take_record(&walk->worker->fast, walk->spawn->kind, walk->spawn);
  }
  return walk->spare_frame && !nesti_run_stopped(walk->spawn->run);
}

/* An instance has left `left` descendants in the deque, because the stack was deep. This puts the
 * rest of its chunk under them as a piece, to keep the order depth-first. */
static __attribute__((noinline)) bool postpone(grid_walk *walk, int64_t begin, int64_t end,
                                               int64_t left) {
  nesti_worker *fast = &walk->worker->fast;
  const int64_t first = fast->bottom - left;
  nesti_record *piece = nesti_deque_reserve(walk->worker, 1)
                            ? nesti_cpu_take_record(fast, walk->spawn->kind, walk->spawn)
                            : NULL;
  if (!piece) {
    return false;
  }
  piece->form = NESTI_FORM_PIECE;
  piece->begin = begin;
  piece->end = end;
  nesti_cpu_reverse_from(fast, first);
  nesti_cpu_put_back(fast, piece);
  nesti_cpu_reverse_from(fast, first);
  walk->finished -= end - begin;
  return true;
}

static inline void run_chunk(grid_walk *walk, int64_t begin, int64_t end) {
  nesti_cpu_worker *worker = walk->worker;
  walk->finished += end - begin;
  while (begin < end) {
    const int64_t queued = nesti_deque_length(worker);
    nesti_outcome outcome = 0;
    if (!may_go_on(walk)) {
      walk->next.index = end;
    } else if (worker->pool->check_seed) {
      outcome = run_checked(walk, begin);
    } else {
      outcome = walk->run_row(&walk->next, walk->spawn, seek(walk, begin, end - begin));
    }
    begin = walk->next.index;
    if (needs_room(walk)) {
      nesti_end_reservation(worker->pool, walk->needs);
    }
    if (outcome != 0) {
      nesti_record *frame = walk->spare_frame;
      walk->spare_frame = NULL;
      walk->finished -= !nesti_cpu_finish_frame(&worker->fast, frame, outcome - 1);
      const int64_t left = nesti_deque_length(worker) - queued;
      if (NESTI_RARELY(left > 0) && begin < end && postpone(walk, begin, end, left)) {
        return;
      }
    }
  }
}

/* The length of the next chunk. It aims at CHUNK_NANOSECONDS, by the time that the last one took,
 * and leaves each worker several chunks. */
static inline int64_t next_chunk(grid_walk *walk, int64_t left) {
  if (nesti_run_stopped(walk->spawn->run)) {
    return left;
  }
  const int64_t shares = (int64_t)CHUNKS_PER_WORKER * walk->worker->pool->worker_count;
  if (walk->count < 2 * shares || needs_room(walk)) {
    return 1;
  }
  const int64_t now = nesti_nanoseconds();
  const int64_t took = now - walk->chunk_started;
  walk->chunk_started = now;
  if (walk->chunk == 1 && took > MEASURABLE_NANOSECONDS && left > CHUNK_NANOSECONDS / took) {
    nesti_take_head_start(walk->worker, 0); /* The grid is worth sharing at once. */
  }
  if (walk->chunk == 0) {
    walk->chunk = 1;
  } else if (took < CHUNK_NANOSECONDS / 2) {
    walk->chunk *= took < CHUNK_NANOSECONDS / 16 ? 8 : 2;
  } else if (took > CHUNK_NANOSECONDS) {
    walk->chunk = walk->chunk * CHUNK_NANOSECONDS / took + 1;
  }
  const int64_t most = walk->count / shares < LONGEST_CHUNK ? walk->count / shares : LONGEST_CHUNK;
  walk->chunk = walk->chunk < most ? walk->chunk : most;
  return walk->chunk < left ? walk->chunk : left;
}

/* Whether the worker's share of the spawn, were it dealt out evenly by number, lies from `index`
 * on. A worker keeps to that side, so that in a loop it finds the last step's data in its own
 * cache. */
static inline bool is_at_home_from(const grid_walk *walk, int64_t index) {
  const nesti_cpu_worker *worker = walk->worker;
  return (worker->number + 0.5) * (double)walk->count >= (double)index * worker->pool->worker_count;
}

/* If thieves have emptied the deque, splits half of the cursor off as a piece, and pushes it for
 * the next of them. */
static inline void offer_half(grid_walk *walk, nesti_record *cursor, int64_t chunk) {
  nesti_cpu_worker *worker = walk->worker;
  const int64_t half = (cursor->end - cursor->begin) / 2;
  if (half <= chunk || !nesti_deque_is_empty(worker) || worker->pool->worker_count == 1 ||
      needs_room(walk)) {
    return;
  }
  nesti_record *piece = nesti_cpu_take_record(&worker->fast, walk->spawn->kind, walk->spawn);
  if (!piece) {
    return;
  }
  const int64_t middle = cursor->begin + half;
  piece->form = NESTI_FORM_PIECE;
  if (is_at_home_from(walk, middle)) {
    piece->begin = cursor->begin;
    piece->end = cursor->begin = middle;
  } else {
    piece->end = cursor->end;
    piece->begin = cursor->end = middle;
  }
  nesti_cpu_put_back(&worker->fast, piece);
  walk->offered++;
}

/* Takes one of this spawn's cursors back from the deque, unless thieves have them all. */
static inline nesti_record *resume(grid_walk *walk) {
  if (walk->offered == 0) {
    return NULL;
  }
  walk->offered--;
  nesti_record *newest = NULL;
  if (!nesti_cpu_pop(&walk->worker->fast, &newest)) {
    return NULL;
  }
  const bool is_own_cursor =
      newest == walk->spawn || (newest->parent == walk->spawn && (newest->form & NESTI_FORM_PIECE));
  if (is_own_cursor) {
    return newest;
  }
  nesti_cpu_put_back(&walk->worker->fast, newest);
  return NULL;
}

/* Pushes a cursor. False if the deque cannot grow, and the run has failed. */
static inline bool offer(nesti_cpu_worker *worker, nesti_record *cursor) {
  if (nesti_cpu_try_push(&worker->fast, cursor)) {
    return true;
  }
  const bool has_room = nesti_deque_reserve(worker, 1);
  if (has_room) {
    nesti_cpu_put_back(&worker->fast, cursor);
  }
  return has_room;
}

/* Cuts a chunk from a cursor, pushes the rest, and runs the chunk. */
static inline void advance(grid_walk *walk, nesti_record *cursor) {
  nesti_cpu_worker *worker = walk->worker;
  const int64_t chunk = next_chunk(walk, cursor->end - cursor->begin);
  offer_half(walk, cursor, chunk);
  const int64_t begin = cursor->begin;
  int64_t end = begin + chunk;
  cursor->begin = end;
  if (end < cursor->end && offer(worker, cursor)) {
    walk->offered++;
  } else {
    end = cursor->end;
    if (cursor != walk->spawn) {
      nesti_cpu_free_record(&worker->fast, cursor);
    }
  }
  run_chunk(walk, begin, end);
}

/* Reports finished instances to their spawn. Returns true if they were its last, and it is freed. A
 * worker that has run them all needs no atomic. */
static inline bool report(nesti_cpu_worker *worker, nesti_record *spawn, int64_t finished,
                          int64_t count) {
  if (finished != count &&
      (finished == 0 || __atomic_sub_fetch(&spawn->pending, finished, __ATOMIC_ACQ_REL) != 0)) {
    return false;
  }
  nesti_record_discard(worker, spawn);
  return true;
}

static inline bool take_back(nesti_worker *fast, const nesti_record *spawn) {
  nesti_record *newest = NULL;
  if (!nesti_cpu_pop(fast, &newest)) {
    return false;
  }
  if (newest != spawn) {
    nesti_cpu_put_back(fast, newest);
  }
  return newest == spawn;
}

/* The fast path for a small grid of one dimension, such as the children of a tree's node. It takes
 * one instance at a time, with no clock and no splitting. run_row claims the next ones by itself,
 * until that needs a fence or an instance leaves work. */
static bool execute_few(nesti_cpu_worker *worker, nesti_record *spawn) {
  nesti_worker *fast = &worker->fast;
  const int64_t count = spawn->end;
  nest_task next;
  next.count = count;
  next.y = next.z = 0;
  next.team_memory = fast->team_memory;
  next.cpu.worker = fast;
  next.cpu.frame = NULL;
  next.cpu.may_claim_more = true;
  int64_t finished = 0;
  for (bool has_more = true; has_more;) {
    const int64_t index = spawn->begin++;
    if (!next.cpu.frame) {
      next.cpu.frame = nesti_cpu_take_record(fast, spawn->kind, spawn);
    }
    if (!next.cpu.frame || (index + 1 < count && !offer(worker, spawn))) {
      finished += count - index; /* The run has failed. */
      break;
    }
    next.index = next.x = index;
    const nesti_outcome outcome = spawn->kind->run_row(&next, spawn, index + 1);
    finished += next.index - index;
    if (outcome != 0) {
      finished -= !nesti_cpu_finish_frame(fast, next.cpu.frame, outcome - 1);
      next.cpu.frame = NULL;
    }
    has_more = next.index < count && take_back(fast, spawn);
  }
  if (next.cpu.frame) {
    nesti_cpu_free_record(fast, next.cpu.frame);
  }
  return report(worker, spawn, finished, count);
}

static __attribute__((noinline)) bool execute_many(nesti_cpu_worker *worker, nesti_record *cursor) {
  nesti_record *spawn = cursor->form & NESTI_FORM_PIECE ? cursor->parent : cursor;
  grid_walk walk;
  walk.worker = worker;
  walk.spawn = spawn;
  walk.spare_frame = NULL;
  walk.count = spawn->grid.x * spawn->grid.y * spawn->grid.z;
  walk.finished = 0;
  walk.offered = 0;
  walk.chunk = 0;
  walk.chunk_started = 0;
  walk.needs = (nesti_reservation){0, 0};
  if (worker->pool->is_instrumented || (spawn->form & NESTI_FORM_ADMIT)) {
    walk.needs = nesti_reservation_for(worker->pool, spawn);
  }
  walk.run_row = spawn->run->span.trace ? nesti_run_row_traced : spawn->kind->run_row;
  walk.next.count = walk.count;
  walk.next.y = 0;
  walk.next.z = 0;
  walk.next.team_memory = worker->fast.team_memory;
  walk.next.cpu.worker = &worker->fast;
  walk.next.cpu.may_claim_more = false;

  for (; cursor; cursor = resume(&walk)) {
    if (needs_room(&walk) && !nesti_admit(worker, walk.needs)) {
      nesti_park(worker->pool, cursor);
      break;
    }
    advance(&walk, cursor);
  }
  if (walk.spare_frame) {
    nesti_cpu_free_record(&worker->fast, walk.spare_frame);
  }
  return report(worker, spawn, walk.finished, walk.count);
}

bool nesti_execute_grid(nesti_cpu_worker *worker, nesti_record *cursor) {
  const bool is_few = cursor->form == NESTI_FORM_GRID && cursor->grid.x <= FEW &&
                      cursor->grid.y == 1 && cursor->grid.z == 1;
  if (is_few && cursor->end == cursor->grid.x && nesti_cpu_is_plain_run(&worker->fast)) {
    return execute_few(worker, cursor);
  }
  return execute_many(worker, cursor);
}
