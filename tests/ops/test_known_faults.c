/* Faults that users of other tools have met, each with its right answer, at every scope. */
#include "batch.h"
#include "support.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

static nest_runtime *runtime;
static batch *cases;

#define COUNT_OF(type, ...) ((int64_t)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)))
#define TAG_OF(type)                                                                               \
  _Generic((type)0, uint8_t                                                                        \
           : NEST_UINT8, int32_t                                                                   \
           : NEST_INT32, uint32_t                                                                  \
           : NEST_UINT32, int64_t                                                                  \
           : NEST_INT64, uint64_t                                                                  \
           : NEST_UINT64, float                                                                    \
           : NEST_FLOAT32, double                                                                  \
           : NEST_FLOAT64)
#define GIVEN(type, ...)                                                                           \
  ((type *)input_array(cases, TAG_OF(type), COUNT_OF(type, __VA_ARGS__), (type[]){__VA_ARGS__})    \
       .for_tasks)
#define WANTED(type, ...)                                                                          \
  ((type *)wanted(TAG_OF(type), COUNT_OF(type, __VA_ARGS__), (type[]){__VA_ARGS__}))

static void *wanted(nest_type type, int64_t count, const void *answer) {
  const array out = output_array(cases, type, count);
  memcpy(out.after.data, answer, (size_t)count * (type == NEST_UINT8 ? 1 : size_of(type)));
  return out.for_tasks;
}

static void *untouched(void) {
  return output_array(cases, NEST_INT64, 1).for_tasks;
}

static void begin(size_t bytes) {
  runtime = open_runtime(NULL);
  cases = open_batch(runtime, bytes);
}

static void check_from(scope first) {
  for (scope where = first; where < SCOPE_COUNT; where++) {
    check_batch(cases, where);
  }
  close_batch(cases);
  close_runtime(runtime);
}

#define ADD(name, args, results, label) add_operation(cases, OPERATION(name, args), results, label)

Test(known_faults, nans_and_zeros) {
  begin(1 << 16);
  ADD(top_k,
      NEST_TOP_K(GIVEN(double, 4, NAN, 1), 3, 2, NEST_ASCENDING, WANTED(double, 1, 4),
                 .indices = WANTED(int64_t, 2, 0)),
      2, "top-k orders NaN as the sort does");
  ADD(top_k,
      NEST_TOP_K(GIVEN(float, 0.2F, NAN, 0.5F), 3, 1, NEST_DESCENDING, NULL,
                 .indices = WANTED(int64_t, 2)),
      1, "NaN does not head a descending order");
  ADD(reduce, NEST_ARGMAX(GIVEN(float, 0.2F, NAN, 0.5F), 3, WANTED(int64_t, 2)), 1,
      "nor is it the greatest");
  ADD(reduce, NEST_MIN(GIVEN(double, NAN, 3, -0.0, 0.0), 4, WANTED(double, -0.0)), 1,
      "nor the least");
  ADD(sort, NEST_SORT(GIVEN(double, 6, NAN, 2, 9, 1), 5, WANTED(double, 1, 2, 6, 9, NAN)), 5,
      "one NaN leaves the numbers sorted");
  ADD(sort, NEST_SORT(GIVEN(double, 1, -0.0, 0.0, -0.0), 4, WANTED(double, -0.0, 0.0, -0.0, 1)), 4,
      "a sort keeps the signs of zeros");
  ADD(split,
      NEST_SPLIT(NEST_KEY(GIVEN(double, -0.0, 0.0), 0), 2, WANTED(int64_t, 0, 1),
                 WANTED(int64_t, 0, 2)),
      1, "-0.0 and 0.0 are one group");
  ADD(unique,
      NEST_UNIQUE(GIVEN(double, NAN, 4, NAN, 4), 4, WANTED(double, 4, NAN),
                  .counts = WANTED(int64_t, 2, 2), .inverse = WANTED(int64_t, 1, 0, 1, 0)),
      2, "unique gives one NaN");
  ADD(isin,
      NEST_ISIN(GIVEN(float, NAN, -0.0F, 1), 3, GIVEN(float, 0, NAN), 2, WANTED(uint8_t, 0, 1, 0)),
      3, "NaN is in no set");
  ADD(top_k,
      NEST_TOP_K(GIVEN(double, 3, NAN, NAN), 3, 1, NEST_DESCENDING, NULL,
                 .groups = nest_groups_of(GIVEN(int64_t, 0, 1, 3), 2),
                 .indices = WANTED(int64_t, 0, 1)),
      2, "a group of NaNs gives its first");
  check_from(THREAD_TEAM);
}

