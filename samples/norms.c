/* The L2 norm of each row of a ragged array. A team does a short row by itself. For a long one it
 * spawns three stages: the sum of squares of each piece, their total, and its root. */
#include <nestrt/nestrt.h>

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char USAGE[] = "usage: sample-norms [LONGEST_ROW]   (the full size is 1000000)";

enum {
  LONG_ROW = 8192,
  PIECE = 2048
};

/* Every lane of the team gets the result. */
NEST_FN double sum_of_squares(nest_task *t, const double *values, int64_t count) {
  double sum = 0;
  NEST_FOR_SUM (t, i, count, sum) {
    sum += values[i] * values[i];
  }
  return sum;
}

typedef struct piece_args {
  const double *row;
  int64_t count;
  double *sums;
} piece_args;

NEST_TASK(sum_piece, piece_args, NEST_BLOCK, .spawns = NEST_NO_SPAWNS) {
  const int64_t begin = nest_index(t) * PIECE;
  const int64_t left = args->count - begin;
  const double sum = sum_of_squares(t, args->row + begin, left < PIECE ? left : (int64_t)PIECE);
  NEST_ONCE(t) {
    args->sums[nest_index(t)] = sum;
  }
}

typedef struct root_args {
  double *value;
} root_args;

NEST_TASK(root, root_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  *args->value = sqrt(*args->value);
}

typedef struct norm_args {
  const double *values;
  double *norms;
} norm_args;

NEST_GROUP_TASK(row_norm, norm_args, .spawns = 3) {
  const double *row = args->values + group.begin;
  double *norm = &args->norms[group.index];
  if (group.count <= LONG_ROW) {
    const double sum = sum_of_squares(t, row, group.count);
    NEST_ONCE(t) {
      *norm = sqrt(sum);
    }
    return;
  }
  /* Scratch lasts until the children have finished. */
  const int64_t pieces = (group.count + PIECE - 1) / PIECE;
  double *sums = nest_scratch(t, double, pieces);
  if (!sums) {
    return; /* The run has failed, and says why. */
  }
  NEST_SPAWN(t, sum_piece, pieces, .row = row, .count = group.count, .sums = sums);
  nest_next_stage(t);
  nest_spawn_op(t, NEST_SUM(sums, pieces, norm));
  NEST_THEN(t, root, .value = norm);
}

/* Row r is values[offsets[r]] up to values[offsets[r + 1]]. */
typedef struct ragged {
  int64_t rows;
  int64_t *offsets;
  double *values;
} ragged;

/* All pointers are for tasks. */
static nest_status find_norms(nest_runtime *runtime, ragged array, double *norms,
                              nest_error *error) {
  const nest_groups rows = nest_groups_of(array.offsets, array.rows);
  return nest_execute(
      runtime, NEST_CALL_GROUPS(row_norm, rows, .values = array.values, .norms = norms), error);
}

/* ---- Made-up data, and the same by a plain loop ---- */

static void *allocate(int64_t count, size_t size) {
  void *memory = calloc((size_t)count + 1, size); /* One more, as calloc may refuse 0. */
  if (!memory) {
    errx(1, "out of memory");
  }
  return memory;
}

/* The lengths are longest / 1, longest / 2 and so on down to 2, in a scattered order. */
static ragged make_array(int64_t longest) {
  const int64_t prime = 2147483647;
  ragged array = {longest / 2, (int64_t *)allocate(longest / 2 + 1, sizeof(int64_t)), NULL};
  for (int64_t row = 0; row < array.rows; row++) {
    array.offsets[row + 1] = array.offsets[row] + longest / (1 + row * prime % array.rows);
  }
  array.values = (double *)allocate(array.offsets[array.rows], sizeof(double));
  for (int64_t i = 0; i < array.offsets[array.rows]; i++) {
    array.values[i] = rand() / (RAND_MAX + 1.0) - 0.5;
  }
  return array;
}

static void check_norms(ragged array, const double *norms) {
  for (int64_t row = 0; row < array.rows; row++) {
    double sum = 0;
    for (int64_t i = array.offsets[row]; i < array.offsets[row + 1]; i++) {
      sum += array.values[i] * array.values[i];
    }
    if (!(fabs(norms[row] - sqrt(sum)) <= 1e-10 * sqrt(sum))) {
      errx(1, "a norm is wrong");
    }
  }
}

int main(int argc, char **argv) {
  char *end = NULL;
  const int64_t longest = strtoll(argc > 1 ? argv[1] : "10000", &end, 10);
  if (argc > 2 || *end || longest < 2 || longest > INT32_MAX) {
    errx(2, "%s", USAGE);
  }
  const ragged array = make_array(longest);
  double *result = (double *)allocate(array.rows, sizeof(double));

  nest_runtime *runtime = NULL;
  nest_error e;
  ragged uploaded = {array.rows, NULL, NULL};
  double *norms = NULL;
  if (nest_runtime_create(NULL, &runtime, &e) ||
      NEST_UPLOAD(runtime, &uploaded.offsets, array.offsets, array.rows + 1, &e) ||
      NEST_UPLOAD(runtime, &uploaded.values, array.values, array.offsets[array.rows], &e) ||
      NEST_ALLOC(runtime, &norms, array.rows, &e) || find_norms(runtime, uploaded, norms, &e) ||
      NEST_DOWNLOAD(runtime, result, norms, array.rows, &e) || nest_runtime_destroy(runtime, &e)) {
    errx(1, "%s", e.message);
  }

  check_norms(array, result);
  printf("%" PRId64 " rows of 2 to %" PRId64 " values; the longest has the norm %.6f\n", array.rows,
         longest, result[0]);
  free(result);
  free(array.values);
  free(array.offsets);
  return 0;
}
