#include "cases.h"

#include <math.h>
#include <string.h>

/* ---- Parts of cases ---- */

nest_type type_number(uint64_t number) {
  const nest_type types[TYPE_COUNT] = {NEST_FLOAT64, NEST_INT8,   NEST_INT32,   NEST_FLOAT16,
                                       NEST_UINT64,  NEST_UINT16, NEST_FLOAT32, NEST_BFLOAT16,
                                       NEST_INT64,   NEST_UINT8,  NEST_UINT32,  NEST_INT16};
  return types[number % TYPE_COUNT];
}

static int64_t below(sketch *plan, int64_t bound) {
  return (int64_t)draw(&plan->seed, (uint64_t)bound);
}

static bool toss(sketch *plan) {
  return below(plan, 2);
}

static nest_type any_type(sketch *plan) {
  return type_number(draw(&plan->seed, 0));
}

static array drawn(sketch *plan, nest_type type, int64_t count, pattern shape) {
  return drawn_array(plan->open, type, count, shape, &plan->seed);
}

/* An output that holds `count` of `numbers` if it is wanted, and is NULL otherwise. */
static int64_t *expect_numbers(sketch *plan, bool is_wanted, const int64_t *numbers,
                               int64_t count) {
  if (!is_wanted) {
    return NULL;
  }
  const array out = output_array(plan->open, NEST_INT64, count);
  memcpy(out.after.data, numbers, (size_t)count * sizeof *numbers);
  return out.for_tasks;
}

/* Indices that are given in 64 bits or, sometimes, in 32. They are an input, or an output of which
 * those from `begin` on are written. */
static void give_indices(sketch *plan, const int64_t *numbers, int64_t begin, int64_t end,
                         int64_t room, bool is_input, int64_t **indices, int32_t **indices32) {
  const bool is_short = toss(plan);
  const array made = output_array(plan->open, is_short ? NEST_INT32 : NEST_INT64, room);
  for (int64_t i = begin; i < end; i++) {
    set_whole(made.after, i, numbers[i]);
    set_whole(is_input ? made.before : made.after, i, numbers[i]);
  }
  *indices = is_short ? NULL : made.for_tasks;
  *indices32 = is_short ? made.for_tasks : NULL;
}

