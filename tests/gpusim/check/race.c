#include "check/race.h"

#include "machine/fault.h"

#include <stdio.h>

enum {
  WORD = 4,
  PAGE = 4096,
  PAGE_WORDS = PAGE / WORD
};

enum {
  STRONG = 1,
  BLOCK_ONLY = 2, /* strong, but only within its block */
  SPLIT = 4,      /* each byte has a cell of its own */
  RELEASED = 8,   /* `site` is the index of a Release */
  SAME_IN_BLOCK =
      16,           /* others in the block stored the same value, so the writer is not one thread */
  SAME_IN_ALL = 32, /* likewise other blocks; or it is an atomic value that has been seen */
};

typedef struct Cell {
  u32 warp;
  u32 time : TIME_BITS, lane : 5;
  u32 site : 24, flags : 8;
} Cell;

/* What an atomic read of a word may acquire. */
typedef struct Release {
  Clock *clocks[SCOPE_COUNT];
  u32 block; /* the first warp of the block to which the block-scope clock belongs */
  u32 site;
} Release;

typedef struct Page {
  Cell bulk; /* the writer of its words that name none */
  bool touched;
} Page;

/* Of a word of shared memory: the last reader, and the last from another warp. */
typedef struct Readers {
  Cell cells[2];
  u8 bytes[2];
} Readers;

struct Shadow {
  u64 word_count;
  Cell *words;
  Cell *bytes;
  Page *pages;
  Readers *readers; /* NULL for global memory */
  u32 newest_warp;
  VECTOR(Release) releases;
  VECTOR(u32) spare_releases;
  char *name;
};

static u64 page_bytes(const Shadow *shadow) {
  return (shadow->word_count / PAGE_WORDS + 1) * sizeof(Page);
}

Shadow *shadow_new(u64 bytes, bool shared, const char *name) {
  if (settings.no_race_check) {
    return NULL;
  }
  Shadow *shadow = zeroed(sizeof *shadow);
  shadow->word_count = round_up(bytes, WORD) / WORD;
  shadow->words = sparse_new(shadow->word_count * sizeof(Cell));
  shadow->pages = sparse_new(page_bytes(shadow));
  shadow->readers = shared ? sparse_new(shadow->word_count * sizeof(Readers)) : NULL;
  shadow->name = text_copy(text_of(name));
  return shadow;
}

static void release_clear(Release *release) {
  clock_drop(&release->clocks[BLOCK_SCOPE]);
  clock_drop(&release->clocks[DEVICE_SCOPE]);
}

void shadow_free(Shadow *shadow) {
  if (!shadow) {
    return;
  }
  for (size_t i = 0; i < shadow->releases.count; i++) {
    release_clear(&shadow->releases.items[i]);
  }
  sparse_free(shadow->words, shadow->word_count * sizeof(Cell));
  sparse_free(shadow->bytes, shadow->word_count * WORD * sizeof(Cell));
  sparse_free(shadow->readers, shadow->word_count * sizeof(Readers));
  sparse_free(shadow->pages, page_bytes(shadow));
  free(shadow->releases.items);
  free(shadow->spare_releases.items);
  free(shadow->name);
  free(shadow);
}

bool shadow_needs_reads(const Shadow *shadow, const BlockOrder *block) {
  return shadow->readers || shadow->newest_warp >= block->floor;
}

static bool in_range(WarpRange range, u32 warp) {
  return warp - range.first < range.count;
}

/* The common cases, which need no clock. Shared memory is reused, so other blocks' marks are stale.
 */
ALWAYS_INLINE bool plainly_ordered(const WarpOrder *warp, u32 lane, const Shadow *shadow,
                                   Cell cell) {
  const BlockOrder *block = warp->block;
  if (!in_range(block->warps, cell.warp)) {
    return cell.warp < block->floor || shadow->readers || in_range(block->finished, cell.warp);
  }
  return cell.time < block->barrier_time ||
         (cell.warp == warp->id && (cell.lane == lane || cell.time < warp->sync_time));
}

