/* Building and drawing graphs. */
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TestSuite(building, .init = set_up, .fini = tear_down, .timeout = 60);

static nest_node *add_named(nest_graph *to, const char *name) {
  return add_call(to, name, NEST_CALL(refuse, 0, .unused = 0));
}

Test(building, a_cycle_is_refused_by_name) {
  nest_node *a = add_named(graph, "a");
  nest_node *c = then(graph, then(graph, a, add_named(graph, "b")), add_named(graph, "c"));
  REFUSED(nest_graph_add_edge(graph, c, a, &error), NEST_ERROR_ARGUMENT,
          "cycle in graph 'main': 'c' -> 'a' -> 'b' -> 'c'");
  REFUSED(nest_graph_add_edge(graph, a, a, &error), NEST_ERROR_ARGUMENT, ": 'a' -> 'a'");
  for (int i = 0; i < 100; i++) {
    c = then(graph, c, add_named(graph, "z"));
  }
  REFUSED(nest_graph_add_edge(graph, c, a, &error), NEST_ERROR_ARGUMENT, "'z' -> ... -> 'z'");
  OK(nest_graph_execute(graph, &error));
}

Test(building, exactly_the_edges_that_close_cycles_are_refused) {
  enum {
    NODES = 30
  };
  for (uint64_t seed = 0; seed < 50; seed++) {
    uint64_t random = seed;
    nest_graph *trial = new_graph(NULL);
    nest_node *nodes[NODES];
    uint32_t reach[NODES];
    for (int i = 0; i < NODES; i++) {
      nodes[i] = add_named(trial, NULL);
      reach[i] = 1U << i;
    }
    for (int edge = 0; edge < 4 * NODES; edge++) {
      const int from = draw(&random, NODES);
      const int to = draw(&random, NODES);
      const bool closes_cycle = reach[to] >> from & 1;
      cr_assert_eq(nest_graph_add_edge(trial, nodes[from], nodes[to], NULL),
                   closes_cycle ? NEST_ERROR_ARGUMENT : NEST_OK);
      for (int i = 0; i < NODES && !closes_cycle; i++) {
        reach[i] |= reach[i] >> from & 1 ? reach[to] : 0;
      }
    }
    OK(nest_graph_execute(trial, &error));
    OK(nest_graph_destroy(trial, &error));
  }
}

Test(building, a_foreign_node_is_refused_by_name) {
  nest_graph *inner = new_graph("inner");
  nest_node *stranger = add_named(inner, "stranger");
  nest_node *own = add_graph(graph, inner);
  const char *cause = "node 'stranger' belongs to another graph, 'inner'";
  REFUSED(nest_graph_add_edge(graph, own, stranger, &error), NEST_ERROR_ARGUMENT, cause);
  REFUSED(nest_graph_add_edge(graph, stranger, own, &error), NEST_ERROR_ARGUMENT, cause);
}

Test(building, a_graph_has_one_owner) {
  nest_graph *inner = new_graph("inner");
  nest_graph *innermost = new_graph("innermost");
  add_graph(graph, inner);
  add_graph(inner, innermost);
  REFUSED(nest_graph_add_graph(graph, graph, NULL, &error), NEST_ERROR_ARGUMENT, "cycle");
  REFUSED(nest_graph_add_graph(innermost, graph, NULL, &error), NEST_ERROR_ARGUMENT,
          "graph 'main' to graph 'innermost': it would contain itself");
  REFUSED(nest_graph_add_graph(graph, innermost, NULL, &error), NEST_ERROR_ARGUMENT, "already");
  REFUSED(nest_graph_execute(inner, &error), NEST_ERROR_STATE, "belongs to graph 'main'");
  REFUSED(nest_graph_destroy(inner, &error), NEST_ERROR_STATE, "belongs to graph 'main'");
}

Test(building, a_graph_stays_with_its_runtime) {
  nest_runtime *other = NULL;
  nest_graph *alien = NULL;
  OK(nest_runtime_create(NULL, &other, &error));
  OK(nest_graph_create(other, "alien", &alien, &error));
  REFUSED(nest_graph_add_graph(graph, alien, NULL, &error), NEST_ERROR_ARGUMENT, "runtimes");
  REFUSED(nest_runtime_destroy(other, &error), NEST_ERROR_STATE, "busy");
  OK(nest_graph_destroy(alien, &error));
  OK(nest_runtime_destroy(other, &error));
}

