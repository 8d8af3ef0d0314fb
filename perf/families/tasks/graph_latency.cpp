// Runs one graph many times, and prints the seconds for a run and a checksum of all the runs.
// Usage: perf-graph-latency nestrt|tbb|tbb-lightweight|serial chain|grid|fan NODES RUNS THREADS
#include <nestrt/nestrt.h>

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

struct step_args {
  uint64_t *value;
  const uint64_t *a, *b;
};

// Any wrong order, and any node that runs twice or not at all, changes the checksum.
static inline void do_step(const step_args &args) {
  *args.value = *args.value * 3 + *args.a + *args.b + 1;
}

NEST_CPU_TASK(step, step_args, NEST_THREAD) {
  do_step(*args);
}

namespace {

struct alignas(64) cell {
  uint64_t value = 0;
};

// Node 0 is the only source, and every node comes after those in its list.
struct workload {
  std::vector<std::vector<int>> before;
  std::vector<cell> cells;
  int runs;

  step_args args_of(size_t node) {
    const std::vector<int> &inputs = before[node];
    uint64_t *own = &cells[node].value;
    if (inputs.empty()) {
      return {own, own, own};
    }
    return {own, &cells[inputs.front()].value, &cells[inputs.back()].value};
  }
};

std::vector<std::vector<int>> make_shape(const std::string &shape, int count) {
  std::vector<std::vector<int>> before(count);
  const int width = shape == "grid" ? static_cast<int>(std::sqrt(count)) : 1;
  for (int node = 1; node < count; node++) {
    if (shape == "fan" && node < count - 1) {
      before[node].push_back(0);
      before[count - 1].push_back(node);
    }
    if (shape != "fan" && node % width != 0) {
      before[node].push_back(node - 1);
    }
    if (shape != "fan" && node >= width) {
      before[node].push_back(node - width);
    }
  }
  return before;
}

template <typename Run>
double median_seconds(int runs, Run run) {
  std::vector<double> seconds;
  for (int i = 0; i < runs; i++) {
    const auto start = std::chrono::steady_clock::now();
    run();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    seconds.push_back(took.count());
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

double time_serial(workload &work) {
  return median_seconds(work.runs, [&] {
    for (size_t node = 0; node < work.before.size(); node++) {
      do_step(work.args_of(node));
    }
  });
}

double time_nestrt(workload &work, int threads) {
  nest_error error;
  const auto check = [&](nest_status status) {
    if (status != NEST_OK) {
      throw std::runtime_error(error.message);
    }
  };
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CPU;
  options.threads = threads;
  nest_runtime *runtime = nullptr;
  nest_graph *graph = nullptr;
  check(nest_runtime_create(&options, &runtime, &error));
  check(nest_graph_create(runtime, nullptr, &graph, &error));
  std::vector<nest_node *> nodes(work.before.size());
  for (size_t node = 0; node < nodes.size(); node++) {
    const step_args args = work.args_of(node);
    const nest_call call = NEST_CALL(step, 1, .value = args.value, .a = args.a, .b = args.b);
    check(nest_graph_add_call(graph, nullptr, call, &nodes[node], &error));
    for (const int earlier : work.before[node]) {
      check(nest_graph_add_edge(graph, nodes[earlier], nodes[node], &error));
    }
  }
  const double seconds =
      median_seconds(work.runs, [&] { check(nest_graph_execute(graph, &error)); });
  check(nest_graph_destroy(graph, &error));
  check(nest_runtime_destroy(runtime, &error));
  return seconds;
}

template <typename... Policy>
double time_tbb(workload &work, int threads) {
  using tbb::flow::continue_msg;
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  tbb::flow::graph graph;
  std::deque<tbb::flow::continue_node<continue_msg, Policy...>> nodes;
  for (size_t node = 0; node < work.before.size(); node++) {
    nodes.emplace_back(graph, [args = work.args_of(node)](const continue_msg &) noexcept {
      do_step(args);
      return continue_msg{};
    });
    for (const int earlier : work.before[node]) {
      tbb::flow::make_edge(nodes[earlier], nodes[node]);
    }
  }
  return median_seconds(work.runs, [&] {
    nodes.front().try_put({});
    graph.wait_for_all();
  });
}

double time_contender(const std::string &name, workload &work, int threads) {
  if (name == "nestrt") {
    return time_nestrt(work, threads);
  }
  if (name == "tbb") {
    return time_tbb<>(work, threads);
  }
  if (name == "tbb-lightweight") {
    return time_tbb<tbb::flow::lightweight>(work, threads);
  }
  return time_serial(work);
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 6) {
    throw std::invalid_argument("usage: CONTENDER SHAPE NODES RUNS THREADS");
  }
  const int count = std::stoi(argv[3]);
  workload work{make_shape(argv[2], count), std::vector<cell>(count), std::stoi(argv[4])};
  const double seconds = time_contender(argv[1], work, std::stoi(argv[5]));
  uint64_t checksum = 0;
  for (const cell &each : work.cells) {
    checksum = checksum * 31 + each.value;
  }
  std::printf("%.9f %" PRIu64 "\n", seconds, checksum);
  return 0;
} catch (const std::exception &failure) {
  std::fprintf(stderr, "perf-graph-latency: %s\n", failure.what());
  return 1;
}
