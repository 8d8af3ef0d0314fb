/* Tables in host memory: copies of many pieces, and devices that are too small for them. */
#include "fixture.h"

#include <cuda_runtime_api.h>

#include <stdatomic.h>
#include <string.h>

static _Atomic size_t bytes_in_use;
static _Atomic size_t peak_bytes;
static _Atomic size_t most_bytes = SIZE_MAX;
static atomic_int refusals;

static void *allocate_within_limit(void *context, size_t bytes, void *stream) {
  (void)context;
  void *memory = NULL;
  if (bytes_in_use + bytes > most_bytes || cudaMallocAsync(&memory, bytes, stream) != cudaSuccess) {
    refusals++;
    return NULL;
  }
  bytes_in_use += bytes;
  peak_bytes = bytes_in_use > peak_bytes ? bytes_in_use : peak_bytes;
  return memory;
}

static void release(void *context, void *memory, size_t bytes, void *stream) {
  (void)context;
  bytes_in_use -= cudaFreeAsync(memory, stream) == cudaSuccess ? bytes : 0;
}

static void start_with_allocator(nest_backend backend, int32_t threads) {
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = backend;
  options.threads = threads;
  options.allocator = (nest_allocator){allocate_within_limit, release, NULL};
  nest_error error;
  cr_assert_eq(nest_runtime_create(&options, &cuda, &error), NEST_OK, "%s", error.message);
}

static void start(void) {
  start_with_allocator(NEST_BACKEND_CUDA, 3);
}

TestSuite(host_tables, .init = start, .fini = stop_cuda, .timeout = 600);

/* A table of wide rows, which are cheap to simulate for their size. */
static void start_wide_table(scenario *table, uint64_t seed, int64_t rows, unsigned form) {
  start_scenario(table, seed, rows);
  add_key(table, (recipe){NEST_DECIMAL256, .distinct = 5, .form = form});
  add_order(table, (recipe){NEST_DECIMAL256, .distinct = 100000, .form = form}, NEST_DESCENDING);
  add_order(table, (recipe){NEST_INT32, .distinct = 9, .null_percent = 5, .form = form},
            NEST_ASCENDING);
  table->query.k = 3;
}

Test(host_tables, columns_and_results_of_several_pieces) {
  scenario table;
  start_wide_table(&table, 1, 100000, FORM_OFFSET | FORM_STRIDE | FORM_CHUNKS);
  expect_right_ranking(&table, "strided chunks");
  workbench_clear(&table.bench);

  start_scenario(&table, 2, 280000);
  add_filter(&table, (recipe){NEST_INT64, .distinct = 100}, NEST_NOT_EQUAL);
  expect_right_ranking(&table, "a long result");
  workbench_clear(&table.bench);
}

/* One thread has two buffers, so it must wait to fill the first again. */
Test(host_tables, one_thread_and_a_pinned_column) {
  stop_cuda();
  start_with_allocator(NEST_BACKEND_CUDA, 1);
  scenario table;
  start_wide_table(&table, 3, 140000, 0);
  void *pinned = NULL;
  const size_t bytes = (size_t)table.query.row_count * 32;
  cr_assert_eq(cudaMallocHost(&pinned, bytes), cudaSuccess);
  table.keys[0].values = memcpy(pinned, table.keys[0].values, bytes);
  expect_right_ranking(&table, "pinned keys");
  cr_assert_eq(cudaFreeHost(pinned), cudaSuccess);
  workbench_clear(&table.bench);
}

Test(host_tables, a_column_of_which_only_the_start_is_pinned) {
  scenario table;
  start_wide_table(&table, 3, 60000, 0);
  void *keys = (void *)table.keys[0].values;
  cr_assert_eq(cudaHostRegister(keys, 4096, cudaHostRegisterDefault), cudaSuccess);
  expect_right_ranking(&table, "keys pinned in part");
  cr_assert_eq(cudaHostUnregister(keys), cudaSuccess);
  workbench_clear(&table.bench);
}

/* Ranks a table once to find what that takes, and then leaves the device a byte less. */
static void take_away_room(scenario *table) {
  most_bytes = SIZE_MAX;
  peak_bytes = 0;
  expect_right_ranking(table, "with room");
  most_bytes = peak_bytes - 1;
  refusals = 0;
}

Test(host_tables, every_type_form_and_tie_method_in_batches) {
  for (nest_type type = NEST_INT8; type <= NEST_DECIMAL256; type++) {
    scenario table;
    start_scenario(&table, type, 1100);
    const nest_type other = (nest_type)(NEST_DECIMAL256 + 1 - type);
    add_key(&table, (recipe){type, 6, .null_percent = 10, .form = (5 * type) & FORM_ANY});
    add_order(&table, (recipe){other, 200, .null_percent = 5, .form = ~(5 * type) & FORM_ANY},
              (nest_direction)(type % 2));
    add_filter(&table, (recipe){NEST_TEXT, 9, .form = type & FORM_ANY},
               type % 2 ? NEST_NOT_EQUAL : NEST_IS_NOT_MISSING);
    table.query.k = 4;
    table.query.ties = (nest_ties)(type % 6);
    table.query.missing = (nest_missing)(type / 2 % 3);
    table.query.result_memory = (nest_memory)(type % 3 == 0);
    take_away_room(&table);
    expect_right_ranking(&table, "in batches");
    cr_expect_gt(refusals, 0);
    workbench_clear(&table.bench);
  }
}

/* All the rows that pass the filter are candidates, so their groups' sizes are true. */
Test(host_tables, a_fraction_in_batches) {
  scenario table;
  start_wide_table(&table, 5, 3000, 0);
  add_filter(&table, (recipe){NEST_INT32, .distinct = 40}, NEST_IN);
  table.query.k = NEST_ALL;
  table.query.fraction = 0.29;
  table.query.flags = NEST_WITH_EMPTY_GROUPS;
  cr_assert_gt(reference_ranking(&table).row_count, 0);
  take_away_room(&table);
  expect_right_ranking(&table, "in batches");
  cr_expect_gt(refusals, 0);
  workbench_clear(&table.bench);
}

Test(host_tables, what_is_kept_does_not_fit) {
  scenario table;
  start_wide_table(&table, 4, 2000, 0);
  table.query.k = 1000;
  take_away_room(&table);
  most_bytes -= 60000;
  const size_t held_by_the_runtime = bytes_in_use;
  nest_ranking *ranking = NULL;
  nest_error error;
  cr_expect_eq(nest_rank(cuda, &table.query, &ranking, &error), NEST_ERROR_MEMORY);
  cr_expect_not_null(strstr(error.message, "keeps do not fit on the device"), "%s", error.message);
  cr_expect_leq(bytes_in_use, held_by_the_runtime);
  workbench_clear(&table.bench);
}

Test(host_tables, auto_turns_to_the_cpu_when_the_device_is_full) {
  stop_cuda();
  start_with_allocator(NEST_BACKEND_AUTO, 1);
  most_bytes = 0;
  scenario table;
  start_wide_table(&table, 5, 60000, 0);
  expect_right_ranking(&table, "on the CPU");
  cr_expect_gt(refusals, 0);
  workbench_clear(&table.bench);
}
