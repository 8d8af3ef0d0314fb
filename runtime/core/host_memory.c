#include "core/host_memory.h"

#include "core/system.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* AddressSanitizer must be told which bytes of a block are in use. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

enum {
  ALIGNMENT = 64,
  SMALLEST_BLOCK = 256,
  HUGE_PAGE = 2 << 20,
  /* Blocks of this size or more are worth the system calls of advise_on_fork. */
  SMALLEST_WIPED = 4 * HUGE_PAGE
};

/* The header before a block's data. */
typedef struct nesti_block {
  _Alignas(ALIGNMENT) struct nesti_block *next;
  size_t asked_bytes;
  int64_t idle_since;
  int size_class;
  bool is_wiped_on_fork;
} block;

/* The sizes of data are rounded up to a class, with four classes to each power of two. */
static size_t size_of_class(int size_class) {
  return (size_t)(4 + size_class % 4) * (SMALLEST_BLOCK / 4) << (size_class / 4);
}

static int class_of_size(size_t bytes) {
  if (bytes <= SMALLEST_BLOCK) {
    return 0;
  }
  int size_class = 4 * (63 - __builtin_clzll((bytes - 1) / SMALLEST_BLOCK));
  while (size_of_class(size_class) < bytes) {
    size_class++;
  }
  return size_class;
}

static size_t page_bytes(void) {
  return (size_t)sysconf(_SC_PAGESIZE);
}

/* Gets a block from the system. A large one's data is aligned to huge pages, by mapping more and
 * unmapping the excess. Its header ends a small page before them, so that writing it clears no huge
 * page: that is left to the workers that use them, side by side. */
static block *obtain(size_t size) {
  if (size < HUGE_PAGE) {
    return aligned_alloc(ALIGNMENT, sizeof(block) + size);
  }
  const size_t page = page_bytes();
  char *start = mmap(NULL, page + size + HUGE_PAGE, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    return NULL;
  }
  const size_t lead = -(uintptr_t)(start + page) % HUGE_PAGE;
  char *data = start + lead + page;
  if (lead != 0) {
    munmap(start, lead);
  }
  munmap(data + size, HUGE_PAGE - lead);
  (void)madvise(data - page, page + size, MADV_HUGEPAGE);
  return (block *)data - 1;
}

static void give_back(block *unused) {
  const size_t size = size_of_class(unused->size_class);
  ASAN_UNPOISON_MEMORY_REGION(unused + 1, size);
  if (size < HUGE_PAGE) {
    free(unused);
  } else {
    munmap((char *)(unused + 1) - page_bytes(), page_bytes() + size);
  }
}

/* Sets whether a forked child gets a block's pages, and returns whether that was done. A child
 * would otherwise keep an idle block's pages after this process has given them back. It always gets
 * the header, so that its lists stay valid. */
static bool advise_on_fork(block *large, int advice) {
  const size_t size = size_of_class(large->size_class);
  return size >= SMALLEST_WIPED && madvise(large + 1, size, advice) == 0;
}

static block *take_idle(nesti_host_memory *memory, int size_class) {
  block *idle = memory->idle[size_class];
  if (idle) {
    memory->idle[size_class] = idle->next;
    memory->idle_bytes -= size_of_class(size_class);
  }
  return idle;
}

/* Gives idle blocks back until at most `idle_bytes` are left. The largest go first, as they free
 * the most for the least work. */
static void shrink_to(nesti_host_memory *memory, size_t idle_bytes) {
  for (int size_class = NESTI_BLOCK_CLASSES - 1; memory->idle_bytes > idle_bytes;) {
    block *idle = take_idle(memory, size_class);
    if (idle) {
      give_back(idle);
    } else {
      size_class--;
    }
  }
}

void nesti_host_memory_init(nesti_host_memory *memory, nesti_trimmer *trimmer) {
  const size_t most = (size_t)4 << 30;
  const size_t share = (size_t)nesti_usable_memory() / 8;
  *memory = (nesti_host_memory){.trimmer = trimmer, .idle_limit = share < most ? share : most};
  pthread_mutex_init(&memory->lock, NULL);
}

