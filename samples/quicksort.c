/* Quicksort, the classic recursive use of dynamic parallelism. Only memory limits its depth. */
#include "sample.h"

static const char USAGE[] = "sample-quicksort [COUNT]";

enum {
  SHORT_RANGE = 16,
  PIPE_COUNT = 300
};

typedef struct range {
  int32_t *values;
  int64_t count;
  int64_t depth;
  int64_t *deepest;
} range;

/* Hoare's partition. Returns the size of the lower part, which is neither 0 nor `count`. */
NEST_FN int64_t partition(int32_t *values, int64_t count) {
  const int32_t pivot = values[(count - 1) / 2];
  for (int64_t low = 0, high = count - 1;; low++, high--) {
    while (values[low] < pivot) {
      low++;
    }
    while (values[high] > pivot) {
      high--;
    }
    if (low >= high) {
      return high + 1;
    }
    const int32_t moved = values[low];
    values[low] = values[high];
    values[high] = moved;
  }
}

NEST_TASK(quicksort, range, NEST_THREAD, .spawns = 2) {
  if (args->count <= SHORT_RANGE) {
    nest_team_op(t, NEST_SORT(args->values, args->count, args->values));
    nest_atomic_max(t, args->deepest, args->depth);
    return;
  }
  const int64_t lower = partition(args->values, args->count);
  NEST_SPAWN(t, quicksort, 1, .values = args->values, .count = lower, .depth = args->depth + 1,
             .deepest = args->deepest);
  NEST_SPAWN(t, quicksort, 1, .values = args->values + lower, .count = args->count - lower,
             .depth = args->depth + 1, .deepest = args->deepest);
}

static int compare(const void *left, const void *right) {
  const int32_t a = *(const int32_t *)left;
  const int32_t b = *(const int32_t *)right;
  return (a > b) - (a < b);
}

/* Sorts a copy with tasks, and the values themselves with qsort. */
static void sort_and_check(nest_runtime *runtime, const char *name, int32_t *values,
                           int64_t count) {
  int32_t *shared = (int32_t *)zeros_for_tasks(runtime, count, sizeof(int32_t));
  int64_t *deepest = (int64_t *)zeros_for_tasks(runtime, 1, sizeof(int64_t));
  copy(runtime, shared, values, array_bytes(count, sizeof(int32_t)));
  execute(runtime, NEST_CALL(quicksort, 1, .values = shared, .count = count, .deepest = deepest));
  int32_t *sorted = (int32_t *)read_back(runtime, shared, count, sizeof(int32_t));
  int64_t depth = 0;
  copy(runtime, &depth, deepest, sizeof depth);

  qsort(values, (size_t)count, sizeof(int32_t), compare);
  for (int64_t i = 0; i < count; i++) {
    require(sorted[i] == values[i], "the values are not sorted");
  }
  printf("%" PRId64 " %s values: depth %" PRId64 "\n", count, name, depth);
  free(sorted);
}

int main(int argc, char **argv) {
  require_usage(argc <= 2, USAGE);
  const int64_t count = argc > 1 ? read_number(argv[1], USAGE) : 3000;
  int32_t *values = (int32_t *)zeros_for_host(count, sizeof(int32_t));
  uint64_t seed = 1;
  for (int64_t i = 0; i < count; i++) {
    values[i] = (int32_t)(uniform(&seed) * (double)count);
  }
  /* Values that rise and then fall are the worst for a pivot from the middle. */
  int32_t pipe[PIPE_COUNT];
  for (int32_t i = 0; i < PIPE_COUNT; i++) {
    pipe[i] = i < PIPE_COUNT / 2 ? i : PIPE_COUNT - i;
  }

  nest_runtime *runtime = open_runtime();
  sort_and_check(runtime, "random", values, count);
  sort_and_check(runtime, "rising and falling", pipe, PIPE_COUNT);
  close_runtime(runtime);
  free(values);
  return 0;
}