#define EXPECT_INDICES(plan, field, is_wanted, numbers, count)                                     \
  ((is_wanted) ? give_indices(plan, numbers, 0, count, count, false, &(field), &(field##32))       \
               : (void)0)
#define INPUT_INDICES(plan, field, numbers, count)                                                 \
  give_indices(plan, numbers, 0, count, count, true, (int64_t **)&(field), (int32_t **)&(field##32))

/* Like expect_numbers, for the values of `in` at `positions`. */
static void *expect_values(sketch *plan, bool is_wanted, values in, const int64_t *positions,
                           int64_t count) {
  if (!is_wanted) {
    return NULL;
  }
  const array out = output_array(plan->open, in.type, count);
  for (int64_t i = 0; i < count; i++) {
    copy_value(out.after, i, in, positions[i]);
  }
  return out.for_tasks;
}

/* Gives a length as a value or, sometimes, through a pointer. */
static void give_length(sketch *plan, int64_t length, int64_t *count, const int64_t **count_at) {
  *count = length;
  if (below(plan, 3) == 0) {
    *count += below(plan, 5000);
    *count_at = input_array(plan->open, NEST_INT64, 1, &length).for_tasks;
  }
}

typedef struct grouping {
  nest_groups for_tasks;
  const int64_t *offsets;
  int64_t count;
} grouping;

/* Groups with sizes around the size classes, which may leave out both ends; or else one group. */
static grouping make_groups(sketch *plan) {
  const int64_t sizes[] = {0, 1, 2, 0, 3, 16, 17, 7, 33, 256, 257, 100, 4096, 4097, 32768, 32769};
  const int64_t kinds = 2 + below(plan, sizeof sizes / sizeof *sizes - 1);
  const int64_t most_groups = 40 + plan->count / 8;
  int64_t *offsets = work_numbers(plan->open, most_groups + 2);
  if (!plan->has_groups) {
    offsets[0] = 0;
    offsets[1] = plan->count;
    return (grouping){.offsets = offsets, .count = 1};
  }
  int64_t count = 0;
  offsets[0] = plan->count > 0 && toss(plan);
  for (int64_t tries = 0; tries < most_groups; tries++) {
    const int64_t end = offsets[count] + sizes[below(plan, kinds)];
    if (end <= plan->count) {
      offsets[++count] = end;
    }
  }
  if (toss(plan)) {
    offsets[++count] = plan->count;
  }
  const int64_t *copy = input_array(plan->open, NEST_INT64, count + 1, offsets).for_tasks;
  const int64_t *count_at = input_array(plan->open, NEST_INT64, 1, &count).for_tasks;
  return (grouping){toss(plan) ? nest_groups_of(copy, count)
                               : nest_groups_at(copy, count + 3, count_at),
                    offsets, count};
}

typedef struct reducing {
  nest_reduction reduction;
  nest_type out_type;
  array in;
} reducing;

static reducing make_reducing(sketch *plan) {
  const nest_type wide = is_float(plan->type)    ? NEST_FLOAT64
                         : is_signed(plan->type) ? NEST_INT64
                                                 : NEST_UINT64;
  if (toss(plan)) {
    const nest_type out_type = toss(plan) ? wide : plan->type;
    return (reducing){NEST_REDUCE_SUM, out_type, drawn(plan, plan->type, plan->count, SUMMABLE)};
  }
  const nest_reduction reduction = toss(plan) ? NEST_REDUCE_MIN : NEST_REDUCE_MAX;
  return (reducing){reduction, plan->type, drawn(plan, plan->type, plan->count, plan->shape)};
}

/* An output with each group's result; `best` gets their positions. */
static void *expect_reductions(sketch *plan, reducing how, const int64_t *offsets, int64_t groups,
                               int64_t *best) {
  const array out = output_array(plan->open, how.out_type, groups);
  for (int64_t group = 0; group < groups; group++) {
    running so_far = {.array = how.in.before, .reduction = how.reduction, .best = -1};
    for (int64_t i = offsets[group]; i < offsets[group + 1]; i++) {
      take_in(&so_far, i);
    }
    write_result(&so_far, out.after, group);
    best[group] = so_far.best;
  }
  return out.for_tasks;
}

static bool are_equal(values in, int64_t a, int64_t b) {
  return compare_numbers(number_at(in, a), number_at(in, b), false) == 0;
}

/* ---- Reducing and scanning ---- */

void reduce_case(sketch *plan) {
  const reducing how = make_reducing(plan);
  const grouping groups = make_groups(plan);
  int64_t *best = work_numbers(plan->open, groups.count);
  nest_reduce_args op = {.size = sizeof op,
                         .type = plan->type,
                         .out_type = how.out_type,
                         .reduction = how.reduction,
                         .in = how.in.for_tasks,
                         .groups = groups.for_tasks};
  op.out = expect_reductions(plan, how, groups.offsets, groups.count, best);
  EXPECT_INDICES(plan, op.indices, how.reduction != NEST_REDUCE_SUM && below(plan, 4), best,
                 groups.count);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(reduce, op), groups.count, plan->label);
}

void scan_case(sketch *plan) {
  const reducing how = make_reducing(plan);
  const bool is_in_place = how.out_type == plan->type && toss(plan);
  const array out = is_in_place ? how.in : output_array(plan->open, how.out_type, plan->count);
  nest_scan_args op = {.size = sizeof op,
                       .type = plan->type,
                       .out_type = how.out_type,
                       .reduction = how.reduction,
                       .exclusive = toss(plan),
                       .in = how.in.for_tasks,
                       .out = out.for_tasks};
  running so_far = {.array = how.in.before, .reduction = how.reduction, .best = -1};
  for (int64_t i = 0; i < plan->count; i++) {
    const running before = so_far;
    /* A scan passes over NaNs, and gives its own while it has seen nothing else. */
    if (number_at(how.in.before, i) == number_at(how.in.before, i)) {
      take_in(&so_far, i);
    }
    write_result(op.exclusive ? &before : &so_far, out.after, i);
  }
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(scan, op), plan->count, plan->label);
}

void reduce_by_key_case(sketch *plan) {
  const reducing how = make_reducing(plan);
  const array keys = drawn(plan, any_type(plan), plan->count, plan->shape);
  const int64_t run_length = 1 + below(plan, toss(plan) ? 40 : plan->count + 1);
  int64_t *offsets = work_numbers(plan->open, plan->count + 1);
  int64_t runs = 0;
  for (int64_t i = 0; i < plan->count; i++) {
    if (i > 0 && below(plan, run_length) != 0) {
      copy_value(keys.before, i, keys.before, i - 1);
      copy_value(keys.after, i, keys.before, i - 1);
    }
    if (i == 0 || !are_equal(keys.before, i, i - 1)) {
      offsets[runs++] = i;
    }
  }
  offsets[runs] = plan->count;
  nest_reduce_by_key_args op = {.size = sizeof op,
                                .type = plan->type,
                                .out_type = how.out_type,
                                .key_type = keys.before.type,
                                .reduction = how.reduction,
                                .keys = keys.for_tasks,
                                .in = how.in.for_tasks};
  op.out = expect_reductions(plan, how, offsets, runs, work_numbers(plan->open, runs));
  op.out_keys = expect_values(plan, below(plan, 4), keys.before, offsets, runs);
  op.out_count = expect_numbers(plan, toss(plan), &runs, 1);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(reduce_by_key, op), runs, plan->label);
}

/* ---- Selecting ---- */

void select_case(sketch *plan) {
  const array in = drawn(plan, plan->type, plan->count, plan->shape);
  const int64_t percents[] = {0, 1, 50, 50, 99, 100};
  const int64_t percent = percents[below(plan, 6)];
  uint8_t *mask = (uint8_t *)work_numbers(plan->open, plan->count / 8 + 1);
  int64_t *positions = work_numbers(plan->open, plan->count);
  int64_t kept = 0;
  for (int64_t i = 0; i < plan->count; i++) {
    mask[i] = below(plan, 100) < percent ? 1 + below(plan, 255) : 0;
    if (mask[i]) {
      positions[kept++] = i;
    }
  }
  nest_select_args op = {.size = sizeof op, .type = plan->type, .in = in.for_tasks};
  op.mask = input_array(plan->open, NEST_UINT8, plan->count, mask).for_tasks;
  op.out = expect_values(plan, below(plan, 4), in.before, positions, kept);
  EXPECT_INDICES(plan, op.indices, below(plan, 3), positions, kept);
  op.out_count = expect_numbers(plan, below(plan, 4), &kept, 1);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(select, op), kept, plan->label);
}