static bool conflicts(const Access *access, u32 lane, Cell cell) {
  WarpOrder *warp = access->warp;
  bool same_block = in_range(warp->block->warps, cell.warp);
  if (access->strong && cell.flags & STRONG &&
      (same_block || (access->scope == DEVICE_SCOPE && !(cell.flags & BLOCK_ONLY)))) {
    return false;
  }
  if (cell.flags & SAME_IN_ALL || (same_block && cell.flags & SAME_IN_BLOCK) ||
      cell.time == LAST_TIME) {
    return false;
  }
  WarpRange unused;
  return cell.time >=
             clock_time(warp->block->common.known, cell.warp, cell.lane, &warp->block->finished) &&
         cell.time >= clock_time(warp->threads[lane].known, cell.warp, cell.lane, &unused);
}

static _Noreturn void report(const Access *access, u32 lane, const Shadow *shadow, u64 offset,
                             Cell cell, const char *now, const char *earlier) {
  const WarpOrder *warp = access->warp;
  char *name = demangle(shadow->name);
  fault_begin(lane, shadow->readers ? "race on shared memory" : "race on global memory",
              "%s at offset %lu of %.200s is not ordered after an earlier %s", now, offset, name,
              earlier);
  free(name);
  u32 site = cell.flags & RELEASED ? shadow->releases.items[cell.site].site : cell.site;
  if (in_range(warp->block->warps, cell.warp)) {
    fprintf(stderr, "  the %s was by thread %u of the same block (is %s missing?)\n", earlier,
            (cell.warp - warp->block->warps.first) * LANES + cell.lane,
            cell.warp == warp->id ? "__syncwarp" : "__syncthreads");
  } else {
    fprintf(stderr,
            "  the %s was by another block, grid or stream (is a fence, a barrier before it, or a "
            "stream order missing?)\n",
            earlier);
  }
  site_print(site);
  finding_end();
}

static Cell writer_of(const Shadow *shadow, const Cell *cell, u64 offset) {
  return cell->warp ? *cell : shadow->pages[offset / PAGE].bulk;
}

ALWAYS_INLINE Cell cell_of(const Access *access, u32 lane) {
  u32 flags = access->strong ? STRONG | (access->scope == BLOCK_SCOPE ? BLOCK_ONLY : 0) : 0;
  return (Cell){access->warp->id, access->warp->block->now, lane, access->site, flags};
}

static void acquire(const Access *access, u32 lane, const Release *release) {
  WarpOrder *warp = access->warp;
  Knowledge *thread = &warp->threads[lane];
  int first = release->block == warp->block->warps.first ? BLOCK_SCOPE : DEVICE_SCOPE;
  for (int scope = first; scope <= (int)access->scope; scope++) {
    clock_join(access->acquire ? &thread->known : &thread->observed[scope], release->clocks[scope]);
  }
  warp->informed |= 1U << lane;
}

static bool is_stale(const Access *access, const Shadow *shadow, const Cell *cell) {
  return shadow->readers && !in_range(access->warp->block->warps, cell->warp);
}

ALWAYS_INLINE void read_cell(const Access *access, u32 lane, Shadow *shadow, Cell *cell,
                             u64 offset) {
  if (access->strong && cell->flags & RELEASED && !is_stale(access, shadow, cell)) {
    acquire(access, lane, &shadow->releases.items[cell->site]);
  }
  Cell writer = writer_of(shadow, cell, offset);
  if (plainly_ordered(access->warp, lane, shadow, writer)) {
    return;
  }
  if (conflicts(access, lane, writer)) {
    report(access, lane, shadow, offset, writer, "a read", "write");
  }
  if (access->strong && cell->flags & STRONG) {
    cell->flags |= SAME_IN_ALL;
  }
}

static u8 byte_mask(u64 offset, u64 bytes) {
  return (u8)(low_bits((unsigned)bytes) << offset % WORD);
}

