/* Random graphs of trees, some in graphs of their own, and of callbacks. */
#include "soak.h"

#include <string.h>

enum {
  MOST_STEPS = 16,
  RUNS_OF_A_GRAPH = 3
};

typedef struct step {
  tree work; /* A callback has one mark. */
  nest_node *node;
  const struct step *after[2];
  bool is_skipped;
} step;

static nest_status call_back(void *context, nest_error *error) {
  (void)error;
  const step *self = context;
  for (int i = 0; i < 2 && self->after[i]; i++) {
    const tree earlier = self->after[i]->work;
    require(count_marks(earlier) == earlier.size, "a node began before one that it follows ended");
  }
  self->work.marks[0]++;
  return self->work.failing ? NEST_ERROR_TASK : NEST_OK;
}

static void add_node(client *self, nest_graph *graph, step *added) {
  nest_error error;
  nest_graph *inner = NULL;
  const int64_t choice = below(&self->random, 4);
  const nest_call call = tree_call(added->work);
  bool has_failed = false;
  if (choice == 0) {
    added->work.size = 1;
    has_failed = nest_graph_add_callback(graph, NULL, call_back, added, &added->node, &error);
  } else if (choice == 1) {
    has_failed = nest_graph_create(self->runtime, NULL, &inner, &error) ||
                 nest_graph_add_call(inner, NULL, call, NULL, &error) ||
                 nest_graph_add_graph(graph, inner, &added->node, &error);
  } else {
    has_failed = nest_graph_add_call(graph, NULL, call, &added->node, &error);
  }
  require(!has_failed, error.message);
}

static void add_step(client *self, nest_graph *graph, step *steps, int64_t number) {
  const int64_t share = MOST_MARKS / MOST_STEPS;
  step *added = &steps[number];
  *added = (step){.work = plant_tree(self, number * share, share)};
  add_node(self, graph, added);
  const int64_t edges = number > 0 ? below(&self->random, 3) : 0;
  for (int i = 0; i < edges; i++) {
    const step *earlier = &steps[below(&self->random, number)];
    nest_error error;
    require(!nest_graph_add_edge(graph, earlier->node, added->node, &error), error.message);
    added->after[i] = earlier;
    added->is_skipped = added->is_skipped || earlier->is_skipped || earlier->work.failing;
  }
}

/* Returns the status, and whether a cancellation may have cut the run short. */
static nest_status run_graph(client *self, nest_graph *graph, bool *is_whole, nest_error *error) {
  *is_whole = below(&self->random, 2) == 0;
  if (*is_whole) {
    return nest_graph_execute(graph, error);
  }
  nest_run *run = NULL;
  require(!nest_graph_launch(graph, &run, error), error->message);
  const nest_status status = see_through(self, run, error);
  *is_whole = status == NEST_OK;
  return status;
}

static void run_and_check(client *self, nest_graph *graph, const step *steps, int64_t count) {
  nest_error error;
  bool is_whole = false;
  const nest_status status = run_graph(self, graph, &is_whole, &error);
  bool must_fail = false;
  for (int64_t i = 0; i < count; i++) {
    const tree work = steps[i].work;
    const int64_t marks = count_marks(work);
    if (steps[i].is_skipped) {
      require(marks == 0, "a node ran after a failed one");
    } else if (is_whole && !work.failing) {
      require(marks == work.size, "an instance of a node never ran");
    }
    must_fail = must_fail || work.failing;
    self->totals->instances += marks;
    memset(work.marks, 0, (size_t)work.size * sizeof *work.marks);
  }
  note_ending(self, status, must_fail, &error);
  self->totals->graphs++;
}

void play_graph(client *self) {
  nest_graph *graph = NULL;
  nest_error error;
  require(!nest_graph_create(self->runtime, "soak", &graph, &error), error.message);
  step steps[MOST_STEPS];
  const int64_t count = below(&self->random, MOST_STEPS + 1);
  for (int64_t i = 0; i < count; i++) {
    add_step(self, graph, steps, i);
  }
  for (int i = 0; i < RUNS_OF_A_GRAPH; i++) {
    run_and_check(self, graph, steps, count);
  }
  require(!nest_graph_destroy(graph, &error), error.message);
}