void gather_case(sketch *plan) {
  const int64_t in_count = 1 + below(plan, 2 * plan->count + 1);
  const array in = drawn(plan, plan->type, in_count, plan->shape);
  int64_t *positions = work_numbers(plan->open, plan->count);
  for (int64_t i = 0; i < plan->count; i++) {
    positions[i] = below(plan, in_count);
  }
  nest_gather_args op = {
      .size = sizeof op, .type = plan->type, .in = in.for_tasks, .in_count = in_count};
  INPUT_INDICES(plan, op.indices, positions, plan->count);
  op.out = expect_values(plan, true, in.before, positions, plan->count);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(gather, op), plan->count, plan->label);
}

/* Outputs from tiny, where most indices repeat, to sparse; and indices that are sometimes few. */
void scatter_case(sketch *plan) {
  const int64_t lengths[] = {1, 7, plan->count / 2 + 1, 2 * plan->count + 1, 5 * plan->count + 3};
  const int64_t length = lengths[below(plan, 5)];
  const int64_t step = toss(plan) ? 1 : 1 + length / 40;
  const array in = drawn(plan, plan->type, plan->count, ANY_BITS);
  const array out = output_array(plan->open, plan->type, length);
  int64_t *positions = work_numbers(plan->open, plan->count);
  for (int64_t i = 0; i < plan->count; i++) {
    positions[i] = below(plan, length) / step * step;
    copy_value(out.after, positions[i], in.before, i);
  }
  nest_scatter_args op = {.size = sizeof op,
                          .type = plan->type,
                          .in = in.for_tasks,
                          .out = out.for_tasks,
                          .out_length = length};
  INPUT_INDICES(plan, op.indices, positions, plan->count);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(scatter, op), plan->count, plan->label);
}

/* ---- Counting ---- */

/* The last bin whose edge is not above a number, by bisection; or -1. */
static int64_t bin_by_edges(const nest_histogram_args *op, double number) {
  int64_t low = 0;
  for (int64_t high = op->bins; high - low > 1;) {
    const int64_t middle = (low + high) / 2;
    const volatile double offset = (double)middle * ((op->upper - op->lower) / (double)op->bins);
    *(op->lower + offset <= number ? &low : &high) = middle;
  }
  return number >= op->lower && number <= op->upper ? low : -1;
}

