#include "program.h"

#include <stdio.h>

static void expect_earliest_first(const char *cells, const char *rows) {
  expect_rows(column_of(',', cells), "--asc v", rows);
}

Test(dates, spellings_of_one_moment) {
  static const char *const SPELLINGS[] = {"2024-01-31 13:30",
                                          "2024/1/31T13:30:00.000",
                                          "2024.01.31 13:30:00",
                                          "31/01/2024 13:30",
                                          "1/31/24 1:30 PM",
                                          "31.01.2024, 13:30",
                                          "31-Jan-24 1:30pm",
                                          "31JAN2024 13:30",
                                          "Wednesday, January 31st, 2024 at 1:30 p.m.",
                                          "Wed, 31 Jan 2024 14:30:00 +0100",
                                          "Wed Jan 31 08:30:00 EST 2024",
                                          "2024-02-01T00:00:00+10:30",
                                          "2024-01-31T13:30:00Z",
                                          "2024年1月31日 13:30"};
  for (size_t i = 0; i < sizeof SPELLINGS / sizeof *SPELLINGS; i++) {
    char cells[128];
    snprintf(cells, sizeof cells, "%s|2024-01-31", SPELLINGS[i]);
    expect_rows(column_of(',', cells), "--where 'v = 2024-01-31T13:30'", "a");
  }
}

Test(dates, order) {
  expect_earliest_first("2024-10-01|2024-9-30|2024-02-29|9999-12-31|0001-01-01|NA", "ecbad");
  expect_earliest_first("Feb 2024|Dec 2023|Apr 2024", "bac");
  expect_earliest_first("Feb-24|Dec-99", "ba");
  expect_earliest_first("2024-10|2024-9|11/2023", "cba");
  expect_earliest_first("2024-01-01T01:00+02:00|2023-12-31T23:30Z", "ab");
  expect_earliest_first("2024-01-01 00:00:00.000000002|2024-01-01 00:00:00.000000001|2023-12-31",
                        "cba");
  expect_rows(column_of(',', "10/1/2024|9/30/2024|09/30/2024"), "--by v -k 1", "ba");
}

Test(dates, times_and_durations) {
  expect_earliest_first("1:00 PM|12:15 AM|12:30 PM|9:05 AM", "bdca");
  expect_earliest_first("10:00|9:05:30|9:05", "cba");
  expect_earliest_first("1:02:03|59:30|9:05", "cba");
  expect_earliest_first("1:23.456|1:23.4|10:01.0", "bac");
  expect_rows(column_of(',', "10:00:00|9:05:00"), "--where 'v < 9:30'", "b");
}

Test(dates, the_whole_column_settles_day_and_month) {
  expect_earliest_first("01/02/2024|02/01/2024|13/01/2024", "bca");
  expect_earliest_first("01/02/2024|02/01/2024|01/13/2024", "acb");
  expect_earliest_first("01.02.2024|02.01.2024", "ba");
  expect_earliest_first("01/03/2024|01/02/2024|01/04/2023", "cba");
  const char *ambiguous = "01/02/2024|02/01/2024";
  expect_refusal(column_of(',', ambiguous), "--asc v", 1, "--dates dmy");
  expect_refusal(column_of(',', ambiguous), "--by v", 1, "line 2");
  expect_rows(column_of(',', ambiguous), "--asc v --dates dmy", "ba");
  expect_rows(column_of(',', ambiguous), "--asc v --dates mdy", "ab");
  expect_refusal(column_of(',', "01/03/2024|01/02/2024"), "--where 'v > 2024-02-01'", 1, "--dates");
  expect_refusal(column_of(',', "24-01-15|23-02-16"), "--asc v", 1, "--dates ymd");
  expect_rows(column_of(',', "24-01-15|23-02-16"), "--asc v --dates ymd", "ba");
  expect_refusal(column_of(',', "13/01/2024|01/13/2024"), "--asc v", 1, "day and month");
  expect_refusal(column_of(',', "13/01/2024"), "--asc v --dates mdy", 1, "goes against --dates");
}

Test(dates, filter_values) {
  expect_rows(column_of(',', "13/01/2024|03/02/2024"), "--where 'v > 01/02/2024'", "b");
  expect_rows(column_of(',', "2024-01-13|2024-02-03"), "--where 'v > 31/01/2024'", "b");
  expect_rows(column_of(',', "2024-01-13|2024-02-03"), "--where 'v > 01/02/2024' --dates dmy", "b");
  expect_refusal(column_of(',', "2024-01-13"), "--where 'v > 01/02/2024'", 2, "ambiguous");
  expect_refusal(column_of(',', "2024-01-13"), "--where 'v > 2023'", 2, "holds dates");
}

Test(dates, assumptions_are_noted) {
  expect_note(column_of(',', "2024-01-13 09:00"), "--where 'v <= 2024-01-13'", "first moment");
  expect_note(column_of(',', "2024-01-13T09:00+01"), "--where 'v >= 2024-01-13'", "as UTC");
  expect_note(column_of(',', "2024-01-13T09:00+01|2024-01-13T09:00"), "--asc v", "line 3");
  expect_note(column_of(',', "31/01/24"), "--asc v", "with the day first");
  expect_note(column_of(',', "59:30|1:02:03"), "--asc v", "minutes and seconds");
  cr_expect_str_empty(run_on(column_of(',', "2024-01-13"), "--where 'v <= 2024-01-13'").messages);
}

Test(dates, a_stray_cell_is_reported_with_its_line) {
  expect_refusal(column_of(',', "2023-02-28|2023-02-29|2023-03-01"), "--desc v", 1,
                 "line 3: '2023-02-29'");
  expect_refusal(column_of(',', "2023-02-28|2023-03-01|soon"), "--desc v", 1, "not a date");
}
