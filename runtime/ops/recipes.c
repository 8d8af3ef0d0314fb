/* The recipes: each operator as a sequence of steps (steps.h), written once for both scopes and
 * both back ends. contracts.h must bound the scratch that they take. */
#include "ops/operation.h"

NEST_FN nesti_step_context begin(nest_task *t, const nesti_op *op) {
  const nesti_step_context steps = {t, op->is_grid_scope, false, NULL};
  return steps;
}

NEST_FN int64_t finish(const nesti_step_context *steps, int64_t results) {
  return steps->has_failed ? -1 : results;
}

/* The same two for a recipe that takes scratch. `blocks` has room for NESTI_MOST_RECIPE_BLOCKS. */
NEST_FN nesti_step_context begin_with_scratch(nest_task *t, const nesti_op *op, void **blocks) {
  const nesti_step_context steps = {t, op->is_grid_scope, false,
                                    op->releases_scratch ? blocks : NULL};
  return steps;
}

NESTI_OUTLINED int64_t finish_with_scratch(const nesti_step_context *steps, void **blocks,
                                           int64_t results) {
  for (void **end = steps->next_block; end && end != blocks; end--) {
    nest_scratch_release(steps->t, end[-1]);
  }
  return finish(steps, results);
}

NEST_FN nesti_values values_of(nest_type type, const void *in, int64_t count,
                               nest_reduction reduction) {
  const nesti_values values = {in, count, type, reduction};
  return values;
}

/* ---- Steps that several share ---- */

NEST_FN void reduce_groups(nesti_step_context *steps, nesti_reduce_params params,
                           nest_groups groups) {
  const nesti_segmented_reduce step = {params, groups, steps->is_grid_scope};
  steps->has_failed = steps->has_failed || !nesti_reduce_groups(steps->t, &step);
}

NEST_FN void sort_groups(nesti_step_context *steps, nesti_group_sort params, nest_groups groups) {
  const nesti_segmented_sort step = {params, groups, steps->is_grid_scope};
  steps->has_failed = steps->has_failed || !nesti_sort_groups(steps->t, &step);
}

NEST_FN void sort_ascending(nesti_step_context *steps, nest_type type, const void *in,
                            int64_t count, void *out, void *indices, bool is_short) {
  NESTI_LET(nesti_sort_params, params, .has_short_indices = is_short, .in = in, .out = out,
            .indices = indices, .count = count, .needed = count, .type = type);
  nesti_step_sort(steps, &params);
}

NEST_FN void sum_in_place(nesti_step_context *steps, int64_t *numbers, int64_t count) {
  NESTI_LET(nesti_scan_params, params,
            .values = values_of(NEST_INT64, numbers, count, NEST_REDUCE_SUM), .out = numbers,
            .out_type = NEST_INT64);
  nesti_step_scan(steps, params);
}

/* A mask of the "heads": the values that begin a run of equal ones. */
NEST_FN uint8_t *mark_heads(nesti_step_context *steps, nest_type type, const void *in,
                            int64_t count) {
  uint8_t *heads = (uint8_t *)nesti_step_scratch(steps, NEST_UINT8, count);
  NESTI_STEP(steps, HEADS, .type = type, .in = in, .count = count, .out = heads);
  return heads;
}

/* Selects the heads of runs, and returns their number as nesti_step_select does. If their positions
 * are wanted, the number of values is written after them, which makes them the runs' offsets. */
NEST_FN int64_t find_runs(nesti_step_context *steps, const nesti_select_params *heads) {
  const int64_t runs = nesti_step_select(steps, heads);
  if (heads->indices) {
    NESTI_STEP(steps, FILL, .out = heads->indices, .indices = heads->out_count, .count = 1,
               .value = heads->count);
  }
  return runs;
}

/* ---- Reducing and scanning ---- */

