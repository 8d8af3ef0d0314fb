/* A ranking in a stream, whose size only the device knows. */
#include "cuda_fixture.h"

enum {
  ROWS = 20000, /* More than one team ranks. */
  K = 2,
  GROUPS = 7,
  ROOM = GROUPS * K
};

TestSuite(cuda_ranking, .init = set_up, .fini = tear_down);

/* numbers[0] is how many rows there are, and numbers[1] how many are kept. Row i has the key
 * i % GROUPS and the value i, so each group's best rows are its last. */
static nest_call ranking_into(int64_t *rows, int64_t room) {
  static int32_t keys[ROWS];
  static double values[ROWS];
  for (int i = 0; i < ROWS; i++) {
    keys[i] = i % GROUPS;
    values[i] = i;
  }
  const int32_t *task_keys = task_copy(runtime, keys, sizeof keys);
  const double *task_values = task_copy(runtime, values, sizeof values);
  return nest_op_call(NEST_RANK(
      ROWS, K, rows, room, .count_at = &numbers[0], .keys[0] = NEST_KEY(task_keys, 0),
      .order[0] = NEST_ORDER_KEY(task_values, 0, NEST_DESCENDING), .out_count = &numbers[1]));
}

/* What launch_weigh makes of the ranking of the first `count` rows. */
static int64_t weight_of(int64_t count) {
  int64_t weight = 0;
  int64_t place = 0;
  for (int key = 0; key < GROUPS; key++) {
    int taken = 0;
    for (int64_t row = count - 1; row >= 0 && taken < K; row--) {
      if (row % GROUPS == key) {
        weight += row * ++place;
        taken++;
      }
    }
  }
  return weight;
}

/* A kernel appends `digit` to the count of rows, and another weighs their ranking. */
static nest_status rank_between_kernels(nest_call ranking, const int64_t *rows, int64_t digit,
                                        cudaStream_t stream) {
  launch_append(stream, &numbers[0], digit);
  const nest_status status = nest_enqueue(runtime, ranking, stream, NULL, &error);
  launch_weigh(stream, rows, &numbers[1], &numbers[2]);
  return status;
}

Test(cuda_ranking, kernels_give_it_a_size_and_read_its_result) {
  int64_t *rows = task_zeros(runtime, ROOM * sizeof *rows);
  const nest_call ranking = ranking_into(rows, ROOM);
  cudaStream_t stream = new_stream();
  OK(rank_between_kernels(ranking, rows, 9, stream));
  OK(rank_between_kernels(ranking, rows, ROWS - 93, stream));
  expect_cuda(cudaStreamSynchronize(stream));
  OK(nest_runtime_check(runtime, &error));
  cr_assert_eq(number_at(2), weight_of(9) + weight_of(ROWS - 3));
}

Test(cuda_ranking, each_launch_of_a_cuda_graph_ranks_anew) {
  int64_t *rows = task_zeros(runtime, ROOM * sizeof *rows);
  const nest_call ranking = ranking_into(rows, ROOM);
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = NULL;
  cudaGraphExec_t executable = NULL;
  expect_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  const nest_status status = rank_between_kernels(ranking, rows, 1700, stream);
  expect_cuda(cudaStreamEndCapture(stream, &graph));
  cr_assert_eq(status, is_asynchronous() ? NEST_OK : NEST_ERROR_UNSUPPORTED);
  if (status == NEST_OK) {
    expect_cuda(cudaGraphInstantiate(&executable, graph, 0));
    expect_cuda(cudaGraphLaunch(executable, stream));
    expect_cuda(cudaGraphLaunch(executable, stream));
    expect_cuda(cudaStreamSynchronize(stream));
    OK(nest_runtime_check(runtime, &error));
    cr_assert_eq(number_at(2), weight_of(1700) + weight_of(18700));
    expect_cuda(cudaGraphExecDestroy(executable));
  }
  expect_cuda(cudaGraphDestroy(graph));
}

Test(cuda_ranking, too_little_room_fails_at_the_next_query) {
  const nest_call ranking = ranking_into(task_zeros(runtime, sizeof(int64_t)), 1);
  cudaStream_t stream = new_stream();
  launch_append(stream, &numbers[0], ROWS);
  OK(nest_enqueue(runtime, ranking, stream, NULL, &error));
  FAILS(nest_runtime_wait(runtime, &error), NEST_ERROR_CAPACITY, "capacity");
}
