/* Pruning by bounds. Each worker logs the rows that are within their group's bound at the time.
 * When the log fills, the worker sifts it: it removes the rows that the bounds have since ruled
 * out. The workers' bounds are never merged. After a cut-off's round, this one is for the groups
 * that were left short. */
#include "rank/cpu/prune/prune.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/prune/cutoff.h"
#include "rank/cpu/prune/group_table.h"

enum {
  COLD_KEYS_EXPECTED = 1 << 10 /* In the second round, if the first met any. */
};

typedef struct bounded_round {
  nesti_prune_pass *pass;
  nesti_prune_plan plan; /* For this round's tables. */
  nesti_best_rules rules;
  char *tables;                     /* The memory of every worker's group table. */
  nesti_short_groups *short_groups; /* NULL unless this is a cut-off's second round. */
} bounded_round;

/* One worker's state. */
typedef struct pruner {
  const bounded_round *round;
  nesti_group_table table;
  int64_t number;
  nesti_log log;
  nesti_log cold_log; /* With hot keys: the rows of the others, which no sift would remove. */
  int64_t settled;    /* The items at the start of the log that an earlier round put there. */
  /* With runs or one group, the table has a single list, which is that of the current run of equal
   * keys. */
  uint64_t run_key;
  int64_t run_begin; /* Where the current run begins in the log. */
} pruner;

/* Whether there is one bound, for the current run. A table with no keys is one long run. */
static bool follows_runs(const nesti_prune_plan *plan) {
  return plan->groups == 0;
}

static inline void sift_run(pruner *own) {
  const nesti_item_layout layout = own->table.ranker->layout;
  uint64_t bound = own->table.best[0];
  if (bound == UINT64_MAX) {
    return;
  }
  nesti_rank_item *items = own->log.items;
  int64_t kept = own->run_begin;
  for (int64_t i = own->run_begin; i < own->log.count; i++) {
    nesti_rank_item item = items[i];
    items[kept] = item;
    kept += nesti_item_code(&layout, item) <= bound;
  }
  own->log.count = kept;
}

static void sift(pruner *own) {
  if (follows_runs(own->table.plan)) {
    sift_run(own);
  } else {
    own->log.count =
        own->settled + nesti_group_table_sift(&own->table, own->log.items + own->settled,
                                              own->log.count - own->settled);
  }
}

static void begin_run(pruner *own, uint64_t key) {
  nesti_best_tighten(own->table.rules, own->table.best);
  sift_run(own);
  nesti_best_reset(own->table.rules, own->table.best);
  own->run_key = key;
  own->run_begin = own->log.count;
}

/* Logs the rows that are within their run's bound, and tightens it. */
static void offer_runs(pruner *own, nesti_rows rows, const uint64_t *keys, const uint64_t *codes) {
  const nesti_item_layout layout = own->table.ranker->layout;
  const nesti_best_rules rules = own->table.rules;
  uint64_t *best = own->table.best;
  for (int i = 0; i < rows.count;) {
    uint64_t key = keys[i];
    if (key != own->run_key) {
      begin_run(own, key);
    }
    nesti_rank_item *end = own->log.items + own->log.count;
    for (; i < rows.count && keys[i] == key; i++) {
      if (codes[i] <= best[0]) {
        *end = nesti_make_item(&layout, key, codes[i], nesti_row(rows, i));
        end += nesti_best_admits(rules, best, codes[i]);
        nesti_best_add(rules, best, codes[i]);
      }
    }
    own->log.count = end - own->log.items;
  }
}

/* Makes room in the log for a block. It sifts first, and grows the log if that leaves it over two
 * thirds full. */
static bool make_room(pruner *own) {
  nesti_log *cold = &own->cold_log;
  if (cold->items && cold->count + NESTI_BLOCK_ROWS > cold->capacity &&
      !nesti_grow_log(own->round->pass, cold)) {
    return false;
  }
  if (own->log.count + NESTI_BLOCK_ROWS <= own->log.capacity) {
    return true;
  }
  sift(own);
  return own->log.count + NESTI_BLOCK_ROWS <= own->log.capacity * 2 / 3 ||
         nesti_grow_log(own->round->pass, &own->log);
}

static nesti_rows rows_to_offer(const pruner *own, nesti_rows block, nesti_row_list *list) {
  const bounded_round *round = own->round;
  if (round->short_groups) {
    return nesti_rest_of_short_groups(round->pass, round->short_groups, own->number, block, list);
  }
  /* With one group, its bound is applied as a filter on the first order column. Most blocks then
   * need no other work. */
  uint64_t limit = nesti_best_limit(round->rules, own->table.best);
  nesti_range_test leading;
  bool leads = round->plan.method == NESTI_RANK_ONE_GROUP &&
               nesti_leading_test(round->pass->ranker, &limit, &leading);
  return nesti_select(round->pass->ranker, block, leads ? &leading : NULL, list);
}

