#include "directed.h"

#include "core/job.h"

#include <criterion/criterion.h>

#define KEYS(count, ...)                                                                           \
  { .type = NEST_INT64, .distinct = (count), __VA_ARGS__ }
#define VALUES                                                                                     \
  { .type = NEST_FLOAT64, .distinct = 1 << 30, .value_set = SPARSE }

const directed_case directed_cases[] = {
    {"one group", NESTI_RANK_ONE_GROUP | NESTI_RANK_ONE_PARTITION, 10, VALUES, {{0}}, 0},
    {"dense", NESTI_RANK_DENSE_TABLE | NESTI_RANK_GUESSED_RANGE, 2, VALUES, {KEYS(1000)}, 0},
    {"long lists", NESTI_RANK_DENSE_TABLE, 30, VALUES, {KEYS(150)}, 0},
    {"hashed", NESTI_RANK_HASHED_TABLE, 3, VALUES, {KEYS(1000, .value_set = SPARSE)}, 0},
    {"hot", NESTI_RANK_HOT_KEYS, 2, VALUES, {KEYS(1 << 14, .pattern = SKEWED)}, 0},
    {"runs", NESTI_RANK_RUNS, 17, VALUES, {KEYS(1000, .pattern = CLUSTERED)}, 0},
    {"cut-off", NESTI_RANK_CUTOFF | NESTI_RANK_KEY_RANGE, 20, VALUES, {KEYS(40)}, 0},
    {"cut-off with lists", NESTI_RANK_GRADE_LISTS, 2, VALUES, {KEYS(500)}, 0},
    {"cut-off with gaps",
     NESTI_RANK_CUTOFF,
     20,
     VALUES,
     {{.type = NEST_INT8, .distinct = 40, .value_set = EXTREME}},
     0},
    {"numbered text",
     NESTI_RANK_PACKED_TEXT | NESTI_RANK_GUESSED_RANGE,
     20,
     VALUES,
     {{.type = NEST_TEXT, .distinct = 40}},
     0},
    {"hashed cut-off",
     NESTI_RANK_CUTOFF | NESTI_RANK_HASHED_TABLE,
     20,
     VALUES,
     {KEYS(40, .value_set = SPARSE)},
     0},
    {"cut-off with short groups",
     NESTI_RANK_SECOND_ROUND,
     10,
     VALUES,
     {KEYS(100, .pattern = SKEWED)},
     0},
    {"rising", NESTI_RANK_BACKWARDS, 2, KEYS(20000, .pattern = RISING), {KEYS(1000)}, 0},
    {"all tie", NESTI_RANK_PRUNING_ABANDONED, 2, KEYS(1), {KEYS(1000)}, NEST_TIES_MIN},
    {"outliers", NESTI_RANK_WRONG_GUESS, 2, VALUES, {KEYS(1000, .value_set = OUTLYING)}, 0},
    {"tiny groups", NESTI_RANK_WORDS, 3, VALUES, {KEYS(30000)}, 0},
    {"every row", NESTI_RANK_WORDS, 100000, VALUES, {KEYS(700)}, 0},
    {"wide keys", NESTI_RANK_RADIX_PARTITIONS, 3, VALUES, {KEYS(30000, .value_set = SPARSE)}, 0},
    {"giant groups",
     NESTI_RANK_SAMPLED_PARTITIONS,
     15000,
     KEYS(3000, .pattern = SKEWED),
     {KEYS(3, .value_set = EXTREME)},
     0},
    {"two keys", NESTI_RANK_PACKED_KEYS, 2, VALUES, {KEYS(30, .null_percent = 5), KEYS(30)}, 0},
    {"long text",
     NESTI_RANK_INTERNED_KEYS,
     2,
     VALUES,
     {{.type = NEST_TEXT_VIEW, .distinct = 40000, .value_set = SPARSE}},
     0},
    {"dictionary",
     NESTI_RANK_RANKED_DICTIONARY,
     2,
     VALUES,
     {{.type = NEST_TEXT,
       .distinct = 300,
       .value_set = SPARSE,
       .null_percent = 2,
       .form = FORM_ANY}},
     0},
    {"text order",
     NESTI_RANK_REFINED_TIES,
     5,
     {.type = NEST_LARGE_TEXT, .distinct = 5000, .value_set = OUTLYING},
     {KEYS(10)},
     0},
    {"giant ties", NESTI_RANK_SHARED_TIES, 80000, KEYS(3, .pattern = SKEWED), {{0}}, NEST_TIES_MIN},
    {"one long prefix",
     NESTI_RANK_REFINED_TIES,
     60000,
     {.type = NEST_TEXT, .distinct = 5000, .pattern = SKEWED, .value_set = OUTLYING},
     {{0}},
     NEST_TIES_MIN},
};

const size_t directed_case_count = sizeof directed_cases / sizeof *directed_cases;

void start_directed(scenario *made, const directed_case *wanted) {
  start_scenario(made, 1, 100000);
  for (int i = 0; i < 2 && wanted->keys[i].type; i++) {
    add_key(made, wanted->keys[i]);
  }
  add_order(made, wanted->order, NEST_DESCENDING);
  made->query.k = wanted->k;
  made->query.ties = wanted->ties;
}

nest_runtime *open_cpu(int threads) {
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_CPU;
  options.threads = threads;
  nest_runtime *runtime = NULL;
  cr_assert_eq(nest_runtime_create(&options, &runtime, NULL), NEST_OK);
  return runtime;
}

typedef struct hooked_job {
  nest_query query;
  nesti_rank_hooks *hooks;
  nesti_result *result;
} hooked_job;

static nest_status run_hooked(nest_run *job, void *context, nest_error *error) {
  hooked_job *hooked = context;
  return nesti_rank_on_cpu(job, &hooked->query, hooked->hooks, &hooked->result, error);
}

nest_status rank_with_hooks(nest_runtime *runtime, const nest_query *query, nesti_rank_hooks *hooks,
                            nest_ranking **ranking, nest_error *error) {
  hooked_job hooked = {.hooks = hooks};
  cr_assert_eq(nesti_query_check(runtime, query, &hooked.query, error), NEST_OK);
  nest_status status = nesti_job_run(runtime, "hooked ranking", run_hooked, &hooked, error);
  *ranking = hooked.result ? &hooked.result->ranking : NULL;
  return status;
}