NESTI_PORTABLE_BODY(int64_t, nesti_perform_reduce)(nest_task *t, const nesti_op *args) {
  const nest_reduce_args *op = &args->as.reduce;
  nesti_step_context steps = begin(t, args);
  NESTI_LET(nesti_reduce_params, params,
            .values = values_of(op->type, op->in, op->count, op->reduction), .out = op->out,
            .index = NESTI_EITHER(op, indices), .has_short_indices = op->indices32 != NULL,
            .out_type = op->out_type);
  reduce_groups(&steps, params, op->groups);
  return finish(&steps, nesti_has_groups(op->groups) ? op->groups.count : 1);
}

NESTI_PORTABLE_BODY(int64_t, nesti_perform_scan)(nest_task *t, const nesti_op *args) {
  const nest_scan_args *op = &args->as.scan;
  nesti_step_context steps = begin(t, args);
  NESTI_LET(nesti_scan_params, params,
            .values = values_of(op->type, op->in, op->count, op->reduction), .out = op->out,
            .out_type = op->out_type, .exclusive = op->exclusive != 0);
  nesti_step_scan(&steps, params);
  return finish(&steps, op->count);
}

NESTI_PORTABLE_BODY(int64_t, nesti_perform_reduce_by_key)(nest_task *t, const nesti_op *args) {
  const nest_reduce_by_key_args *op = &args->as.reduce_by_key;
  void *blocks[NESTI_MOST_RECIPE_BLOCKS];
  nesti_step_context steps = begin_with_scratch(t, args, blocks);
  int64_t *run_count = nesti_step_numbers(&steps, op->out_count, 1);
  int64_t *offsets = op->out ? nesti_step_numbers(&steps, NULL, op->count + 1) : NULL;
  const uint8_t *heads = mark_heads(&steps, op->key_type, op->keys, op->count);
  NESTI_LET(nesti_select_params, selection, .mask = heads, .in = op->keys, .out = op->out_keys,
            .indices = offsets, .out_count = run_count, .count = op->count, .type = op->key_type);
  const int64_t runs = find_runs(&steps, &selection);
  if (op->out) {
    NESTI_LET(nesti_reduce_params, params, .out = op->out, .out_type = op->out_type,
              .values = values_of(op->type, op->in, op->count, op->reduction));
    reduce_groups(&steps, params, nest_groups_at(offsets, op->count, run_count));
  }
  return finish_with_scratch(&steps, blocks, runs);
}

/* ---- Selecting ---- */

NESTI_PORTABLE_BODY(int64_t, nesti_perform_select)(nest_task *t, const nesti_op *args) {
  const nest_select_args *op = &args->as.select;
  nesti_step_context steps = begin(t, args);
  NESTI_LET(nesti_select_params, params, .mask = op->mask, .in = op->in, .out = op->out,
            .indices = NESTI_EITHER(op, indices), .has_short_indices = op->indices32 != NULL,
            .out_count = op->out_count, .count = op->count,
            .type = op->out ? op->type : NEST_INT64);
  const int64_t kept = nesti_step_select(&steps, &params);
  return finish(&steps, kept);
}

NESTI_PORTABLE_BODY(int64_t, nesti_perform_gather)(nest_task *t, const nesti_op *args) {
  const nest_gather_args *op = &args->as.gather;
  nesti_step_context steps = begin(t, args);
  NESTI_STEP(&steps, GATHER, .type = op->type, .in = op->in, .limit = op->in_count,
             .indices = NESTI_EITHER(op, indices), .has_short_indices = op->indices32 != NULL,
             .count = op->count, .out = op->out);
  return finish(&steps, op->count);
}

