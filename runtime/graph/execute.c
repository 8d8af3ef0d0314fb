/* Running a graph. There is no scheduler thread: whoever ends a node starts those that it frees.
 *
 * Skipped nodes pass through the same joins as the others, so every run leaves the graph ready for
 * the next. The graph may be gone as soon as its last node has ended: a thread may touch it only
 * while it holds a ready node, or has yet to arrive at a join. */
#include "core/error.h"
#include "core/job.h"
#include "core/runtime.h"
#include "graph/graph.h"
#include "graph/in_place.h"

#include <nestrt/task.h>

#include <string.h>

typedef struct ready_list {
  nest_node *first;
  nest_node *last;
} ready_list;

/* The list that this thread is working through. A node that ends within its own start adds to it,
 * so that a long chain does not grow the stack. */
static _Thread_local ready_list *list_in_progress;

/* The checking mode starts nodes in an order of its own, to bring out missing edges. */
static bool goes_first(const nest_node *node) {
  const uint64_t seed = node->graph->runtime->options.check_seed;
  const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
  return seed != 0 && ((seed * odd ^ (uint64_t)node->place) * odd) >> 63;
}

static inline void make_ready(ready_list *ready, nest_node *node, bool may_run) {
  node->may_run = may_run;
  node->next_ready = NULL;
  if (!ready->first) {
    *ready = (ready_list){node, node};
  } else if (goes_first(node)) {
    node->next_ready = ready->first;
    ready->first = node;
  } else {
    ready->last->next_ready = node;
    ready->last = node;
  }
}

/* True for the last of `expected` arrivals, whose `*is_sound` then stands for them all. */
static bool arrive(nesti_join *join, uint32_t expected, bool *is_sound) {
  if (expected <= 1) {
    return true;
  }
  if (!*is_sound) {
    atomic_store_explicit(&join->is_spoiled, true, memory_order_relaxed);
  }
  if (atomic_load_explicit(&join->arrived, memory_order_acquire) + 1 != expected &&
      atomic_fetch_add_explicit(&join->arrived, 1, memory_order_acq_rel) + 1 != expected) {
    return false;
  }
  *is_sound = !atomic_load_explicit(&join->is_spoiled, memory_order_relaxed);
  atomic_store_explicit(&join->is_spoiled, false, memory_order_relaxed);
  atomic_store_explicit(&join->arrived, 0, memory_order_relaxed);
  return true;
}

static void end_run(nest_graph *graph, bool has_succeeded) {
  nest_run *run = graph->run;
  if (atomic_load(&graph->has_failed)) {
    run->error = graph->failure;
    atomic_store(&graph->has_failed, false);
  } else if (!has_succeeded && run->error.status == NEST_OK) {
    nesti_job_check(run, &run->error); /* Now, while the graph's name is sure to exist. */
  }
  run->has_succeeded = has_succeeded;
  nesti_span_close(&graph->span, has_succeeded);
  pthread_mutex_lock(&run->runtime->lock); /* A cancellation may be walking over the nodes. */
  run->on_cancel = NULL;
  pthread_mutex_unlock(&run->runtime->lock);
  if (!has_succeeded || nesti_run_stopped(run)) {
    for (nest_node *node = graph->first; node; node = nesti_next_node(graph, node)) {
      nesti_reset_node(node);
    }
  }
  atomic_store(&graph->is_running, false);
  nesti_run_finish(run);
}

static inline __attribute__((always_inline)) void end_node(ready_list *ready, nest_node *node,
                                                           bool has_succeeded) {
  nesti_span_close(&node->span, has_succeeded);
  while (node->edges[NESTI_FORWARD].count == 0) {
    nest_graph *graph = node->graph;
    if (!arrive(&graph->end, graph->sink_count, &has_succeeded)) {
      return;
    }
    if (!graph->owner) {
      end_run(graph, has_succeeded);
      return;
    }
    node = graph->owner;
    nesti_span_close(&node->span, has_succeeded);
  }
  const nesti_edges out = node->edges[NESTI_FORWARD];
  for (uint32_t i = 0; i < out.count; i++) {
    nest_node *next = out.nodes[i];
    bool may_run = has_succeeded;
    if (arrive(&next->start, next->edges[NESTI_BACKWARD].count, &may_run)) {
      make_ready(ready, next, may_run);
    }
  }
}

static void note_failure(const nest_node *node, const nest_error *cause) {
  const nest_run *run = node->graph->run;
  nest_graph *outermost = run->context;
  if (nesti_run_stopped(run) || atomic_exchange(&outermost->has_failed, true)) {
    return;
  }
  nesti_path path;
  nesti_set_error(&outermost->failure, cause->status, "node '%s': %s", nesti_node_path(node, &path),
                  cause->message);
}

