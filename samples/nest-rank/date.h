/* Dates and times as people write them: 2024-01-31T13:30Z, 31/01/24, Jan 31, 2024, 1:30 PM. */
#ifndef NEST_RANK_DATE_H
#define NEST_RANK_DATE_H

#include "text.h"

typedef enum date_order {
  ORDER_UNKNOWN,
  ORDER_DMY,
  ORDER_MDY,
  ORDER_YMD
} date_order;

/* What the text says, before anything is assumed. */
typedef struct date {
  bool has_calendar; /* Otherwise it is a time of day, or a duration. */
  bool needs_order;  /* `fields` are as written. Otherwise they are year, month and day. */
  bool short_year;
  bool has_zone;
  bool short_clock;   /* A time alone with two fields: hours and minutes, or minutes and seconds. */
  bool minutes_first; /* A short clock that is no time of day, such as 59:30 or 1:23.4. */
  char mark;          /* What follows the first field. */
  int fields[3];
  int64_t seconds; /* Since midnight, less the zone's offset. */
  int32_t nanoseconds;
} date;

typedef struct date_style {
  date_order order;
  bool minutes_first; /* How to read a short clock. */
} date_style;

bool date_parse(span text, date *result);

/* The whole seconds from a fixed day. Fails if the calendar has no such date. */
bool date_to_seconds(const date *value, date_style style, int64_t *seconds);

/* Whether the calendar has this date when its fields are read in `order`. */
bool date_fits(const date *value, date_order order);

#endif