Test(known_faults, integers_and_ties) {
  begin(1 << 16);
  ADD(top_k,
      NEST_TOP_K(GIVEN(uint32_t, 0, 7, 3), 3, 2, NEST_DESCENDING, WANTED(uint32_t, 7, 3),
                 .indices = WANTED(int64_t, 1, 2)),
      2, "descending is not by negation");
  ADD(sort,
      NEST_ARGSORT(GIVEN(int32_t, 5, 9, 5, 9), 4, WANTED(int64_t, 1, 3, 0, 2),
                   .direction = NEST_DESCENDING),
      4, "nor by reversal");
  ADD(isin,
      NEST_ISIN(GIVEN(int64_t, 9007199254740993), 1, GIVEN(int64_t, 9007199254740992), 1,
                WANTED(uint8_t, 0)),
      1, "64-bit integers are not compared as doubles");
  ADD(searchsorted,
      NEST_SEARCHSORTED(GIVEN(int64_t, 9007199254740992), 1, GIVEN(int64_t, 9007199254740993), 1,
                        WANTED(int64_t, 1)),
      1, "nor searched for as doubles");
  ADD(reduce, NEST_SUM(GIVEN(int32_t, INT32_MAX, INT32_MAX), 2, WANTED(int64_t, 4294967294)), 1,
      "a wide sum does not wrap");
  ADD(scan, NEST_SCAN(GIVEN(uint32_t, 3, 4, 5), 3, WANTED(uint64_t, 0, 3, 7), .exclusive = true), 3,
      "an exclusive scan begins with zero");
  ADD(top_k,
      NEST_TOP_K(GIVEN(int64_t, 8, 6, 6, 2), 4, 2, NEST_DESCENDING, NULL,
                 .indices = WANTED(int64_t, 0, 1)),
      2, "the earlier row wins at the cut");

  static const float equal[1025];
  int64_t in_order[1025];
  for (int64_t i = 0; i < 1025; i++) {
    in_order[i] = i;
  }
  const int64_t lengths[] = {16, 17, 33, 1025};
  for (int i = 0; i < 4; i++) {
    const float *in = input_array(cases, NEST_FLOAT32, lengths[i], equal).for_tasks;
    int64_t *order = wanted(NEST_INT64, lengths[i], in_order);
    ADD(sort, NEST_ARGSORT(in, lengths[i], order, .direction = NEST_DESCENDING), lengths[i],
        "the order of ties does not change with size");
  }
  check_from(THREAD_TEAM);
}

