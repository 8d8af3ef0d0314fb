/* Spawning, recursion and stages. */
#include "support.h"
#include "tasks.h"
#include "uts.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static nest_runtime *runtime;
static int64_t *result;

static void open_with(int64_t queue_capacity) {
  nest_options options = NEST_OPTIONS_INIT;
  options.queue_capacity = queue_capacity;
  runtime = open_runtime(&options);
  result = task_zeros(runtime, sizeof *result);
}

static void set_up(void) {
  open_with(0);
}

static void set_up_small(void) {
  open_with(512);
}

static void tear_down(void) {
  close_runtime(runtime);
}

TestSuite(trees, .init = set_up, .fini = tear_down);
TestSuite(small_queue, .init = set_up_small, .fini = tear_down);

static int64_t *read_all(const int64_t *data, int64_t count) {
  int64_t *host = malloc((size_t)count * sizeof *host);
  cr_assert_not_null(host);
  read_back(runtime, host, data, (size_t)count * sizeof *host);
  return host;
}

/* Each of `count` places must hold 1 + its position in its row. */
static void expect_rows(const int64_t *data, int64_t count, int64_t row_length) {
  int64_t *host = read_all(data, count);
  int64_t wrong = 0;
  for (int64_t i = 0; i < count; i++) {
    wrong += host[i] != i % row_length + 1;
  }
  free(host);
  cr_assert_eq(wrong, 0, "%ld places are wrong", wrong);
}

static int64_t count_serially(const uts_shape *shape, uts_node node) {
  int64_t nodes = 1;
  for (int32_t i = uts_child_count(shape, &node); i > 0; i--) {
    nodes += count_serially(shape, uts_child(&node, i - 1));
  }
  return nodes;
}

static void expect_uts(uts_shape shape, uint32_t seed, int64_t at_least) {
  const int64_t expected = count_serially(&shape, uts_root(seed));
  cr_assert_geq(expected, at_least, "the tree has only %ld nodes", expected);
  nest_error error = {0};
  for (uts_method method = UTS_BY_ATOMICS; method <= UTS_BY_CONTINUATIONS; method++) {
    cr_assert_eq(uts_count(runtime, shape, seed, method, &error), expected, "%s", error.message);
  }
}

Test(trees, fib) {
  const int64_t cases[][2] = {{0, 0}, {1, 1}, {2, 1}, {7, 13}, {20, 6765}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    expect_success(runtime, NEST_CALL(fib, 1, .n = cases[i][0], .result = result));
    cr_assert_eq(read_int64(runtime, result), cases[i][1]);
  }
}

Test(trees, unbalanced_trees) {
  expect_uts((uts_shape){.branching = 4, .depth = 6}, UTS_T1_SEED, 10000);
  expect_uts((uts_shape){.branching = 200, .q = 0.123, .m = 8}, UTS_T3_SEED, 2000);
}

Test(trees, chain_5000_deep) {
  expect_success(runtime, NEST_CALL(chain, 1, .n = 5000, .result = result));
  cr_assert_eq(read_int64(runtime, result), 5000);
}

Test(trees, mutual_recursion_across_files) {
  expect_success(runtime, NEST_CALL(is_even, 1, .n = 100, .result = result));
  cr_assert_eq(read_int64(runtime, result), 1);
  expect_success(runtime, NEST_CALL(is_even, 1, .n = 77, .result = result));
  cr_assert_eq(read_int64(runtime, result), 0);
}

Test(trees, spawns_100000_from_one_grid) {
  const int64_t count = 100000;
  int64_t *places = task_zeros(runtime, (size_t)count * sizeof *places);
  expect_success(runtime, NEST_CALL(spawn_one_each, count, .result = places));
  expect_rows(places, count, count);
}

Test(trees, many_spawns_from_one_team) {
  const int64_t count = 10000;
  int64_t *places = task_zeros(runtime, (size_t)count * sizeof *places);
  expect_success(runtime, NEST_CALL(spawn_from_loop, 1, .n = count, .result = places));
  expect_rows(places, count, count);
}

static int64_t staged_serially(int64_t levels, int64_t value) {
  if (levels == 0) {
    return value;
  }
  value = staged_serially(levels - 1, (value * 3 + 1) % 1000000007) + 1;
  return (staged_serially(levels - 1, value) * 3 + 2) % 1000000007;
}

Test(trees, nested_stages_run_in_order) {
  expect_success(runtime, NEST_CALL(staged, 1, .n = 4, .result = result));
  cr_assert_eq(read_int64(runtime, result), staged_serially(4, 0));
}