NESTI_PORTABLE_BODY(int64_t, nesti_perform_scatter)(nest_task *t, const nesti_op *args) {
  const nest_scatter_args *op = &args->as.scatter;
  nesti_step_context steps = begin(t, args);
  const nesti_scatter_params params = {
      op->in,   NESTI_EITHER(op, indices), op->out, op->count, op->out_length,
      op->type, op->indices32 != NULL};
  NESTI_STEP(&steps, CHECK, .indices = params.indices,
             .has_short_indices = params.has_short_indices, .count = op->count,
             .limit = op->out_length);
  if (nesti_begin_step(&steps, op->count)) {
    steps.has_failed =
        !(steps.is_grid_scope ? nesti_grid_scatter(t, &params) : nesti_team_scatter(t, &params));
  }
  return finish(&steps, op->count);
}

/* ---- Counting ---- */

NESTI_PORTABLE_BODY(int64_t, nesti_perform_histogram)(nest_task *t, const nesti_op *args) {
  const nest_histogram_args *op = &args->as.histogram;
  nesti_step_context steps = begin(t, args);
  const nesti_histogram_params params = {op->in,    op->counts, op->count, op->bins,
                                         op->lower, op->upper,  op->type};
  NESTI_STEP(&steps, FILL, .out = op->counts, .count = op->bins);
  if (nesti_begin_step(&steps, op->count)) {
    steps.has_failed = !(steps.is_grid_scope ? nesti_grid_histogram(t, &params)
                                             : nesti_team_histogram(t, &params));
  }
  return finish(&steps, op->bins);
}

/* ---- Sorting ---- */

NESTI_PORTABLE_BODY(int64_t, nesti_perform_sort)(nest_task *t, const nesti_op *args) {
  const nest_sort_args *op = &args->as.sort;
  void *blocks[NESTI_MOST_RECIPE_BLOCKS];
  nesti_step_context steps = begin_with_scratch(t, args, blocks);
  NESTI_LET(nesti_group_sort, params, .in = op->in, .out = op->out,
            .indices = NESTI_EITHER(op, indices), .has_short_indices = op->indices32 != NULL,
            .values = op->values, .out_values = op->out_values, .count = op->count, .k = op->count,
            .type = op->type, .value_type = op->value_type,
            .descending = op->direction == NEST_DESCENDING);
  if (op->out_values) {
    params.indices =
        nesti_step_indices(&steps, params.indices, params.has_short_indices, op->count);
  }
  if (op->out_values && op->out_values == op->values) {
    void *copy = nesti_step_scratch(&steps, op->value_type, op->count);
    NESTI_STEP(&steps, GATHER, .type = op->value_type, .in = op->values, .count = op->count,
               .out = copy);
    params.values = copy;
  }
  sort_groups(&steps, params, op->groups);
  return finish_with_scratch(&steps, blocks, op->count);
}

/* Where each group's first k are to go. */
NEST_FN const int64_t *place_groups(nesti_step_context *steps, const nest_top_k_args *op) {
  const int64_t groups = op->groups.count;
  int64_t *places = nesti_step_numbers(steps, op->out_offsets, groups + 1);
  if (steps->has_failed) {
    return NULL;
  }
  nesti_write_count(steps->t, places, 0);
  NESTI_STEP(steps, SIZES, .indices = op->groups.offsets, .count = groups, .limit = op->count,
             .value = op->k, .out = places + 1);
  sum_in_place(steps, places + 1, groups);
  if (op->out_count) {
    NESTI_STEP(steps, GATHER, .type = NEST_INT64, .in = places + groups, .count = 1,
               .out = op->out_count);
  }
  return places;
}

NESTI_PORTABLE_BODY(int64_t, nesti_perform_top_k)(nest_task *t, const nesti_op *args) {
  const nest_top_k_args *op = &args->as.top_k;
  void *blocks[NESTI_MOST_RECIPE_BLOCKS];
  nesti_step_context steps = begin_with_scratch(t, args, blocks);
  NESTI_LET(nesti_group_sort, params, .in = op->in, .out = op->out,
            .indices = NESTI_EITHER(op, indices), .has_short_indices = op->indices32 != NULL,
            .count = op->count, .k = op->k, .type = op->type,
            .descending = op->direction == NEST_DESCENDING);
  int64_t results = nesti_lesser(op->k, op->count);
  if (nesti_has_groups(op->groups)) {
    params.out_offsets = place_groups(&steps, op);
    results = steps.has_failed || steps.is_grid_scope ? 0 : params.out_offsets[op->groups.count];
  } else {
    nesti_write_count(t, op->out_count, results);
  }
  sort_groups(&steps, params, op->groups);
  return finish_with_scratch(&steps, blocks, results);
}