Test(known_faults, groups_and_empty_input) {
  begin(1 << 16);
  ADD(top_k,
      NEST_TOP_K(GIVEN(int32_t, 1, 4, 6), 3, 3, NEST_DESCENDING, NULL,
                 .groups = nest_groups_of(GIVEN(int64_t, 0, 1, 3), 2),
                 .indices = WANTED(int64_t, 0, 2, 1)),
      3, "k above a group's size brings no padding");
  ADD(top_k,
      NEST_TOP_K(GIVEN(int32_t, 4, 9, 2), 3, 1, NEST_DESCENDING, WANTED(int32_t, 9, 2),
                 .groups = nest_groups_of(GIVEN(int64_t, 0, 2, 2, 3), 3),
                 .out_offsets = WANTED(int64_t, 0, 1, 1, 2)),
      2, "an empty group shifts no later one");
  ADD(top_k,
      NEST_TOP_K(GIVEN(int32_t, 99, 3, 5, 98), 4, 1, NEST_DESCENDING, WANTED(int32_t, 5),
                 .groups = nest_groups_of(GIVEN(int64_t, 1, 3), 1)),
      1, "offsets may cover a part of the array");
  ADD(reduce,
      NEST_MAX(GIVEN(int32_t, 4, 9, 2), 3, WANTED(int32_t, 9, INT32_MIN, 2),
               .groups = nest_groups_of(GIVEN(int64_t, 0, 2, 2, 3), 3),
               .indices = WANTED(int64_t, 1, -1, 2)),
      3, "an empty group has no greatest");
  const double *nothing = NULL;
  ADD(top_k,
      NEST_TOP_K(nothing, 0, 5, NEST_ASCENDING, (double *)untouched(),
                 .out_count = WANTED(int64_t, 0)),
      0, "no input invents no result");
  ADD(select,
      NEST_WHERE(2, (int64_t *)untouched(), .mask = GIVEN(uint8_t, 0, 0),
                 .out_count = WANTED(int64_t, 0)),
      0, "nor does a mask that keeps none");
  ADD(split, NEST_SPLIT(NEST_KEY(nothing, 0), 0, NULL, WANTED(int64_t, 0)), 0,
      "no rows are no groups");
  ADD(reduce_by_key,
      NEST_REDUCE_BY_KEY(GIVEN(int32_t, 7, 7, 2, 7), GIVEN(float, 1, 2, 4, 8), 4,
                         WANTED(int32_t, 7, 2, 7), WANTED(float, 3, 4, 8)),
      3, "only neighbours make a run");
  check_from(THREAD_TEAM);
}

/* A quadratic sort, or a costly group, would not finish these within the timeout. */
Test(cpu_known_faults, many_nans_and_many_groups, .timeout = 60) {
  enum {
    NANS = 2000000,
    PAIRS = 1000000
  };
  begin(96 << 20);
  const array nans = output_array(cases, NEST_FLOAT32, NANS);
  const array order = output_array(cases, NEST_INT64, NANS);
  for (int64_t i = 0; i < NANS; i++) {
    ((float *)nans.before.data)[i] = ((float *)nans.after.data)[i] = i % 2 ? NAN : -NAN;
    ((int64_t *)order.after.data)[i] = i;
  }
  ADD(sort, NEST_ARGSORT((float *)nans.for_tasks, NANS, (int64_t *)order.for_tasks), NANS, "NaNs");

  const array pairs = output_array(cases, NEST_INT32, 2L * PAIRS);
  const array offsets = output_array(cases, NEST_INT64, PAIRS + 1);
  for (int32_t i = 0; i < 2 * PAIRS; i++) {
    ((int32_t *)pairs.before.data)[i] = -i;
    ((int32_t *)pairs.after.data)[i] = -(i ^ 1);
  }
  for (int64_t i = 0; i <= PAIRS; i++) {
    ((int64_t *)offsets.before.data)[i] = ((int64_t *)offsets.after.data)[i] = 2 * i;
  }
  int32_t *in_place = pairs.for_tasks;
  ADD(sort,
      NEST_SORT(in_place, 2L * PAIRS, in_place, .groups = nest_groups_of(offsets.for_tasks, PAIRS)),
      2L * PAIRS, "pairs");
  check_from(BLOCK_TEAM);
}

/* Pages that are only read stay the system's one page of zeros. */
Test(cpu_known_faults, indices_do_not_wrap_at_32_bits) {
  const int64_t count = ((int64_t)1 << 31) + 2;
  const size_t bytes = (size_t)count * sizeof(uint32_t);
  uint32_t *zeros =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  cr_assert_neq(zeros, MAP_FAILED);
  (void)madvise(zeros, bytes, MADV_HUGEPAGE);
  zeros[count - 1] = 1;
  runtime = open_runtime(NULL);
  int64_t found[2] = {0};
  expect_success(runtime, nest_op_call(NEST_ARGMAX(zeros, count, &found[0])));
  expect_success(runtime, nest_op_call(NEST_TOP_K(zeros, count, 1, NEST_DESCENDING, NULL,
                                                  .indices = &found[1])));
  cr_assert_eq(found[0], count - 1);
  cr_assert_eq(found[1], count - 1);
  close_runtime(runtime);
  munmap(zeros, bytes);
}
