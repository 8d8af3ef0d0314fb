/* Usage: PROGRAM THREADS fib|uts-t1|uts-t3|latency SIZE. Prints the seconds and the answer. */
#include "contest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
  SMALL_RUNS = 20000,
  MOST_PLACES = 1024
};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int64_t small_runs(int64_t count) {
  static int64_t places[MOST_PLACES];
  for (int run = 0; run < SMALL_RUNS; run++) {
    contest_small_run(places, count);
  }
  int64_t sum = 0;
  for (int i = 0; i < MOST_PLACES; i++) {
    sum += places[i];
  }
  return sum % SMALL_RUNS == 0 ? sum / SMALL_RUNS : -1;
}

int main(int count, char **words) {
  const int size = count == 4 ? (int)strtol(words[3], NULL, 10) : -1;
  if (size < 0 || size > MOST_PLACES) {
    (void)fprintf(stderr, "usage: %s THREADS fib|uts-t1|uts-t3|latency SIZE\n", words[0]);
    return 2;
  }
  contest_start((int)strtol(words[1], NULL, 10));
  const bool is_latency = strcmp(words[2], "latency") == 0;
  const double start = now();
  int64_t answer = 0;
  if (is_latency) {
    answer = small_runs(size);
  } else if (strcmp(words[2], "fib") == 0) {
    answer = contest_fib(size);
  } else if (strcmp(words[2], "uts-t1") == 0) {
    answer = contest_uts(uts_t1(), UTS_T1_SEED);
  } else {
    answer = contest_uts(uts_t3(), UTS_T3_SEED);
  }
  printf("%.9g %" PRId64 "\n", (now() - start) / (is_latency ? SMALL_RUNS : 1), answer);
  return 0;
}
