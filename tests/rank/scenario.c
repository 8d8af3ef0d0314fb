#include "scenario.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
  LONGEST_TEXT = 96
};

static uint64_t choose_value(workbench *bench, recipe column, int64_t row, int64_t rows) {
  uint64_t distinct = (uint64_t)column.distinct;
  uint64_t step = (uint64_t)(row * column.distinct / rows);
  switch (column.pattern) {
  case SKEWED:
    return (uint64_t)pow((double)distinct, pow((double)random_below(bench, 1 << 20) / 0x1p20, 1.5));
  case CLUSTERED:
    return scramble(step) % distinct;
  case RISING:
    return step;
  case FALLING:
    return distinct - step;
  default:
    return random_below(bench, distinct);
  }
}

static long double make_integer(nest_type type, value_set kind, uint64_t value) {
  if (type >= NEST_BOOL) {
    return value & 1;
  }
  bool is_signed = type <= NEST_INT64;
  int unused = 64 - (8 << (type - NEST_INT8) % 4);
  uint64_t bits = is_signed ? value - 20 : value;
  if (kind == SPARSE) {
    bits = scramble(value);
  } else if (kind == EXTREME) {
    uint64_t inward = value & 1 ? value / 2 : ~(value / 2);
    bits = is_signed ? inward + ((uint64_t)1 << (63 - unused)) : inward;
  }
  return is_signed ? (long double)((int64_t)(bits << unused) >> unused)
                   : (long double)(bits << unused >> unused);
}

static long double make_float(nest_type type, value_set kind, uint64_t value) {
  static const double special[] = {0.0,      -0.0,         NAN,          -NAN,
                                   INFINITY, -INFINITY,    -DBL_MAX,     DBL_MAX,
                                   0x1p-149, DBL_TRUE_MIN, -DBL_TRUE_MIN};
  double number = (double)value / 4 - 5;
  if (kind == SPARSE) {
    number = ldexp((double)(int64_t)scramble(value), (int)(value % 9) - 64);
  } else if (kind == EXTREME) {
    number =
        value < sizeof special / sizeof *special ? special[value] : 1 + (double)value * DBL_EPSILON;
  }
  return type == NEST_FLOAT32 ? (float)number : number;
}

/* A fifth of the values of a sparse column share all but their lowest bits with one another. */
static big make_decimal(recipe column, value_set kind, uint64_t value) {
  const int64_t bytes = element_bytes(column.type);
  big number = big_of((int64_t)value - 20);
  if (kind == SPARSE) {
    uint64_t words[4];
    for (uint64_t i = 0; i < 4; i++) {
      words[i] = scramble(value % 5 == 0 && i > 0 ? i : 4 * value + i);
    }
    number = big_from_bytes(words, value % 3 ? bytes : 1 + (int64_t)(value / 3) % bytes);
  } else if (kind == EXTREME) {
    /* On both sides of where a width ends, or a back end begins to round. */
    static const int edges[] = {255, 127, 63, 31, 64, 61, 128, 192};
    number = big_of(value / 8 % 2 ? 1 : -1);
    for (int bit = 0; bit < edges[value % 8]; bit++) {
      number = big_times_plus(number, 2, 0);
    }
    number =
        big_times_plus(number, 1, value / 16 % 2 ? ~(int64_t)(value / 32) : (int64_t)value / 32);
  } else {
    for (int32_t digit = 0; digit < column.scale; digit++) {
      number = big_times_plus(number, 10, 0);
    }
  }
  return big_from_bytes(&number, bytes);
}

static nest_text_buffer make_text(value_set kind, uint64_t value, char *to) {
  int length = 0;
  if (kind == SPARSE) {
    length = snprintf(to, LONGEST_TEXT, "%" PRIx64 "-%" PRIu64, scramble(value), value);
  } else if (kind == EXTREME) {
    for (; value > 0; value = (value - 1) / 3) {
      to[length++] = "\0\x7f\xff"[(value - 1) % 3];
    }
  } else if (kind == OUTLYING) {
    length = snprintf(to, LONGEST_TEXT, "%70s%" PRIu64, "", value);
  } else {
    length = snprintf(to, LONGEST_TEXT, "id%010" PRIu64, value);
  }
  return (nest_text_buffer){to, length};
}

