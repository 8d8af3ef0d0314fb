/* Task graphs. A graph holds pieces of work and the order among them. Build it once and run it many
 * times; nodes that do not depend on each other run side by side.
 *
 * Only one thread at a time may build or draw a graph, together with the graphs inside it. A call
 * that fails leaves the graph as it was. Every function that changes a graph's nodes or edges
 * returns NEST_ERROR_STATE while that graph, or a graph around it, is running. */
#ifndef NESTRT_GRAPH_H
#define NESTRT_GRAPH_H

#include <nestrt/rank.h>
#include <nestrt/run.h>

/** A directed acyclic graph whose nodes are pieces of work, and whose edges say which must finish
 * before which. */
typedef struct nest_graph nest_graph;

/** One piece of work in a graph. It belongs to its graph, and lasts until the graph is destroyed.
 */
typedef struct nest_node nest_node;

/** Creates an empty graph that will run on `runtime`, and sets `*graph` to it. The caller owns it,
 * and passes it to nest_graph_destroy before destroying the runtime. `name` is copied, and may be
 * NULL. */
NESTI_API nest_status nest_graph_create(nest_runtime *runtime, const char *name, nest_graph **graph,
                                        nest_error *error);

/** Destroys a graph with its nodes, their rankings and the graphs inside it.
 *
 * NEST_ERROR_STATE: it is running, or belongs to another graph; nothing is done. */
NESTI_API nest_status nest_graph_destroy(nest_graph *graph, nest_error *error);

/* ---- Nodes ----
 *
 * Each of these functions sets `*node` to the new node, unless `node` is NULL. `name` is copied,
 * and appears in messages, drawings and profiles. If it is NULL, the node is named after its task
 * or its kind. */

/** Adds a node that runs a copy of `call`, a task or an operator. The node has finished when all
 * the call's descendants have. It refuses the same calls as nest_launch does. */
NESTI_API nest_status nest_graph_add_call(nest_graph *graph, const char *name, nest_call call,
                                          nest_node **node, nest_error *error);

/** Adds a node that does nest_rank, and whose result nest_node_ranking gives. The query is not
 * copied, and must last while the graph runs. It is read and checked whenever the node starts, so
 * earlier nodes may fill it in. */
NESTI_API nest_status nest_graph_add_rank(nest_graph *graph, const char *name,
                                          const nest_query *query, nest_node **node,
                                          nest_error *error);

/** Adds a node that does nest_copy. Its arguments are checked whenever the node starts. */
NESTI_API nest_status nest_graph_add_copy(nest_graph *graph, const char *name, void *to,
                                          const void *from, size_t bytes, nest_node **node,
                                          nest_error *error);

/** A host function that a graph calls, on one of the runtime's threads and beside other nodes. It
 * may block and call nestrt's host functions, but must not wait for its own graph. To fail the run,
 * it returns a status other than NEST_OK, and may write the cause to `error`, which is never NULL.
 */
typedef nest_status (*nest_callback)(void *context, nest_error *error);

/** Adds a node that calls `callback` with `context`. What `context` points to stays the caller's,
 * and must last while the graph runs. */
NESTI_API nest_status nest_graph_add_callback(nest_graph *graph, const char *name,
                                              nest_callback callback, void *context,
                                              nest_node **node, nest_error *error);

/** A function like a nest_callback that puts work in `stream`, a cudaStream_t that it may use until
 * it returns. The runtime's device is current. On the CPU `stream` is NULL, and the function does
 * the work itself. Check your own launches, because nestrt cannot see their errors if you link
 * cudart statically. */
typedef nest_status (*nest_stream_callback)(void *context, void *stream, nest_error *error);

/** Adds a node for your own kernels, or for calls of a library such as cuBLAS. It calls `callback`
 * with `context` and a stream, and has finished when the work that was put in the stream has. */
NESTI_API nest_status nest_graph_add_stream_callback(nest_graph *graph, const char *name,
                                                     nest_stream_callback callback, void *context,
                                                     nest_node **node, nest_error *error);

/** Adds the whole of `inner` as one node, which has that graph's name. On success `graph` owns
 * `inner`, which can still be changed, but can no longer be run or destroyed by itself.
 *
 * NEST_ERROR_ARGUMENT: `inner` has an owner already, contains `graph`, or belongs to another
 * runtime. */
NESTI_API nest_status nest_graph_add_graph(nest_graph *graph, nest_graph *inner, nest_node **node,
                                           nest_error *error);

/** Makes the node `after` start only when the node `before` has succeeded, and see all that it
 * wrote.
 *
 * NEST_ERROR_ARGUMENT: a node does not belong directly to `graph`, or the edge would close a cycle.
 */
NESTI_API nest_status nest_graph_add_edge(nest_graph *graph, nest_node *before, nest_node *after,
                                          nest_error *error);

/* ---- Arguments and results ----
 *
 * Use these between runs. During a run, a callback may also change the nodes that come after it,
 * and read the rankings of those before it. */

/** Replaces the call of a node that nest_graph_add_call made, for example to give it new arguments.
 *
 * NEST_ERROR_STATE: the node is running. */
NESTI_API nest_status nest_node_set_call(nest_node *node, nest_call call, nest_error *error);

/** Replaces the arguments of a node that nest_graph_add_copy made.
 *
 * NEST_ERROR_STATE: the node is running. */
NESTI_API nest_status nest_node_set_copy(nest_node *node, void *to, const void *from, size_t bytes,
                                         nest_error *error);

/** Returns the ranking that a node of nest_graph_add_rank made in the latest run. The graph owns
 * it, and destroys it when it runs again. The result is NULL if the node did not succeed, is of
 * another kind, or is NULL. */
NESTI_API const nest_ranking *nest_node_ranking(const nest_node *node);

/* ---- Running and drawing ---- */

/** Runs every node once, and blocks until all have ended. If a node fails, the nodes after it are
 * skipped and the others still run. It returns the first failure, with the node's name in the
 * message. The graph can run again after any outcome.
 *
 * NEST_ERROR_STATE: the graph is running already, or belongs to another graph.
 * NEST_ERROR_UNSUPPORTED: the runtime's stream is being captured. */
NESTI_API nest_status nest_graph_execute(nest_graph *graph, nest_error *error);

/** Starts what nest_graph_execute does, sets `*run` to a handle that the caller owns, and returns
 * at once. Cancelling the run cancels the nodes that are running, and skips the rest. */
NESTI_API nest_status nest_graph_launch(nest_graph *graph, nest_run **run, nest_error *error);

/** Puts a run of the graph in `stream`, a cudaStream_t, as nest_enqueue does for a call. The graph
 * may hold calls, copies, stream callbacks and other such graphs. This calls the stream callbacks
 * and copies all arguments before it returns, so the graph may then be changed, enqueued again or
 * destroyed.
 *
 * After a node fails, the calls that come after it are skipped, and other calls may be. Copies and
 * callbacks' work that are in the stream already may still run. A callback's own failure may be
 * returned at once.
 *
 * NEST_ERROR_UNSUPPORTED: the graph has a node of nest_graph_add_callback or nest_graph_add_rank.
 */
NESTI_API nest_status nest_graph_enqueue(nest_graph *graph, void *stream, nest_run **run,
                                         nest_error *error);

/** Writes a drawing of the graph in Graphviz's DOT language, replacing the file at `path`.
 *
 * NEST_ERROR_IO: the file cannot be written. */
NESTI_API nest_status nest_graph_write_dot(nest_graph *graph, const char *path, nest_error *error);

#endif
