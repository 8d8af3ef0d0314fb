/* A runtime, as the environment chooses it, with one graph and some cells for tasks to write. */
#ifndef NESTRT_TESTS_GRAPH_FIXTURE_H
#define NESTRT_TESTS_GRAPH_FIXTURE_H

#include "support.h"
#include "tasks.h"

#include <criterion/criterion.h>

enum {
  CELLS = 256
};

extern nest_runtime *runtime;
extern nest_graph *graph;
extern int64_t *cells;
extern nest_error error;

void set_up(void);
void set_up_with(const nest_options *options);
void tear_down(void);

#define OK(call) expect_ok(call, &error)
#define REFUSED(call, expected, words) expect_error(call, &error, expected, words)

/* Whether the last error holds these words. */
bool says(const char *text);
int64_t cell(int number);
void clear_cells(void);

nest_graph *new_graph(const char *name);
nest_node *add_call(nest_graph *to, const char *name, nest_call call);
nest_node *add_append(nest_graph *to, int cell_number, int digit);
nest_node *add_callback(nest_graph *to, const char *name, nest_callback callback, void *context);
nest_node *add_graph(nest_graph *to, nest_graph *inner);

/* Adds an edge, and returns `after`. */
nest_node *then(nest_graph *in, nest_node *before, nest_node *after);

/* A callback that adds one to the atomic_int in its context. */
nest_status count_call(void *counter, nest_error *failure);

/* Repeatable numbers below `bound`. */
int draw(uint64_t *state, int bound);

#endif
