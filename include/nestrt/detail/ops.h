/* What the macros of nestrt/ops.h expand to. Included at its end.
 *
 * A macro such as NEST_SORT builds the operator's struct. A "verb" (nest_spawn_op, nest_op_call or
 * nest_team_op) then picks a function by that struct's type. The operators' tasks are defined in
 * runtime/ops/operators.c, and their `_call` functions in runtime/ops/calls.c. */
#ifndef NESTRT_DETAIL_OPS_H
#define NESTRT_DETAIL_OPS_H

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, types and fields. */

/* clang-format off */
#define NESTI_EACH_OP(apply)                                                                       \
  apply(reduce) apply(scan) apply(reduce_by_key) apply(select) apply(gather) apply(scatter)        \
  apply(histogram) apply(sort) apply(top_k) apply(unique) apply(isin) apply(searchsorted)          \
  apply(split) apply(rank)
/* clang-format on */

/* ---- Describing an operation ---- */

/* Returns its argument, and makes the compiler warn if that is then given to no verb. */
#define NESTI_NEEDS_A_VERB(name)                                                                   \
  __attribute__((warn_unused_result))                                                              \
  NESTI_INLINE nest_##name##_args nesti_needs_a_verb_##name(nest_##name##_args args) {             \
    return args;                                                                                   \
  }
NESTI_EACH_OP(NESTI_NEEDS_A_VERB)

#define NESTI_OP(name, ...)                                                                        \
  nesti_needs_a_verb_##name(__extension__({                                                        \
    NESTI_VARIABLE(nest_##name##_args, nesti_described, .size = sizeof(nest_##name##_args),        \
                   __VA_ARGS__)                                                                    \
    NESTI_RESULT nesti_described;                                                                  \
  }))

#define NESTI_SUM(from, n, to, ...)                                                                \
  NESTI_OP(reduce, .type = NESTI_TYPE_OF(from), .out_type = NESTI_SUM_TYPE(from, to), .in = from,  \
           .count = n, .out = to, __VA_ARGS__)
#define NESTI_BEST(which, from, n, to, ...)                                                        \
  NESTI_OP(reduce, .type = NESTI_COMMON_TYPE(from, to), .reduction = which, .in = from,            \
           .count = n, .out = to, __VA_ARGS__)
#define NESTI_ARGBEST(which, from, n, to, ...)                                                     \
  NESTI_OP(reduce, .type = NESTI_TYPE_OF(from), .reduction = which, .in = from, .count = n,        \
           NESTI_POSITIONS(indices, to), __VA_ARGS__)
#define NESTI_SCAN(from, n, to, ...)                                                               \
  NESTI_OP(scan, .type = NESTI_TYPE_OF(from), .out_type = NESTI_SUM_TYPE(from, to), .in = from,    \
           .count = n, .out = to, __VA_ARGS__)
#define NESTI_REDUCE_BY_KEY(by, from, n, to_keys, to, ...)                                         \
  NESTI_OP(reduce_by_key, .type = NESTI_TYPE_OF(from), .out_type = NESTI_SUM_TYPE(from, to),       \
           .key_type = NESTI_COMMON_TYPE(by, to_keys), .keys = by, .in = from, .count = n,         \
           .out_keys = to_keys, .out = to, __VA_ARGS__)
#define NESTI_SELECT(from, n, to, ...)                                                             \
  NESTI_OP(select, .type = NESTI_COMMON_TYPE(from, to), .in = from, .count = n, .out = to,         \
           __VA_ARGS__)
#define NESTI_WHERE(n, to, ...)                                                                    \
  NESTI_OP(select, .count = n, NESTI_POSITIONS(indices, to), __VA_ARGS__)
#define NESTI_GATHER(from, from_n, at, n, to, ...)                                                 \
  NESTI_OP(gather, .type = NESTI_COMMON_TYPE(from, to), .in = from, .in_count = from_n,            \
           NESTI_POSITIONS(indices, at), .count = n, .out = to, __VA_ARGS__)
#define NESTI_SCATTER(from, at, n, to, to_n, ...)                                                  \
  NESTI_OP(scatter, .type = NESTI_COMMON_TYPE(from, to), .in = from, NESTI_POSITIONS(indices, at), \
           .count = n, .out = to, .out_length = to_n, __VA_ARGS__)
#define NESTI_HISTOGRAM(from, n, to, to_n, ...)                                                    \
  NESTI_OP(histogram, .type = NESTI_TYPE_OF(from), .in = from, .count = n,                         \
           .counts = NESTI_INDICES(to), .bins = to_n, __VA_ARGS__)
