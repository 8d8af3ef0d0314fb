/* The pruning scan. Workers take morsels, which are slices of the table, from a shared counter.
 * Each worker appends to its own log the rows that are within their group's bound at the time. When
 * the log fills, the worker sifts it: it removes the rows that the bounds have since ruled out.
 *
 * The workers' bounds are never merged. All the logs are sorted like any other rows, and that also
 * settles ties and the order columns that a code leaves out. */
#include "rank/cpu/prune/prune.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/prune/cutoff.h"
#include "rank/cpu/prune/group_table.h"
#include "rank/cpu/scan/select.h"

enum {
  MORSEL_ROWS = 1 << 15,
  MORSELS_PER_WORKER = 8
};

/* What a worker carries from one round to the next, besides its log. */
typedef struct worker_notes {
  int64_t log_capacity;
  nesti_key_span keys;
} worker_notes;

typedef struct prune_pass {
  nesti_ranker *ranker;
  const nesti_prune_plan *plan;
  nesti_best_rules rules;
  char *tables; /* The memory of every worker's group table. */
  nesti_item_list *logs;
  worker_notes *notes;
  bool is_cutoff_round;            /* This is the first round, for the rows within the cut-off. */
  nesti_short_groups short_groups; /* Known after that round. */
  int64_t morsel_count;
  _Atomic int64_t morsels_taken;
  _Atomic int64_t spare_log_items; /* How much the logs may still grow, in all. */
  atomic_bool abandoned; /* A log could not grow, so the whole table will be partitioned instead. */
} prune_pass;

/* One worker's state during a round. A round is one scan of the table. */
typedef struct pruner {
  prune_pass *pass;
  nesti_group_table table;
  nesti_item_list log;
  int64_t log_capacity;
  nesti_key_span keys; /* Of the rows seen, if plan->notes_key_range. */
  /* With runs or one group, the table has a single list, which is that of the current run of equal
   * keys. */
  uint64_t run_key;
  int64_t run_begin; /* Where the current run begins in the log. */
} pruner;

/* Whether there is one bound, for the current run. A table with no keys is one long run. */
static bool follows_runs(const nesti_prune_plan *plan) {
  return plan->groups == 0;
}

static bool uses_table(const prune_pass *pass) {
  return !pass->is_cutoff_round || pass->plan->feeds_table;
}

