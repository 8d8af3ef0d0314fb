#include "core/system.h"

#include "core/error.h"

#include <errno.h>
#include <limits.h>
#include <linux/membarrier.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int64_t lesser(int64_t a, int64_t b) {
  return a < b ? a : b;
}

/* The number in a file's `field`-th word, or 0 if there is none, as for "max". */
static int64_t read_number(const char *directory, const char *name, int field) {
  char path[PATH_MAX + 64];
  (void)snprintf(path, sizeof path, "%s/%s", directory, name);
  FILE *file = fopen(path, "re");
  if (!file) {
    return 0;
  }
  char line[128];
  char *cursor = fgets(line, sizeof line, file);
  (void)fclose(file);
  int64_t number = 0;
  for (int i = 0; cursor && i <= field; i++) {
    number = strtoll(cursor, &cursor, 10);
  }
  return number;
}

static void limit_processors(nesti_cgroup_limits *limits, int64_t quota, int64_t period) {
  if (quota > 0 && period > 0) {
    limits->processors = lesser(limits->processors, (quota - 1) / period + 1);
  }
}

static void limit_memory(nesti_cgroup_limits *limits, int64_t bytes) {
  if (bytes > 0) {
    limits->memory_bytes = lesser(limits->memory_bytes, bytes);
  }
}

/* `list` is separated by commas. */
static bool names_controller(const char *list, const char *name) {
  for (; *list; list += *list == ',') {
    const size_t length = strcspn(list, ",");
    if (length == strlen(name) && memcmp(list, name, length) == 0) {
      return true;
    }
    list += length;
  }
  return false;
}

/* Reads the limits from `group` up to the hierarchy's root. Version 2 names no controllers. */
static void read_hierarchy(nesti_cgroup_limits *limits, const char *root, const char *controllers,
                           char *group) {
  for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
    *end = '\0';
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%s/%s%s", root, controllers, group);
    if (!*controllers) {
      limit_processors(limits, read_number(directory, "cpu.max", 0),
                       read_number(directory, "cpu.max", 1));
      limit_memory(limits, read_number(directory, "memory.max", 0));
    }
    if (names_controller(controllers, "cpu")) {
      limit_processors(limits, read_number(directory, "cpu.cfs_quota_us", 0),
                       read_number(directory, "cpu.cfs_period_us", 0));
    }
    if (names_controller(controllers, "memory")) {
      limit_memory(limits, read_number(directory, "memory.limit_in_bytes", 0));
    }
  }
}

nesti_cgroup_limits nesti_read_cgroup_limits(const char *membership, const char *root) {
  nesti_cgroup_limits limits = {INT64_MAX, INT64_MAX};
  FILE *file = fopen(membership, "re");
  if (!file) {
    return limits;
  }
  char line[1024]; /* number:controllers:group */
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "\n")] = '\0';
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group) {
      continue;
    }
    *group++ = '\0';
    read_hierarchy(&limits, root, controllers, group);
  }
  (void)fclose(file);
  return limits;
}

static nesti_cgroup_limits own_limits(void) {
  return nesti_read_cgroup_limits("/proc/self/cgroup", "/sys/fs/cgroup");
}

int nesti_usable_processors(void) {
  cpu_set_t masks[8]; /* Room for 8,192 processors. */
  const int64_t allowed = sched_getaffinity(0, sizeof masks, masks) == 0
                              ? CPU_COUNT_S(sizeof masks, masks)
                              : sysconf(_SC_NPROCESSORS_ONLN);
  return allowed < 1 ? 1 : (int)lesser(allowed, own_limits().processors);
}

static int64_t process_limit(int resource) {
  struct rlimit limit;
  const bool is_set = getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX;
  return is_set ? (int64_t)limit.rlim_cur : INT64_MAX;
}

int64_t nesti_usable_memory(void) {
  const int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return lesser(lesser(physical, own_limits().memory_bytes),
                lesser(process_limit(RLIMIT_AS), process_limit(RLIMIT_DATA)));
}

/* malloc_trim walks the whole heap, the application's part too, so it is called only when much was
 * freed. */
void nesti_shrink_heap(size_t freed_bytes) {
  if (freed_bytes >= (size_t)16 << 20) {
    (void)malloc_trim(0);
  }
}

enum {
  NANOSECONDS_PER_SECOND = 1000000000
};

/* Registering can take milliseconds the first time, so it is left until a fence is needed. */
bool nesti_fence_all_threads(void) {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
         syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

int64_t nesti_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

void nesti_condition_init(pthread_cond_t *condition) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(condition, &attributes);
  pthread_condattr_destroy(&attributes);
}

bool nesti_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline) {
  if (deadline == INT64_MAX) {
    pthread_cond_wait(condition, lock);
    return true;
  }
  const struct timespec until = {deadline / NANOSECONDS_PER_SECOND,
                                 deadline % NANOSECONDS_PER_SECOND};
  return pthread_cond_timedwait(condition, lock, &until) != ETIMEDOUT;
}

nest_status nesti_start_thread(pthread_t *thread, const char *name, void *(*body)(void *),
                               void *context, nest_error *error) {
  /* A task's own faults must still reach the application's handlers, as must a profiler's tick. */
  static const int kept[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
    sigdelset(&blocked, kept[i]);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const int failure = pthread_create(thread, NULL, body, context);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (failure) {
    char reason[128];
    return NESTI_FAIL(error, NEST_ERROR_MEMORY, "cannot start a thread (%s): %s", name,
                      strerror_r(failure, reason, sizeof reason));
  }
  (void)pthread_setname_np(*thread, name);
  return NEST_OK;
}
