#include "program.h"

static void expect_ascending(char separator, const char *cells, const char *rows) {
  expect_rows(column_of(separator, cells), "--asc v", rows);
}

Test(numbers, spellings) {
  expect_ascending(',', "10|9|-1e2|+.5|inf|-Infinity| 3. ", "fcdgbae");
  expect_ascending(',', "1,234.5|999|12,34,567|1,000", "bdac");
  expect_ascending(';', "1.234,5|999|2,5|1.000", "cbda");
  expect_ascending(';', "1\u00a0234,5|1 000|1'100|9", "dbca");
  expect_ascending(',', "(5)|\u22127|6-|1|($4.50)", "bcaed");
  expect_ascending(',', "$1,200|-$5|$ 30|7|$(9)", "ebdca");
  expect_ascending(';', "10,5 €|9 €|- €", "cba");
  expect_ascending(',', " $ 1.00 | $ -   | $ (1.00)", "cba");
  expect_ascending(',', "CHF 10|CHF 9", "ba");
  expect_ascending(',', "10%|9.5 %|0", "cba");
  expect_ascending(',', "10 kg|9kg", "ba");
}

Test(numbers, missing_values) {
  expect_ascending(',', "2|NA|n/a|NaN|null|None|-|#N/A|#DIV/0!|..|\\N|?| |1", "na");
  expect_ascending(',', "NA|", "");
  expect_rows(column_of(',', "2|-999|secret|1"), "--asc v --na -999 --na secret", "da");
  expect_rows(column_of(',', "NA|2||1"), "--by v -k 1", "dba");
}

Test(numbers, decimal_mark_comes_from_the_column_or_else_the_file) {
  expect_ascending(',', "1.234|5", "ab");
  expect_ascending(',', "1,234|5", "ba");
  expect_ascending(';', "1,234|5|0,5", "cab");
  expect_ascending(';', "2.345|1.234", "ba");
  expect_rows("r;v;w\na;1.234;0,5\nb;5;1\n", "--asc v", "ba");
  expect_rows("r;v;w\na;1.234;0.5\nb;5;1\n", "--asc v", "ab");
  expect_refusal(column_of(';', "5|1.234"), "--asc v", 1, "line 3: '1.234'");
  expect_refusal(column_of('\t', "5|1,234"), "--asc v", 1, "--decimal");
  expect_refusal(column_of(';', "2.345|1.234"), "--where 'v > 2'", 1, "--decimal");
  expect_rows(column_of(';', "5|1.234"), "--asc v --decimal point", "ba");
  expect_rows(column_of(';', "5|1.234"), "--asc v --decimal comma", "ab");
  expect_refusal(column_of(';', "1.5|2.5|3,5"), "--asc v", 1, "line 4");
  expect_refusal(column_of(';', "1,5"), "--asc v --decimal point", 1, "goes against --decimal");
}

Test(numbers, filter_values) {
  expect_rows(column_of(';', "1,4|1,6"), "--where 'v > 1.5'", "b");
  expect_rows(column_of(';', "1,4|1,6"), "--where 'v > 1,500'", "b");
  expect_refusal(column_of(';', "1,4|1,6"), "--where 'v > 1.500'", 2, "ambiguous");
  expect_rows(column_of(',', "4%|6%"), "--where 'v > 5%' --where 'v < 7'", "b");
  expect_note(column_of(',', "4%|6%"), "--where 'v > 0.05'", "0.05%");
  expect_refusal(column_of(',', "0.04|0.06"), "--where 'v > 5%'", 2, "units differ");
  expect_rows(column_of(',', "1.50|1.5|2"), "--where 'v = 1.5'", "ab");
  expect_rows(column_of(',', "NA|"), "--where 'v != 1'", "");
}

Test(numbers, long_integers_stay_exact) {
  expect_ascending(',', "9007199254740993|9007199254740992", "ba");
  expect_ascending(',', "9223372036854775807|9223372036854775806|-9223372036854775808", "cba");
  expect_ascending(',', "9007199254740993|0.5|9007199254740992|-0.25|-0.2|1e30|0|-inf", "hdegbcaf");
  expect_ascending(',', "18446744073709551617|18446744073709551616|-18446744073709551617|-3",
                   "cdba");
  expect_rows(column_of(',', "9007199254740993|9007199254740992|0.5"),
              "--where 'v = 9007199254740993'", "a");
  expect_rows(column_of(',', "-9223372036854775808"), "--where 'v > -9223372036854775809'", "a");
}

Test(numbers, keys_are_in_numeric_order_and_codes_stay_distinct) {
  expect_rows(column_of(',', "10|9|-1"), "--by v", "cba");
  expect_rows(column_of(',', "10|1|01|01.10|1.1|2|01"), "--by v -k 1", "cbdefa");
  expect_rows(column_of(',', "1.10|1.1|1.10"), "--by v -k 1", "ba");
  expect_rows(column_of(',', "02|01|02"), "--by v -k 1", "ba");
  expect_rows(column_of(',', "12|12.0|-0.0|0.0"), "--by v -k 1", "ca");
  expect_rows(column_of(',', "12B|12A|12|A7"), "--by v -k 1", "cbad");
  expect_rows(column_of(',', "01|1|NA"), "--where 'v = 01'", "a");
  expect_rows(column_of(',', "01|1|NA"), "--where 'v != 01'", "b");
  expect_rows(column_of(',', "01|02"), "--where 'v = 1'", "a");
  expect_rows(column_of(',', "12|13|A7"), "--where 'v = A7'", "c");
  expect_note(column_of(',', "12|12.0|A7"), "--where 'v = 12'", "with '12' as text");
}

Test(numbers, a_stray_cell_is_reported_with_its_line) {
  expect_refusal(column_of(',', "10|9|many|8"), "--desc v", 1, "line 4: 'many'");
  expect_refusal(column_of(',', "many|9"), "--where 'v > 1'", 1, "line 2: 'many'");
  expect_refusal(column_of(',', "10|<5|<5|9|<5"), "--desc v", 1, "line 3: '<5'");
  expect_refusal(column_of(',', "10|9|1.2M"), "--desc v", 1, "line 4");
  expect_refusal(column_of(',', "10%|9%|0.5"), "--desc v", 1, "line 4");
  expect_refusal(column_of(',', "$10|€9"), "--desc v", 1, "currency");
  expect_refusal(column_of(',', "1|2|1,23,4"), "--desc v", 1, "line 4");
  expect_refusal(column_of(',', "low|high|7"), "--where 'v > 5'", 1, "--text");
  expect_rows(column_of(',', "10|9|many"), "--asc v --text v", "abc");
  expect_ascending(',', "Up|1984|Jaws", "bca");
  expect_note(column_of(',', "Up|1984|Jaws"), "--asc v", "ordered as text");
}
