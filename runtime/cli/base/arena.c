#include "arena.h"

#include <sys/mman.h>

enum {
  HUGE_PAGE = 2 << 20,
  SMALL_SLAB = 1 << 16,
  LARGE_SLAB = 4 * HUGE_PAGE
};

void *allocate_array(size_t bytes) {
  if (bytes < HUGE_PAGE) {
    return malloc(bytes + 1);
  }
  size_t rounded = (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
  void *array = aligned_alloc(HUGE_PAGE, rounded);
  if (array) {
    madvise(array, rounded, MADV_HUGEPAGE);
  }
  return array;
}

/* The first slab is small, so that a small file costs no huge page. */
static bool add_slab(arena *to, size_t least_bytes) {
  size_t usual = to->next ? LARGE_SLAB : SMALL_SLAB;
  size_t bytes = least_bytes > usual ? least_bytes : usual;
  char *slab = allocate_array(bytes);
  if (!slab || !buffer_append(&to->slabs, (const void *)&slab, sizeof slab)) {
    free(slab);
    return false;
  }
  to->next = slab;
  to->left = bytes;
  return true;
}

void *arena_take(arena *from, size_t bytes) {
  if ((!from->next || from->left < bytes) && !add_slab(from, bytes)) {
    return NULL;
  }
  from->next += bytes;
  from->left -= bytes;
  return from->next - bytes;
}

void arena_free(arena *used) {
  char **slabs = (char **)used->slabs.bytes;
  for (size_t i = 0; i < used->slabs.length / sizeof *slabs; i++) {
    free(slabs[i]);
  }
  free((void *)slabs);
}
