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

Test(numbers, padded_cells_keep_their_rows_among_plain_and_missing_ones) {
  expect_ascending(',', "4.5| 2.5|-|7.|1.5 |.|6.25| -3.5 |.5", "hiebagd");
  expect_ascending(',', "40| 20|-|70|10 |NA| -30 ", "gebad");
  expect_rows(column_of(',', "4.5| 2.5|-999.0|1.5 "), "--asc v --na -999", "dba");
}

Test(numbers, decimal_mark_comes_from_the_column_or_else_the_file) {
  expect_ascending(',', "1.234|5", "ab");
  expect_ascending(',', "1,234|5", "ba");
  expect_ascending(';', "1,234|5|0,5", "cab");
  expect_ascending(';', "2.345|1.234", "ba");
  expect_rows("r;v;w\na;1.234;0,5\nb;5;1\n", "--asc v", "ba");
  expect_rows("r;v;w\na;1,234;0.5\nb;5;1\n", "--asc v", "ba");
  expect_rows("r;v;w\na;1.234;0.5\nb;5.678;1\n", "--where 'v < 2'", "a");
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
  expect_refusal(column_of(',', "4%|6%"), "--where 'v > 0.05'", 1, "write 0.05% or 5%");
  expect_refusal(column_of(',', "0.04|0.06"), "--where 'v > 5%'", 2, "units differ");
  expect_rows(column_of(',', "1.50|1.25|2"), "--where 'v = 1.5'", "a");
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

Test(numbers, fine_fractions_stay_exact) {
  expect_ascending(',', "0.10000000000000000002|0.10000000000000000001", "ba");
  expect_ascending(',', "99999999999999.99|99999999999999.98", "ba");
  expect_ascending(',', "1700000000.1234568|1700000000.1234567", "ba");
  expect_ascending(',', "1e-400|1e-500|0|2e400|1e400", "cbaed");
  expect_rows(column_of(',', "2.999999999999999889e-01|1"), "--where 'v = 0.3'", "a");
}

Test(numbers, a_missing_number_matches_by_value) {
  expect_rows(column_of(';', "4,5|-99,0|-99|-99,00|2"), "--asc v --na -99", "ea");
  expect_rows(column_of(';', "4,5|-99,9|2"), "--asc v --na -99.90", "ca");
  expect_rows(column_of(',', "4.5|-9.99e2|-999.000|\u2212999|2"), "--asc v --na -999", "ea");
  expect_rows(column_of(',', "4.5|9,999|2"), "--desc v --na 9999", "ac");
  expect_rows(column_of(',', "4 m|-1.0 m|2 m"), "--asc v --na -1", "ca");
  expect_rows(column_of(',', "4 sq m|-1 sq m|2 sq m"), "--asc v --na -1", "ca");
  expect_rows(column_of(';', "1.000|1,0|2,5"), "--asc v --na 1", "ca");
  expect_rows(column_of(',', "9007199254740993|9007199254740992"), "--asc v --na 9007199254740992",
              "a");
  expect_rows(column_of(',', "x|-1.0|-1"), "--by v -k 1 --na -1", "ab");
}

Test(numbers, a_mark_that_nothing_proves_is_asked_for) {
  const char *people = "640|2.315|11.200";
  expect_question(column_of('\t', people), "--desc v", "line 3", "--decimal comma", "cba");
  expect_question(column_of(',', people), "--desc v", "line 3", "--decimal point", "acb");
  expect_ascending('\t', "2.315|11.200|1.500", "cab");
  expect_ascending('\t', "640|2.315|1.200.000", "abc");
  expect_question("r\tv\tw\na\t640\t0.25\nb\t2.315\t1\n", "--asc v", "line 3", "--decimal point",
                  "ba");
  expect_question("r;v;w\na;640;0,25\nb;2,500;1\n", "--asc v", "line 3", "--decimal point", "ab");
  expect_rows("r;v;w\na;640;4,5\nb;2.310;3,1\n", "--asc v", "ab");
  expect_question("r\tv\tw\na\t4\t6,7\nb\t2.315\t7,8\n", "--asc v", "line 3", "--decimal point",
                  "ba");
  expect_question("r;v;w\na;4;6,7\nb;2.315;9,10\n", "--asc v", "line 3", "--decimal point", "ba");
  expect_rows("r,v,w\na,4,\"6,7\"\nb,2.315,\"9,10\"\n", "--asc v", "ba");
  expect_question(column_of(';', "900|1100"), "--where 'v > 1.000'", "line 2", "--decimal comma",
                  "b");
  expect_rows(column_of(',', "900|1100"), "--where 'v > 1,000'", "b");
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
  expect_note(column_of(',', "Up|Jaws"), "--asc v", "ordered as text");
}

Test(numbers, a_dash_for_the_cents_is_no_minus) {
  expect_ascending(';', "1.234,-|987,-|12,50|5,00-", "dcba");
  expect_ascending(';', "CHF 120.--|CHF 9.\u2013|CHF 12.50", "bca");
  expect_ascending(';', "120,- €|9,50 €", "ba");
}

Test(numbers, dollars_with_a_comma_beside_whole_dollars) {
  expect_ascending('\t', "$1,234|$987|$12,500", "bac");
  expect_question(column_of('\t', "$1.234|$987"), "--asc v", "line 2", "--decimal comma", "ba");
}

Test(numbers, abbreviated_currencies_before_the_sum) {
  expect_ascending(';', "kr 1.234,50|kr 987,00|kr 12,00", "cba");
  expect_ascending(',', "Rs. 1,23,456|Rs. 99,999|Rs. 500", "cba");
  expect_question(column_of(';', "Rp1.500|Rp 900"), "--asc v", "line 2", "--decimal comma", "ba");
}
