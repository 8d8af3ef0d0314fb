#include "answer.h"

#include "lists.h"
#include "units.h"

enum {
  MAX_RUNS = 100
};

/* doubt_choose ignores doubts beyond MAX_DOUBTS, which is safe only if so many exceed MAX_RUNS. */
_Static_assert(MAX_RUNS < 1 << MAX_DOUBTS,
               "a run with more doubts than fit must end in a question");

static bool add_measure(answer *result, nest_runtime *runtime, nest_measure measure,
                        reporter *report) {
  listing *listed = &result->listed;
  double *numbers = result->measures[measure.kind] = malloc((listed->count + 1) * sizeof *numbers);
  if (!numbers) {
    return report_no_memory(report);
  }
  listed->added[measure.kind] = numbers;
  nest_error error;
  nest_status status = (listed->rows ? nest_ranking_measure : nest_ranking_align)(
      runtime, result->ranking, measure, numbers, &error);
  return status == NEST_OK || report_breakdown(report, error.message);
}

static bool make_listing(answer *result, nest_runtime *runtime, const options *settings,
                         reporter *report) {
  const nest_ranking *ranking = result->ranking;
  result->listed = settings->in_input_order
                       ? (listing){.count = (size_t)ranking->table_rows}
                       : (listing){(size_t)ranking->row_count, ranking->rows, {ranking->ranks}};
  return (!settings->in_input_order ||
          add_measure(result, runtime, (nest_measure){NEST_MEASURE_RANK, 0}, report)) &&
         (!settings->with_pct ||
          add_measure(result, runtime, (nest_measure){NEST_MEASURE_PCT, 0}, report)) &&
         (!settings->ntile ||
          add_measure(result, runtime, (nest_measure){NEST_MEASURE_NTILE, settings->ntile},
                      report));
}

static bool run_once(answer *result, nest_runtime *runtime, span text, const options *settings,
                     const environment *env) {
  *result = (answer){0};
  if (!job_prepare(&result->work, text, settings, env) ||
      !lists_join(runtime, &result->work, env->report) ||
      !units_check(runtime, &result->work, env->report)) {
    return false;
  }
  nest_error error;
  report_progress(env->report, "ranking", result->work.rows.row_count, " rows");
  bool ranked = nest_rank(runtime, &result->work.query, &result->ranking, &error) == NEST_OK ||
                report_breakdown(env->report, error.message);
  if (ranked && !env->report->muted && !env->adds_up_rows && settings->totals != TOTALS_KEEP) {
    ranked = job_check_ranking(&result->work, result->ranking, env->report);
  }
  job_free_columns(&result->work);
  return ranked && make_listing(result, runtime, settings, env->report);
}

/* Rows are known by their place in the input, since readings may number them differently. */
static bool answers_agree(const answer *a, const answer *b) {
  size_t count = a->listed.count;
  if (count != b->listed.count) {
    return false;
  }
  for (int kind = 0; kind < ADDED_COLUMNS; kind++) {
    const double *numbers = a->listed.added[kind];
    const double *others = b->listed.added[kind];
    if (numbers && others && memcmp((const void *)numbers, others, count * sizeof *numbers) != 0) {
      return false;
    }
  }
  const table *first = &a->work.rows;
  const table *second = &b->work.rows;
  bool same_quotes = first->shape.format.quote == second->shape.format.quote;
  for (size_t i = 0; i < count; i++) {
    const char *row = table_row(first, listed_row(&a->listed, i));
    if (row != table_row(second, listed_row(&b->listed, i)) ||
        (!same_quotes && record_read(&first->shape.format, row).text.end !=
                             record_read(&second->shape.format, row).text.end)) {
      return false;
    }
  }
  return true;
}

/* The error that has been reported may come of a wrong reading, so one that works is named too. */
static void suggest_reading(nest_runtime *runtime, span text, const options *settings,
                            const environment *env) {
  const doubt *changed = NULL;
  bool works = false;
  for (int runs = 1; runs < MAX_RUNS && !works && (changed = doubts_advance(env->doubts)); runs++) {
    answer other;
    env->report->muted = true;
    works = run_once(&other, runtime, text, settings, env);
    env->report->muted = false;
    answer_free(&other);
  }
  if (works) {
    doubt_report(changed, text, env->report);
  }
}

bool answer_find(answer *result, nest_runtime *runtime, span text, const options *settings,
                 const environment *env) {
  reporter *report = env->report;
  environment thorough = *env;
  bool ranked = run_once(result, runtime, text, settings, env);
  if (ranked && result->work.may_rank_totals) {
    thorough.adds_up_rows = true;
    env = &thorough;
    *env->doubts = (doubts){0};
    answer_free(result);
    ranked = run_once(result, runtime, text, settings, env);
  }
  if (!ranked) {
    if (!report->broke_down) {
      suggest_reading(runtime, text, settings, env);
    }
    return false;
  }
  const doubt *changed;
  for (int runs = 1; (changed = doubts_advance(env->doubts)); runs++) {
    if (runs == MAX_RUNS) {
      return doubt_report(&env->doubts->list[0], text, report);
    }
    answer other;
    report->muted = true;
    bool same = run_once(&other, runtime, text, settings, env) && answers_agree(result, &other);
    report->muted = false;
    answer_free(&other);
    if (!same) {
      return !report->broke_down && doubt_report(changed, text, report);
    }
  }
  return true;
}

void answer_free(answer *found) {
  for (int kind = 0; kind < ADDED_COLUMNS; kind++) {
    free(found->measures[kind]);
  }
  nest_ranking_destroy(found->ranking);
  job_free(&found->work);
}
