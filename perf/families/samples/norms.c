/* Size: LONGEST_ROW. Contenders: nestrt, and openmp (one fused loop for each row). */
#include "contest.h"

int sample_main(int argc, char **argv);
#define main sample_main
#include "samples/norms.c" /* NOLINT(bugprone-suspicious-include): its tasks are what is timed */
#undef main

typedef struct norms_work {
  ragged array;
  double *norms;
} norms_work;

static double norm_of(const double *row, int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; i++) {
    sum += row[i] * row[i];
  }
  return sqrt(sum);
}

static void run(const contest *race, void *context) {
  const norms_work work = *(const norms_work *)context;
  if (race->runtime) {
    nest_error error;
    check(find_norms(race->runtime, work.array, work.norms, &error), &error);
    return;
  }
#pragma omp parallel for schedule(dynamic, 1024)
  for (int64_t row = 0; row < work.array.rows; row++) {
    const int64_t begin = work.array.offsets[row];
    work.norms[row] = norm_of(work.array.values + begin, work.array.offsets[row + 1] - begin);
  }
}

int main(int argc, char **argv) {
  const contest race = open_contest(argc, argv, 1);
  norms_work work = {.array = make_array(contest_size(&race, 0))};
  work.norms = allocate(work.array.rows, sizeof(double));
  time_contest(&race, run, &work);
  check_norms(work.array, work.norms);
  free(work.norms);
  free(work.array.values);
  free(work.array.offsets);
  return 0;
}
