/* lane-mistakes TEAM SOURCE USE right|wrong
 *
 * Finds a number from 300 values in a team loop, uses it as the team's, and prints the outcome.
 * Each SOURCE has a wrong form, which leaves the number different in each lane. */
#include <nestrt/cuda.h>
#include <nestrt/nestrt.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

enum source {
  PLAIN_SUM,
  SECOND_SUM,
  IN_ARRAY,
  IN_HELPER,
  LAST_WARP
};
enum use {
  IN_ONCE,
  IN_SPAWN,
  IN_SCRATCH,
  IN_ATOMIC,
  IN_NEXT_LOOP,
  IN_TEAM_MEMORY
};

constexpr int64_t COUNT = 300;

struct job {
  const int64_t *values;
  int64_t count;
  int64_t *out;
  int from, to;
  bool is_right;
};

struct note_args {
  int64_t number;
  int64_t *out;
};

NEST_TASK(note, note_args, NEST_THREAD) {
  *args->out = args->number;
}

NEST_FN int64_t sum_of(nest_task *t, const job *args) {
  int64_t sum = 0;
  if (args->is_right) {
    NEST_FOR_SUM (t, i, args->count, sum) {
      sum += args->values[i];
    }
  } else {
    NEST_FOR (t, i, args->count) {
      sum += args->values[i]; // The plain sum.
    }
  }
  return sum;
}

__host__ __device__ __noinline__ int64_t sum_in_a_call(nest_task *t, const job *args) {
  return sum_of(t, args);
}

NEST_FN int64_t spread_of(nest_task *t, const job *args) {
  int64_t sum = 0;
  int64_t squares = 0;
  if (args->is_right) {
    NEST_FOR_REDUCE (t, i, args->count, NEST_SUM_INTO(sum), NEST_SUM_INTO(squares)) {
      sum += args->values[i];
      squares += args->values[i] * args->values[i];
    }
  } else {
    NEST_FOR_SUM (t, i, args->count, sum) {
      sum += args->values[i];
      squares += args->values[i] * args->values[i];
    }
  }
  return squares - sum;
}

/* An array that is indexed by data lies in local memory. */
NEST_FN int64_t sum_of_bin(nest_task *t, const job *args) {
  int64_t bins[8] = {0};
  const int64_t wanted = args->count % 8;
  if (args->is_right) {
    NEST_FOR_SUM (t, i, args->count, bins[wanted]) {
      bins[args->values[i] % 8] += args->values[i];
    }
  } else {
    NEST_FOR (t, i, args->count) {
      bins[args->values[i] % 8] += args->values[i];
    }
  }
  return bins[wanted];
}

/* In a block, only a lane of the last warp meets the value. */
NEST_FN int64_t rare_value(nest_task *t, const job *args) {
  int64_t found = 0;
  if (args->is_right) {
    NEST_FOR_MAX (t, i, args->count, found) {
      found = args->values[i] == 250 ? 250 : found;
    }
  } else {
    NEST_FOR (t, i, args->count) {
      found = args->values[i] == 250 ? 250 : found;
    }
  }
  return found;
}

NEST_FN int64_t find(nest_task *t, const job *args) {
  switch (args->from) {
  case PLAIN_SUM:
    return sum_of(t, args);
  case SECOND_SUM:
    return spread_of(t, args);
  case IN_ARRAY:
    return sum_of_bin(t, args);
  case IN_HELPER:
    return sum_in_a_call(t, args);
  default:
    return rare_value(t, args);
  }
}

NEST_FN void find_and_use(nest_task *t, const job *args) {
  const int64_t number = find(t, args);
  if (args->to == IN_ONCE) {
    NEST_ONCE(t) {
      *args->out = number; // The use.
    }
  } else if (args->to == IN_SPAWN) {
    NEST_SPAWN(t, note, 1, .number = number, .out = args->out);
  } else if (args->to == IN_SCRATCH) {
    const char *room = nest_scratch(t, char, number);
    NEST_ONCE(t) {
      *args->out = room != NULL;
    }
  } else if (args->to == IN_ATOMIC) {
    nest_atomic_add(t, args->out, number);
  } else if (args->to == IN_NEXT_LOOP) {
    NEST_FOR (t, i, args->count) {
      args->out[i] = number + i;
    }
  } else {
    NEST_ONCE(t) {
      *nest_team_memory(t, int64_t) = number;
    }
    NEST_ONCE(t) {
      *args->out = *nest_team_memory(t, int64_t);
    }
  }
}

NEST_TASK(in_warp, job, NEST_WARP, .team_bytes = 8) {
  find_and_use(t, args);
}

NEST_TASK(in_block, job, NEST_BLOCK, .team_bytes = 8) {
  find_and_use(t, args);
}

/* Its lanes may differ: here the first writes its own part of the sum. */
NEST_CUDA_TASK(in_cuda_task, job, NEST_WARP, .team_bytes = 8) {
  find_and_use(t, args);
}

int main(int count, char **arguments) {
  int64_t *memory = nullptr;
  if (count != 5 || cudaMallocManaged(&memory, 2 * COUNT * sizeof *memory) != cudaSuccess) {
    return 2;
  }
  for (int64_t i = 0; i < COUNT; i++) {
    memory[i] = i;
    memory[COUNT + i] = 0;
  }
  const job asked = {memory,
                     COUNT,
                     memory + COUNT,
                     std::stoi(arguments[2]),
                     std::stoi(arguments[3]),
                     strcmp(arguments[4], "right") == 0};
  const nest_grid one = nest_grid_1d(1);
  const nest_call call = strcmp(arguments[1], "warp") == 0 ? NEST_CALL_WITH(in_warp, one, asked)
                         : strcmp(arguments[1], "block") == 0
                             ? NEST_CALL_WITH(in_block, one, asked)
                             : NEST_CALL_WITH(in_cuda_task, one, asked);
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CUDA;
  nest_runtime *runtime = nullptr;
  nest_error error;
  if (nest_runtime_create(&options, &runtime, &error) != NEST_OK ||
      nest_execute(runtime, call, &error) != NEST_OK) {
    puts(error.message);
    return 1;
  }
  printf("%lld\n", static_cast<long long>(*asked.out));
  return nest_runtime_destroy(runtime, &error) == NEST_OK ? 0 : 1;
}
