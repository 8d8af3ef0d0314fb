/* What test_simulated.py runs. Usage: stream-subject WORK ROUNDS DELAY [alone]
 *
 * In each round, the work is followed by a kernel of the application's that reads its result. The
 * host waits once, at the end, and prints a number, or the status and message of a failure. With
 * `alone`, the simulator counts only the rounds. */
#include "tasks.h"

#include <cuda_runtime_api.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

/* Their header is in a package of its own. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

enum {
  SPREAD_BYTES = 40 << 20,
  SWEEP_BYTES = 2048,
  IDLE_SECONDS = 6 /* What docs/reliability.md allows for giving memory back. */
};

static atomic_int frees;

/* The linker puts these in the place of CUDA's. With NO_POOLS set, the device has none. */
cudaError_t __real_cudaFree(void *memory);
cudaError_t __wrap_cudaFree(void *memory);
cudaError_t __wrap_cudaFree(void *memory) {
  frees++;
  return __real_cudaFree(memory);
}

cudaError_t __real_cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr what, int device);
cudaError_t __wrap_cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr what, int device);
cudaError_t __wrap_cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr what, int device) {
  const cudaError_t result = __real_cudaDeviceGetAttribute(value, what, device);
  if (what == cudaDevAttrMemoryPoolsSupported && getenv("NO_POOLS")) {
    *value = 0;
  }
  return result;
}

typedef struct subject {
  nest_runtime *runtime;
  cudaStream_t stream;
  int64_t *numbers;
  int64_t *values; /* `delay` of them, for rankings. */
  int64_t delay;
  nest_error error;
} subject;

static nest_status check(subject *s, cudaError_t result) {
  if (result != cudaSuccess) {
    s->error.status = NEST_ERROR_DEVICE;
    snprintf(s->error.message, sizeof s->error.message, "%s", cudaGetErrorString(result));
  }
  return result == cudaSuccess ? NEST_OK : NEST_ERROR_DEVICE;
}

static nest_call append_one(const subject *s, int place) {
  return NEST_CALL(append, 1, .number = &s->numbers[place], .digit = 1, .delay = s->delay);
}

/* Each of these appends 12. */
static nest_status task(subject *s) {
  const nest_status status = nest_enqueue(s->runtime, append_one(s, 0), s->stream, NULL, &s->error);
  launch_append(s->stream, s->numbers, 2);
  return status;
}

static nest_status execute(subject *s) {
  const nest_call call = NEST_CALL(append, 1, .number = s->numbers, .digit = 2);
  return nest_execute(s->runtime, append_one(s, 0), &s->error) ||
         nest_execute(s->runtime, call, &s->error);
}

static nest_status graph(subject *s) {
  nest_graph *fan_in = NULL;
  nest_node *nodes[4];
  bool failed = nest_graph_create(s->runtime, "fan-in", &fan_in, &s->error);
  for (int i = 0; i < 4 && !failed; i++) {
    failed = nest_graph_add_call(fan_in, NULL, append_one(s, i), &nodes[i], &s->error) ||
             (i > 0 && nest_graph_add_edge(fan_in, nodes[i], nodes[0], &s->error));
  }
  failed = failed || nest_graph_enqueue(fan_in, s->stream, NULL, &s->error);
  launch_append(s->stream, s->numbers, 2);
  nest_graph_destroy(fan_in, NULL);
  return failed;
}

static void post(void *semaphore) {
  sem_post(semaphore);
}

/* Each round's CUDA graph is gone before the next is captured. CUDA says so later, from a thread of
 * its own, so the round waits to hear it as nestrt does. */
static nest_status capture(subject *s) {
  static sem_t gone;
  sem_init(&gone, 0, 0);
  cudaUserObject_t witness = NULL;
  cudaGraph_t captured = NULL;
  cudaGraphExec_t executable = NULL;
  return check(s, cudaStreamBeginCapture(s->stream, cudaStreamCaptureModeGlobal)) || task(s) ||
         check(s, cudaStreamEndCapture(s->stream, &captured)) ||
         check(s, cudaUserObjectCreate(&witness, &gone, post, 1, cudaUserObjectNoDestructorSync)) ||
         check(s, cudaGraphRetainUserObject(captured, witness, 1, cudaGraphUserObjectMove)) ||
         check(s, cudaGraphInstantiate(&executable, captured, 0)) ||
         check(s, cudaGraphLaunch(executable, s->stream)) ||
         check(s, cudaGraphExecDestroy(executable)) || check(s, cudaGraphDestroy(captured)) ||
         check(s, cudaStreamSynchronize(s->stream)) || sem_wait(&gone);
}

/* Shifts the number by two digits, makes row 12 the best of `delay` rows, and adds the best row. */
static nest_status rank(subject *s) {
  int64_t *best = &s->numbers[1];
  int64_t *count = &s->numbers[2];
  const nest_rank_args query =
      NEST_RANK(s->delay, 1, best, 1, .order[0] = NEST_ORDER_KEY(s->values, 0, NEST_DESCENDING),
                .out_count = count);
  launch_append(s->stream, s->numbers, 0);
  launch_append(s->stream, s->numbers, 0);
  launch_append(s->stream, &s->values[12], 1);
  const nest_status status =
      nest_enqueue(s->runtime, nest_op_call(query), s->stream, NULL, &s->error);
  launch_weigh(s->stream, best, count, s->numbers);
  return status;
}

