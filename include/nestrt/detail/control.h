/* How a task steers its run: loops, priorities, the early release of scratch, counters and an early
 * end. Like actions.h, each function forwards to the back end that is being compiled for. */
#ifndef NESTRT_DETAIL_CONTROL_H
#define NESTRT_DETAIL_CONTROL_H

#include <nestrt/detail/actions.h>

/* The run fails, and so the spawn is void, if the instance has named its successor already. */
NESTI_INLINE void nesti_check_may_spawn(nest_task *t) {
  if (t->has_successor) {
    nesti_fail(t, NEST_ERROR_TASK, "it spawned after NEST_AGAIN, which must be its last spawn");
  }
}

/* These two compile for the device for the same reason as nesti_host_begin_spawn. */
NESTI_INLINE void *nesti_host_begin_again(nest_task *t, const nesti_cpu_kind *kind,
                                          size_t args_bytes) {
#if NESTI_ON_DEVICE
  (void)t, (void)kind, (void)args_bytes;
  return NULL;
#else
  return nesti_cpu_begin_spawn(t, kind, nest_grid_1d(1), args_bytes, NESTI_FORM_AGAIN);
#endif
}

NESTI_INLINE void *nesti_host_begin_priority_spawn(nest_task *t, const nesti_cpu_kind *kind,
                                                   nest_grid grid, size_t args_bytes,
                                                   double priority) {
#if NESTI_ON_DEVICE
  (void)t, (void)kind, (void)grid, (void)args_bytes, (void)priority;
  return NULL;
#else
  void *place = nesti_cpu_begin_spawn(t, kind, grid, args_bytes, NESTI_FORM_PRIORITY);
  if (place) {
    t->cpu.unsent->heap.priority = priority;
  }
  return place;
#endif
}

#if NESTI_ON_DEVICE
#define NESTI_BEGIN_AGAIN(t, task) nesti_device_begin_again(t, NESTI_DEVICE_KIND(task))
#define NESTI_BEGIN_PRIORITY_SPAWN(t, task, grid, priority)                                        \
  nesti_device_begin_priority_spawn(t, NESTI_DEVICE_KIND(task), grid, priority)
#else
#define NESTI_BEGIN_AGAIN(t, task)                                                                 \
  nesti_host_begin_again(t, NESTI_CPU_KIND(task), sizeof(NESTI_ARGS_OF(task)))
#define NESTI_BEGIN_PRIORITY_SPAWN(t, task, grid, priority)                                        \
  nesti_host_begin_priority_spawn(t, NESTI_CPU_KIND(task), grid, sizeof(NESTI_ARGS_OF(task)),      \
                                  priority)
#endif

NESTI_INLINE void nesti_release_scratch(nest_task *t, const void *memory) {
  if (!memory) {
    return;
  }
  nesti_barrier(t);
#if NESTI_ON_DEVICE
  nesti_device_release(t, (void *)memory);
#else
  nesti_cpu_give_up_scratch(t, memory);
#endif
}

NESTI_INLINE void nesti_stop(nest_task *t) {
#if NESTI_ON_DEVICE
  nesti_device_stop(t);
#else
  nesti_cpu_stop(t->cpu.worker);
#endif
}

NESTI_INLINE bool nesti_is_stopping(nest_task *t) {
#if NESTI_ON_DEVICE
  return nesti_device_broadcast(t, nesti_device_acts_for_team(t) && nesti_device_is_stopping(t)) !=
         0;
#else
  return (nesti_cpu_run_flags(t->cpu.worker) & NESTI_STOPPED_FLAG) != 0;
#endif
}

/* The run counts its "open" counters, which some arrivals have reached and not yet all, so that it
 * can fail if it ends with any. */
NESTI_INLINE void nesti_count_open(nest_task *t, int32_t change) {
#if NESTI_ON_DEVICE
  nesti_device_count_open(t, change);
#else
  nesti_cpu_count_open(t->cpu.worker, change);
#endif
}

/* One lane's arrival. It releases what was written before it, and the last one acquires that. */
NESTI_INLINE bool nesti_arrive_alone(nest_task *t, int32_t *counter, int32_t expected) {
  if (!counter) {
    nesti_fail(t, NEST_ERROR_TASK, "nest_arrive's counter is NULL");
    return false;
  }
#if NESTI_ON_DEVICE
  __threadfence();
  const int32_t before = atomicAdd(counter, 1);
#else
  const int32_t before = __atomic_fetch_add(counter, 1, __ATOMIC_ACQ_REL);
#endif
  if (before < 0 || before >= expected) {
    nesti_fail(t, NEST_ERROR_TASK,
               "nest_arrive's counter did not start at zero, or had more arrivals than expected");
    return false;
  }
  const bool is_first = before == 0;
  const bool is_last = before == expected - 1;
  if (is_first != is_last) {
    nesti_count_open(t, is_first ? 1 : -1);
  }
  if (is_last) {
#if NESTI_ON_DEVICE
    atomicExch(counter, 0);
    __threadfence();
#else
    __atomic_store_n(counter, 0, __ATOMIC_RELAXED);
#endif
  }
  return is_last;
}

/* The barriers before and after the first lane's arrival extend its ordering to the whole team. */
NESTI_INLINE bool nesti_arrive_as_team(nest_task *t, int32_t *counter, int32_t expected) {
#if NESTI_ON_DEVICE
  nesti_barrier(t);
  const bool is_last = nesti_device_acts_for_team(t) && nesti_arrive_alone(t, counter, expected);
  return nesti_device_broadcast(t, is_last) != 0;
#else
  return nesti_arrive_alone(t, counter, expected);
#endif
}

#endif
