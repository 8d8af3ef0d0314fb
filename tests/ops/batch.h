/* A batch of operations, with all their arrays in one block. The block is compared, byte for byte,
 * with what it should have become, so a changed input or a write beyond an output shows too. */
#ifndef NESTRT_TESTS_OPS_BATCH_H
#define NESTRT_TESTS_OPS_BATCH_H

#include "tasks.h"
#include "values.h"

typedef enum scope {
  THREAD_TEAM,
  WARP_TEAM,
  BLOCK_TEAM,
  FROM_TASK,
  FROM_HOST,
  SCOPE_COUNT
} scope;

typedef struct batch batch;

/* An array of the batch. Fill in `before` through input_array, and `after` with the answer. */
typedef struct array {
  void *for_tasks;
  values before;
  values after;
} array;

batch *open_batch(nest_runtime *runtime, size_t most_bytes);
void close_batch(batch *open);

/* An array that is to stay as it is, or whose `after` the caller then writes. `data` is copied. */
array input_array(batch *open, nest_type type, int64_t count, const void *data);
array drawn_array(batch *open, nest_type type, int64_t count, pattern shape, uint64_t *seed);

/* An array full of filler. What the caller leaves of that in `after` must not be written. */
array output_array(batch *open, nest_type type, int64_t count);

/* Host memory that lasts as long as the batch's operations. */
int64_t *work_numbers(batch *open, int64_t count);

/* Adds an operation whose arrays have been made. `results` is what a team should be given. */
void add_operation(batch *open, operation op, int64_t results, const char *label);

/* Runs the operations at one scope, and fails the test at the first difference. */
void check_batch(batch *open, scope where);
void empty_batch(batch *open);

/* The call that does one operation at a scope. */
nest_call call_at(nest_runtime *runtime, scope where, operation op);

#define OPERATION(name, args) ((operation){.kind = OP_##name, .as.name = (args)})

#endif