ALWAYS_INLINE void note_reader(const Access *access, u32 lane, Readers *readers, u8 bytes) {
  if (readers->cells[0].warp != access->warp->id) {
    readers->cells[1] = readers->cells[0];
    readers->bytes[1] = readers->bytes[0];
  }
  readers->cells[0] = cell_of(access, lane);
  readers->bytes[0] = bytes;
}

void race_read(const Access *access, u32 lane, Shadow *shadow, u64 offset, u64 bytes) {
  for (u64 end = offset + bytes, next = 0; offset < end; offset = next) {
    next = smaller((offset | (WORD - 1)) + 1, end);
    Cell *word = &shadow->words[offset / WORD];
    if (word->flags & SPLIT) {
      for (u64 at = offset; at < next; at++) {
        read_cell(access, lane, shadow, &shadow->bytes[at], at);
      }
    } else {
      read_cell(access, lane, shadow, word, offset);
    }
    if (shadow->readers) {
      note_reader(access, lane, &shadow->readers[offset / WORD], byte_mask(offset, next - offset));
    }
  }
}

static void drop_release(Shadow *shadow, Cell *cell) {
  if (cell->flags & RELEASED) {
    u32 index = cell->site;
    cell->site = shadow->releases.items[index].site;
    cell->flags &= ~(u32)RELEASED;
    release_clear(&shadow->releases.items[index]);
    PUSH(shadow->spare_releases, index);
  }
}

static u32 new_release(Shadow *shadow) {
  if (shadow->spare_releases.count) {
    return shadow->spare_releases.items[--shadow->spare_releases.count];
  }
  PUSH(shadow->releases, (Release){0});
  return (u32)shadow->releases.count - 1;
}

/* Gives `written` whatever the write publishes, and whatever `old` did, if that still holds one. */
static void publish(const Access *access, u32 lane, Shadow *shadow, Cell old, Cell *written) {
  const Knowledge *thread = &access->warp->threads[lane];
  const BlockOrder *block = access->warp->block;
  if (!(old.flags & RELEASED) && !access->release && !thread->released[BLOCK_SCOPE] &&
      !block->common.released[BLOCK_SCOPE]) {
    return;
  }
  written->site = old.flags & RELEASED ? old.site : new_release(shadow);
  written->flags |= RELEASED;
  Release *release = &shadow->releases.items[written->site];
  if (release->block != block->warps.first) {
    clock_drop(&release->clocks[BLOCK_SCOPE]);
  }
  release->block = block->warps.first;
  release->site = access->site;
  for (int scope = 0; scope <= (int)access->scope; scope++) {
    clock_join(&release->clocks[scope], access->release);
    clock_join(&release->clocks[scope], thread->released[scope]);
    clock_join(&release->clocks[scope], block->common.released[scope]);
  }
}

/* Checks a write against the one before, and gives the flags that it inherits. */
ALWAYS_INLINE u32 check_write(const Access *access, u32 lane, Shadow *shadow, Cell *cell,
                              u64 offset, bool changed) {
  Cell writer = writer_of(shadow, cell, offset);
  u32 flags =
      changed || is_stale(access, shadow, cell) ? 0 : writer.flags & (SAME_IN_BLOCK | SAME_IN_ALL);
  if (cell->flags & RELEASED) {
    if (!access->is_atomic || is_stale(access, shadow, cell)) {
      drop_release(shadow, cell);
      writer = *cell;
    } else {
      acquire(access, lane, &shadow->releases.items[cell->site]);
    }
  }
  if (plainly_ordered(access->warp, lane, shadow, writer) || !conflicts(access, lane, writer)) {
    return flags;
  }
  if (changed || access->is_atomic) {
    report(access, lane, shadow, offset, writer, access->is_atomic ? "an atomic" : "a write",
           "write");
  }
  return flags | (in_range(access->warp->block->warps, writer.warp) ? SAME_IN_BLOCK : SAME_IN_ALL);
}

