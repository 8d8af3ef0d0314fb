/* The union of the shares against a plain ranking of the whole table. */
#include "cases.h"
#include "rank/cuda/fixture.h"

#include <math.h>
#include <string.h>

typedef enum split {
  EVEN_PARTS,
  SKEWED_PARTS,
  EVERY_OTHER_EMPTY,
  ALL_IN_THE_LAST,
  SPLIT_COUNT
} split;

static int64_t part_start(split how, int64_t rows, int process, int count) {
  if (process == count) {
    return rows;
  }
  switch (how) {
  case SKEWED_PARTS:
    return rows - (rows >> (3 * process));
  case EVERY_OTHER_EMPTY:
    return rows * (process - process % 2) / count;
  case ALL_IN_THE_LAST:
    return 0;
  default:
    return rows * process / count;
  }
}

/* Each process chooses its own chunks, strides and dictionaries. */
static void relay(workbench *bench, nest_column *column, const cell *cells, int64_t rows) {
  const unsigned form = (unsigned)random_below(bench, FORM_ANY + 1);
  const nest_column values = *values_of(column);
  *column = lay_out(bench, values.type, cells, rows, form);
  set_scale(column, values.scale);
}

/* Narrows the query to a part. The cells stay those of the whole table. */
static void keep_part(scenario *table, int64_t first, int64_t rows) {
  for (size_t i = 0; i < table->query.key_count; i++) {
    relay(&table->bench, &table->keys[i], table->key_cells[i] + first, rows);
  }
  for (size_t i = 0; i < table->query.order_count; i++) {
    relay(&table->bench, &table->order[i].column, table->order_cells[i] + first, rows);
  }
  for (size_t i = 0; i < table->query.filter_count; i++) {
    relay(&table->bench, &table->filters[i].column, table->filter_cells[i] + first, rows);
  }
  table->query.row_count = rows;
}

static long double number_at(const nest_column *column, int64_t row) {
  const void *values = column->values;
  switch (column->type) {
  case NEST_INT8:
    return ((const int8_t *)values)[row];
  case NEST_INT16:
    return ((const int16_t *)values)[row];
  case NEST_INT32:
    return ((const int32_t *)values)[row];
  case NEST_INT64:
    return ((const int64_t *)values)[row];
  case NEST_UINT16:
    return ((const uint16_t *)values)[row];
  case NEST_UINT32:
    return ((const uint32_t *)values)[row];
  case NEST_UINT64:
    return ((const uint64_t *)values)[row];
  case NEST_FLOAT32:
    return ((const float *)values)[row];
  case NEST_FLOAT64:
    return ((const double *)values)[row];
  default:
    return ((const uint8_t *)values)[row];
  }
}

static bool holds_cell(const nest_column *column, int64_t row, const cell *expected) {
  const bool is_null = column->validity && !((column->validity[row / 8] >> (row % 8)) & 1);
  if (is_null || expected->is_null || isnan(expected->number)) {
    return is_null == (expected->is_null || isnan(expected->number));
  }
  if (is_decimal_type(column->type)) {
    const int64_t bytes = element_bytes(column->type);
    return !memcmp((const char *)column->values + row * bytes, &expected->unscaled, (size_t)bytes);
  }
  if (column->type != NEST_LARGE_TEXT) {
    return number_at(column, row) == expected->number;
  }
  const int64_t *offsets = column->values;
  const int64_t length = offsets[row + 1] - offsets[row];
  return length == expected->text.length &&
         (!length || !memcmp(column->bytes + offsets[row], expected->text.bytes, (size_t)length));
}

static void check_cells(const scenario *table, const nest_mpi_ranking *ranking, int seed) {
  for (int64_t i = 0; i < ranking->share->row_count; i++) {
    const int64_t row = ranking->share->rows[i];
    for (size_t c = 0; c < table->query.key_count; c++) {
      expect(holds_cell(&ranking->keys[c], i, &table->key_cells[c][row]), "seed %d: a key", seed);
    }
    for (size_t c = 0; c < table->query.order_count; c++) {
      expect(holds_cell(&ranking->order[c], i, &table->order_cells[c][row]), "seed %d: a value",
             seed);
    }
  }
}