void nesti_host_memory_destroy(nesti_host_memory *memory) {
  shrink_to(memory, 0);
  pthread_mutex_destroy(&memory->lock);
}

void *nesti_host_allocate(nesti_host_memory *memory, size_t bytes) {
  if (bytes > size_of_class(NESTI_BLOCK_CLASSES - 1)) {
    return NULL;
  }
  const int size_class = class_of_size(bytes);
  pthread_mutex_lock(&memory->lock);
  block *taken = take_idle(memory, size_class);
  if (!taken || taken->is_wiped_on_fork) {
    pthread_mutex_unlock(&memory->lock);
    if (taken && !advise_on_fork(taken, MADV_KEEPONFORK)) {
      give_back(taken);
      taken = NULL;
    }
    taken = taken ? taken : obtain(size_of_class(size_class));
    pthread_mutex_lock(&memory->lock);
  }
  if (!taken && memory->idle_bytes > 0) {
    shrink_to(memory, 0);
    taken = obtain(size_of_class(size_class));
  }
  if (taken) {
    *taken = (block){.asked_bytes = bytes, .size_class = size_class};
    ASAN_POISON_MEMORY_REGION(taken + 1, size_of_class(size_class));
    ASAN_UNPOISON_MEMORY_REGION(taken + 1, bytes);
    memory->used_bytes += bytes;
    if (memory->used_bytes > memory->peak_bytes) {
      memory->peak_bytes = memory->used_bytes;
    }
  }
  pthread_mutex_unlock(&memory->lock);
  return taken ? taken + 1 : NULL;
}

void nesti_host_release(nesti_host_memory *memory, void *data) {
  if (!data) {
    return;
  }
  block *released = (block *)data - 1;
  const size_t size = size_of_class(released->size_class);
  ASAN_POISON_MEMORY_REGION(data, released->asked_bytes);
  const bool is_kept = size <= memory->idle_limit;
  released->is_wiped_on_fork = is_kept && advise_on_fork(released, MADV_WIPEONFORK);
  pthread_mutex_lock(&memory->lock);
  memory->used_bytes -= released->asked_bytes;
  if (is_kept) {
    shrink_to(memory, memory->idle_limit - size);
    released->idle_since = memory->clock;
    released->next = memory->idle[released->size_class];
    memory->idle[released->size_class] = released;
    memory->idle_bytes += size;
  }
  pthread_mutex_unlock(&memory->lock);
  if (is_kept) {
    nesti_trimmer_wake(memory->trimmer);
  } else {
    give_back(released);
  }
}

/* Takes the list of a class's idle blocks that were released before `time`. */
static block *take_older(nesti_host_memory *memory, int size_class, int64_t time) {
  block **link = &memory->idle[size_class];
  while (*link && (*link)->idle_since >= time) {
    link = &(*link)->next;
  }
  block *older = *link;
  *link = NULL;
  for (const block *each = older; each; each = each->next) {
    memory->idle_bytes -= size_of_class(size_class);
  }
  return older;
}

/* Unmapping is slow, so it happens outside the lock. */
bool nesti_host_memory_age(nesti_host_memory *memory, int ageing, int oldest_kept) {
  block *older[NESTI_BLOCK_CLASSES];
  pthread_mutex_lock(&memory->lock);
  memory->clock += ageing;
  for (int size_class = 0; size_class < NESTI_BLOCK_CLASSES; size_class++) {
    older[size_class] = take_older(memory, size_class, memory->clock - oldest_kept);
  }
  const bool has_idle = memory->idle_bytes > 0;
  pthread_mutex_unlock(&memory->lock);

  size_t heap_bytes = 0;
  for (int size_class = 0; size_class < NESTI_BLOCK_CLASSES; size_class++) {
    const size_t size = size_of_class(size_class);
    while (older[size_class]) {
      block *unused = older[size_class];
      older[size_class] = unused->next;
      give_back(unused);
      heap_bytes += size < HUGE_PAGE ? size : 0;
    }
  }
  nesti_shrink_heap(heap_bytes);
  return has_idle;
}
