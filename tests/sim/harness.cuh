// Each test program holds many cases, and runs the one that its first argument names.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <vector>

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define OK(...) CHECK((__VA_ARGS__) == cudaSuccess)

inline void check(bool holds, const char *text, int line) {
  if (!holds) {
    fprintf(stderr, "line %d: failed: %s (last error: %s)\n", line, text,
            cudaGetErrorName(cudaPeekAtLastError()));
    exit(1);
  }
}

template <typename T>
T *uninitialised(size_t count) {
  T *pointer = nullptr;
  OK(cudaMalloc(&pointer, count * sizeof(T)));
  return pointer;
}

template <typename T>
T *zeros(size_t count) {
  T *pointer = uninitialised<T>(count);
  OK(cudaMemset(pointer, 0, count * sizeof(T)));
  return pointer;
}

template <typename T>
T *upload(const std::vector<T> &values) {
  T *pointer = uninitialised<T>(values.size());
  OK(cudaMemcpy(pointer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return pointer;
}

template <typename T>
std::vector<T> download(const T *pointer, size_t count) {
  std::vector<T> values(count);
  OK(cudaMemcpy(static_cast<void *>(values.data()), static_cast<const void *>(pointer),
                count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

template <typename T>
T fetch(const T *pointer) {
  return download(pointer, 1)[0];
}

struct Case {
  const char *name;
  void (*run)();
};

#define CASE(name)                                                                                 \
  Case {                                                                                           \
#name, name                                                                                    \
  }

// The second argument, if any: which fault a case must commit.
inline const char *variant = "";

inline bool is_variant(const char *name) {
  return strcmp(variant, name) == 0;
}

inline int run_case(int argc, char **argv, std::initializer_list<Case> cases) {
  variant = argc > 2 ? argv[2] : "";
  for (const Case &candidate : cases) {
    if (argc > 1 && strcmp(argv[1], candidate.name) == 0) {
      candidate.run();
      OK(cudaGetLastError());
      OK(cudaDeviceSynchronize());
      return 0;
    }
  }
  fprintf(stderr, "no such case\n");
  return 2;
}
