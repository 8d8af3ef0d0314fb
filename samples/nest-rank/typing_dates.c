/* Settles which field of a column of dates is the day, and how fine its times are. */
#include "typing.h"

enum date_trait {
  NEEDS_ORDER = ORDER_UNKNOWN,
  NOT_DMY = ORDER_DMY,
  NOT_MDY = ORDER_MDY,
  NOT_YMD = ORDER_YMD,
  HAS_OWN_ORDER,
  OTHER_FIRST_FIELD,
  OTHER_SECOND_FIELD,
  NOT_DOTTED,
  DASHED,
  SHORT_YEAR,
  ZONED,
  NOT_ZONED,
  FINER_THAN_MICROSECONDS,
  MINUTES_FIRST,
  SHORT_CLOCK,
  LONG_CLOCK
};

static uint32_t classify_order(const date *value, const date *first) {
  return trait_if(true, NEEDS_ORDER) | trait_if(!date_fits(value, ORDER_DMY), NOT_DMY) |
         trait_if(!date_fits(value, ORDER_MDY), NOT_MDY) |
         trait_if(!date_fits(value, ORDER_YMD), NOT_YMD) |
         trait_if(value->fields[0] != first->fields[0], OTHER_FIRST_FIELD) |
         trait_if(value->fields[1] != first->fields[1], OTHER_SECOND_FIELD) |
         trait_if(value->mark != '.', NOT_DOTTED) | trait_if(value->mark == '-', DASHED);
}

static uint32_t classify_date(span text, const void *first) {
  date value;
  date_parse(text, &value);
  return (value.needs_order ? classify_order(&value, first) : trait_if(true, HAS_OWN_ORDER)) |
         trait_if(value.short_year, SHORT_YEAR) |
         trait_if(true, value.has_zone ? ZONED : NOT_ZONED) |
         trait_if(value.nanoseconds % 1000 != 0, FINER_THAN_MICROSECONDS) |
         trait_if(value.minutes_first, MINUTES_FIRST) |
         trait_if(true, value.short_clock ? SHORT_CLOCK : LONG_CLOCK);
}

static outcome refuse_ambiguity(const source *from, const census *dates, bool year_first_too) {
  span example = dates->first[NEEDS_ORDER];
  report_failure(from->team->report,
                 "line %zu: the date '%s' is ambiguous, and no other in column '%s' shows which "
                 "field is the day. Give --dates dmy (day first) or --dates mdy (month first)%s, "
                 "or --text COL if these are not dates",
                 source_line(from, example), excerpt_of(example).text, from->name.text,
                 year_first_too ? " or --dates ymd (year first)" : "");
  return OUTCOME_FAILED;
}

static outcome check_given_order(const source *from, const census *dates, date_order order) {
  if (!dates->count[order]) {
    return OUTCOME_DONE;
  }
  span stray = dates->first[order];
  report_failure(from->team->report, "line %zu: '%s' in column '%s' goes against --dates",
                 source_line(from, stray), excerpt_of(stray).text, from->name.text);
  return OUTCOME_FAILED;
}

/* Of the orders that fit every cell, custom rules out month first with dots, and year first
 * without dashes. */
static outcome settle_order(const source *from, const census *dates, date_order *order) {
  const size_t *count = dates->count;
  *order = from->settings->dates;
  if (*order) {
    return check_given_order(from, dates, *order);
  }
  bool day_first = !count[NOT_DMY];
  bool month_first = !count[NOT_MDY] && (count[NOT_DOTTED] || !day_first);
  bool year_first = !count[NOT_YMD] && (count[DASHED] || (!day_first && !month_first));
  int choices = day_first + month_first + year_first;
  if (choices == 0) {
    bool mostly_day_first = count[NOT_DMY] <= count[NOT_MDY];
    return refuse_mixture(from, dates->first[mostly_day_first ? NOT_DMY : NOT_MDY],
                          dates->first[mostly_day_first ? NOT_MDY : NOT_DMY],
                          "the order of day and month");
  }
  *order = day_first ? ORDER_DMY : month_first ? ORDER_MDY : ORDER_YMD;
  /* If one of the two fields never changes, both readings put the dates in the same order. */
  bool same_order = !year_first && !count[HAS_OWN_ORDER] &&
                    (!count[OTHER_FIRST_FIELD] || !count[OTHER_SECOND_FIELD]);
  return choices == 1 || (same_order && from->use->role != ROLE_FILTER)
             ? OUTCOME_DONE
             : refuse_ambiguity(from, dates, year_first);
}

static void note_assumptions(const source *from, const census *dates, date_order order) {
  static const char *const FIRST_FIELDS[] = {"", ", with the day first", ", with the month first",
                                             ", with the year first"};
  reporter *report = from->team->report;
  const size_t *count = dates->count;
  if (count[SHORT_YEAR]) {
    report_note(report, "in column '%s', dates such as '%s' are read as of 1969 to 2068%s",
                from->name.text, excerpt_of(dates->first[SHORT_YEAR]).text, FIRST_FIELDS[order]);
  }
  if (count[ZONED] && count[NOT_ZONED]) {
    report_note(report, "in column '%s', times with no zone, as on line %zu, are read as UTC",
                from->name.text, source_line(from, dates->first[NOT_ZONED]));
  }
  if (count[SHORT_CLOCK] && count[LONG_CLOCK]) {
    report_note(report, "in column '%s', times such as '%s' are read as %s", from->name.text,
                excerpt_of(dates->first[SHORT_CLOCK]).text,
                count[MINUTES_FIRST] ? "minutes and seconds" : "hours and minutes");
  }
}

outcome read_dates(const source *from, span first, column *result) {
  date model;
  date_parse(first, &model);
  census dates = source_census(from, classify_date, &model);
  bool fine = dates.count[FINER_THAN_MICROSECONDS] || has_fine_operand(from);
  notation written = {.form = fine ? FORM_FINE_DATE : FORM_DATE,
                      .has_calendar = model.has_calendar,
                      .has_zone = dates.count[ZONED] > 0,
                      .dates.minutes_first = dates.count[MINUTES_FIRST] > 0};
  outcome end =
      dates.count[NEEDS_ORDER] ? settle_order(from, &dates, &written.dates.order) : OUTCOME_DONE;
  if (end != OUTCOME_DONE) {
    return end;
  }
  note_assumptions(from, &dates, written.dates.order);
  return source_convert(from, written, result);
}