static const cell *make_column(scenario *made, recipe column, nest_column *laid_out) {
  workbench *bench = &made->bench;
  int64_t rows = made->query.row_count;
  cell *cells = workbench_allocate(bench, rows, sizeof *cells);
  char *texts = is_text_type(column.type) ? workbench_allocate(bench, rows, LONGEST_TEXT) : NULL;
  bool is_float = column.type == NEST_FLOAT32 || column.type == NEST_FLOAT64;
  for (int64_t row = 0; row < rows; row++) {
    uint64_t value = choose_value(bench, column, row, rows);
    cells[row].is_null = random_below(bench, 100) < (uint64_t)column.null_percent;
    if (texts) {
      cells[row].text = make_text(column.value_set, value, texts + row * LONGEST_TEXT);
    } else {
      /* A guess of the range reads a large table's last few rows. */
      bool strays =
          column.value_set == OUTLYING && (row == rows / 3 || row == rows - 2 - rows / 1000);
      value_set kind = strays ? SPARSE : column.value_set;
      if (is_decimal_type(column.type)) {
        cells[row].unscaled = make_decimal(column, kind, value + strays);
      } else {
        cells[row].number =
            (is_float ? make_float : make_integer)(column.type, kind, value + strays);
      }
    }
  }
  *laid_out = lay_out(bench, column.type, cells, rows, column.form);
  set_scale(laid_out, column.scale);
  return cells;
}

void start_scenario(scenario *made, uint64_t seed, int64_t rows) {
  *made = (scenario){.bench.state = scramble(seed), .query = NEST_QUERY_INIT};
  made->query.row_count = rows;
  made->query.keys = made->keys;
  made->query.order = made->order;
  made->query.filters = made->filters;
}

void add_key(scenario *made, recipe column) {
  size_t number = made->query.key_count++;
  made->key_cells[number] = make_column(made, column, &made->keys[number]);
}

void add_order(scenario *made, recipe column, nest_direction direction) {
  size_t number = made->query.order_count++;
  made->order_cells[number] = make_column(made, column, &made->order[number].column);
  made->order[number].direction = direction;
}

static nest_scalar number_near(workbench *bench, long double number) {
  number += one_in(bench, 4) ? 0.5L * (long double)random_below(bench, 5) - 1 : 0;
  if (number >= 0 && number <= UINT64_MAX && one_in(bench, 3)) {
    return (nest_scalar){.type = NEST_UINT64, .uint64 = (uint64_t)number};
  }
  if (number >= INT64_MIN && number <= INT64_MAX && one_in(bench, 2)) {
    return (nest_scalar){.type = NEST_INT64, .int64 = (int64_t)number};
  }
  return (nest_scalar){.type = NEST_FLOAT64, .float64 = (double)number};
}

static nest_scalar decimal_near(workbench *bench, const numeral *number, nest_type type,
                                int32_t scale) {
  big *unscaled = workbench_allocate(bench, 1, sizeof *unscaled);
  int64_t step = one_in(bench, 2) ? (int64_t)random_below(bench, 3) - 1 : 0;
  *unscaled = big_times_plus(numeral_unscaled(number, scale), 1, step);
  return (nest_scalar){.type = type, .decimal = {unscaled, scale}};
}

nest_scalar constant_near(workbench *bench, const nest_column *column, const cell *value,
                          nest_type type) {
  const nest_column *values = values_of(column);
  numeral exact = is_decimal_type(values->type)
                      ? numeral_of_decimal(value->unscaled, values->scale)
                      : numeral_of_number(isfinite(value->number) ? value->number : 0);
  if (is_decimal_type(type)) {
    /* With as many digits as the type holds, or with about the column's scale. */
    int64_t scale = one_in(bench, 2) ? element_bytes(type) * 12 / 5 - exact.exponent
                                     : (int64_t)values->scale + (int64_t)random_below(bench, 5) - 2;
    return decimal_near(bench, &exact, type, (int32_t)scale);
  }
  long double number = is_decimal_type(values->type) ? numeral_nearest(&exact) : value->number;
  int step = one_in(bench, 2) ? (int)random_below(bench, 3) - 1 : 0;
  if (type == NEST_FLOAT64) {
    double nearest = (double)number;
    return (nest_scalar){type, .float64 = step ? nextafter(nearest, step * HUGE_VAL) : nearest};
  }
  number = isnan(number) ? 0 : number + step;
  if (type == NEST_UINT64) {
    return (nest_scalar){type, .uint64 = (uint64_t)fminl(fmaxl(number, 0), UINT64_MAX)};
  }
  return (nest_scalar){type, .int64 = (int64_t)fminl(fmaxl(number, INT64_MIN), INT64_MAX)};
}