/* nest_rank must learn its result's size, here one row in one group. */
static nest_status rank_and_wait(subject *s) {
  nest_order order = {NEST_COLUMN(s->values, s->delay), NEST_DESCENDING};
  order.column.memory = NEST_MEMORY_DEVICE;
  nest_query query = NEST_QUERY_INIT;
  query.order = &order;
  query.order_count = 1;
  query.k = 1;
  query.result_memory = NEST_MEMORY_DEVICE;
  nest_ranking *ranking = NULL;
  const nest_status status = nest_rank(s->runtime, &query, &ranking, &s->error);
  if (status == NEST_OK) {
    launch_append(s->stream, s->numbers, ranking->row_count);
    launch_append(s->stream, s->numbers, ranking->row_count + ranking->group_count);
  }
  nest_ranking_destroy(ranking);
  return status;
}

static nest_status fault(subject *s) {
  launch_trap(s->stream);
  return task(s) || nest_runtime_wait(s->runtime, &s->error);
}

/* Each of these adds `delay`. */
static nest_status launchers_in_turn(subject *s) {
  const nest_call call = NEST_CALL(nest_in_each_step, 1, .number = s->numbers, .delay = s->delay);
  return nest_enqueue(s->runtime, call, s->stream, NULL, &s->error);
}

static nest_status sweeps(subject *s) {
  const nest_call call =
      NEST_CALL(sweep_twice, 1, .number = s->numbers, .digit = SWEEP_BYTES, .delay = s->delay);
  return nest_execute(s->runtime, call, &s->error);
}

/* Runs a call as an enqueued run, and then as a launched one. */
static nest_status both_ways(subject *s, nest_call call) {
  return nest_enqueue(s->runtime, call, s->stream, NULL, &s->error) ||
         nest_runtime_wait(s->runtime, &s->error) || nest_execute(s->runtime, call, &s->error);
}

/* Each of these adds `delay` twice. */
static nest_status launchers(subject *s) {
  return both_ways(s, NEST_CALL(spawn_launchers, 1, .number = s->numbers, .delay = s->delay));
}

static nest_status spread(subject *s) {
  return both_ways(
      s, NEST_CALL(spread_out, 1, .number = s->numbers, .digit = SPREAD_BYTES, .delay = s->delay));
}

/* The simulator counts only what is held after the rest. A small run before it must not hide
 * how far the large one went, and one after it must still work. */
static nest_status spread_and_rest(subject *s) {
  const nest_call small = NEST_CALL(append, 1, .number = &s->numbers[1]);
  if (spread(s) || both_ways(s, small)) {
    return s->error.status;
  }
  frees = 0;
  thrd_sleep(&(struct timespec){.tv_sec = IDLE_SECONDS}, NULL);
  printf("%d frees, ", frees);
  return check(s, cudaProfilerStart()) || check(s, cudaProfilerStop()) || both_ways(s, small);
}

static nest_status do_round(subject *s, const char *work) {
  static const struct {
    const char *name;
    nest_status (*run)(subject *);
  } works[] = {{"task", task},     {"execute", execute},
               {"graph", graph},   {"capture", capture},
               {"rank", rank},     {"rank_and_wait", rank_and_wait},
               {"fault", fault},   {"launchers_in_turn", launchers_in_turn},
               {"sweeps", sweeps}, {"launchers", launchers},
               {"spread", spread}, {"spread_and_rest", spread_and_rest}};
  for (size_t i = 0; i < sizeof works / sizeof *works; i++) {
    if (strcmp(work, works[i].name) == 0) {
      return works[i].run(s);
    }
  }
  fprintf(stderr, "there is no work called %s\n", work);
  exit(2);
}

int main(int argc, char **argv) {
  if (argc < 4) {
    return 2;
  }
  subject s = {.delay = strtoll(argv[3], NULL, 10)};
  int64_t number = 0;
  bool failed = nest_runtime_create(NULL, &s.runtime, &s.error) ||
                NEST_ALLOC(s.runtime, &s.numbers, 4, &s.error) ||
                NEST_ALLOC(s.runtime, &s.values, s.delay, &s.error) ||
                check(&s, cudaStreamCreateWithFlags(&s.stream, cudaStreamNonBlocking));
  failed = failed || (argc > 4 && check(&s, cudaProfilerStart()));
  for (long round = strtol(argv[2], NULL, 10); round > 0 && !failed; round--) {
    failed = do_round(&s, argv[1]) || check(&s, cudaGetLastError());
  }
  if (failed || (argc > 4 && check(&s, cudaProfilerStop())) ||
      check(&s, cudaStreamSynchronize(s.stream)) || nest_runtime_check(s.runtime, &s.error) ||
      nest_download(s.runtime, &number, s.numbers, 1, sizeof number, &s.error)) {
    printf("status %d: %s\n", s.error.status, s.error.message);
  } else {
    printf("%lld\n", (long long)number);
  }
  if (s.stream) {
    (void)cudaStreamSynchronize(s.stream);
  }
  (void)nest_runtime_destroy(s.runtime, NULL);
  return 0;
}
