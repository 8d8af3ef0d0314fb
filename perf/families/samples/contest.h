/* Times a sample's tasks, or a loop that does the same. A program prints the best time in seconds,
 * and fails if the sample's own check finds the answer wrong. */
#ifndef NESTRT_PERF_SAMPLES_CONTEST_H
#define NESTRT_PERF_SAMPLES_CONTEST_H

#include "samples/sample.h"

#include <math.h>
#include <omp.h>
#include <string.h>

static const char CONTEST_USAGE[] = "PROGRAM CONTENDER THREADS REPEATS SIZE...";

typedef struct contest {
  const char *contender;
  nest_runtime *runtime; /* NULL unless the contender is nestrt. */
  int64_t repeats;
  char **sizes;
} contest;

static inline bool is_contender(const contest *race, const char *name) {
  return strcmp(race->contender, name) == 0;
}

static inline contest open_contest(int argc, char **argv, int size_count) {
  require_usage(argc == 4 + size_count, CONTEST_USAGE);
  contest race = {argv[1], NULL, read_number(argv[3], CONTEST_USAGE), argv + 4};
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CPU;
  options.threads = (int32_t)read_number(argv[2], CONTEST_USAGE);
  omp_set_num_threads(options.threads);
  if (is_contender(&race, "nestrt")) {
    nest_error error;
    check(nest_runtime_create(&options, &race.runtime, &error), &error);
  }
  return race;
}

static inline int64_t contest_size(const contest *race, int number) {
  return read_number(race->sizes[number], CONTEST_USAGE);
}

static inline void time_contest(const contest *race, void (*run)(const contest *, void *),
                                void *work) {
  double best = INFINITY;
  for (int64_t repeat = 0; repeat < race->repeats; repeat++) {
    const double start = omp_get_wtime();
    run(race, work);
    best = fmin(best, omp_get_wtime() - start);
  }
  printf("%.9f\n", best);
  close_runtime(race->runtime);
}

#endif