#define NESTI_SORT(from, n, to, ...)                                                               \
  NESTI_OP(sort, .type = NESTI_COMMON_TYPE(from, to), .in = from, .count = n, .out = to,           \
           __VA_ARGS__)
#define NESTI_ARGSORT(from, n, to, ...)                                                            \
  NESTI_OP(sort, .type = NESTI_TYPE_OF(from), .in = from, .count = n,                              \
           NESTI_POSITIONS(indices, to), __VA_ARGS__)
#define NESTI_SORT_PAIRS(from, with, n, to, to_values, ...)                                        \
  NESTI_SORT(from, n, to, .value_type = NESTI_COMMON_TYPE(with, to_values), .values = with,        \
             .out_values = to_values, __VA_ARGS__)
#define NESTI_TOP_K(from, n, most, way, to, ...)                                                   \
  NESTI_OP(top_k, .type = NESTI_COMMON_TYPE(from, to), .in = from, .count = n, .k = most,          \
           .direction = way, .out = to, __VA_ARGS__)
#define NESTI_UNIQUE(from, n, to, ...)                                                             \
  NESTI_OP(unique, .type = NESTI_COMMON_TYPE(from, to), .in = from, .count = n, .out = to,         \
           __VA_ARGS__)
#define NESTI_ISIN(from, n, among, among_n, to, ...)                                               \
  NESTI_OP(isin, .type = NESTI_COMMON_TYPE(from, among), .in = from, .count = n, .set = among,     \
           .set_count = among_n, .mask = NESTI_MASK(to), __VA_ARGS__)
#define NESTI_SEARCHSORTED(among, among_n, from, n, to, ...)                                       \
  NESTI_OP(searchsorted, .type = NESTI_COMMON_TYPE(from, among), .sorted = among,                  \
           .sorted_count = among_n, .in = from, .count = n, NESTI_POSITIONS(indices, to),          \
           __VA_ARGS__)
#define NESTI_SPLIT(by, n, to_rows, to_offsets, ...)                                               \
  NESTI_OP(split, .keys[0] = by, .count = n, NESTI_POSITIONS(rows, to_rows),                       \
           .offsets = NESTI_INDICES(to_offsets), __VA_ARGS__)
#define NESTI_RANK(n, most, to_rows, most_rows, ...)                                               \
  NESTI_OP(rank, .count = n, .k = most, .rows = NESTI_INDICES(to_rows), .capacity = most_rows,     \
           __VA_ARGS__)

/* C would only warn of indices or a mask of another type. */
#ifdef __cplusplus
#define NESTI_INDICES(array) array
#define NESTI_MASK(array) array
#else
#define NESTI_INDICES(array) ((void)NESTI_COMMON_TYPE((int64_t *)NULL, array), array)
#define NESTI_MASK(array)                                                                          \
  __extension__({                                                                                  \
    NESTI_STATIC_ASSERT(_Generic((array), uint8_t * : 1, default                                   \
                                 : NESTI_TAG(array) == NESTI_TAG_OF_NULL),                         \
                        "a mask is an array of uint8_t");                                          \
    NESTI_RESULT array;                                                                            \
  })
#endif

NESTI_INLINE nest_key nesti_key_of(const void *values, nest_type type, int32_t stride) {
  nest_key key = {values, type, stride};
  return key;
}

NESTI_INLINE nest_order_key nesti_order_key_of(nest_key key, nest_direction direction) {
  nest_order_key order = {key, direction, 0};
  return order;
}

/* ---- Verbs: overloaded in C++, and chosen by _Generic in C ---- */

#ifdef __cplusplus
#define NESTI_VERB(verb, name) nesti_##verb
#define NESTI_CHOOSE(verb, cases, operation) nesti_##verb
#else
#define NESTI_VERB(verb, name) nesti_##verb##_##name
#define NESTI_CHOOSE(verb, cases, operation) _Generic((operation)NESTI_EACH_OP(cases))
#endif