static void find_sources(nest_graph *graph) {
  nest_node **link = &graph->first_source;
  for (nest_node *node = graph->first; node; node = node->next) {
    if (node->edges[NESTI_BACKWARD].count == 0) {
      *link = node;
      link = &node->next_source;
    }
  }
  *link = NULL;
  graph->has_stale_sources = false;
}

static void enter_graph(ready_list *ready, nest_graph *graph, bool may_run) {
  if (graph->has_stale_sources) {
    find_sources(graph);
  }
  for (nest_node *node = graph->first_source; node; node = node->next_source) {
    make_ready(ready, node, may_run);
  }
}

/* True if the node is now running, and will end by on_node_finish. */
static bool try_to_start(nest_node *node) {
  nest_run *run = &node->run;
  run->family = node->graph->run;
  if (atomic_load_explicit(&run->attention, memory_order_relaxed) & NESTI_RUN_WATCHED) {
    atomic_fetch_and(&run->attention, ~(unsigned)NESTI_RUN_WATCHED);
  }
  atomic_store_explicit(&node->is_running, true, memory_order_relaxed);
  nest_error error;
  if (nesti_start_work(node, &error) == NEST_OK) {
    return true;
  }
  atomic_store_explicit(&node->is_running, false, memory_order_relaxed);
  note_failure(node, &error);
  return false;
}

static __attribute__((noinline)) void show_node(nest_node *node, nesti_observer *observer) {
  nesti_path path;
  nesti_span_open(&node->span, observer, NESTI_SPAN_NODE, nesti_node_path(node, &path),
                  nesti_work_count(node));
}

static __attribute__((noinline)) void begin_node(ready_list *ready, nest_node *node) {
  nesti_forget_result(node);
  nesti_observer *observer = &node->graph->runtime->observer;
  const bool may_run = node->may_run && !nesti_run_stopped(node->graph->run);
  if (may_run && nesti_is_watching(observer)) {
    show_node(node, observer);
  }
  if (node->kind != NESTI_GRAPH_NODE) {
    if (!may_run || !try_to_start(node)) {
      end_node(ready, node, false);
    }
  } else if (node->work.inner->first) {
    node->work.inner->run = node->graph->run;
    enter_graph(ready, node->work.inner, may_run);
  } else {
    end_node(ready, node, may_run);
  }
}

static inline bool may_run_in_place(const nesti_cpu_worker *worker, const nest_node *node) {
  const nest_graph *graph = node->graph;
  return node->kind == NESTI_CALL_NODE && node->work.call.fits_in_place && node->may_run &&
         atomic_load_explicit(&node->run.attention, memory_order_relaxed) == 0 &&
         nesti_works_for(worker, graph->run) && !nesti_is_watching(&graph->runtime->observer);
}

static inline void run_in_place(ready_list *ready, nesti_cpu_worker *worker, nest_node *node) {
  node->run.family = node->graph->run;
  atomic_store_explicit(&node->is_running, true, memory_order_relaxed);
  if (!nesti_run_in_place(worker, &node->run, node->work.call.prepared)) {
    return;
  }
  if (nesti_run_stopped(&node->run)) {
    nesti_run_finish(&node->run);
    return;
  }
  atomic_store_explicit(&node->is_running, false, memory_order_relaxed);
  end_node(ready, node, true);
}

static void begin_all(ready_list *ready) {
  nesti_cpu_worker *worker = nesti_worker_for_short_cuts();
  ready_list *interrupted = list_in_progress;
  list_in_progress = ready;
  while (ready->first) {
    nest_node *node = ready->first;
    ready->first = node->next_ready;
    if (!ready->first && may_run_in_place(worker, node)) { /* The others are open to thieves. */
      run_in_place(ready, worker, node);
    } else {
      begin_node(ready, node);
    }
  }
  list_in_progress = interrupted;
}

static void on_node_finish(nest_run *run) {
  nest_node *node = run->context;
  atomic_store_explicit(&node->is_running, false, memory_order_release);
  const bool has_succeeded = run->error.status == NEST_OK;
  if (!has_succeeded) {
    note_failure(node, &run->error);
  }
  ready_list freed = {0};
  end_node(list_in_progress ? list_in_progress : &freed, node, has_succeeded);
  if (freed.first) {
    begin_all(&freed);
  }
}

