/* Sizes: NX NY. Contenders: nestrt, and openmp (one loop, with no tiles). */
#include "contest.h"

int sample_main(int argc, char **argv);
#define main sample_main
#include "samples/lattice.c" /* NOLINT(bugprone-suspicious-include): its tasks are what is timed */
#undef main

static void run(const contest *race, void *work) {
  const lattice fluid = *(const lattice *)work;
  if (race->runtime) {
    nest_error error;
    check(find_velocity(race->runtime, fluid, &error), &error);
  } else {
    const int64_t cells = fluid.nx * fluid.ny;
#pragma omp parallel for simd
    for (int64_t cell = 0; cell < cells; cell++) {
      store_velocity(&fluid.f[cell], cells, &fluid.u[cell], cells);
    }
  }
}

int main(int argc, char **argv) {
  const contest race = open_contest(argc, argv, 2);
  lattice fluid = {contest_size(&race, 0), contest_size(&race, 1), NULL, NULL};
  const int64_t cells = fluid.nx * fluid.ny;
  fluid.f = make_populations(cells);
  fluid.u = allocate(2 * cells, sizeof(double));
  time_contest(&race, run, &fluid);
  check_velocity(fluid.f, fluid.u, cells);
  free(fluid.f);
  free(fluid.u);
  return 0;
}