/* Declares an operator's task, and defines what nest_spawn_op and nest_op_call pick for it. */
#define NESTI_DECLARE_OP(name)                                                                     \
  NESTI_DECLARE_TASK(nest_##name, nest_##name##_args);                                             \
  NESTI_INLINE void NESTI_VERB(spawn_op, name)(nest_task * t, nest_##name##_args args) {           \
    void *place = NESTI_BEGIN_SPAWN(t, nest_##name, nest_grid_1d(1));                              \
    if (place) {                                                                                   \
      *(nest_##name##_args *)place = args;                                                         \
      NESTI_END_SPAWN(t);                                                                          \
    }                                                                                              \
  }                                                                                                \
  NESTI_CPU_INLINE nest_call NESTI_VERB(op_call, name)(nest_##name##_args args) {                  \
    return nest_##name##_call(&args);                                                              \
  }
NESTI_EACH_OP(NESTI_DECLARE_OP)

#define NESTI_SPAWN_CASE(name) , nest_##name##_args : nesti_spawn_op_##name
#define NESTI_SPAWN_OP(t, operation)                                                               \
  NESTI_CHOOSE(spawn_op, NESTI_SPAWN_CASE, operation)(t, operation)
#define NESTI_CALL_CASE(name) , nest_##name##_args : nesti_op_call_##name
#define NESTI_OP_CALL(operation) NESTI_CHOOSE(op_call, NESTI_CALL_CASE, operation)(operation)

/* ---- Conditions: one grid fills a mask, and the selection follows ---- */

enum {
  NESTI_CONDITION_TILE = 1024
};

NESTI_INLINE int64_t nesti_lesser(int64_t a, int64_t b) {
  return a < b ? a : b;
}

/* Reads a length, if it is behind a pointer, and checks it against the most that it may be. */
NESTI_INLINE bool nesti_settle_count(nest_task *t, int64_t *count, const int64_t **count_at) {
  const int64_t most = *count;
  if (*count_at) {
    *count = **count_at;
    *count_at = NULL;
  }
  if (*count < 0) {
    return nesti_refuse(t, "a count is negative");
  }
  return *count <= most ||
         nesti_refuse(t, "a count behind a pointer is above the count that was given as its most");
}

/* One instance, which declares the mask as its scratch. */
NESTI_INLINE nest_grid nesti_condition_grid(int64_t count) {
  nest_grid grid = nest_grid_1d(1);
  grid.scratch_bytes = count > 0 ? count : 0;
  return grid;
}

#define NESTI_CONDITION_BODY(name, args_type)                                                      \
  NESTI_INLINE bool nesti_holds_##name(int64_t i __attribute__((unused)),                          \
                                       const args_type *args __attribute__((unused)))

#define NESTI_CONDITION(name, args_type)                                                           \
  typedef struct nesti_mask_of_##name {                                                            \
    args_type own;                                                                                 \
    uint8_t *mask;                                                                                 \
    int64_t count;                                                                                 \
  } nesti_mask_of_##name;                                                                          \
  typedef struct nesti_selection_of_##name {                                                       \
    args_type own;                                                                                 \
    nest_select_args selection;                                                                    \
  } nesti_selection_of_##name;                                                                     \
  NESTI_CONDITION_BODY(name, args_type);                                                           \
  NESTI_TASK(name##_mask, nesti_mask_of_##name, NEST_WARP, .spawns = NEST_NO_SPAWNS) {             \
    const int64_t first = nest_index(t) * NESTI_CONDITION_TILE;                                    \
    const int64_t left = args->count - first;                                                      \
    NEST_FOR (t, i, nesti_lesser(left, NESTI_CONDITION_TILE)) {                                    \
      args->mask[first + i] = (nesti_holds_##name)(first + i, &args->own);                         \
    }                                                                                              \
  }                                                                                                \
  NESTI_TASK(name, nesti_selection_of_##name, NEST_THREAD, .spawns = 2) {                          \
    nest_select_args selection = args->selection;                                                  \
    if (selection.mask) {                                                                          \
      nesti_refuse(t, "a selection has a mask or a condition, not both");                          \
    } else if (nesti_settle_count(t, &selection.count, &selection.count_at)) {                     \
      uint8_t *mask = nest_scratch(t, uint8_t, selection.count);                                   \
      if (mask) {                                                                                  \
        NEST_SPAWN(t, name##_mask, selection.count / NESTI_CONDITION_TILE + 1, .own = args->own,   \
                   .mask = mask, .count = selection.count);                                        \
        nest_next_stage(t);                                                                        \
        selection.mask = mask;                                                                     \
        NESTI_VERB(spawn_op, select)(t, selection);                                                \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  NESTI_CONDITION_BODY(name, args_type)

#define NESTI_SPAWN_IF(t, name, what, ...)                                                         \
  do {                                                                                             \
    const nest_select_args nesti_selection = what;                                                 \
    NEST_SPAWN_GRID(t, name, nesti_condition_grid(nesti_selection.count),                          \
                    .own = NESTI_OWN_ARGS(name, __VA_ARGS__), .selection = nesti_selection);       \
  } while (0)

#define NESTI_CALL_IF(name, what, ...)                                                             \
  __extension__({                                                                                  \
    const nest_select_args nesti_selection = what;                                                 \
    NESTI_RESULT NEST_CALL_GRID(name, nesti_condition_grid(nesti_selection.count),                 \
                                .own = NESTI_OWN_ARGS(name, __VA_ARGS__),                          \
                                .selection = nesti_selection);                                     \
  })

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