/* The ranges put many whole numbers on, or a rounding error from, an edge. */
void histogram_case(sketch *plan) {
  const int64_t bin_counts[] = {1, 3, 10, 100, 4096, 4100, 40000};
  const double ranges[][2] = {{0, 10}, {-3, 0}, {0.1, 30.1}, {-5, 405}, {-1e300, 1e300}};
  nest_histogram_args op = {.size = sizeof op,
                            .type = plan->type,
                            .bins = bin_counts[below(plan, plan->count > 4000 ? 7 : 4)]};
  const bool has_range = is_float(plan->type) || toss(plan);
  const array in = drawn(plan, plan->type, plan->count, toss(plan) ? FEW : plan->shape);
  if (has_range) {
    const double *range = ranges[below(plan, 5)];
    op.lower = range[0];
    op.upper = range[1];
  }
  const int64_t numbered = (int64_t)fmin(
      (double)op.bins, ldexp(1, 8 * (int)size_of(plan->type) - is_signed(plan->type)));
  int64_t *counts = memset(work_numbers(plan->open, op.bins), 0, op.bins * sizeof *counts);
  for (int64_t i = 0; i < plan->count; i++) {
    const int64_t bin =
        has_range ? bin_by_edges(&op, (double)number_at(in.before, i)) : below(plan, numbered);
    if (!has_range) {
      set_whole(in.before, i, bin);
      set_whole(in.after, i, bin);
    }
    if (bin >= 0) {
      counts[bin]++;
    }
  }
  op.in = in.for_tasks;
  op.counts = expect_numbers(plan, true, counts, op.bins);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(histogram, op), op.bins, plan->label);
}

/* ---- Sorting ---- */

static int64_t *order_groups(sketch *plan, values in, grouping groups, bool descending) {
  int64_t *order = work_numbers(plan->open, plan->count);
  for (int64_t group = 0; group < groups.count; group++) {
    reference_order(in, groups.offsets[group], groups.offsets[group + 1], descending, order);
  }
  return order;
}

/* The output, perhaps `in` itself, with the values that lie in groups moved into order. */
static void *expect_moved(sketch *plan, array in, grouping groups, const int64_t *order) {
  const array out = toss(plan) ? in : output_array(plan->open, in.before.type, plan->count);
  for (int64_t i = groups.offsets[0]; i < groups.offsets[groups.count]; i++) {
    copy_value(out.after, i, in.before, order[i]);
  }
  return out.for_tasks;
}

void sort_case(sketch *plan) {
  const array in = drawn(plan, plan->type, plan->count, plan->shape);
  const grouping groups = make_groups(plan);
  nest_sort_args op = {.size = sizeof op,
                       .type = plan->type,
                       .direction = toss(plan) ? NEST_DESCENDING : NEST_ASCENDING,
                       .in = in.for_tasks,
                       .groups = groups.for_tasks};
  const int64_t *order = order_groups(plan, in.before, groups, op.direction == NEST_DESCENDING);
  const int64_t outputs = toss(plan) ? 1 + below(plan, 2) : 1 + below(plan, 7);
  if (outputs & 1) {
    op.out = expect_moved(plan, in, groups, order);
  }
  if (outputs & 2) {
    give_indices(plan, order, groups.offsets[0], groups.offsets[groups.count], plan->count, false,
                 &op.indices, &op.indices32);
  }
  if (outputs & 4) {
    op.value_type = any_type(plan);
    const array carried = drawn(plan, op.value_type, plan->count, ANY_BITS);
    op.values = carried.for_tasks;
    op.out_values = expect_moved(plan, carried, groups, order);
  }
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(sort, op), plan->count, plan->label);
}

void top_k_case(sketch *plan) {
  const array in = drawn(plan, plan->type, plan->count, plan->shape);
  const grouping groups = make_groups(plan);
  const int64_t ks[] = {0, 1, 2, 10, plan->count / 70, plan->count / 16, plan->count / 2, NEST_ALL};
  nest_top_k_args op = {.size = sizeof op,
                        .type = plan->type,
                        .direction = toss(plan) ? NEST_DESCENDING : NEST_ASCENDING,
                        .k = ks[below(plan, sizeof ks / sizeof *ks)],
                        .in = in.for_tasks,
                        .groups = groups.for_tasks};
  int64_t *order = order_groups(plan, in.before, groups, op.direction == NEST_DESCENDING);
  int64_t *offsets = work_numbers(plan->open, groups.count + 1);
  int64_t kept = 0;
  for (int64_t group = 0; group < groups.count; group++) {
    offsets[group] = kept;
    const int64_t begin = groups.offsets[group];
    for (int64_t i = begin; i < groups.offsets[group + 1] && i - begin < op.k; i++) {
      order[kept++] = order[i];
    }
  }
  offsets[groups.count] = kept;
  op.out = expect_values(plan, below(plan, 4), in.before, order, kept);
  EXPECT_INDICES(plan, op.indices, !op.out || below(plan, 4), order, kept);
  op.out_count = expect_numbers(plan, toss(plan), &kept, 1);
  op.out_offsets = expect_numbers(plan, plan->has_groups && toss(plan), offsets, groups.count + 1);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(top_k, op), kept, plan->label);
}

