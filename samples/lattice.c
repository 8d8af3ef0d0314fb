/* The velocity of a D2Q9 lattice-Boltzmann fluid, u[d][x][y] = sum over i of v[i][d] * f[i][x][y],
 * in tiles of neighbouring cells. On a GPU they go through team memory. */
#include <nestrt/nestrt.h>

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char USAGE[] = "usage: sample-lattice [NX NY]   (the full size is 420 180)";

enum {
  Q = 9,
  TILE = 256
};

NEST_CONST double v[Q][2] = {{1, 1},  {1, 0},  {1, -1}, {0, 1},  {0, 0},
                             {0, -1}, {-1, 1}, {-1, 0}, {-1, -1}};

typedef struct lattice {
  int64_t nx;
  int64_t ny;
  double *f; /* [Q][nx][ny] */
  double *u; /* [2][nx][ny] */
} lattice;

/* One cell's velocity. Its values of f lie `f_step` apart, and those of u `u_step` apart. */
NEST_FN void store_velocity(const double *f, int64_t f_step, double *u, int64_t u_step) {
  double along_x = 0;
  double along_y = 0;
  for (int i = 0; i < Q; i++) {
    along_x += v[i][0] * f[i * f_step];
    along_y += v[i][1] * f[i * f_step];
  }
  u[0] = along_x;
  u[u_step] = along_y;
}

/* __restrict__ lets the compiler vectorise the loop, which has too many arrays to test for overlap.
 */
NEST_FN void store_velocities(nest_task *t, int64_t count, const double *__restrict__ f,
                              int64_t f_step, double *__restrict__ u, int64_t u_step) {
  NEST_FOR (t, cell, count) {
    store_velocity(&f[cell], f_step, &u[cell], u_step);
  }
}

NEST_TASK(velocity, lattice, NEST_BLOCK, .team_bytes = sizeof(double[Q][TILE]),
          .spawns = NEST_NO_SPAWNS) {
  const int64_t cells = args->nx * args->ny;
  const int64_t first = nest_index(t) * TILE;
  const int64_t count = cells - first < TILE ? cells - first : (int64_t)TILE;
  const double *f = args->f + first;
  double *u = args->u + first;
  if (!NEST_ON_DEVICE) {
    store_velocities(t, count, f, cells, u, cells); /* A CPU's cache does team memory's job. */
    return;
  }
  /* The first index of a team loop varies fastest, so neighbouring lanes read neighbouring cells.
   */
  double *tile = nest_team_memory(t, double); /* [Q][TILE] */
  NEST_FOR_2D (t, cell, i, count, Q) {
    tile[i * TILE + cell] = f[i * cells + cell];
  }
  store_velocities(t, count, tile, TILE, u, cells);
}

/* The pointers are for tasks. */
static nest_status find_velocity(nest_runtime *runtime, lattice fluid, nest_error *error) {
  const nest_grid tiles = nest_grid_1d((fluid.nx * fluid.ny + TILE - 1) / TILE);
  return nest_execute(runtime, NEST_CALL_WITH(velocity, tiles, fluid), error);
}

/* ---- Made-up data, and the same by a plain loop ---- */

static void *allocate(int64_t count, size_t size) {
  void *memory = calloc((size_t)count + 1, size); /* One more, as calloc may refuse 0. */
  if (!memory) {
    errx(1, "out of memory");
  }
  return memory;
}

static double *make_populations(int64_t cells) {
  double *f = (double *)allocate(cells, Q * sizeof(double));
  for (int64_t i = 0; i < Q * cells; i++) {
    f[i] = rand() / (RAND_MAX + 1.0);
  }
  return f;
}

static void check_velocity(const double *f, const double *u, int64_t cells) {
  for (int d = 0; d < 2; d++) {
    for (int64_t cell = 0; cell < cells; cell++) {
      double sum = 0;
      for (int i = 0; i < Q; i++) {
        sum += v[i][d] * f[i * cells + cell];
      }
      if (!(fabs(u[d * cells + cell] - sum) < 1e-12)) {
        errx(1, "a velocity is wrong");
      }
    }
  }
}

static int64_t read_size(const char *text) {
  char *end = NULL;
  const int64_t size = strtoll(text, &end, 10);
  if (*end || size < 1 || size > INT32_MAX) {
    errx(2, "%s", USAGE);
  }
  return size;
}

int main(int argc, char **argv) {
  if (argc != 1 && argc != 3) {
    errx(2, "%s", USAGE);
  }
  const int64_t nx = argc > 1 ? read_size(argv[1]) : 42;
  const int64_t ny = argc > 1 ? read_size(argv[2]) : 18;
  const int64_t cells = nx * ny;
  double *f = make_populations(cells);
  double *u = (double *)allocate(cells, 2 * sizeof(double));

  nest_runtime *runtime = NULL;
  nest_error e;
  lattice fluid = {nx, ny, NULL, NULL};
  if (nest_runtime_create(NULL, &runtime, &e) || NEST_UPLOAD(runtime, &fluid.f, f, Q * cells, &e) ||
      NEST_ALLOC(runtime, &fluid.u, 2 * cells, &e) || find_velocity(runtime, fluid, &e) ||
      NEST_DOWNLOAD(runtime, u, fluid.u, 2 * cells, &e) || nest_runtime_destroy(runtime, &e)) {
    errx(1, "%s", e.message);
  }

  check_velocity(f, u, cells);
  printf("%" PRId64 " x %" PRId64 " cells; the first moves at (%.6f, %.6f)\n", nx, ny, u[0],
         u[cells]);
  free(u);
  free(f);
  return 0;
}
