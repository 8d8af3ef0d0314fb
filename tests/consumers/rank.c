/* The main job, from a program that has no tasks of its own. It is C, and C++ too. */
#include <nestrt/nestrt.h>

#include <stdio.h>
#include <string.h>

static nest_column column_of(nest_type type, const void *values) {
  nest_column column;
  memset(&column, 0, sizeof column);
  column.type = type;
  column.length = 6;
  column.values = values;
  return column;
}

int main(void) {
  const int32_t days[] = {2, 1, 2, 1, 2, 1};
  const double volumes[] = {5, 9, 7, 3, 8, 4};
  const nest_column key = column_of(NEST_INT32, days);
  const nest_order order = {column_of(NEST_FLOAT64, volumes), NEST_DESCENDING};
  nest_query query = NEST_QUERY_INIT;
  query.keys = &key;
  query.key_count = 1;
  query.order = &order;
  query.order_count = 1;
  query.k = 2;

  nest_runtime *runtime = NULL;
  nest_ranking *ranking = NULL;
  nest_error error;
  if (nest_runtime_create(NULL, &runtime, &error) != NEST_OK ||
      nest_rank(runtime, &query, &ranking, &error) != NEST_OK) {
    printf("%s\n", error.message);
    return 1;
  }
  printf("%s:", nest_runtime_options(runtime)->backend == NEST_BACKEND_CUDA ? "cuda" : "cpu");
  for (int64_t i = 0; i < ranking->row_count; i++) {
    printf(" %d", (int)ranking->rows[i]);
  }
  printf("\n");
  nest_ranking_destroy(ranking);
  return nest_runtime_destroy(runtime, NULL) != NEST_OK || nest_version() != NEST_VERSION;
}