/* A share's groups must be some of the whole's, in the same order, and each must be in one. */
static void check_share(workbench *bench, const nest_ranking *share, const nest_ranking *whole,
                        int seed) {
  int *holders = workbench_allocate(bench, whole->group_count + 1, sizeof *holders);
  int64_t twin = 0;
  for (int64_t group = 0; group < share->group_count; group++) {
    const int64_t at = share->offsets[group];
    const int64_t size = share->offsets[group + 1] - at;
    const int64_t key_row = share->key_rows ? share->key_rows[group] : share->rows[at];
    while (twin < whole->group_count && whole->key_rows[twin] != key_row) {
      twin++;
    }
    expect(twin < whole->group_count, "seed %d: a group's first row", seed);
    const int64_t twin_at = whole->offsets[twin];
    expect(size == whole->offsets[twin + 1] - twin_at, "seed %d: a group's size", seed);
    for (int64_t i = 0; i < size; i++) {
      expect(share->rows[at + i] == whole->rows[twin_at + i], "seed %d: a row", seed);
      expect(share->ranks[at + i] == whole->ranks[twin_at + i], "seed %d: a rank", seed);
    }
    expect(!share->sizes || (share->sizes[group] == whole->sizes[twin] &&
                             share->rank_counts[group] == whole->rank_counts[twin]),
           "seed %d: a group's size before the cut", seed);
    holders[twin]++;
  }
  expect(share->offsets[share->group_count] == share->row_count, "seed %d: the offsets", seed);
  MPI_Allreduce(MPI_IN_PLACE, holders, (int)whole->group_count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  for (int64_t group = 0; group < whole->group_count; group++) {
    expect(holders[group] == 1, "seed %d: the holders of a group", seed);
  }
}

/* Few distinct values and a small k, so that ties straddle both the parts and k. */
static void tied_scenario(scenario *table, int seed, int64_t rows) {
  start_scenario(table, (uint64_t)seed, rows);
  add_key(table, (recipe){NEST_FLOAT64, 20, UNIFORM, EXTREME, 5, 0, 0});
  add_order(table, (recipe){NEST_INT16, 8, UNIFORM, DENSE, 10, 0, 0}, NEST_DESCENDING);
  table->query.k = 1 + (int64_t)random_below(&table->bench, 6);
  table->query.missing = (nest_missing)random_below(&table->bench, 3);
}

static void check_alignment(const cluster *world, scenario *table, const nest_mpi_ranking *ranking,
                            const nest_ranking *whole, int seed) {
  const bool knows_sizes = ranking->share->sizes || !ranking->share->is_cut;
  const nest_measure measure = !knows_sizes ? (nest_measure){NEST_MEASURE_RANK, 0}
                               : seed % 2   ? (nest_measure){NEST_MEASURE_PCT, 0}
                                            : (nest_measure){NEST_MEASURE_NTILE, 4};
  const double *wanted = reference_measures(table, whole, measure) + ranking->first_row;
  double *found = workbench_allocate(&table->bench, table->query.row_count, sizeof *found);
  nest_error error = {0};
  const nest_status status =
      nest_mpi_ranking_align(world->runtime, MPI_COMM_WORLD, ranking, measure, found, &error);
  expect(status == NEST_OK, "seed %d: %s", seed, error.message);
  for (int64_t row = 0; row < table->query.row_count; row++) {
    expect(isnan(wanted[row]) ? isnan(found[row]) : found[row] == wanted[row], "seed %d: a measure",
           seed);
  }
}

void test_answers(const cluster *world, int seeds) {
  for (int seed = 0; seed < seeds; seed++) {
    const int64_t rows = (int64_t)(scramble((uint64_t)seed) % 600);
    scenario table;
    if (seed % 3 == 0) {
      tied_scenario(&table, seed, rows);
    } else {
      random_scenario(&table, (uint64_t)seed, rows);
    }
    table.query.ties = (nest_ties)(seed / 3 % (NEST_TIES_LAST + 1));
    if (seed % 5 < 2) {
      add_sizes(&table);
    }
    const nest_ranking whole = reference_ranking(&table);

    const split how = (split)(seed % SPLIT_COUNT);
    const int64_t first = part_start(how, rows, world->self, world->count);
    table.bench.state += (uint64_t)world->self;
    keep_part(&table, first, part_start(how, rows, world->self + 1, world->count) - first);
    if (world->gpus > 0 && (seed + world->self) % 3 != 0) {
      cuda = world->runtime;
      move_to_device(&table);
    }
    nest_mpi_ranking *ranking = must_rank(world, &table.query);
    expect(ranking->first_row == first, "seed %d: the first row", seed);
    check_share(&table.bench, ranking->share, &whole, seed);
    check_cells(&table, ranking, seed);
    check_alignment(world, &table, ranking, &whole, seed);
    nest_mpi_ranking_destroy(ranking);
    workbench_clear(&table.bench);
  }
}
