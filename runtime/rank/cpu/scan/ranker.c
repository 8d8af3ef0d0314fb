#include "rank/cpu/scan/ranker.h"

#include "core/error.h"
#include "rank/set.h"

#include <inttypes.h>

enum {
  MIN_SLICE_ROWS = 1 << 14,
  SLICES_PER_WORKER = 4
};

void *nesti_ranker_allocate(nesti_ranker *ranker, int64_t count, size_t size) {
  if (ranker->status != NEST_OK) {
    return NULL;
  }
  size_t bytes = (size_t)count * size;
  void *memory = nesti_host_allocate(&ranker->job->runtime->host_memory, bytes);
  if (!memory) {
    ranker->status = NESTI_FAIL(ranker->error, NEST_ERROR_MEMORY,
                                "out of memory: ranking %" PRId64 " rows needed %zu more bytes",
                                ranker->query->row_count, bytes);
  }
  return memory;
}

void nesti_ranker_release(const nesti_ranker *ranker, void *memory) {
  nesti_host_release(&ranker->job->runtime->host_memory, memory);
}

bool nesti_ranker_for(nesti_ranker *ranker, int64_t count, nesti_loop_body body, void *context) {
  if (ranker->status == NEST_OK && ranker->task) {
    nesti_task_for(ranker->task, ranker->threads, count, body, context);
  } else if (ranker->status == NEST_OK) {
    ranker->status = nesti_job_for(ranker->job, count, body, context, ranker->error);
  }
  if (ranker->status == NEST_OK) {
    ranker->status = nesti_job_check(ranker->job, ranker->error);
  }
  return ranker->status == NEST_OK && !ranker->wrong_guess;
}

int64_t nesti_slice_count(const nesti_ranker *ranker, int64_t rows) {
  int64_t most = ranker->threads > 1 ? (int64_t)SLICES_PER_WORKER * ranker->threads : 1;
  return nesti_max(1, nesti_min(rows / MIN_SLICE_ROWS, most));
}

int64_t nesti_slice_begin(int64_t rows, int64_t slice_count, int64_t slice) {
  int64_t blocks = (rows + NESTI_BLOCK_ROWS - 1) / NESTI_BLOCK_ROWS;
  return nesti_min(blocks * slice / slice_count * NESTI_BLOCK_ROWS, rows);
}

static size_t count_chunks(const nest_query *query) {
  size_t count = 0;
  for (size_t number = 0; number < nesti_query_column_count(query); number++) {
    for (const nest_column *chunk = nesti_query_column(query, number); chunk; chunk = chunk->next) {
      count++;
    }
  }
  return count;
}

static void make_filter_tests(const nesti_ranker *ranker, char *sets) {
  for (size_t i = 0; i < ranker->query->filter_count; i++) {
    const nest_filter *filter = &ranker->query->filters[i];
    if (nesti_takes_set(filter->comparison)) {
      ranker->filter_tests[i].set = nesti_make_member_list(filter, sets, sets);
      sets += nesti_member_list_bytes(filter);
    } else if (!nesti_tests_membership(filter->comparison) &&
               !nesti_type_is_text(ranker->filter_readers[i].type)) {
      ranker->filter_tests[i] = nesti_make_filter_test(filter);
    }
  }
}

bool nesti_ranker_open(nesti_ranker *ranker) {
  const nest_query *query = ranker->query;
  nesti_isa isa = (nesti_isa)nesti_max((int)nesti_best_isa() - ranker->hooks->isas_withheld, 0);
  ranker->code_kernels = nesti_code_kernels_for(isa);
  ranker->item_kernels = nesti_item_kernels_for(isa);
  ranker->scan_kernels = nesti_scan_kernels_for(isa);
  ranker->word_kernels = nesti_word_kernels_for(isa);
  size_t columns = nesti_query_column_count(query);
  size_t bytes = columns * sizeof(nesti_reader) + query->filter_count * sizeof(nesti_filter_test) +
                 count_chunks(query) * sizeof(nesti_placed_chunk);
  for (size_t i = 0; i < query->filter_count; i++) {
    bytes += nesti_member_list_bytes(&query->filters[i]);
  }
  nesti_reader *readers = nesti_ranker_allocate(ranker, 1, bytes);
  if (!readers) {
    return false;
  }
  ranker->key_readers = readers;
  ranker->order_readers = readers + query->key_count;
  ranker->filter_readers = ranker->order_readers + query->order_count;
  ranker->filter_tests = (nesti_filter_test *)(readers + columns);
  nesti_placed_chunk *places = (nesti_placed_chunk *)(ranker->filter_tests + query->filter_count);
  for (size_t number = 0; number < columns; number++) {
    readers[number] = nesti_make_reader(nesti_query_column(query, number), isa, places);
    places += readers[number].chunk_count;
  }
  make_filter_tests(ranker, (char *)places);
  return true;
}

nest_status nesti_ranker_close(nesti_ranker *ranker) {
  nesti_ranker_release(ranker, ranker->key_readers);
  nesti_ranker_release(ranker, ranker->keys.fields);
  nesti_ranker_release(ranker, ranker->order.fields);
  return ranker->status;
}
