#include "fixture.h"

#include <criterion/criterion.h>
#include <string.h>

nest_runtime *runtime;
nest_error error;

void open_runtime(void) {
  cr_assert_eq(nest_runtime_create(NULL, &runtime, &error), NEST_OK, "%s", error.message);
}

void close_runtime(void) {
  nest_runtime_destroy(runtime, NULL);
}

bool has_ranking(void) {
  if (nest_runtime_destroy(runtime, NULL) == NEST_ERROR_STATE) {
    return true;
  }
  open_runtime();
  return false;
}

void expect_order(nest_column column, const int64_t *rows, int64_t count) {
  nest_query query = NEST_QUERY_INIT;
  query.order = &(nest_order){.column = column};
  query.order_count = 1;
  nest_ranking *ranking = NULL;
  cr_assert_eq(nest_rank(runtime, &query, &ranking, &error), NEST_OK, "%s", error.message);
  cr_assert_eq(ranking->row_count, count);
  for (int64_t i = 0; i < count; i++) {
    cr_expect_eq(ranking->rows[i], rows[i]);
  }
  nest_ranking_destroy(ranking);
}

void expect_failure(nest_status actual, nest_status expected, const char *cause) {
  cr_assert_eq(actual, expected, "%s: status %d", cause, actual);
  cr_expect(strstr(error.message, cause), "'%s' lacks '%s'", error.message, cause);
}

nest_ranking *small_ranking(void) {
  const int8_t keys[] = {7, 3, 7, 3, 7};
  nest_query query = NEST_QUERY_INIT;
  query.keys = &(nest_column){.type = NEST_INT8, .length = 5, .values = keys};
  query.key_count = 1;
  nest_ranking *ranking = NULL;
  cr_assert_eq(nest_rank(runtime, &query, &ranking, &error), NEST_OK, "%s", error.message);
  return ranking;
}
