/* Running graphs, on every back end. */
#include "fixture.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

TestSuite(running, .init = set_up, .fini = tear_down, .timeout = 120);
TestSuite(cuda_running, .init = set_up, .fini = tear_down, .timeout = 120);

Test(running, empty_graphs_succeed) {
  OK(nest_graph_execute(graph, &error));
  nest_node *empty = then(graph, add_append(graph, 0, 1), add_graph(graph, new_graph(NULL)));
  then(graph, empty, add_append(graph, 0, 2));
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(cell(0), 12);
}

static nest_status append_on_host(void *unused, nest_error *failure) {
  (void)unused;
  return nest_execute(runtime, NEST_CALL(append, 1, .cell = cells, .digit = 4), failure);
}

Test(running, every_kind_of_node_keeps_its_place) {
  const int64_t first = 1;
  int64_t result = 0;
  append_args in_stream = {.cell = cells, .digit = 3};
  nest_graph *inner = new_graph("inner");
  then(inner, add_append(inner, 0, 5), add_append(inner, 0, 6));
  nest_node *nodes[6]; /* Added last to first, so that only the edges give the order. */
  OK(nest_graph_add_copy(graph, NULL, &result, cells, sizeof result, &nodes[5], &error));
  nodes[4] = add_graph(graph, inner);
  nodes[3] = add_callback(graph, NULL, append_on_host, NULL);
  OK(nest_graph_add_stream_callback(graph, NULL, append_in_stream, &in_stream, &nodes[2], &error));
  nodes[1] = add_append(graph, 0, 2);
  OK(nest_graph_add_copy(graph, NULL, cells, &first, sizeof first, &nodes[0], &error));
  for (int i = 0; i < 5; i++) {
    then(graph, nodes[i], nodes[i + 1]);
  }
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(result, 123456);
}

/* On CUDA, its planner yields several times. */
Test(running, a_node_ends_with_its_last_descendant) {
  const nest_call slow = NEST_CALL(append, 1, .cell = cells, .digit = 1, .delay = 200);
  then(graph, add_call(graph, "slow", slow), add_append(graph, 0, 2));
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(cell(0), 12);
}

Test(running, a_random_graph_agrees_with_a_loop) {
  enum {
    NODES = 40
  };
  uint64_t random = 7;
  int64_t expected[NODES + 1] = {0}; /* Cell 0 has no node, and stays 0. */
  nest_node *nodes[NODES + 1] = {0};
  for (int i = 1; i <= NODES; i++) {
    const int from[] = {draw(&random, i), draw(&random, i), draw(&random, 3) ? 0 : i - 1};
    const nest_call call = NEST_CALL(gather, 1, .sum = &cells[i], .a = &cells[from[0]],
                                     .b = &cells[from[1]], .c = &cells[from[2]]);
    nest_graph *inner = i % 4 == 0 ? new_graph(NULL) : graph;
    nodes[i] = add_call(inner, NULL, call);
    if (inner != graph) {
      nodes[i] = add_graph(graph, inner);
    }
    expected[i] = 1 + expected[from[0]] + expected[from[1]] + expected[from[2]];
    for (int j = 0; j < 3; j++) {
      if (from[j] != 0) {
        then(graph, nodes[from[j]], nodes[i]);
      }
    }
  }
  for (int round = 0; round < 2; round++) {
    int64_t actual[NODES + 1];
    clear_cells();
    OK(nest_graph_execute(graph, &error));
    OK(nest_copy(runtime, actual, cells, sizeof actual, &error));
    cr_assert_arr_eq(actual, expected, sizeof actual);
  }
}

Test(running, an_inner_graph_waits_for_all_its_nodes) {
  nest_graph *inner = new_graph("inner");
  for (int i = 1; i <= 3; i++) {
    add_call(inner, NULL, NEST_CALL(append, 1, .cell = &cells[i], .digit = i, .delay = 5L * i));
  }
  const nest_call sum =
      NEST_CALL(gather, 1, .sum = cells, .a = &cells[1], .b = &cells[2], .c = &cells[3]);
  then(graph, add_graph(graph, inner), add_call(graph, NULL, sum));
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(cell(0), 7);
}