Test(building, bad_arguments_are_refused) {
  const nest_status bad = NEST_ERROR_ARGUMENT;
  nest_node *good = add_append(graph, 0, 1);
  nest_node *node = good;
  nest_graph *created = graph;
  REFUSED(nest_graph_create(NULL, NULL, &created, &error), bad, "runtime is NULL");
  REFUSED(nest_graph_add_call(graph, NULL, (nest_call){0}, &node, &error), bad, "NEST_CALL");
  cr_assert(!created && !node);
  REFUSED(nest_graph_add_copy(NULL, NULL, NULL, NULL, 0, NULL, &error), bad, "graph is NULL");
  REFUSED(nest_graph_add_rank(graph, NULL, NULL, NULL, &error), bad, "query is NULL");
  REFUSED(nest_graph_add_callback(graph, NULL, NULL, NULL, NULL, &error), bad, "callback");
  REFUSED(nest_graph_add_stream_callback(graph, NULL, NULL, NULL, NULL, &error), bad, "callback");
  REFUSED(nest_graph_add_graph(graph, NULL, NULL, &error), bad, "graph is NULL");
  REFUSED(nest_graph_add_edge(graph, good, NULL, &error), bad, "a node is NULL");
  REFUSED(nest_node_set_copy(good, NULL, NULL, 0, &error), bad, "'append' is a call, not a copy");
  REFUSED(nest_node_set_call(good, NEST_CALL(append, -1, .digit = 2), &error), bad, "grid");
  REFUSED(nest_node_set_copy(NULL, NULL, NULL, 0, &error), bad, "node is NULL");
  REFUSED(nest_graph_execute(NULL, &error), bad, "graph is NULL");
  REFUSED(nest_graph_launch(graph, NULL, &error), bad, "run is NULL");
  REFUSED(nest_graph_write_dot(graph, NULL, &error), bad, "path is NULL");
  cr_assert(!nest_node_ranking(NULL) && !nest_node_ranking(good));
  OK(nest_graph_execute(graph, &error));
  cr_assert_eq(cell(0), 1);
}

Test(building, a_drawing_shows_nesting_and_keeps_names_as_text) {
  nest_graph *inner = new_graph("in");
  add_named(inner, "\"]; \\N &lt; é\xFF\n");
  add_graph(inner, new_graph("empty"));
  nest_node *nested = add_graph(graph, inner);
  then(graph, nested, add_callback(graph, NULL, count_call, NULL));

  char path[] = P_tmpdir "/nestrt-dot-XXXXXX";
  FILE *file = fdopen(mkstemp(path), "r");
  OK(nest_graph_write_dot(graph, path, &error));
  char text[1024] = "";
  cr_assert_gt(fread(text, 1, sizeof text - 1, file), 0);
  fclose(file);
  unlink(path);
  cr_assert_str_eq(text, "strict digraph {\n  labelloc=t;\n  label=\"main\";\n"
                         "  subgraph cluster_0 {\n  label=\"in\";\n"
                         "  n0 [shape=point];\n  n0_end [shape=point];\n"
                         "  n1 [shape=box, label=\"\\\"]; \\\\N &amp;lt; é\uFFFD\\n\"];\n"
                         "  subgraph cluster_2 {\n  label=\"empty\";\n"
                         "  n2 [shape=point];\n  n2_end [shape=point];\n  }\n  }\n"
                         "  n3 [shape=ellipse, label=\"callback\"];\n"
                         "  n0_end -> n3;\n  n0 -> n1;\n  n1 -> n0_end;\n"
                         "  n0 -> n2;\n  n2 -> n2_end;\n  n2_end -> n0_end;\n}\n");
  REFUSED(nest_graph_write_dot(graph, "/dev/full", &error), NEST_ERROR_IO, "/dev/full");
  REFUSED(nest_graph_write_dot(graph, "", &error), NEST_ERROR_IO, "cannot write");
}