/* ---- Sets and searches ---- */

static int64_t *ascending_order(sketch *plan, values in) {
  int64_t *order = work_numbers(plan->open, in.count);
  reference_order(in, 0, in.count, false, order);
  return order;
}

void unique_case(sketch *plan) {
  const array in = drawn(plan, plan->type, plan->count, plan->shape);
  const int64_t *order = ascending_order(plan, in.before);
  int64_t *firsts = work_numbers(plan->open, plan->count);
  int64_t *counts = work_numbers(plan->open, plan->count);
  int64_t *inverse = work_numbers(plan->open, plan->count);
  int64_t found = 0;
  for (int64_t i = 0; i < plan->count; i++) {
    if (i == 0 || !are_equal(in.before, order[i], order[i - 1])) {
      firsts[found] = order[i];
      counts[found++] = 0;
    }
    counts[found - 1]++;
    inverse[order[i]] = found - 1;
  }
  nest_unique_args op = {.size = sizeof op, .type = plan->type, .in = in.for_tasks};
  op.out = expect_values(plan, below(plan, 6), in.before, firsts, found);
  EXPECT_INDICES(plan, op.indices, toss(plan), firsts, found);
  op.counts = expect_numbers(plan, toss(plan), counts, found);
  op.inverse = expect_numbers(plan, toss(plan), inverse, plan->count);
  op.out_count = expect_numbers(plan, toss(plan), &found, 1);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(unique, op), found, plan->label);
}

/* A second array in ascending order, about half of whose values come from `in`. */
static array sorted_beside(sketch *plan, values in) {
  const int64_t count = below(plan, toss(plan) ? 5 : in.count + 20);
  const values other = {in.type, count, work_numbers(plan->open, count)};
  fill_values(other, plan->shape, &plan->seed);
  for (int64_t i = 0; i < count && in.count > 0; i += 2) {
    copy_value(other, i, in, below(plan, in.count));
  }
  const int64_t *order = ascending_order(plan, other);
  const values sorted = {in.type, count, work_numbers(plan->open, count)};
  for (int64_t i = 0; i < count; i++) {
    copy_value(sorted, i, other, order[i]);
  }
  return input_array(plan->open, in.type, count, sorted.data);
}

/* For each of `in`, how many of `sorted` come before it; found by a merge, not by a search. */
static int64_t *count_before(sketch *plan, values sorted, values in, bool counts_equals) {
  const int64_t *order = ascending_order(plan, in);
  int64_t *places = work_numbers(plan->open, in.count);
  for (int64_t i = 0, place = 0; i < in.count; i++) {
    while (place < sorted.count &&
           compare_numbers(number_at(sorted, place), number_at(in, order[i]), false) <
               counts_equals) {
      place++;
    }
    places[order[i]] = place;
  }
  return places;
}

void isin_case(sketch *plan) {
  const array in = drawn(plan, plan->type, plan->count, plan->shape);
  const values sorted = sorted_beside(plan, in.before).before;
  const int64_t *places = count_before(plan, sorted, in.before, false);
  const array mask = output_array(plan->open, NEST_UINT8, plan->count);
  for (int64_t i = 0; i < plan->count; i++) {
    ((uint8_t *)mask.after.data)[i] =
        places[i] < sorted.count && number_at(sorted, places[i]) == number_at(in.before, i);
  }
  const values shuffled = {sorted.type, sorted.count, work_numbers(plan->open, sorted.count)};
  for (int64_t i = 0; i < sorted.count; i++) {
    const int64_t other = below(plan, i + 1);
    if (other != i) {
      copy_value(shuffled, i, shuffled, other);
    }
    copy_value(shuffled, other, sorted, i);
  }
  nest_isin_args op = {
      .size = sizeof op, .type = plan->type, .in = in.for_tasks, .mask = mask.for_tasks};
  op.set = input_array(plan->open, plan->type, sorted.count, shuffled.data).for_tasks;
  give_length(plan, sorted.count, &op.set_count, &op.set_count_at);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(isin, op), plan->count, plan->label);
}