/* ---- Sets and searches ---- */

/* Writes op->inverse: numbers the runs of the sorted values, and scatters the numbers back to the
 * input's order. */
NEST_FN void invert(nesti_step_context *steps, const nest_unique_args *op, const uint8_t *heads,
                    const void *order) {
  int64_t *run_numbers = nesti_step_numbers(steps, NULL, op->count);
  NESTI_STEP(steps, LATER_HEADS, .in = heads, .count = op->count, .out = run_numbers);
  sum_in_place(steps, run_numbers, op->count);
  NESTI_STEP(steps, PERMUTE, .in = run_numbers, .indices = order,
             .has_short_indices = op->indices32 != NULL, .count = op->count, .out = op->inverse);
}

NESTI_PORTABLE_BODY(int64_t, nesti_perform_unique)(nest_task *t, const nesti_op *args) {
  const nest_unique_args *op = &args->as.unique;
  const int64_t count = op->count;
  void *blocks[NESTI_MOST_RECIPE_BLOCKS];
  nesti_step_context steps = begin_with_scratch(t, args, blocks);
  int64_t *run_count = nesti_step_numbers(&steps, op->out_count, 1);
  void *sorted = nesti_step_scratch(&steps, op->type, count);
  void *indices = NESTI_EITHER(op, indices);
  const bool is_short = op->indices32 != NULL;
  void *order = indices || op->inverse ? nesti_step_indices(&steps, NULL, is_short, count) : NULL;
  int64_t *offsets = indices || op->counts ? nesti_step_numbers(&steps, NULL, count + 1) : NULL;

  sort_ascending(&steps, op->type, op->in, count, sorted, order, is_short);
  const uint8_t *heads = mark_heads(&steps, op->type, sorted, count);
  NESTI_LET(nesti_select_params, selection, .mask = heads, .in = sorted, .out = op->out,
            .indices = offsets, .out_count = run_count, .count = count, .type = op->type);
  const int64_t runs = find_runs(&steps, &selection);
  if (op->counts) {
    NESTI_STEP(&steps, SIZES, .indices = offsets, .count = count, .count_at = run_count,
               .limit = count, .value = count, .out = op->counts);
  }
  if (indices) {
    NESTI_STEP(&steps, GATHER, .type = nesti_index_type(is_short), .in = order, .limit = count,
               .indices = offsets, .count = count, .count_at = run_count, .out = indices);
  }
  if (op->inverse) {
    invert(&steps, op, heads, order);
  }
  return finish_with_scratch(&steps, blocks, runs);
}

NESTI_PORTABLE_BODY(int64_t, nesti_perform_isin)(nest_task *t, const nesti_op *args) {
  const nest_isin_args *op = &args->as.isin;
  void *blocks[NESTI_MOST_RECIPE_BLOCKS];
  nesti_step_context steps = begin_with_scratch(t, args, blocks);
  const int64_t words = nesti_set_words(op->set_count, op->count);
  int64_t *set = nesti_step_numbers(&steps, NULL, words);
  NESTI_STEP(&steps, FILL, .out = set, .count = words);
  NESTI_STEP(&steps, BOUND, .type = op->type, .in = op->set, .count = op->set_count, .out = set,
             .limit = words);
  NESTI_STEP(&steps, INSERT, .type = op->type, .in = op->set, .count = op->set_count, .out = set,
             .limit = words);
  NESTI_STEP(&steps, LOOK_UP, .type = op->type, .in = op->in, .count = op->count, .table = set,
             .limit = words, .out = op->mask);
  return finish_with_scratch(&steps, blocks, op->count);
}