/* Encodes a block of selected rows, and logs those that may be kept. Returns false if the log has
 * no room. */
static bool offer_rows(pruner *own, nesti_rows rows) {
  nesti_ranker *ranker = own->round->pass->ranker;
  if (rows.count == 0) {
    return true;
  }
  if (!make_room(own)) {
    return false;
  }
  _Alignas(64) uint64_t keys[NESTI_BLOCK_ROWS];
  _Alignas(64) uint64_t codes[NESTI_BLOCK_ROWS];
  nesti_encode(ranker, &ranker->keys, rows, keys);
  nesti_encode(ranker, &ranker->order, rows, codes);
  if (follows_runs(&own->round->plan)) {
    offer_runs(own, rows, keys, codes);
  } else {
    nesti_group_table_offer(&own->table, rows, keys, codes, &own->log, &own->cold_log);
  }
  return true;
}

/* One worker's round. `number` picks its table and log, whichever of the pool's threads runs it. */
static void run_worker(void *context, int64_t number, int worker) {
  (void)worker;
  const bounded_round *round = context;
  nesti_prune_pass *pass = round->pass;
  char *memory =
      round->tables + (size_t)number * nesti_group_table_bytes(&round->plan, round->rules);
  pruner own = {.round = round,
                .table = nesti_make_group_table(pass->ranker, &round->plan, round->rules, memory),
                .number = number,
                .log = nesti_open_log(pass, number),
                .settled = pass->logs[number].count};
  const bool has_cold_log = number + round->plan.workers < pass->log_count;
  if (has_cold_log) {
    own.cold_log = nesti_open_log(pass, number + round->plan.workers);
  }
  bool has_room = true;
  for (nesti_morsel morsel = {0}; nesti_next_in_round(pass, &morsel);) {
    for (int64_t row = morsel.begin; has_room && row < morsel.end; row += NESTI_BLOCK_ROWS) {
      nesti_row_list list;
      has_room = offer_rows(&own, rows_to_offer(&own, nesti_block(row, morsel.end), &list));
    }
  }
  if (!pass->abandoned) {
    nesti_best_tighten(round->rules, own.table.best);
    nesti_group_table_tighten(&own.table);
    sift(&own);
  }
  pass->logs[number] = own.log;
  if (has_cold_log) {
    pass->logs[number + round->plan.workers] = own.cold_log;
  }
}

static bool log_within_bounds(nesti_prune_pass *pass, nesti_prune_plan plan,
                              nesti_short_groups *short_groups) {
  nesti_ranker *ranker = pass->ranker;
  const nest_query *query = ranker->query;
  const bool ties_lose = query->ties == NEST_TIES_FIRST && ranker->order.exact && !plan.backwards;
  bounded_round round = {pass, plan, nesti_best_rules_of(query, !follows_runs(&plan), ties_lose),
                         NULL, short_groups};
  round.tables =
      nesti_ranker_allocate(ranker, plan.workers, nesti_group_table_bytes(&plan, round.rules));
  const bool done = round.tables && nesti_run_round(pass, run_worker, &round);
  nesti_ranker_release(ranker, round.tables);
  return done;
}

static bool log_by_cutoff(nesti_prune_pass *pass) {
  nesti_ranker *ranker = pass->ranker;
  const nesti_prune_plan *plan = pass->plan;
  ranker->hooks->methods |= NESTI_RANK_CUTOFF |
                            (plan->cutoff.list_length > 0 ? NESTI_RANK_GRADE_LISTS : 0) |
                            (plan->cutoff.expects_no_gaps ? NESTI_RANK_KEY_RANGE : 0);
  nesti_short_groups short_groups;
  bool done = nesti_log_candidates(pass, &short_groups);
  const int64_t groups =
      short_groups.count + (short_groups.has_cold ? COLD_KEYS_EXPECTED + plan->groups / 16 : 0);
  if (done && groups > 0 && !pass->abandoned) {
    ranker->hooks->methods |= NESTI_RANK_SECOND_ROUND;
    done = log_within_bounds(pass, nesti_plan_second_round(ranker, plan, groups), &short_groups);
  }
  nesti_release_short_groups(ranker, &short_groups);
  return done;
}

bool nesti_prune(nesti_ranker *ranker, const nesti_prune_plan *plan, nesti_partitions *partitions) {
  nesti_prune_pass pass;
  bool done = nesti_open_pass(ranker, plan, &pass) &&
              (plan->has_cutoff ? log_by_cutoff(&pass) : log_within_bounds(&pass, *plan, NULL));
  ranker->hooks->methods |= plan->method | (plan->backwards ? NESTI_RANK_BACKWARDS : 0) |
                            (pass.abandoned ? NESTI_RANK_PRUNING_ABANDONED : 0);
  done = done && (pass.abandoned || nesti_partition_pass(&pass, partitions));
  nesti_close_pass(&pass);
  return done;
}
