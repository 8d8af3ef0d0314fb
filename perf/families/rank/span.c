/* How much of a ranking could go on at once, found without the cores to do it. The ranking is
 * planned for many workers, but the linker sends its parallel loops here, where they run on one
 * thread. Each index is timed, and so is each serial stretch between two loops.
 */
#include "rank/cpu/scan/morsels.h"

#include <nestrt/rank.h>

#include <math.h>
#include <time.h>

typedef struct span_times {
  double work;           /* All of it. */
  double outside;        /* Outside the parallel loops. */
  double loops_balanced; /* The loops, if each index went to the worker that is free first. */
} span_times;

enum {
  WORKERS = 64,
  RUNS = 15,
  MOST_STEPS = 128,
  MOST_INDICES = 2048
};

/* A loop, and the serial stretch before it. Each time is the least of all the runs, as one
 * interruption would otherwise count as the whole loop's. */
typedef struct step {
  double before;
  int64_t count;
  double indices[MOST_INDICES];
} step;

static step steps[MOST_STEPS];
static int step_count; /* In this run so far. */
static double left_loop;
static int64_t running_index;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Ends a serial stretch. Times from a run whose loop had another length are forgotten. */
static step *begin_step(int64_t count) {
  const double before = now() - left_loop;
  step *next = &steps[step_count++];
  if (next->count != count) {
    next->count = count;
    next->before = INFINITY;
    for (int64_t index = 0; index < count; index++) {
      next->indices[index] = INFINITY;
    }
  }
  next->before = fmin(next->before, before);
  return next;
}

bool __real_nesti_take_morsel(nesti_morsels *morsels, nesti_morsel *morsel);
bool __wrap_nesti_take_morsel(nesti_morsels *morsels, nesti_morsel *morsel);
nest_status __wrap_nesti_job_for(nest_run *job, int64_t count, nesti_loop_body body, void *context,
                                 nest_error *error);

/* Sets the counter as a worker would find it if all took their morsels in turn. Otherwise the first
 * to run would take them all. */
bool __wrap_nesti_take_morsel(nesti_morsels *morsels, nesti_morsel *morsel) {
  morsels->taken = morsel->taken * steps[step_count - 1].count + running_index;
  return __real_nesti_take_morsel(morsels, morsel);
}

nest_status __wrap_nesti_job_for(nest_run *job, int64_t count, nesti_loop_body body, void *context,
                                 nest_error *error) {
  if (count > MOST_INDICES || step_count == MOST_STEPS - 1) {
    return NEST_ERROR_MEMORY;
  }
  step *loop = begin_step(count);
  for (running_index = 0; running_index < count; running_index++) {
    const double start = now();
    body(context, running_index, 0);
    loop->indices[running_index] = fmin(loop->indices[running_index], now() - start);
  }
  left_loop = now();
  return nesti_job_check(job, error);
}

static void add_step(const step *loop, span_times *times) {
  double busy[WORKERS] = {0};
  double longest = 0;
  for (int64_t index = 0; index < loop->count; index++) {
    int worker = 0;
    for (int other = 1; other < WORKERS; other++) {
      worker = busy[other] < busy[worker] ? other : worker;
    }
    busy[worker] += loop->indices[index];
    times->work += loop->indices[index];
    longest = fmax(longest, busy[worker]);
  }
  times->work += loop->before;
  times->outside += loop->before;
  times->loops_balanced += longest;
}

__attribute__((visibility("default"))) int64_t measure_span(const nest_query *query, int workers,
                                                            span_times *measured);

/* Plans for `workers`, which is at most WORKERS. Returns the number of rows kept, or -1. */
int64_t measure_span(const nest_query *query, int workers, span_times *measured) {
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CPU;
  options.threads = workers;
  nest_runtime *runtime = NULL;
  if (nest_runtime_create(&options, &runtime, NULL) != NEST_OK) {
    return -1;
  }
  for (int number = 0; number < MOST_STEPS; number++) {
    steps[number].count = -1;
  }
  int64_t kept = 0;
  for (int run = 0; run < RUNS && kept >= 0; run++) {
    nest_ranking *ranking = NULL;
    step_count = 0;
    left_loop = now();
    kept = nest_rank(runtime, query, &ranking, NULL) == NEST_OK ? ranking->row_count : -1;
    begin_step(0);
    nest_ranking_destroy(ranking);
  }
  nest_runtime_destroy(runtime, NULL);
  *measured = (span_times){0};
  for (int number = 0; number < step_count; number++) {
    add_step(&steps[number], measured);
  }
  return kept;
}
