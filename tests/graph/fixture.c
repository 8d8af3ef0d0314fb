#include "fixture.h"

#include <stdatomic.h>
#include <string.h>

nest_runtime *runtime;
nest_graph *graph;
int64_t *cells;
nest_error error;

void set_up_with(const nest_options *options) {
  runtime = open_runtime(options);
  cells = task_zeros(runtime, CELLS * sizeof *cells);
  graph = new_graph("main");
}

void set_up(void) {
  set_up_with(NULL);
}

void tear_down(void) {
  OK(nest_graph_destroy(graph, &error));
  close_runtime(runtime);
}

bool says(const char *text) {
  return strstr(error.message, text) != NULL;
}

int64_t cell(int number) {
  return read_int64(runtime, &cells[number]);
}

void clear_cells(void) {
  static const int64_t zeros[CELLS];
  OK(nest_copy(runtime, cells, zeros, sizeof zeros, &error));
}

nest_graph *new_graph(const char *name) {
  nest_graph *created = NULL;
  OK(nest_graph_create(runtime, name, &created, &error));
  return created;
}

nest_node *add_call(nest_graph *to, const char *name, nest_call call) {
  nest_node *node = NULL;
  OK(nest_graph_add_call(to, name, call, &node, &error));
  return node;
}

nest_node *add_append(nest_graph *to, int cell_number, int digit) {
  return add_call(to, NULL, NEST_CALL(append, 1, .cell = &cells[cell_number], .digit = digit));
}

nest_node *add_callback(nest_graph *to, const char *name, nest_callback callback, void *context) {
  nest_node *node = NULL;
  OK(nest_graph_add_callback(to, name, callback, context, &node, &error));
  return node;
}

nest_node *add_graph(nest_graph *to, nest_graph *inner) {
  nest_node *node = NULL;
  OK(nest_graph_add_graph(to, inner, &node, &error));
  return node;
}

nest_node *then(nest_graph *in, nest_node *before, nest_node *after) {
  OK(nest_graph_add_edge(in, before, after, &error));
  return after;
}

nest_status count_call(void *counter, nest_error *failure) {
  (void)failure;
  atomic_fetch_add((atomic_int *)counter, 1);
  return NEST_OK;
}

int draw(uint64_t *state, int bound) {
  *state = *state * UINT64_C(6364136223846793005) + 1;
  return (int)((*state >> 33) % (uint64_t)bound);
}
