/* nest-rank: filters the rows of a CSV file, groups them, and keeps the best of each group. */
#include "job.h"
#include "output.h"

#include <nestrt/rank.h>

#include <signal.h>
#include <unistd.h>

static void report_lost_input(int signal_number) {
  static const char MESSAGE[] = "nest-rank: the input was cut short, or failed, while being read\n";
  (void)signal_number;
  ssize_t ignored = write(STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
  (void)ignored;
  _exit(EXIT_FAILED);
}

static void handle_signals(void) {

  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGBUS, report_lost_input);
}

static bool rank_and_write(nest_runtime *runtime, const job *work, const workers *team) {
  nest_ranking *ranking;
  nest_error error;
  report_progress(team->report, "ranking", work->rows.row_count, " rows");
  if (nest_rank(runtime, &work->query, &ranking, &error) != NEST_OK) {
    return report_failure(team->report, "%s", error.message);
  }
  bool written = output_ranking(stdout, &work->rows, ranking, team);
  nest_ranking_destroy(ranking);
  return written;
}

static bool rank_file(nest_runtime *runtime, const options *settings, reporter *report) {
  workers team = {nest_runtime_options(runtime)->threads, DEFAULT_CHUNK_BYTES, report};
  input file;
  if (!input_open(&file, settings->path, report)) {
    return false;
  }
  job work;
  bool done = job_prepare(&work, &file, settings, &team) && rank_and_write(runtime, &work, &team);
  job_free(&work);
  input_close(&file);
  return done;
}

static bool run(const options *settings, reporter *report) {
  if (settings->action == ACTION_HELP) {
    fputs(HELP, stdout);
    return true;
  }
  if (settings->action == ACTION_VERSION) {
    int version = nest_version();
    printf("nest-rank %d.%d.%d\n", version / 10000, version / 100 % 100, version % 100);
    return true;
  }
  nest_options wanted = NEST_OPTIONS_INIT;
  wanted.backend = settings->backend;
  wanted.threads = settings->threads;
  nest_runtime *runtime;
  nest_error error;
  if (nest_runtime_create(&wanted, &runtime, &error) != NEST_OK) {
    return report_failure(report, "%s", error.message);
  }
  bool done = rank_file(runtime, settings, report);
  nest_runtime_destroy(runtime, NULL);
  return done;
}

int main(int count, char **arguments) {
  handle_signals();
  reporter report = reporter_for(stderr);
  options settings;
  if (options_parse(&settings, count - 1, arguments + 1, &report) && run(&settings, &report)) {
    output_close(stdout, &report);
  }
  options_free(&settings);
  return (int)report.status;
}
