#include "mpi/support.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef union nesti_block_header {
  union nesti_block_header *older;
  max_align_t alignment;
} block_header;

void nesti_mpi_fail(nest_error *error, nest_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error->status = status;
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
}

nest_status nesti_mpi_report(const nest_error *outcome, nest_error *error) {
  if (error && outcome->status != NEST_OK) {
    *error = *outcome;
  }
  return outcome->status;
}

void *nesti_blocks_allocate(nesti_blocks *blocks, int64_t count, size_t size, nest_error *error) {
  int64_t bytes = 0;
  block_header *block = NULL;
  if (count >= 0 && !__builtin_mul_overflow(count, size, &bytes)) {
    block = calloc(1, sizeof *block + (size_t)bytes);
  }
  if (!block) {
    nesti_mpi_fail(error, NEST_ERROR_MEMORY, "no memory for %" PRId64 " items of %zu bytes", count,
                   size);
    return NULL;
  }
  block->older = blocks->newest;
  blocks->newest = block;
  return block + 1;
}

void nesti_blocks_free(nesti_blocks *blocks) {
  block_header *block = blocks->newest;
  blocks->newest = NULL;
  while (block) {
    block_header *older = block->older;
    free(block);
    block = older;
  }
}