static void expect_places(const int64_t *notes, nest_grid grid, int64_t extra) {
  int64_t *host = read_all(notes, 2 * grid.x * grid.y * grid.z);
  const int64_t *note = host;
  for (int64_t z = 0; z < grid.z; z++) {
    for (int64_t y = 0; y < grid.y; y++) {
      for (int64_t x = 0; x < grid.x; x++, note += 2) {
        cr_assert(note[0] == 1 && note[1] == x + 1000 * y + 1000000 * z + extra);
      }
    }
  }
  free(host);
}

Test(trees, grids_of_one_to_three_dimensions) {
  const nest_grid grids[] = {nest_grid_1d(1),    nest_grid_1d(777),      nest_grid_2d(33, 70),
                             nest_grid_2d(1, 9), nest_grid_3d(1, 1, 40), nest_grid_3d(5, 6, 7)};
  for (size_t i = 0; i < sizeof grids / sizeof *grids; i++) {
    const int64_t count = grids[i].x * grids[i].y * grids[i].z;
    int64_t *notes = task_zeros(runtime, 2 * (size_t)count * sizeof *notes);
    expect_success(runtime, NEST_CALL_GRID(note_place, grids[i], .n = -1, .result = notes));
    expect_places(notes, grids[i], -count);
  }
  int64_t *notes = task_zeros(runtime, sizeof(int64_t[2][7][5][3]));
  expect_success(runtime, NEST_CALL(spawn_box, 1, .n = 3, .result = notes));
  expect_places(notes, nest_grid_3d(7, 5, 3), 0);
}

Test(trees, no_instances_is_success) {
  expect_success(runtime, NEST_CALL(add_to_first, 0, .n = 1, .result = result));
  cr_assert_eq(read_int64(runtime, result), 0);
}

Test(trees, the_largest_arguments) {
  large_args args = {.depth = 8, .result = result};
  for (int i = 0; i < 126; i++) {
    args.values[i] = i + 1;
  }
  expect_success(runtime, NEST_CALL_WITH(pass_large, nest_grid_1d(1), args));
  cr_assert_eq(read_int64(runtime, result), INT64_C(16) * (126 * 127 / 2));
}

static int64_t count_sound_nodes(const tree_node *nodes, const tree_node *node, int32_t height) {
  cr_assert(node->height == height && node->mark == 1);
  if (height == 0) {
    return 1;
  }
  return 1 + count_sound_nodes(nodes, &nodes[node->first_child], height - 1) +
         count_sound_nodes(nodes, &nodes[node->first_child + 1], height - 1);
}

Test(trees, a_pool_outlives_its_run) {
  tree_node nodes[510];
  tree_node root;
  nest_buffer *buffer = NULL;
  nest_pool pool;
  nest_error error;
  expect_ok(nest_buffer_create(runtime, sizeof nodes, &buffer, &error), &error);
  expect_ok(nest_buffer_pool(buffer, sizeof(tree_node), &pool, &error), &error);
  tree_node *top = task_zeros(runtime, sizeof root);
  expect_success(runtime, NEST_CALL(grow, 1, .pool = pool, .nodes = top, .height = 8));
  expect_ok(nest_buffer_read(buffer, nodes, &error), &error);
  read_back(runtime, &root, top, sizeof root);
  cr_assert_eq(count_sound_nodes(nodes, &root, 8), 511);
  cr_assert_eq(read_int64(runtime, pool.used), 510);

  const nest_call one_more = NEST_CALL(grow, 1, .pool = pool, .nodes = top, .height = 1);
  expect_failure(runtime, one_more, NEST_ERROR_CAPACITY, "pool is full");
  cr_assert_eq(read_int64(runtime, pool.used), 510);
  expect_ok(nest_buffer_pool(buffer, sizeof(tree_node), &pool, &error), &error);
  expect_success(runtime, one_more);
  cr_assert_eq(read_int64(runtime, pool.used), 2);
}

Test(small_queue, a_wide_spawn_of_spawners) {
  const int64_t count = 20000;
  int64_t *places = task_zeros(runtime, (size_t)count * sizeof *places);
  expect_success(runtime, NEST_CALL(spawn_one_each, count, .result = places));
  expect_rows(places, count, count);
}

Test(small_queue, three_wide_levels) {
  int64_t *places = task_zeros(runtime, sizeof(int64_t[300][20]));
  expect_success(runtime, NEST_CALL(spawn_rows, 300, .n = 20, .result = places));
  expect_rows(places, INT64_C(300) * 20, 20);
}

Test(small_queue, fib) {
  expect_success(runtime, NEST_CALL(fib, 1, .n = 14, .result = result));
  cr_assert_eq(read_int64(runtime, result), 377);
}

Test(small_queue, an_unbalanced_tree) {
  expect_uts((uts_shape){.branching = 4, .depth = 5}, UTS_T1_SEED, 2000);
}
