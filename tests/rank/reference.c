#include "reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
  const scenario *table;
  int64_t row;
} entry;

static bool is_missing(const cell *value) {
  return value->is_null || isnan(value->number);
}

static int compare_present(const cell *a, const cell *b) {
  if (!a->text.bytes || !b->text.bytes) {
    int sign = (a->number > b->number) - (a->number < b->number);
    return sign ? sign : big_compare(a->unscaled, b->unscaled);
  }
  int64_t shared = a->text.length < b->text.length ? a->text.length : b->text.length;
  int sign = memcmp(a->text.bytes, b->text.bytes, (size_t)shared);
  return sign ? sign : (a->text.length > shared) - (b->text.length > shared);
}

static int compare_cells(const cell *a, const cell *b, nest_direction direction,
                         bool missing_first) {
  if (is_missing(a) || is_missing(b)) {
    return missing_first ? is_missing(b) - is_missing(a) : is_missing(a) - is_missing(b);
  }
  return direction == NEST_ASCENDING ? compare_present(a, b) : compare_present(b, a);
}

/* The sign of `value - constant`, where at least one is a decimal. */
static int compare_digits(const nest_filter *filter, const cell *value, const cell *constant) {
  const nest_column *column = values_of(&filter->column);
  const nest_scalar *given = &filter->value;
  const numeral a = is_decimal_type(column->type)
                        ? numeral_of_decimal(value->unscaled, column->scale)
                        : numeral_of_number(value->number);
  const numeral b = is_decimal_type(given->type)
                        ? numeral_of_decimal(constant->unscaled, given->decimal.scale)
                        : numeral_of_number(constant->number);
  return numeral_compare(&a, &b);
}

static bool comparison_holds(const nest_filter *filter, const cell *value) {
  cell constant = {0};
  if (filter->value.type == NEST_TEXT) {
    constant.text = filter->value.text;
  } else if (is_decimal_type(filter->value.type)) {
    constant.unscaled =
        big_from_bytes(filter->value.decimal.unscaled, element_bytes(filter->value.type));
  } else if (filter->value.type == NEST_FLOAT64) {
    constant.number = filter->value.float64;
  } else if (filter->value.type == NEST_INT64) {
    constant.number = filter->value.int64;
  } else {
    constant.number = filter->value.uint64;
  }
  if (is_missing(value) || is_missing(&constant)) {
    return false;
  }
  bool has_decimal =
      is_decimal_type(filter->value.type) || is_decimal_type(values_of(&filter->column)->type);
  int sign =
      has_decimal ? compare_digits(filter, value, &constant) : compare_present(value, &constant);
  const bool outcomes[] = {sign == 0, sign != 0, sign<0, sign <= 0, sign> 0, sign >= 0};
  return outcomes[filter->comparison];
}

static bool filter_holds(const nest_filter *filter, const cell *value) {
  if (is_missing(value) || filter->comparison == NEST_IS_MISSING) {
    return is_missing(value) && filter->comparison == NEST_IS_MISSING;
  }
  if (filter->comparison <= NEST_GREATER_EQUAL) {
    return comparison_holds(filter, value);
  }
  if (filter->comparison > NEST_NOT_IN) {
    return filter->comparison == NEST_IS_NOT_MISSING || value->number != 0;
  }
  bool is_in = false;
  for (int64_t i = 0; i < filter->value.set.count; i++) {
    const nest_filter equals = {filter->column, NEST_EQUAL, filter->value.set.members[i]};
    is_in |= comparison_holds(&equals, value);
  }
  return is_in == (filter->comparison == NEST_IN);
}

static bool is_ranked(const scenario *table, int64_t row) {
  return table->query.order_count == 0 || table->query.missing != NEST_MISSING_DROP ||
         !is_missing(&table->order_cells[0][row]);
}

static bool passes(const scenario *table, int64_t row) {
  for (size_t i = 0; i < table->query.filter_count; i++) {
    if (!filter_holds(&table->filters[i], &table->filter_cells[i][row])) {
      return false;
    }
  }
  return true;
}

static int compare_keys(const entry *a, const entry *b) {
  int sign = 0;
  for (size_t i = 0; i < a->table->query.key_count && !sign; i++) {
    const cell *cells = a->table->key_cells[i];
    sign = compare_cells(&cells[a->row], &cells[b->row], NEST_ASCENDING, false);
  }
  return sign;
}

static int compare_order(const entry *a, const entry *b) {
  int sign = 0;
  for (size_t i = 0; i < a->table->query.order_count && !sign; i++) {
    const cell *cells = a->table->order_cells[i];
    sign = compare_cells(&cells[a->row], &cells[b->row], a->table->order[i].direction,
                         a->table->query.missing == NEST_MISSING_FIRST);
  }
  return sign;
}

static int compare_entries(const void *first, const void *second) {
  const entry *a = first;
  const entry *b = second;
  int sign = compare_keys(a, b);
  sign = sign ? sign : compare_order(a, b);
  const int by_row = (a->row > b->row) - (a->row < b->row);
  return sign ? sign : a->table->query.ties == NEST_TIES_LAST ? -by_row : by_row;
}