static nest_scalar random_constant(scenario *made, const nest_column *column, const cell *cells) {
  const nest_type type = values_of(column)->type;
  cell near = {.text = {"", 0}};
  if (made->query.row_count > 0) {
    near = cells[random_below(&made->bench, (uint64_t)made->query.row_count)];
  }
  if (is_text_type(type)) {
    return (nest_scalar){.type = NEST_TEXT, .text = near.text};
  }
  if (is_decimal_type(type)) {
    return constant_near(&made->bench, column, &near, one_in(&made->bench, 4) ? NEST_INT64 : type);
  }
  return number_near(&made->bench, near.number);
}

void add_filter(scenario *made, recipe column, nest_comparison comparison) {
  size_t number = made->query.filter_count++;
  nest_filter *filter = &made->filters[number];
  if (comparison == NEST_IS_TRUE) {
    column.type = column.type % 2 ? NEST_BOOL : NEST_BIT;
    column.scale = 0;
  }
  const cell *cells = make_column(made, column, &filter->column);
  made->filter_cells[number] = cells;
  filter->comparison = comparison;
  if (comparison <= NEST_GREATER_EQUAL) {
    filter->value = random_constant(made, &filter->column, cells);
  } else if (comparison <= NEST_NOT_IN) {
    const int64_t count = (int64_t)random_below(&made->bench, 10);
    nest_scalar *members = workbench_allocate(&made->bench, count, sizeof *members);
    for (int64_t i = 0; i < count; i++) {
      members[i] = random_constant(made, &filter->column, cells);
    }
    filter->value.set = (nest_set){members, count};
  }
}

/* Each order of magnitude up to `most` is as likely as the others. */
static int64_t random_size(workbench *bench, int64_t most) {
  return (int64_t)pow((double)most + 2, (double)random_below(bench, 1000) / 1000);
}

static recipe random_recipe(workbench *bench, int64_t most_distinct) {
  static const int null_percents[] = {0, 0, 0, 0, 0, 0, 1, 10, 10, 60, 100};
  recipe column = {.type = (nest_type)(NEST_INT8 + random_below(bench, NEST_DECIMAL256))};
  if (one_in(bench, 3)) {
    column.type = one_in(bench, 2) ? NEST_INT64 : NEST_FLOAT64;
  }
  if (is_decimal_type(column.type)) {
    static const int32_t scales[] = {0, 0, 2, 18, 30, -3};
    column.scale = scales[random_below(bench, sizeof scales / sizeof *scales)];
  }
  column.distinct = random_size(bench, most_distinct);
  column.pattern = one_in(bench, 3) ? UNIFORM : (pattern)random_below(bench, PATTERN_COUNT);
  column.value_set = (value_set)random_below(bench, VALUE_SET_COUNT);
  column.null_percent = null_percents[random_below(bench, sizeof null_percents / sizeof(int))];
  column.form = one_in(bench, 2) ? 0 : (unsigned)random_below(bench, FORM_ANY + 1);
  return column;
}

void random_scenario(scenario *made, uint64_t seed, int64_t rows) {
  static const int column_counts[] = {0, 1, 1, 1, 1, 1, 2, 2, 3};
  static const int filter_counts[] = {0, 0, 0, 0, 0, 1, 1, 1, 2};
  start_scenario(made, seed, rows);
  workbench *bench = &made->bench;
  int key_count = column_counts[random_below(bench, 9)];
  for (int i = 0; i < key_count; i++) {
    add_key(made, random_recipe(bench, rows / key_count));
  }
  for (int left = column_counts[random_below(bench, 9)]; left > 0; left--) {
    recipe column = random_recipe(bench, 100 * rows);
    add_order(made, column, (nest_direction)random_below(bench, 2));
  }
  for (int left = filter_counts[random_below(bench, 9)]; left > 0; left--) {
    recipe column = random_recipe(bench, rows);
    add_filter(made, column, (nest_comparison)random_below(bench, NEST_IS_TRUE + 1));
  }
  if (!one_in(bench, 5)) {
    made->query.k = random_size(bench, one_in(bench, 4) ? rows : 20);
  }
  made->query.ties = one_in(bench, 3) ? NEST_TIES_FIRST : (nest_ties)random_below(bench, 6);
  made->query.missing = (nest_missing)random_below(bench, 3);
}

void add_sizes(scenario *made) {
  workbench *bench = &made->bench;
  made->query.flags = random_below(bench, 4);
  if (made->query.flags == 0 || one_in(bench, 3)) {
    made->query.fraction = (double)(1 + random_below(bench, 100)) / 100;
  }
  made->query.k = one_in(bench, 2) ? made->query.k : one_in(bench, 8) ? 0 : NEST_ALL;
}