void nesti_reset_node(nest_node *node) {
  nesti_run_init(&node->run, node->graph->runtime, node->name);
  node->run.context = node;
  node->run.on_finish = on_node_finish;
}

/* Every node is marked, running or not, so that starting one needs no fence. */
static void cancel_nodes(nest_run *run) {
  const nest_graph *graph = run->context;
  for (nest_node *node = graph->first; node; node = nesti_next_node(graph, node)) {
    nesti_run_cancel_locked(&node->run);
  }
}

/* A graph's run opens with a prelude, whose end starts the first nodes. On the CPU it is an empty
 * call, so that they go straight into a worker's deque. On CUDA it is a job that waits for the work
 * in the caller's stream, which host callbacks would otherwise overtake. */
static void on_prelude_finish(nest_run *run) {
  nest_graph *graph = run->context;
  run->on_finish = NULL;
  if (!graph->first) {
    end_run(graph, true);
    return;
  }
  ready_list sources = {0};
  enter_graph(&sources, graph, true);
  begin_all(&sources);
}

NEST_CPU_TASK(nesti_graph_prelude, char, NEST_THREAD) {}

static const nest_call cpu_prelude = {
    .detail = {.name = "nesti_graph_prelude", .cpu = &nesti_cpu_of_nesti_graph_prelude}};

static nest_status enqueue_nothing(void *context, void *stream, nest_error *error) {
  (void)context;
  (void)stream;
  (void)error;
  return NEST_OK;
}

static nest_status cuda_prelude(nest_run *job, void *graph, nest_error *error) {
  nesti_backend *backend = job->runtime->backend;
  return backend->table->on_stream(backend, enqueue_nothing, graph, error);
}

static nest_status claim(nest_graph *graph, nest_run *run, nest_error *error) {
  if (graph->owner) {
    return NESTI_FAIL(error, NEST_ERROR_STATE,
                      "graph '%.100s' belongs to graph '%.100s', and runs only as a part of it",
                      graph->name, graph->owner->graph->name);
  }
  if (atomic_exchange(&graph->is_running, true)) {
    return NESTI_FAIL(error, NEST_ERROR_STATE, "graph '%.100s' is running already", graph->name);
  }
  graph->run = run;
  run->context = graph;
  run->on_finish = on_prelude_finish;
  run->on_cancel = cancel_nodes;
  return NEST_OK;
}

static nest_status start_prelude(nest_run *run, bool then_help, nest_error *error) {
  nest_runtime *runtime = run->runtime;
  if (!nesti_is_cuda(runtime)) {
    run->call = &cpu_prelude;
    return runtime->backend->table->start(runtime->backend, run, then_help, error);
  }
  /* From this thread, as the caller's may be a per-thread stream, or one that is being captured. */
  const nest_status status = nest_runtime_follow(runtime, runtime->options.stream, error);
  return status == NEST_OK ? nesti_job_start(run, cuda_prelude, run->context, error) : status;
}

static nest_status start(nest_graph *graph, nest_run *run, bool then_help, nest_error *error) {
  nest_status status = claim(graph, run, error);
  if (status != NEST_OK) {
    return status;
  }
  nesti_observer *observer = &run->runtime->observer;
  if (nesti_is_watching(observer)) {
    nesti_span_open(&graph->span, observer, NESTI_SPAN_GRAPH, graph->name, graph->node_count);
  }
  status = start_prelude(run, then_help, error);
  if (status != NEST_OK) {
    nesti_span_close(&graph->span, false);
    atomic_store(&graph->is_running, false);
  }
  return status;
}

nest_status nest_graph_execute(nest_graph *graph, nest_error *error) {
  if (!graph) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "nest_graph_execute: graph is NULL");
  }
  nest_run run;
  nesti_run_init(&run, graph->runtime, graph->name);
  nest_status status = nesti_check_may_block("nest_graph_execute", error);
  if (status == NEST_OK) {
    status = start(graph, &run, true, error);
  }
  return status == NEST_OK ? nesti_run_await(&run, error) : status;
}

nest_status nest_graph_launch(nest_graph *graph, nest_run **run, nest_error *error) {
  if (run) {
    *run = NULL;
  }
  if (!graph || !run) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "nest_graph_launch: %s is NULL",
                      graph ? "run" : "graph");
  }
  nest_run *created = NULL;
  nest_status status = nesti_run_create(graph->runtime, graph->name, 0, &created, error);
  if (status != NEST_OK) {
    return status;
  }
  status = start(graph, created, false, error);
  if (status != NEST_OK) {
    nesti_run_free(created);
    return status;
  }
  *run = created;
  return NEST_OK;
}
