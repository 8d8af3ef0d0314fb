/* The command line, the messages, and what surrounds the program. */
#include "program.h"

#include <string.h>

static const char SCORES[] = "name,team,score\na,x,6\nb,y,1\nc,x,8\nd,x,2\ne,x,6\nf,y,\n";

static outcome script_on_scores(const char *script) {
  return run_script(SCORES, strlen(SCORES), script);
}

Test(command, ranks_within_groups) {
  expect_output(SCORES, "--by team --desc score -k 2",
                "name,team,score,rank\nc,x,8,1\na,x,6,2\nb,y,1,1\n");
  expect_rows(SCORES, "--by=team --asc=score -k1 --threads 3 --backend cpu", "db");
  expect_rows(SCORES, "--desc score --desc name", "ceadb");
  expect_rows(SCORES, "", "abcdef");
  expect_output(SCORES, "-k 0", "name,team,score,rank\n");
  expect_output("a,b\n", "--by a --desc b --where 'b > 1'", "a,b,rank\n");
}

Test(command, writes_the_ranks_of_ties) {
  const char *values = "v\n8\n6\n6\n2\n";
  expect_output(values, "--desc v --ties min", "v,rank\n8,1\n6,2\n6,2\n2,4\n");
  expect_output(values, "--desc v --ties max", "v,rank\n8,1\n6,3\n6,3\n2,4\n");
  expect_output(values, "--desc v --ties dense", "v,rank\n8,1\n6,2\n6,2\n2,3\n");
  expect_output(values, "--desc v --ties average", "v,rank\n8,1\n6,2.5\n6,2.5\n2,4\n");
}

Test(command, counts_the_rows_that_lack_a_value) {
  expect_note(SCORES, "--desc score", "1 row is left out for a missing value in column 'score'");
  expect_note(column_of(',', "1||NA"), "--where 'v > 0'", "2 rows are left out");
  expect_rows(SCORES, "--asc score --missing last", "bdaecf");
  cr_expect_str_empty(run_on(SCORES, "--asc score --missing last").messages);
}

Test(command, filters) {
  expect_rows(SCORES, "--where 'score = 6'", "ae");
  expect_rows(SCORES, "--where 'score == 6'", "ae");
  expect_rows(SCORES, "--where score==6", "ae");
  expect_rows(SCORES, "--where 'score!=6'", "bcd");
  expect_rows(SCORES, "--where 'score <6'", "bd");
  expect_rows(SCORES, "--where 'score<= 6' --where 'score > 1.5'", "ade");
  expect_rows(SCORES, "--where 'score >= 6' --where 'name > a'", "ce");
  expect_rows("r,age>65,full name\na,1,A B\nb,0,a = b\n", "--where 'age>65 = 1'", "a");
  expect_rows("r,age>65,full name\na,1,A B\nb,0,a = b\n", "--where 'full name=\"a = b\"'", "b");
  expect_rows("r,a < b\na,1\nb,0\n", "--where '\"a < b\" < 1'", "b");
  expect_rows(column_of(',', "x||y"), "--where 'v != \"\"'", "ac");
  expect_rows(column_of(',', "TRUE|false|True|NA"), "--where 'v = true'", "ac");
  expect_note(SCORES, "--where 'team = X'", "no cell of column 'team' is exactly 'X'");
}

Test(command, refuses_bad_usage) {
  expect_refusal(SCORES, "--top 3", 2, "no option --top");
  expect_refusal(SCORES, "--by", 2, "--by needs a value");
  expect_refusal(SCORES, "-k -1", 2, "-k takes a whole number");
  expect_refusal(SCORES, "-k 99999999999999999999", 2, "-k takes a whole number");
  expect_refusal(SCORES, "--threads 0", 2, "from 1 to");
  expect_refusal(SCORES, "--ties low", 2, "first|min|max|dense|average");
  expect_refusal(SCORES, "--separator ab", 2, "--separator takes");
  expect_refusal(SCORES, "other.csv", 2, "one FILE");
  expect_refusal(SCORES, "--where score", 2, "COL OP VALUE");
  expect_refusal(SCORES, "--where 'score => 1'", 2, "COL OP VALUE");
  expect_refusal(SCORES, "--where 'score === 1'", 2, "COL OP VALUE");
  expect_refusal(SCORES, "--where 'score >'", 2, "COL OP VALUE");
  expect_refusal(SCORES, "--where 'score > high'", 2, "holds numbers");
  expect_refusal(SCORES, "--where 'score != NA'", 2, "missing value never holds");
  expect_refusal(SCORES, "--by town", 2, "'name', 'team', 'score'");
  cr_expect_eq(script_on_scores("nest_rank").status, 2);
}

Test(command, has_help_and_a_version) {
  outcome help = script_on_scores("nest_rank --help");
  cr_expect(help.status == 0 && strstr(help.output, "Examples:"));
  cr_expect(strstr(script_on_scores("nest_rank --version").output, "nest-rank "));
}

Test(command, reads_standard_input) {
  cr_expect_str_eq(script_on_scores("cat $FILE | nest_rank - --desc score -k 1").output,
                   "name,team,score,rank\nc,x,8,1\n");
}

Test(command, names_a_file_that_it_cannot_read) {
  outcome absent = script_on_scores("nest_rank $FILE.absent");
  cr_expect(absent.status == 1 && strstr(absent.messages, ".absent: No such file"));
  outcome folder = script_on_scores("nest_rank /");
  cr_expect(folder.status == 1 && strstr(folder.messages, "Is a directory"));
}

Test(command, a_full_disk_is_an_error) {
  static const char *const SCRIPTS[] = {"nest_rank $FILE >/dev/full",
                                        "seq 100000 | nest_rank - >/dev/full"};
  for (size_t i = 0; i < 2; i++) {
    outcome result = script_on_scores(SCRIPTS[i]);
    cr_expect(result.status == 1 && strstr(result.messages, "No space left"), "%s", SCRIPTS[i]);
  }
}

Test(command, a_closed_pipe_is_quiet) {
  outcome result = script_on_scores("seq 200000 | { nest_rank -; echo $? >&2; } | head -n 1");
  cr_expect_str_eq(result.output, "1,rank\n");
  cr_expect_str_eq(result.messages, "0\n");
}

Test(command, messages_carry_no_control_characters) {
  expect_refusal(column_of(',', "1|2|\033[2J"), "--asc v", 1, "'?[2J'");
}