void searchsorted_case(sketch *plan) {
  const array in = drawn(plan, plan->type, plan->count, plan->shape);
  const array sorted = sorted_beside(plan, in.before);
  nest_searchsorted_args op = {.size = sizeof op,
                               .type = plan->type,
                               .right = toss(plan),
                               .sorted = sorted.for_tasks,
                               .in = in.for_tasks};
  const int64_t *places = count_before(plan, sorted.before, in.before, op.right);
  EXPECT_INDICES(plan, op.indices, true, places, plan->count);
  give_length(plan, sorted.before.count, &op.sorted_count, &op.sorted_count_at);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(searchsorted, op), plan->count, plan->label);
}

/* ---- Grouping ---- */

/* Lays a column out packed, or with a gap after each value, or backwards. */
static nest_key lay_out(sketch *plan, values column) {
  const int64_t steps[] = {1, 1, 2, -1};
  const int64_t step = steps[below(plan, 4)];
  const int64_t first = step < 0 && column.count > 0 ? column.count - 1 : 0;
  const array laid = output_array(plan->open, column.type, column.count * (step == 2 ? 2 : 1));
  for (int64_t i = 0; i < column.count; i++) {
    copy_value(laid.before, first + i * step, column, i);
    copy_value(laid.after, first + i * step, column, i);
  }
  const int32_t bytes = (int32_t)size_of(column.type);
  return (nest_key){(char *)laid.for_tasks + first * bytes, column.type,
                    step == 1 && toss(plan) ? 0 : (int32_t)step * bytes};
}

/* Cuts each group by one more key, and returns how many groups there are then. */
static int64_t refine(sketch *plan, values column, int64_t *rows, int64_t *offsets,
                      int64_t groups) {
  const int64_t count = column.count;
  const values in_order = {column.type, count, work_numbers(plan->open, count)};
  int64_t *old_rows = memcpy(work_numbers(plan->open, count), rows, count * sizeof *rows);
  int64_t *old_offsets =
      memcpy(work_numbers(plan->open, groups + 1), offsets, (groups + 1) * sizeof *offsets);
  for (int64_t i = 0; i < count; i++) {
    copy_value(in_order, i, column, rows[i]);
  }
  const int64_t *order =
      order_groups(plan, in_order, (grouping){.offsets = old_offsets, .count = groups}, false);
  int64_t found = 0;
  for (int64_t group = 0; group < groups; group++) {
    for (int64_t i = old_offsets[group]; i < old_offsets[group + 1]; i++) {
      rows[i] = old_rows[order[i]];
      if (i == old_offsets[group] || !are_equal(in_order, order[i], order[i - 1])) {
        offsets[found++] = i;
      }
    }
  }
  offsets[found] = count;
  return found;
}

void split_case(sketch *plan) {
  int64_t *rows = work_numbers(plan->open, plan->count);
  int64_t *offsets = work_numbers(plan->open, plan->count + 2);
  for (int64_t i = 0; i < plan->count; i++) {
    rows[i] = i;
  }
  offsets[0] = 0;
  offsets[1] = plan->count;
  int64_t groups = 1;
  nest_split_args op = {.size = sizeof op};
  const int64_t keys = toss(plan) ? 1 : 1 + below(plan, 4);
  for (int64_t key = 0; key < keys; key++) {
    const values column = {key == 0 ? plan->type : any_type(plan), plan->count,
                           work_numbers(plan->open, plan->count)};
    fill_values(column, key == keys - 1 ? plan->shape : EXTREMES, &plan->seed);
    op.keys[key] = lay_out(plan, column);
    groups = refine(plan, column, rows, offsets, groups);
  }
  EXPECT_INDICES(plan, op.rows, below(plan, 6), rows, plan->count);
  op.offsets = expect_numbers(plan, below(plan, 6), offsets, groups + 1);
  op.out_count = expect_numbers(plan, below(plan, 3), &groups, 1);
  give_length(plan, plan->count, &op.count, &op.count_at);
  add_operation(plan->open, OPERATION(split, op), groups, plan->label);
}