static void rank_group(const entry *group, int64_t size, double *ranks) {
  const nest_query *query = &group->table->query;
  double dense = 0;
  for (int64_t begin = 0, end = 1; begin < size; begin = end++) {
    while (end < size && query->order_count > 0 && !compare_order(&group[begin], &group[end])) {
      end++;
    }
    dense++;
    double min = (double)begin + 1;
    double max = (double)end;
    for (int64_t i = begin; i < end; i++) {
      const double by_rule[] = {(double)i + 1, min, max, dense, (min + max) / 2, (double)i + 1};
      ranks[i] = by_rule[query->ties];
    }
  }
}

static double cut_of(const nest_query *query, int64_t size) {
  const int64_t share = (size * llround(query->fraction * 100) + 99) / 100;
  return (double)(query->fraction > 0 && share < query->k ? share : query->k);
}

nest_ranking reference_ranking(scenario *given) {
  int64_t total = given->query.row_count;
  entry *entries = workbench_allocate(&given->bench, total, sizeof *entries);
  int64_t count = 0;
  for (int64_t row = 0; row < total; row++) {
    if (passes(given, row)) {
      entries[count++] = (entry){given, row};
    }
  }
  qsort(entries, (size_t)count, sizeof *entries, compare_entries);

  int64_t *rows = workbench_allocate(&given->bench, count, sizeof *rows);
  double *ranks = workbench_allocate(&given->bench, count, sizeof *ranks);
  int64_t *offsets = workbench_allocate(&given->bench, count + 1, sizeof *offsets);
  int64_t *sizes = workbench_allocate(&given->bench, count, sizeof *sizes);
  int64_t *rank_counts = workbench_allocate(&given->bench, count, sizeof *rank_counts);
  int64_t *key_rows = workbench_allocate(&given->bench, count, sizeof *key_rows);
  const nest_query *query = &given->query;
  nest_ranking ranking = {.rows = rows,
                          .ranks = ranks,
                          .offsets = offsets,
                          .table_rows = total,
                          .sizes = sizes,
                          .rank_counts = rank_counts,
                          .key_rows = key_rows};
  for (int64_t begin = 0, end = 1; begin < count; begin = end++) {
    int64_t size = is_ranked(given, entries[begin].row);
    for (; end < count && !compare_keys(&entries[begin], &entries[end]); end++) {
      size += is_ranked(given, entries[end].row);
    }
    rank_group(entries + begin, size, ranks + begin);
    const int64_t group = ranking.group_count;
    sizes[group] = size;
    rank_counts[group] =
        query->ties == NEST_TIES_DENSE && size > 0 ? (int64_t)ranks[begin + size - 1] : size;
    key_rows[group] = entries[begin].row;
    for (int64_t i = begin; i < begin + size && ranks[i] <= cut_of(query, size); i++) {
      rows[ranking.row_count] = entries[i].row;
      ranks[ranking.row_count++] = ranks[i];
    }
    if (ranking.row_count > offsets[group] || query->flags & NEST_WITH_EMPTY_GROUPS) {
      offsets[++ranking.group_count] = ranking.row_count;
    }
  }
  return ranking;
}

/* Deals ranks to the buckets in turn, which leaves each with its share, and then takes them in
 * order. */
static double bucket_of(int64_t rank, int64_t rank_count, int64_t buckets) {
  int64_t bucket = 0;
  for (int64_t used = 0; used < rank; bucket++) {
    used += (rank_count - bucket + buckets - 1) / buckets;
  }
  return (double)bucket;
}

double *reference_measures(scenario *given, const nest_ranking *expected, nest_measure measure) {
  double *aligned = workbench_allocate(&given->bench, expected->table_rows, sizeof *aligned);
  for (int64_t row = 0; row < expected->table_rows; row++) {
    aligned[row] = NAN;
  }
  for (int64_t group = 0; group < expected->group_count; group++) {
    const int64_t count = expected->rank_counts[group];
    for (int64_t i = expected->offsets[group]; i < expected->offsets[group + 1]; i++) {
      const double rank = expected->ranks[i];
      aligned[expected->rows[i]] = measure.kind == NEST_MEASURE_RANK ? rank
                                   : measure.kind == NEST_MEASURE_PCT
                                       ? rank / (double)count
                                       : bucket_of((int64_t)rank, count, measure.buckets);
    }
  }
  return aligned;
}

const char *ranking_difference(const nest_ranking *actual, const nest_ranking *expected) {
  if (actual->row_count != expected->row_count) {
    return "the number of rows";
  }
  if (actual->group_count != expected->group_count) {
    return "the number of groups";
  }
  for (int64_t i = 0; i < expected->row_count; i++) {
    if (actual->rows[i] != expected->rows[i]) {
      return "the rows";
    }
    if (actual->ranks[i] != expected->ranks[i]) {
      return "the ranks";
    }
  }
  for (int64_t i = 0; actual->sizes && expected->sizes && i < expected->group_count; i++) {
    if (actual->sizes[i] != expected->sizes[i] ||
        actual->rank_counts[i] != expected->rank_counts[i] ||
        actual->key_rows[i] != expected->key_rows[i]) {
      return "the sizes, rank counts or key rows";
    }
  }
  size_t bytes = (size_t)(expected->group_count + 1) * sizeof *expected->offsets;
  return memcmp(actual->offsets, expected->offsets, bytes) != 0 ? "the offsets" : NULL;
}
