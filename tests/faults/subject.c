/* What sweep.py puts faults into. Usage: fault-subject nothing|run|graph|rank|trap SIZE
 *
 * It does the work, and if that fails, prints the error and does it again on the same runtime.
 * It exits with 0 only if it ends with the right answer, and never got a wrong one. */
#include "injector.h"
#include "reference.h"
#include "require.h"
#include "tasks.h"

#include <nestrt/nestrt.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t size;
static scenario ranked;
static nest_ranking right_ranking;

static void require_right_ranking(const nest_ranking *ranking) {
  const char *difference = ranking_difference(ranking, &right_ranking);
  require(!difference, difference);
}

static bool do_nothing(nest_runtime *runtime, nest_error *error) {
  (void)runtime;
  (void)error;
  return true;
}

static bool do_run(nest_runtime *runtime, nest_error *error) {
  int64_t sum = 0;
  nest_buffer *buffer = NULL;
  nest_run *run = NULL;
  const bool is_done =
      !nest_buffer_create(runtime, sizeof sum, &buffer, error) &&
      !nest_launch(runtime,
                   NEST_CALL(add_series, 2, .terms = size, .sum = nest_buffer_data(buffer)), &run,
                   error) &&
      !nest_run_wait(run, error) && !nest_buffer_read(buffer, &sum, error);
  nest_run_destroy(run);
  nest_buffer_destroy(buffer);
  require(!is_done || sum == size * (size + 1), "the run's sum is wrong");
  return is_done;
}

static bool do_rank(nest_runtime *runtime, nest_error *error) {
  nest_ranking *ranking = NULL;
  nest_run *run = NULL;
  const bool is_done = !nest_rank_launch(runtime, &ranked.query, &ranking, &run, error) &&
                       !nest_run_wait(run, error);
  require(is_done == (ranking != NULL), "the status and the ranking disagree");
  if (is_done) {
    require_right_ranking(ranking);
  }
  nest_run_destroy(run);
  nest_ranking_destroy(ranking);
  return is_done;
}

static nest_status add_one(void *sum, nest_error *error) {
  (void)error;
  ++*(int64_t *)sum;
  return NEST_OK;
}

static nest_status add_one_in_stream(void *sum, void *stream, nest_error *error) {
  (void)stream;
  return add_one(sum, error);
}

/* A chain of two callbacks, a copy, an inner graph and a copy back, with a ranking beside it. */
static bool build_graph(nest_runtime *runtime, nest_graph *graph, int64_t *sum, int64_t *task_sum,
                        nest_node **ranking, nest_error *error) {
  const nest_call call = NEST_CALL(add_series, 1, .terms = size, .sum = task_sum);
  nest_node *chain[5];
  nest_graph *inner = NULL;
  if (nest_graph_create(runtime, "inner", &inner, error) ||
      nest_graph_add_call(inner, "left", call, NULL, error) ||
      nest_graph_add_call(inner, "right", call, NULL, error) ||
      nest_graph_add_graph(graph, inner, &chain[3], error)) {
    require(!nest_graph_destroy(inner, NULL), "the inner graph is not the caller's");
    return false;
  }
  bool is_built =
      !nest_graph_add_callback(graph, NULL, add_one, sum, &chain[0], error) &&
      !nest_graph_add_stream_callback(graph, NULL, add_one_in_stream, sum, &chain[1], error) &&
      !nest_graph_add_copy(graph, "in", task_sum, sum, sizeof *sum, &chain[2], error) &&
      !nest_graph_add_copy(graph, "out", sum, task_sum, sizeof *sum, &chain[4], error) &&
      !nest_graph_add_rank(graph, NULL, &ranked.query, ranking, error);
  for (int i = 0; is_built && i < 4; i++) {
    is_built = !nest_graph_add_edge(graph, chain[i], chain[i + 1], error);
  }
  return is_built;
}

static bool do_graph(nest_runtime *runtime, nest_error *error) {
  int64_t sum = 0;
  nest_buffer *buffer = NULL;
  nest_graph *graph = NULL;
  nest_node *ranking = NULL;
  nest_run *run = NULL;
  const bool is_done =
      !nest_buffer_wrap(runtime, &sum, sizeof sum, &buffer, error) &&
      !nest_graph_create(runtime, "outer", &graph, error) &&
      build_graph(runtime, graph, &sum, nest_buffer_data(buffer), &ranking, error) &&
      !nest_graph_launch(graph, &run, error) && !nest_run_wait(run, error);
  if (is_done) {
    require(sum == 2 + size * (size + 1), "the graph's sum is wrong");
    require_right_ranking(nest_node_ranking(ranking));
  }
  nest_run_destroy(run);
  require(!nest_graph_destroy(graph, NULL), "the graph is still running");
  nest_buffer_destroy(buffer);
  return is_done;
}

static void require_unusable(bool has_succeeded, const nest_error *error) {
  require(!has_succeeded, "it succeeded after a fault on the device");
  require(error->status == NEST_ERROR_DEVICE && strstr(error->message, "not usable again"),
          error->message);
}

static bool do_trap(nest_runtime *runtime, nest_error *error) {
  require_unusable(!nest_execute(runtime, NEST_CALL(trap, 1), error), error);
  require_unusable(do_run(runtime, error), error);
  require_unusable(do_graph(runtime, error), error);
  require_unusable(do_rank(runtime, error), error);
  return true;
}

typedef bool (*work)(nest_runtime *runtime, nest_error *error);

static work work_named(const char *name) {
  const struct {
    const char *name;
    work body;
  } known[] = {{"nothing", do_nothing},
               {"run", do_run},
               {"graph", do_graph},
               {"rank", do_rank},
               {"trap", do_trap}};
  for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
    if (strcmp(name, known[i].name) == 0) {
      return known[i].body;
    }
  }
  return NULL;
}

static void make_query(int64_t rows) {
  injector_pause(true);
  start_scenario(&ranked, 1, rows);
  add_key(&ranked, (recipe){.type = NEST_TEXT, .distinct = rows / 10, .null_percent = 5});
  add_order(&ranked, (recipe){.type = NEST_FLOAT64, .distinct = rows}, NEST_DESCENDING);
  add_filter(&ranked, (recipe){.type = NEST_INT32, .distinct = 10}, NEST_NOT_EQUAL);
  ranked.query.k = 3;
  right_ranking = reference_ranking(&ranked);
  injector_pause(false);
}

static void note_failure(const nest_error *error) {
  printf("failed with status %d: %s\n", (int)error->status, error->message);
  injector_pause(true);
}

int main(int count, char **words) {
  const work body = count == 3 ? work_named(words[1]) : NULL;
  require(body != NULL, "usage: fault-subject nothing|run|graph|rank|trap SIZE");
  size = strtoll(words[2], NULL, 10);
  make_query(body == do_run ? 10 : size); /* A run has no use for it. */

  nest_options options = NEST_OPTIONS_INIT;
  options.threads = 3;
  nest_runtime *runtime = NULL;
  nest_error error = {0};
  if (nest_runtime_create(&options, &runtime, &error)) {
    note_failure(&error);
    require(!nest_runtime_create(&options, &runtime, &error), error.message);
  }
  if (!body(runtime, &error)) {
    note_failure(&error);
    require(body(runtime, &error), error.message);
  }
  if (nest_runtime_destroy(runtime, &error)) { /* It may have no memory to write a trace. */
    note_failure(&error);
  }
  workbench_clear(&ranked.bench);
  return EXIT_SUCCESS;
}
