#include "typing.h"

bool serves_as_label(const source *from) {
  const request *use = from->use;
  return use->role == ROLE_KEY || (use->role == ROLE_FILTER && (use->comparison == NEST_EQUAL ||
                                                                use->comparison == NEST_NOT_EQUAL));
}

outcome refuse_mixture(const source *from, span text, span other, const char *difference) {
  if (serves_as_label(from)) {
    return OUTCOME_MISFIT;
  }
  report_failure(from->team->report,
                 "line %zu: in column '%s', '%s' and the '%s' of line %zu differ in %s. Mend one, "
                 "or give --text '%s' to compare the column as text",
                 source_line(from, text), from->name.text, excerpt_of(text).text,
                 excerpt_of(other).text, source_line(from, other), difference, from->name.text);
  return OUTCOME_FAILED;
}

bool has_fine_operand(const source *from) {
  number amount;
  date moment;
  int64_t integer;
  span value = from->use->value;
  if (from->use->role != ROLE_FILTER) {
    return false;
  }
  if (number_parse_either(value, DECIMAL_POINT, &amount)) {
    return number_is_huge(&amount) && !number_to_integer(&amount, &integer);
  }
  return date_parse(value, &moment) && moment.nanoseconds % 1000 != 0;
}

/* Each kind's trait is followed by that of not being of the kind. */
typedef enum kind {
  KIND_NUMBER = 0,
  KIND_DATE = 2,
  KIND_TIME = 4,
  KIND_TEXT = 6
} kind;

static kind kind_of(span text) {
  number amount;
  date moment;
  if (number_parse_either(text, DECIMAL_POINT, &amount)) {
    return KIND_NUMBER;
  }
  if (date_parse(text, &moment)) {
    return moment.has_calendar ? KIND_DATE : KIND_TIME;
  }
  return KIND_TEXT;
}

static uint32_t classify_kind(span text, const void *unused) {
  (void)unused;
  kind found = kind_of(text);
  uint32_t traits = 0;
  for (kind each = KIND_NUMBER; each < KIND_TEXT; each += 2) {
    traits |= 1U << (each + (each != found));
  }
  return traits;
}

static const char *name_of(kind which) {
  return which == KIND_NUMBER ? "number" : which == KIND_DATE ? "date" : "time";
}

/* The mark of a number such as 1.234, if it can be told without a look at the whole column. */
static decimal_mark evident_mark(const source *from) {
  const layout *shape = &from->rows->shape;
  if (from->settings->decimal || shape->usual_mark) {
    return from->settings->decimal ? from->settings->decimal : shape->usual_mark;
  }
  return shape->format.separator == ';' ? DECIMAL_UNKNOWN : DECIMAL_POINT;
}

/* Most columns are plain, and then one pass both proves the type and converts. */
static outcome read_plain(const source *from, span first, column *result) {
  date moment;
  bool label = serves_as_label(from);
  if (has_fine_operand(from)) {
    return OUTCOME_MISFIT;
  }
  if (date_parse(first, &moment)) {
    notation dates = {
        .form = FORM_PLAIN_DATE, .has_calendar = moment.has_calendar, .has_zone = moment.has_zone};
    return source_convert(from, dates, result);
  }
  if (kind_of(first) != KIND_NUMBER) {
    return source_convert(from, (notation){.form = FORM_BOOLEAN}, result);
  }
  notation numbers = {
      .form = FORM_PLAIN_INTEGER, .mark = evident_mark(from), .leading_zeros = !label};
  outcome end = source_convert(from, numbers, result);
  numbers.form = FORM_PLAIN_REAL;
  return end == OUTCOME_MISFIT && !label && numbers.mark ? source_convert(from, numbers, result)
                                                         : end;
}

static outcome refuse_stray(const source *from, kind usual, span stray, size_t strays) {
  char others[48] = "";
  if (strays > 1) {
    snprintf(others, sizeof others, " (nor are %zu more cells)", strays - 1);
  }
  excerpt shown = excerpt_of(stray);
  report_failure(from->team->report,
                 "line %zu: '%s' in column '%s' is not a %s%s. Mend it, or give --na '%s' if it "
                 "means no value, or --text '%s' to compare the column as text",
                 source_line(from, stray), shown.text, from->name.text, name_of(usual), others,
                 shown.text, from->name.text);
  return OUTCOME_FAILED;
}

static uint32_t classify_as_word(span text, const void *wanted) {
  return trait_if(span_equals(text, *(const span *)wanted), 0);
}

/* Whether the cells of another kind are no more than half, or all the same word. */
static bool others_are_stray(const source *from, const census *kinds, kind usual) {
  size_t others = kinds->count[usual + 1];
  return kinds->count[usual] >= others ||
         (kinds->count[usual] > 0 &&
          source_census(from, classify_as_word, &kinds->first[usual + 1]).count[0] == others);
}

static outcome read_by_census(const source *from, span first, column *result) {
  if (serves_as_label(from) && kind_of(first) == KIND_TEXT) {
    return OUTCOME_MISFIT;
  }
  census kinds = source_census(from, classify_kind, NULL);
  for (kind each = KIND_NUMBER; each < KIND_TEXT; each += 2) {
    size_t strays = kinds.count[each + 1];
    if (strays == 0) {
      return each == KIND_NUMBER ? read_numbers(from, first, result)
                                 : read_dates(from, first, result);
    }
    if (!serves_as_label(from) && others_are_stray(from, &kinds, each)) {
      return refuse_stray(from, each, kinds.first[each + 1], strays);
    }
  }
  return OUTCOME_MISFIT;
}

/* With no values to go by, NA is missing where a number is looked for, and otherwise text. */
static outcome read_valueless(const source *from, column *result) {
  kind wanted = from->use->role == ROLE_FILTER  ? kind_of(from->use->value)
                : from->use->role == ROLE_ORDER ? KIND_NUMBER
                                                : KIND_TEXT;
  if (wanted == KIND_TEXT) {
    return OUTCOME_MISFIT;
  }
  return source_convert(from, (notation){.form = FORM_NOTHING}, result);
}

/* Text is a safe reading, unless the user evidently expects another order. */
static bool accept_as_text(const source *from, span first) {
  const request *use = from->use;
  if (use->role == ROLE_ORDER) {
    report_note(from->team->report, "column '%s', with cells such as '%s', is ordered as text",
                from->name.text, excerpt_of(first).text);
  }
  kind wanted = use->role == ROLE_FILTER ? kind_of(use->value) : KIND_TEXT;
  if (wanted == KIND_TEXT) {
    return true;
  }
  if (serves_as_label(from)) {
    report_note(from->team->report,
                "column '%s' is not all %ss of one kind, so it is compared with '%s' as text",
                from->name.text, name_of(wanted), excerpt_of(use->value).text);
    return true;
  }
  census kinds = source_census(from, classify_kind, NULL);
  refuse_stray(from, wanted, kinds.first[wanted + 1], kinds.count[wanted + 1]);
  return false;
}

bool column_read(const source *from, bool as_text, column *result) {
  if (!as_text) {
    span first = source_first_value(from);
    outcome end =
        span_is_empty(first) ? read_valueless(from, result) : read_plain(from, first, result);
    if (end == OUTCOME_MISFIT && !span_is_empty(first)) {
      end = read_by_census(from, first, result);
    }
    if (end != OUTCOME_MISFIT) {
      return end == OUTCOME_DONE;
    }
    if (!accept_as_text(from, first)) {
      return false;
    }
  }
  return source_convert(from, (notation){.form = FORM_TEXT}, result) == OUTCOME_DONE;
}
