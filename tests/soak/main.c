/* Random trees, graphs, cancellations and failures, from several host threads, on CPU runtimes with
 * more workers than cores. Usage: soak SECONDS [SEED] */
#include "soak.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
  CLIENTS = 4,
  RUNTIMES = 3,
  RUNS_AT_ONCE = 4,
  LIMITED_ARENA_BYTES = 64 << 20,
  /* A runtime keeps what its busiest moment needed, so the peak creeps up as rarer moments come. */
  MOST_GROWTH_KIB = 16 << 10,
  SETTLING_SECONDS = 60
};

static nest_runtime *runtimes[RUNTIMES];
static atomic_bool is_over;

nest_status see_through(client *self, nest_run *run, nest_error *error) {
  const int64_t choice = below(&self->random, 8);
  if (choice < 2) {
    (void)nest_run_poll(run, 1e-6 * (double)below(&self->random, 500));
  }
  if (choice == 0) {
    nest_run_destroy(run);
    return NEST_ERROR_CANCELLED;
  }
  if (choice == 1) {
    nest_run_cancel(run);
  } else if (choice == 2) { /* A poll lends no thread, so the workers must do it all. */
    require(nest_run_poll(run, 200), "a run hangs");
  }
  const nest_status status = nest_run_wait(run, error);
  require(status != NEST_ERROR_CANCELLED || choice == 1, "a run was cancelled by nobody");
  nest_run_destroy(run);
  return status;
}

void note_ending(client *self, nest_status status, bool must_fail, const nest_error *error) {
  if (status == NEST_ERROR_CANCELLED) {
    self->totals->cancelled++;
  } else if (must_fail) {
    require(status == NEST_ERROR_TASK, status ? error->message : "a failure was lost");
    self->totals->failed++;
  } else {
    require(status == NEST_OK, error->message);
  }
}

static void check_tree(client *self, tree whole, nest_status status, const nest_error *error) {
  note_ending(self, status, whole.failing != NULL, error);
  const int64_t marks = count_marks(whole);
  require(status != NEST_OK || marks == whole.size, "an instance never ran");
  self->totals->instances += marks;
  self->totals->runs++;
}

static void play_tree(client *self) {
  const tree whole = plant_tree(self, 0, MOST_MARKS);
  nest_error error;
  check_tree(self, whole, nest_execute(self->runtime, tree_call(whole), &error), &error);
}

static void play_trees_at_once(client *self) {
  const int64_t share = MOST_MARKS / RUNS_AT_ONCE;
  tree trees[RUNS_AT_ONCE];
  nest_run *runs[RUNS_AT_ONCE];
  nest_error error;
  for (int i = 0; i < RUNS_AT_ONCE; i++) {
    trees[i] = plant_tree(self, i * share, share);
    require(!nest_launch(self->runtime, tree_call(trees[i]), &runs[i], &error), error.message);
  }
  for (int i = RUNS_AT_ONCE - 1; i >= 0; i--) {
    check_tree(self, trees[i], see_through(self, runs[i], &error), &error);
  }
}

static void *play(void *context) {
  void (*const rounds[])(client *) = {play_tree, play_trees_at_once, play_graph};
  client *self = context;
  while (!is_over) {
    self->runtime = runtimes[below(&self->random, 2) == 0 ? 0 : below(&self->random, RUNTIMES)];
    rounds[below(&self->random, sizeof rounds / sizeof *rounds)](self);
  }
  return NULL;
}

/* One on the fast paths, one under limits, and one in the checking mode. */
static void create_runtimes(uint64_t seed) {
  for (int i = 0; i < RUNTIMES; i++) {
    nest_options options = NEST_OPTIONS_INIT;
    options.backend = NEST_BACKEND_CPU;
    options.threads = (int32_t)sysconf(_SC_NPROCESSORS_ONLN) + 5 - 2 * i;
    options.arena_bytes = i == 1 ? LIMITED_ARENA_BYTES : 0;
    options.check_seed = i == 2 ? seed | 1 : 0;
    nest_error error;
    require(!nest_runtime_create(&options, &runtimes[i], &error), error.message);
  }
}

static long peak_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(int count, char **words) {
  const unsigned seconds = count > 1 ? (unsigned)strtoul(words[1], NULL, 10) : 0;
  const uint64_t seed = count > 2 ? strtoull(words[2], NULL, 10) : 1;
  require(seconds > 0, "usage: soak SECONDS [SEED]");
  create_runtimes(seed);
  static tally totals;
  static client clients[CLIENTS];
  pthread_t threads[CLIENTS];
  for (int i = 0; i < CLIENTS; i++) {
    clients[i].random = seed * CLIENTS + (uint64_t)i;
    clients[i].totals = &totals;
    require(pthread_create(&threads[i], NULL, play, &clients[i]) == 0, "no thread");
  }
  sleep(seconds < SETTLING_SECONDS ? seconds : SETTLING_SECONDS);
  const long settled_kib = peak_kib();
  sleep(seconds < SETTLING_SECONDS ? 0 : seconds - SETTLING_SECONDS);
  is_over = true;
  for (int i = 0; i < CLIENTS; i++) {
    pthread_join(threads[i], NULL);
  }
  printf("%lld instances in %lld runs of trees and %lld of graphs; %lld cancelled, %lld failed\n",
         (long long)totals.instances, (long long)totals.runs, (long long)totals.graphs,
         (long long)totals.cancelled, (long long)totals.failed);
  if (seconds > SETTLING_SECONDS) {
    printf("peak memory: %ld KiB after a minute, %ld KiB at the end\n", settled_kib, peak_kib());
    fflush(stdout);
    require(peak_kib() - settled_kib < MOST_GROWTH_KIB, "memory grows");
  }
  require(totals.runs > 0 && totals.graphs > 0, "nothing ran");
  for (int i = 0; i < RUNTIMES; i++) {
    nest_error error;
    require(!nest_runtime_destroy(runtimes[i], &error), error.message);
  }
  return EXIT_SUCCESS;
}