Test(running, it_runs_again_with_new_arguments_and_nodes) {
  int64_t results[3] = {0};
  nest_node *write = add_append(graph, 0, 0);
  nest_node *read = NULL;
  OK(nest_graph_add_copy(graph, "read", NULL, NULL, 0, &read, &error));
  then(graph, write, read);
  for (int i = 0; i < 3; i++) {
    OK(nest_node_set_call(write, NEST_CALL(append, 1, .cell = cells, .digit = i + 1), &error));
    OK(nest_node_set_copy(read, &results[i], cells, sizeof *cells, &error));
    nest_run *run = NULL;
    OK(nest_graph_launch(graph, &run, &error));
    OK(nest_run_wait(run, &error));
    nest_run_destroy(run);
  }
  cr_assert_arr_eq(results, ((int64_t[]){1, 12, 123}), sizeof results);
  then(graph, add_append(graph, 0, 9), write);
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(results[2], 12393);
}

Test(cuda_running, callbacks_wait_for_the_callers_stream) {
  void *const legacy_stream = (void *)1;
  append_args args = {.cell = cells, .digit = 1};
  add_callback(graph, NULL, require_idle_stream, NULL);
  for (int i = 0; i < 5; i++) {
    OK(append_in_stream(&args, legacy_stream, &error));
  }
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(cell(0), 11111);
}

typedef struct best_row {
  nest_node *ranker;
  nest_node *writer;
} best_row;

static nest_status pass_on_best_row(void *context, nest_error *failure) {
  const best_row *nodes = context;
  const int64_t row = nest_node_ranking(nodes->ranker)->rows[0];
  return nest_node_set_call(nodes->writer, NEST_CALL(append, 1, .cell = cells, .digit = row),
                            failure);
}

Test(running, a_callback_hands_a_ranking_to_a_task) {
  const int32_t scores[] = {5, 9, 1, 7};
  nest_order order = {{.type = NEST_INT32, .length = 4, .values = scores}, NEST_DESCENDING};
  nest_query query = {.size = sizeof query, .k = 1, .order = &order, .order_count = 1};
  best_row nodes = {.writer = add_append(graph, 0, 0)};
  OK(nest_graph_add_rank(graph, "best", &query, &nodes.ranker, &error));
  then(graph, then(graph, nodes.ranker, add_callback(graph, NULL, pass_on_best_row, &nodes)),
       nodes.writer);
  cr_assert_null(nest_node_ranking(nodes.ranker));
  OK(nest_graph_execute(graph, &error));
  order.direction = NEST_ASCENDING;
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(cell(0), 12);

  query.k = -1;
  REFUSED(nest_graph_execute(graph, &error), NEST_ERROR_ARGUMENT, "node 'main/best'");
  cr_assert_null(nest_node_ranking(nodes.ranker));
  query.k = 1;
  OK(nest_graph_execute(graph, &error));
  tear_down(); /* The runtime would refuse to go if the graph had left a ranking. */
  set_up();
}

static void await_count(atomic_int *counter, int count) {
  while (atomic_load(counter) < count) {
    sched_yield();
  }
}

static nest_status meet_two_others(void *arrivals, nest_error *failure) {
  count_call(arrivals, failure);
  await_count(arrivals, 3);
  return NEST_OK;
}

Test(running, independent_nodes_overlap) {
  atomic_int arrivals = 0;
  nest_graph *inner = new_graph("inner");
  add_callback(inner, NULL, meet_two_others, &arrivals);
  add_graph(graph, inner);
  add_callback(graph, NULL, meet_two_others, &arrivals);
  then(graph, add_append(graph, 0, 1), add_callback(graph, NULL, meet_two_others, &arrivals));
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(arrivals, 3);
}

