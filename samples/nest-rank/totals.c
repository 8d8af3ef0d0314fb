/* A spreadsheet's last row often sums the others, and would win every ranking. */
#include "input.h"
#include "skim.h"
#include "table.h"

#include <math.h>

enum {
  MOST_COLUMNS_TRIED = 8
};

static bool is_labelled_total(const dialect *format, const char *row) {
  static const char *const LABELS[] = {"total",  "totals", "grand total", "sum",  "summe",
                                       "gesamt", "totale", "totaal",      "合计", "合計"};
  cell next;
  for (const char *at = row; cell_next(format, &at, &next);) {
    span label = span_trim(next.text);
    span_take_last(&label, ":");
    if (span_is_one_of(label, LABELS, COUNT_OF(LABELS))) {
      return true;
    }
  }
  return false;
}

static bool read_amount(const table *rows, size_t row, size_t column, number *amount) {
  cell found = cell_find(&rows->shape.format, table_row(rows, row), column);
  return number_parse_either(span_trim(found.text), rows->shape.usual_mark, amount);
}

/* Each cell may have been rounded for display, and the errors mostly cancel. */
static bool adds_up(const table *rows, size_t column, const number *total) {
  double sum = 0;
  for (size_t row = 0; row + 1 < rows->row_count; row++) {
    number amount;
    sum += read_amount(rows, row, column, &amount) ? number_to_real(&amount) : 0;
  }
  double rounding = total->fraction_digits == 0
                        ? 0
                        : pow(10, -total->fraction_digits) * sqrt((double)rows->row_count);
  return sum != 0 && fabs(sum - number_to_real(total)) <= rounding + 1e-9 * fabs(sum);
}

static bool last_row_adds_up(const table *rows) {
  int tried = 0;
  for (size_t column = 0; column < rows->shape.header.extent && tried < MOST_COLUMNS_TRIED;
       column++) {
    number total;
    if (read_amount(rows, rows->row_count - 1, column, &total)) {
      if (adds_up(rows, column, &total)) {
        return true;
      }
      tried++;
    }
  }
  return false;
}

void table_drop_totals(table *rows, reporter *report) {
  const char *last = rows->row_count < 2 ? NULL : table_row(rows, rows->row_count - 1);
  if (!last || !is_labelled_total(&rows->shape.format, last)) {
    return;
  }
  size_t line = line_of(rows->shape.format.text, last);
  if (!last_row_adds_up(rows)) {
    report_note(report,
                "line %zu looks like a total, but is not the sum of the rows, so it counts as one",
                line);
    return;
  }
  report_note(report, "line %zu is the total of the rows above it, and is left out", line);
  rows->row_count--;
  for (chunk *part = rows->chunks; part < rows->chunks + rows->chunk_count; part++) {
    if (part->first_row > rows->row_count) {
      part->first_row--;
    } else if (part->first_row + part->row_count > rows->row_count) {
      part->row_count--;
    }
  }
}