NESTI_PORTABLE_BODY(int64_t, nesti_perform_searchsorted)(nest_task *t, const nesti_op *args) {
  const nest_searchsorted_args *op = &args->as.searchsorted;
  nesti_step_context steps = begin(t, args);
  NESTI_STEP(&steps, SEARCH, .type = op->type, .in = op->in, .count = op->count,
             .table = op->sorted, .limit = op->sorted_count, .flag = op->right != 0,
             .out = NESTI_EITHER(op, indices), .has_short_indices = op->indices32 != NULL);
  return finish(&steps, op->count);
}

/* ---- Grouping ---- */

/* A key's values, packed, in the order of `rows` if there are any. */
NEST_FN const void *read_key(nesti_step_context *steps, nest_key key, const void *rows,
                             bool is_short, int64_t count, void *column) {
  if (!rows && (key.stride == 0 || key.stride == nesti_element_bytes(key.type))) {
    return key.values;
  }
  NESTI_STEP(steps, GATHER, .type = key.type, .in = key.values, .stride = key.stride,
             .limit = count, .indices = rows, .has_short_indices = is_short, .count = count,
             .out = column);
  return column;
}

/* Orders the rows by a stable sort for each key, from the last key to the first. The first key's
 * sorted values are left in `column`. */
NEST_FN void order_rows(nesti_step_context *steps, const nest_split_args *op, void *rows,
                        void *column) {
  const int64_t count = op->count;
  const int keys = nesti_key_count(op);
  const bool is_short = op->rows32 != NULL;
  void *other_rows = keys > 1 ? nesti_step_indices(steps, NULL, is_short, count) : NULL;
  void *moves = keys > 1 ? nesti_step_indices(steps, NULL, is_short, count) : NULL;
  const void *so_far = NULL;
  for (int key = keys - 1; key >= 0; key--) {
    void *next = key % 2 == 0 ? rows : other_rows;
    const void *values = read_key(steps, op->keys[key], so_far, is_short, count, column);
    sort_ascending(steps, op->keys[key].type, values, count, key == 0 ? column : NULL,
                   so_far ? moves : next, is_short);
    if (so_far) {
      NESTI_STEP(steps, GATHER, .type = nesti_index_type(is_short), .in = so_far, .limit = count,
                 .indices = moves, .has_short_indices = is_short, .count = count, .out = next);
    }
    so_far = next;
  }
}

NESTI_PORTABLE_BODY(int64_t, nesti_perform_split)(nest_task *t, const nesti_op *args) {
  const nest_split_args *op = &args->as.split;
  void *blocks[NESTI_MOST_RECIPE_BLOCKS];
  nesti_step_context steps = begin_with_scratch(t, args, blocks);
  int64_t *group_count = nesti_step_numbers(&steps, op->out_count, 1);
  const bool is_short = op->rows32 != NULL;
  void *rows = nesti_step_indices(&steps, NESTI_EITHER(op, rows), is_short, op->count);
  void *column = nesti_step_scratch(&steps, NEST_INT64, op->count);
  order_rows(&steps, op, rows, column);

  uint8_t *heads = mark_heads(&steps, op->keys[0].type, column, op->count);
  for (int key = 1; key < nesti_key_count(op); key++) {
    const void *values = read_key(&steps, op->keys[key], rows, is_short, op->count, column);
    NESTI_STEP(&steps, HEADS, .type = op->keys[key].type, .in = values, .count = op->count,
               .out = heads, .flag = true);
  }
  NESTI_LET(nesti_select_params, selection, .mask = heads, .indices = op->offsets,
            .out_count = group_count, .count = op->count, .type = NEST_INT64);
  const int64_t groups = find_runs(&steps, &selection);
  return finish_with_scratch(&steps, blocks, groups);
}