Test(running, a_failure_skips_its_dependants_alone) {
  nest_graph *inner = new_graph("books");
  nest_node *audit = add_call(inner, "audit", NEST_CALL(refuse, 1, .unused = 0));
  then(inner, audit, add_append(inner, 0, 1));
  add_append(inner, 1, 1);
  nest_graph *later = new_graph("later");
  add_append(later, 2, 1);
  nest_node *join = then(graph, add_graph(graph, inner), add_graph(graph, later));
  then(graph, add_append(graph, 3, 1), join);
  then(graph, join, add_append(graph, 4, 1));

  REFUSED(nest_graph_execute(graph, &error), NEST_ERROR_TASK, "node 'main/books/audit'");
  cr_assert(says("the books do not balance"));
  OK(nest_node_set_call(audit, NEST_CALL(refuse, 0, .unused = 0), &error));
  OK(nest_graph_execute(graph, &error));
  const int64_t expected[] = {1, 11, 1, 11, 1};
  for (int i = 0; i < 5; i++) {
    cr_assert_eq(cell(i), expected[i], "cell %d", i);
  }
}

static nest_status fail_with(void *message, nest_error *failure) {
  snprintf(failure->message, sizeof failure->message, "%s", (const char *)message);
  return NEST_ERROR_IO;
}

Test(running, a_callback_fails_with_its_own_status) {
  char message[] = "100%s full";
  then(graph, add_callback(graph, "save", fail_with, message), add_append(graph, 0, 1));
  REFUSED(nest_graph_execute(graph, &error), NEST_ERROR_IO, "'main/save': 100%s full");
  message[0] = '\0';
  REFUSED(nest_graph_execute(graph, &error), NEST_ERROR_IO, "returned status 9");
  cr_assert_eq(cell(0), 0);
}

Test(running, a_bad_copy_is_named) {
  OK(nest_graph_add_copy(graph, "fetch", NULL, cells, 8, NULL, &error));
  REFUSED(nest_graph_execute(graph, &error), NEST_ERROR_ARGUMENT, "node 'main/fetch'");
}

Test(running, cancelling_stops_running_nodes_and_skips_the_rest) {
  tear_down(); /* The endless task keeps one worker to itself. */
  set_up_with(&(nest_options){.size = sizeof(nest_options), .threads = 3});
  atomic_int begun = 0;
  nest_graph *inner = new_graph("inner");
  nest_node *stuck = add_call(inner, NULL, NEST_CALL(endless, 1, .unused = 0));
  then(inner, add_append(inner, 1, 1), add_callback(inner, NULL, count_call, &begun));
  then(graph, add_graph(graph, inner), add_append(graph, 0, 1));
  nest_run *run = NULL;
  OK(nest_graph_launch(graph, &run, &error));
  await_count(&begun, 1); /* So tasks overlap, too. */
  nest_run_cancel(run);
  REFUSED(nest_run_wait(run, &error), NEST_ERROR_CANCELLED, "'main'");
  nest_run_destroy(run);
  cr_assert_eq(cell(0), 0);

  for (int i = 0; i < 20; i++) {
    OK(nest_graph_launch(graph, &run, &error));
    nest_run_destroy(run);
  }
  OK(nest_node_set_call(stuck, NEST_CALL(endless, 0, .unused = 0), &error));
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(cell(0), 1);
}

Test(running, a_running_graph_refuses_changes) {
  atomic_int arrivals = 0;
  nest_graph *inner = new_graph("inner");
  add_callback(inner, NULL, meet_two_others, &arrivals);
  add_graph(graph, inner);
  nest_run *run = NULL;
  nest_run *second = NULL;
  OK(nest_graph_launch(graph, &run, &error));
  await_count(&arrivals, 1); /* It goes on although nobody waits. */
  REFUSED(nest_graph_launch(graph, &second, &error), NEST_ERROR_STATE, "'main' is running");
  REFUSED(nest_graph_execute(graph, &error), NEST_ERROR_STATE, "'main' is running");
  REFUSED(nest_graph_destroy(graph, &error), NEST_ERROR_STATE, "'main' is running");
  REFUSED(nest_graph_add_callback(inner, NULL, meet_two_others, NULL, NULL, &error),
          NEST_ERROR_STATE, "'main' is running");
  cr_assert_null(second);
  atomic_store(&arrivals, 3);
  OK(nest_run_wait(run, &error));

  OK(nest_graph_destroy(graph, &error)); /* The handle may outlive the graph. */
  graph = NULL;
  OK(nest_run_wait(run, &error));
  nest_run_destroy(run);
}