ALWAYS_INLINE void write_cell(const Access *access, u32 lane, Shadow *shadow, Cell *cell,
                              u64 offset, bool changed, bool publishes) {
  Cell written = cell_of(access, lane);
  written.flags |= check_write(access, lane, shadow, cell, offset, changed);
  if (publishes || cell->flags & RELEASED) {
    publish(access, lane, shadow, *cell, &written);
  }
  *cell = written;
}

static void split_word(Shadow *shadow, u64 index) {
  if (!shadow->bytes) {
    shadow->bytes = sparse_new(shadow->word_count * WORD * sizeof(Cell));
  }
  Cell *word = &shadow->words[index];
  drop_release(shadow, word);
  for (u64 i = 0; i < WORD; i++) {
    shadow->bytes[index * WORD + i] = *word;
  }
  *word = (Cell){.flags = SPLIT};
}

static void write_bytes(const Access *access, u32 lane, Shadow *shadow, u64 offset, u64 end,
                        bool changed) {
  Cell *word = &shadow->words[offset / WORD];
  if (!(word->flags & SPLIT)) {
    split_word(shadow, offset / WORD);
  }
  u32 flags = 0;
  for (u64 at = offset; at < end; at++) {
    write_cell(access, lane, shadow, &shadow->bytes[at], at, changed,
               access->strong && at == offset);
    flags |= shadow->bytes[at].flags;
  }
  if (end - offset == WORD && flags == 0) {
    *word = shadow->bytes[offset];
  }
}

ALWAYS_INLINE void check_readers(const Access *access, u32 lane, const Shadow *shadow, u64 offset,
                                 u64 bytes) {
  const Readers *readers = &shadow->readers[offset / WORD];
  for (int i = 0; i < 2; i++) {
    Cell reader = readers->cells[i];
    if (!plainly_ordered(access->warp, lane, shadow, reader) &&
        readers->bytes[i] & byte_mask(offset, bytes) && conflicts(access, lane, reader)) {
      report(access, lane, shadow, offset, reader, "a write", "read");
    }
  }
}

void race_write(const Access *access, u32 lane, Shadow *shadow, u64 offset, u64 bytes,
                bool changed) {
  shadow->newest_warp = (u32)larger(shadow->newest_warp, access->warp->id);
  shadow->pages[offset / PAGE].touched = true;
  bool publishes = access->strong;
  for (u64 end = offset + bytes, next = 0; offset < end; offset = next, publishes = false) {
    next = smaller((offset | (WORD - 1)) + 1, end);
    Cell *word = &shadow->words[offset / WORD];
    if (shadow->readers && changed) {
      check_readers(access, lane, shadow, offset, next - offset);
    }
    if (next - offset < WORD || word->flags & SPLIT) {
      write_bytes(access, lane, shadow, offset, next, changed);
    } else {
      write_cell(access, lane, shadow, word, offset, changed, publishes);
    }
  }
}

static void write_page(const Access *access, Shadow *shadow, u64 index) {
  Page *page = &shadow->pages[index];
  if (page->touched) {
    Cell *words = &shadow->words[index * PAGE_WORDS];
    for (int i = 0; shadow->releases.count && i < PAGE_WORDS; i++) {
      drop_release(shadow, &words[i]);
    }
    memset(words, 0, PAGE_WORDS * sizeof(Cell));
  }
  *page = (Page){cell_of(access, 0), false};
  shadow->newest_warp = (u32)larger(shadow->newest_warp, access->warp->id);
}

void race_bulk(const Access *access, Shadow *shadow, u64 offset, u64 bytes, bool writes) {
  bool needs_check = shadow_needs_reads(shadow, access->warp->block);
  for (u64 end = offset + bytes, next = 0; offset < end; offset = next) {
    next = smaller((offset | (PAGE - 1)) + 1, end);
    if (writes && next - offset < PAGE) {
      race_write(access, 0, shadow, offset, next - offset, true);
      continue;
    }
    u64 checked = shadow->pages[offset / PAGE].touched ? next - offset : 1;
    if (needs_check) {
      race_read(access, 0, shadow, offset, checked);
    }
    if (writes) {
      write_page(access, shadow, offset / PAGE);
    }
  }
}