static inline void sift_run(pruner *own) {
  const nesti_item_layout layout = own->pass->ranker->layout;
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
  if (follows_runs(own->pass->plan)) {
    sift_run(own);
  } else {
    own->log.count = nesti_group_table_sift(&own->table, own->log.items, own->log.count);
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
  const nesti_item_layout layout = own->pass->ranker->layout;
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

static bool grow_log(pruner *own, int64_t capacity) {
  prune_pass *pass = own->pass;
  if (atomic_fetch_sub(&pass->spare_log_items, capacity) < capacity) {
    return false;
  }
  nesti_rank_item *items = nesti_host_allocate(&pass->ranker->job->runtime->host_memory,
                                               (size_t)capacity * sizeof *items);
  if (!items) {
    return false;
  }
  memcpy(items, own->log.items, (size_t)own->log.count * sizeof *items);
  nesti_ranker_release(pass->ranker, own->log.items);
  atomic_fetch_add(&pass->spare_log_items, own->log_capacity);
  own->log.items = items;
  own->log_capacity = capacity;
  return true;
}

/* Makes room in the log for a block. It sifts first, and grows the log if that leaves it over two
 * thirds full. */
static bool make_room(pruner *own) {
  if (own->log.count + NESTI_BLOCK_ROWS <= own->log_capacity) {
    return true;
  }
  if (uses_table(own->pass)) {
    sift(own);
  }
  return own->log.count + NESTI_BLOCK_ROWS <= own->log_capacity * 2 / 3 ||
         grow_log(own, 2 * own->log_capacity);
}

/* The first round's selection from a block. The filters come later, on these few rows. */
static nesti_rows rows_within_cutoff(pruner *own, nesti_rows block, nesti_row_list *list) {
  nesti_ranker *ranker = own->pass->ranker;
  if (own->pass->plan->notes_key_range) {
    _Alignas(32) uint64_t keys[NESTI_BLOCK_ROWS];
    nesti_encode(ranker, &ranker->keys, block, keys);
    ranker->scan_kernels->widen_range(keys, block.count, &own->keys.min, &own->keys.max);
  }
  return nesti_leading_rows(ranker, block, own->pass->plan->cutoff_test, list);
}

/* The second round's selection from a block: the rows of short groups that the first round passed
 * over. */
static nesti_rows short_rows_beyond_cutoff(const pruner *own, nesti_rows block,
                                           nesti_row_list *list) {
  nesti_ranker *ranker = own->pass->ranker;
  nesti_row_list filtered;
  if (own->pass->short_groups.complete_keys || nesti_type_is_text(ranker->key_readers->type)) {
    /* Filtering first is cheaper than hashing or packing the keys of rows that fail. */
    block = nesti_filter(ranker, block, &filtered);
  }
  nesti_row_list short_rows;
  nesti_rows rows = nesti_short_group_rows(ranker, &own->pass->short_groups, block, &short_rows);
  if (rows.count == 0) {
    return (nesti_rows){0};
  }
  rows = nesti_select(ranker, rows, NULL, list);
  _Alignas(32) uint64_t codes[NESTI_BLOCK_ROWS];
  nesti_encode(ranker, &ranker->order, rows, codes);
  uint64_t cutoff = own->pass->plan->cutoff;
  int count = 0;
  for (int i = 0; i < rows.count; i++) {
    list->rows[count] = nesti_row(rows, i);
    count += codes[i] > cutoff;
  }
  return (nesti_rows){0, list->rows, count};
}

static nesti_rows rows_to_offer(const pruner *own, nesti_rows block, nesti_row_list *list) {
  const prune_pass *pass = own->pass;
  if (pass->plan->has_cutoff) {
    return short_rows_beyond_cutoff(own, block, list);
  }
  /* With one group, its bound is applied as a filter on the first order column. Most blocks then
   * need no other work. */
  uint64_t limit = nesti_best_limit(pass->rules, own->table.best);
  nesti_range_test leading;
  bool leads = pass->plan->method == NESTI_RANK_ONE_GROUP &&
               nesti_leading_test(pass->ranker, &limit, &leading);
  return nesti_select(pass->ranker, block, leads ? &leading : NULL, list);
}

/* Encodes a block of selected rows, and logs those that may be kept. Returns false if the log has
 * no room. */
static bool offer_rows(pruner *own, nesti_rows rows) {
  nesti_ranker *ranker = own->pass->ranker;
  if (rows.count == 0) {
    return true;
  }
  if (!make_room(own)) {
    return false;
  }
  if (!uses_table(own->pass)) {
    nesti_encode_items(ranker, rows, own->log.items + own->log.count);
    own->log.count += rows.count;
    return true;
  }
  _Alignas(32) uint64_t keys[NESTI_BLOCK_ROWS];
  _Alignas(32) uint64_t codes[NESTI_BLOCK_ROWS];
  nesti_encode(ranker, &ranker->keys, rows, keys);
  nesti_encode(ranker, &ranker->order, rows, codes);
  if (follows_runs(own->pass->plan)) {
    offer_runs(own, rows, keys, codes);
  } else {
    own->log.count +=
        nesti_group_table_offer(&own->table, rows, keys, codes, own->log.items + own->log.count);
  }
  return true;
}

static bool offer_blocks(pruner *own, int64_t begin, int64_t end) {
  bool has_room = true;
  for (int64_t row = begin; has_room && row < end; row += NESTI_BLOCK_ROWS) {
    nesti_row_list list;
    has_room = offer_rows(own, rows_to_offer(own, nesti_block(row, end), &list));
  }
  return has_room;
}

static bool offer_filtered(pruner *own, nesti_rows rows) {
  nesti_row_list list;
  return offer_rows(own, nesti_filter(own->pass->ranker, rows, &list));
}

/* The first round, over one morsel. Few rows of a block are within the cut-off, so those of several
 * blocks are gathered and offered together. */
static bool offer_within_cutoff(pruner *own, int64_t begin, int64_t end) {
  int64_t gathered[NESTI_BLOCK_ROWS];
  int count = 0;
  for (int64_t row = begin; row < end; row += NESTI_BLOCK_ROWS) {
    nesti_row_list list;
    nesti_rows rows = rows_within_cutoff(own, nesti_block(row, end), &list);
    if (count + rows.count > NESTI_BLOCK_ROWS) {
      if (!offer_filtered(own, (nesti_rows){0, gathered, count})) {
        return false;
      }
      count = 0;
    }
    for (int i = 0; i < rows.count; i++) {
      gathered[count + i] = nesti_row(rows, i);
    }
    count += rows.count;
  }
  return offer_filtered(own, (nesti_rows){0, gathered, count});
}

/* Returns false when the worker should stop. Morsels are handed out in order, so each worker meets
 * its rows in input order, unless the plan is backwards. The rule `ties_lose` depends on that. */
static bool scan_next_morsel(pruner *own) {
  prune_pass *pass = own->pass;
  int64_t morsel = atomic_fetch_add_explicit(&pass->morsels_taken, 1, memory_order_relaxed);
  if (morsel >= pass->morsel_count || pass->abandoned || nesti_ranker_halted(pass->ranker)) {
    return false;
  }
  morsel = pass->plan->backwards ? pass->morsel_count - 1 - morsel : morsel;
  int64_t rows = pass->ranker->query->row_count;
  int64_t begin = nesti_slice_begin(rows, pass->morsel_count, morsel);
  int64_t end = nesti_slice_begin(rows, pass->morsel_count, morsel + 1);
  bool has_room = (pass->is_cutoff_round ? offer_within_cutoff : offer_blocks)(own, begin, end);
  if (!has_room) {
    pass->abandoned = true;
  }
  return has_room;
}

/* One worker's round. `number` picks its table and log, whichever of the pool's threads runs it. */
static void run_worker(void *context, int64_t number, int worker) {
  (void)worker;
  prune_pass *pass = context;
  char *memory = pass->tables + (size_t)number * nesti_group_table_bytes(pass->plan, pass->rules);
  pruner own = {.pass = pass,
                .table = nesti_make_group_table(pass->ranker, pass->plan, pass->rules, memory),
                .log = pass->logs[number],
                .log_capacity = pass->notes[number].log_capacity,
                .keys = {UINT64_MAX, 0}};
  while (scan_next_morsel(&own)) {
  }
  /* A last sift pays unless most of the log's rows have cold keys (group_table.h), and so no bound,
   * or were logged by the cut-off's round. */
  if (!pass->abandoned && pass->plan->method != NESTI_RANK_HOT_KEYS && uses_table(pass) &&
      own.log.count >= 2 * pass->logs[number].count) {
    nesti_best_tighten(pass->rules, own.table.best);
    nesti_group_table_tighten(&own.table);
    sift(&own);
  }
  pass->logs[number] = own.log;
  pass->notes[number] = (worker_notes){own.log_capacity, own.keys};
}

static bool run_round(prune_pass *pass, bool is_cutoff_round) {
  pass->is_cutoff_round = is_cutoff_round;
  pass->morsels_taken = 0;
  return nesti_ranker_for(pass->ranker, pass->plan->workers, run_worker, pass);
}

/* Whether the round with the group tables must run: always, unless the cut-off's round saw only
 * complete groups. */
static bool needs_table_round(const prune_pass *pass) {
  bool is_needed = !pass->plan->notes_key_range;
  for (int64_t number = 0; !is_needed && number < pass->plan->workers; number++) {
    is_needed = nesti_may_be_short(&pass->short_groups, pass->notes[number].keys);
  }
  return is_needed;
}

static bool fill_logs(prune_pass *pass) {
  nesti_ranker *ranker = pass->ranker;
  const nesti_prune_plan *plan = pass->plan;
  pass->tables =
      nesti_ranker_allocate(ranker, plan->workers, nesti_group_table_bytes(plan, pass->rules));
  bool done = pass->tables != NULL;
  if (done && plan->has_cutoff) {
    done = run_round(pass, true) &&
           nesti_find_short_groups(ranker, plan, pass->logs, &pass->short_groups);
  }
  done = done && (!needs_table_round(pass) || run_round(pass, false));
  nesti_ranker_release(ranker, pass->tables);
  nesti_ranker_release(ranker, pass->short_groups.bits);
  nesti_ranker_release(ranker, pass->short_groups.complete_keys);
  return done;
}

/* The nesti_rank_method bits that describe what was done. */
static unsigned methods_of(const prune_pass *pass) {
  const nesti_prune_plan *plan = pass->plan;
  return plan->method | (plan->backwards ? NESTI_RANK_BACKWARDS : 0) |
         (plan->has_cutoff ? NESTI_RANK_CUTOFF : 0) |
         (plan->has_cutoff && !pass->short_groups.complete_is_range
              ? NESTI_RANK_SCATTERED_SHORT_GROUPS
              : 0) |
         (plan->has_cutoff && plan->feeds_table ? NESTI_RANK_CUTOFF_THEN_TABLE : 0) |
         (pass->is_cutoff_round ? NESTI_RANK_ONE_ROUND : 0) |
         (pass->abandoned ? NESTI_RANK_PRUNING_ABANDONED : 0);
}

bool nesti_prune(nesti_ranker *ranker, const nesti_prune_plan *plan, nesti_partitions *partitions) {
  const nest_query *query = ranker->query;
  bool ties_lose = query->ties == NEST_TIES_FIRST && ranker->order.exact && !plan->backwards;
  prune_pass pass = {
      .ranker = ranker,
      .plan = plan,
      .rules = nesti_best_rules_of(query, ties_lose),
      .logs = nesti_ranker_allocate(ranker, plan->workers,
                                    sizeof(nesti_item_list) + sizeof(worker_notes)),
      .morsel_count = nesti_max(query->row_count / MORSEL_ROWS, MORSELS_PER_WORKER * plan->workers),
      .spare_log_items = plan->most_log_items - plan->workers * plan->log_items,
  };
  if (!pass.logs) {
    return false;
  }
  pass.notes = (worker_notes *)(pass.logs + plan->workers);
  for (int64_t number = 0; number < plan->workers; number++) {
    pass.logs[number] = (nesti_item_list){
        nesti_ranker_allocate(ranker, plan->log_items, sizeof(nesti_rank_item)), 0};
    pass.notes[number].log_capacity = plan->log_items;
  }
  bool done = fill_logs(&pass);
  ranker->hooks->methods |= methods_of(&pass);
  if (done && !pass.abandoned) {
    done = nesti_partition_logs(ranker, pass.logs, plan->workers, partitions);
  }
  for (int64_t number = 0; number < plan->workers; number++) {
    nesti_ranker_release(ranker, pass.logs[number].items);
  }
  nesti_ranker_release(ranker, pass.logs);
  return done;
}
