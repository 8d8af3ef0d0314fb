/* nest-rank: filters the rows of a CSV file, groups them, and keeps the best of each group. */
#include "answer.h"
#include "records/encoding.h"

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

static bool rank_file(nest_runtime *runtime, const options *settings, reporter *report) {
  doubts open = {0};
  environment env = {.threads = nest_runtime_peek_options(runtime)->threads,
                     .chunk_bytes = DEFAULT_CHUNK_BYTES,
                     .report = report,
                     .doubts = &open};
  input file;
  if (!input_open(&file, settings->path, report)) {
    return false;
  }
  answer found = {0};
  bool done = convert_to_utf8(&file, settings->encoding, &env) &&
              answer_find(&found, runtime, file.text, settings, &env) &&
              output_listing(stdout, &found.work.rows, &found.listed, found.work.mark, &env);
  answer_free(&found);
  input_drop_pages(&file, &env);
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
  /* Asking for the reason would start CUDA, if the table was too small to try the GPU. */
  const bool is_settled = nest_runtime_peek_options(runtime)->backend != NEST_BACKEND_AUTO;
  const char *reason = is_settled ? nest_runtime_fallback_reason(runtime) : NULL;
  if (reason) {
    report_note(report, "ranked on the CPU, since the GPU cannot be used: %s", reason);
  }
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
