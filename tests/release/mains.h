/* A main for each example of 0.1.0's manual that has none. check.py appends this file to the
 * example, and defines the example's name. It uses only what 0.1.0 had, and prints the example's
 * results. */
#include <nestrt/nestrt.h>

#include <err.h>
#include <stdio.h>

static nest_runtime *runtime;
static nest_error e;

static void check(nest_status status) {
  if (status != NEST_OK) {
    errx(1, "%s", e.message);
  }
}

/* A copy of `host` for tasks, or zeros if that is NULL. */
static inline void *for_tasks(const void *host, size_t bytes) {
  nest_buffer *buffer = NULL;
  check(nest_buffer_create(runtime, bytes, &buffer, &e));
  check(nest_copy(runtime, nest_buffer_data(buffer), host, host ? bytes : 0, &e));
  return nest_buffer_data(buffer);
}

#define COPY(type, ...)                                                                            \
  ({                                                                                               \
    const type values[] = {__VA_ARGS__};                                                           \
    (type *)for_tasks(values, sizeof values);                                                      \
  })
#define ZEROS(type, count) ((type *)for_tasks(NULL, (count) * sizeof(type)))
#define RUN(task, count, args)                                                                     \
  check(nest_execute(runtime, NEST_CALL_WITH(task, nest_grid_1d(count), args), &e))
#define PRINT(type, array, count)                                                                  \
  for (int i = 0; i < (count); i++) {                                                              \
    type value;                                                                                    \
    check(nest_copy(runtime, &value, (array) + i, sizeof value, &e));                              \
    printf("%g\n", (double)value);                                                                 \
  }

#if defined(README_1)
static void run_example(void) {
  const numbers args = {COPY(int, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)};
  RUN(parent, 1, args);
  PRINT(int, args.x, 10)
}
#elif defined(MIGRATING_1)
static void run_example(void) {
  const best_args args = {COPY(int32_t, 2, 1, 2, 1, 1),
                          COPY(double, 3, 5, 8, 9, 5),
                          5,
                          COPY(int32_t, 1, 2),
                          2,
                          ZEROS(int64_t, 4)};
  RUN(best_of_date, 2, args);
  PRINT(int64_t, args.best, 4)
}
#elif defined(MIGRATING_2)
static void run_example(void) {
  const table_args args = {COPY(int32_t, 5, 6, 5, -7), COPY(double, 2, 3, 9, 8), 4,
                           ZEROS(double, 4), ZEROS(int64_t, 1)};
  RUN(total_by_key, 1, args);
  PRINT(int64_t, args.group_count, 1)
  PRINT(double, args.totals, 4)
}
#elif defined(MIGRATING_3)
static void run_example(void) {
  const scale_args args = {COPY(double, 1, 4, 3), 3, NULL};
  RUN(normalise, 1, args);
  PRINT(double, args.x, 3)
}
#elif defined(OPERATORS_2)
static void run_example(void) {
  const best_args args = {COPY(int32_t, 0, 1, 0, 0, 1, 0), COPY(double, 1, 9, 4, 5, 2, -8), 6,
                          ZEROS(double, 6)};
  RUN(best_of_date, 2, args);
  PRINT(double, args.best, 6)
}
#elif defined(OPERATORS_3)
static void run_example(void) {
  const sort_positive_args args = {COPY(float, 3, -1, 0, 7, 2), 5, ZEROS(float, 5),
                                   ZEROS(int64_t, 1)};
  RUN(sort_positive, 1, args);
  PRINT(int64_t, args.kept, 1)
  PRINT(float, args.out, 3)
}
#elif defined(OPERATORS_4)
static void run_example(void) {
  const table_args args = {
      COPY(int64_t, 5, 6, 5, -7), COPY(double, 2, 3, 9, 8), 4, ZEROS(int64_t, 4), ZEROS(int64_t, 5),
      ZEROS(int64_t, 1),          ZEROS(double, 4)};
  RUN(mean_by_key, 1, args);
  PRINT(int64_t, args.group_count, 1)
  PRINT(double, args.means, 4)
}
#elif defined(TASKS_2)
/* CUB sums a short array with one launch, and a long one with more. */
static void run_example(void) {
  const int counts[] = {3, 100000};
  for (const int count : counts) {
    const total_args args = {ZEROS(float, count), COPY(int, count), ZEROS(float, 1)};
    check(nest_copy(runtime, (float *)args.x + count - 3, COPY(float, 1, 2, 4), 12, &e));
    RUN(total, 1, args);
    PRINT(float, args.total, 1)
  }
}
#elif defined(INTERCHANGE_1)
static void release_schema(struct ArrowSchema *schema) {
  schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
  array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
  stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  static struct ArrowSchema city = {.format = "c", .name = "city", .release = release_schema};
  static struct ArrowSchema sales = {.format = "c", .name = "sales", .release = release_schema};
  static struct ArrowSchema *fields[] = {&city, &sales};
  *out = (struct ArrowSchema){"+s", .n_children = 2, .children = fields, .release = release_schema};
  return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  static const int8_t cities[] = {2, 1, 2, 2, 2}, amounts[] = {5, 1, 9, 2, 7};
  static const void *buffers[][2] = {{NULL, cities}, {NULL, amounts}};
  static struct ArrowArray city = {5, 0, 0, 2, 0, buffers[0], .release = release_array};
  static struct ArrowArray sales = {5, 0, 0, 2, 0, buffers[1], .release = release_array};
  static struct ArrowArray *columns[] = {&city, &sales};
  static int batches;
  *out = (struct ArrowArray){5, 0, 0, 1, 2, buffers[0], columns};
  out->release = batches++ == 0 ? release_array : NULL;
  return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
  return NULL;
}

static void run_example(void) {
  struct ArrowArrayStream in = {get_schema, get_next, get_last_error, release_stream, NULL}, out;
  struct ArrowArray batch;
  check(best_sales(runtime, &in, &out, &e));
  if (out.get_next(&out, &batch) != 0) {
    errx(1, "the ranking's stream has no batch");
  }
  const struct ArrowArray *rows = batch.children[0]->children[0];
  PRINT(int64_t, (const int64_t *)rows->buffers[1], rows->length)
  batch.release(&batch);
  out.release(&out);
}
#else
#error "This example has no main"
#endif

int main(void) {
  check(nest_runtime_create(NULL, &runtime, &e));
  run_example();
  return nest_runtime_destroy(runtime, NULL);
}
