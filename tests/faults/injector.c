#include "injector.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static long fail_at;
static long fail_from;
static atomic_bool paused;
static atomic_long requests;
static atomic_long refused;
static atomic_long held;

static long setting(const char *name) {
  const char *value = getenv(name);
  return value ? strtol(value, NULL, 10) : 0;
}

__attribute__((constructor)) static void begin(void) {
  fail_at = setting("FAIL_AT");
  fail_from = setting("FAIL_FROM");
}

__attribute__((destructor)) static void report(void) {
  fprintf(stderr, "requests %ld refused %ld leaked %ld\n", (long)requests, (long)refused,
          (long)held);
}

void injector_pause(bool is_paused) {
  paused = is_paused;
}

void injector_count(long taken) {
  held += taken;
}

static bool refuses(void) {
  if (paused) {
    return false;
  }
  const long number = ++requests;
  if (number != fail_at && (fail_from == 0 || number < fail_from)) {
    return false;
  }
  refused++;
  errno = ENOMEM;
  return true;
}

static void *counted(void *block) {
  held += block != NULL;
  return block;
}

static long pages_in(size_t bytes) {
  return ((long)bytes + getpagesize() - 1) / getpagesize();
}

WRAP(malloc);
void *__wrap_malloc(size_t bytes) {
  return refuses() ? NULL : counted(__real_malloc(bytes));
}

WRAP(calloc);
void *__wrap_calloc(size_t count, size_t size) {
  return refuses() ? NULL : counted(__real_calloc(count, size));
}

WRAP(aligned_alloc);
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return refuses() ? NULL : counted(__real_aligned_alloc(alignment, bytes));
}

WRAP(realloc);
void *__wrap_realloc(void *block, size_t bytes) {
  if (!block) {
    return __wrap_malloc(bytes);
  }
  return refuses() ? NULL : __real_realloc(block, bytes);
}

WRAP(free);
void __wrap_free(void *block) {
  held -= block != NULL;
  __real_free(block);
}

WRAP(mmap);
void *__wrap_mmap(void *place, size_t bytes, int access, int flags, int file, off_t offset) {
  void *start = refuses() ? MAP_FAILED : __real_mmap(place, bytes, access, flags, file, offset);
  if (start != MAP_FAILED && !(flags & MAP_FIXED)) {
    held += pages_in(bytes);
  }
  return start;
}

WRAP(munmap);
int __wrap_munmap(void *start, size_t bytes) {
  held -= pages_in(bytes);
  return __real_munmap(start, bytes);
}

WRAP(pthread_create);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *context) {
  const int failure = refuses() ? EAGAIN : __real_pthread_create(thread, attributes, body, context);
  held += failure == 0;
  return failure;
}

WRAP(pthread_join);
int __wrap_pthread_join(pthread_t thread, void **result) {
  held--;
  return __real_pthread_join(thread, result);
}
