/* Operators: sort, scan, select and their relatives, on both back ends.
 *
 * A macro such as `NEST_SORT(in, count, out)` only describes an operation. Give the description to
 * one of three verbs, which says who does the work:
 *
 *   nest_spawn_op(t, NEST_SORT(...));                             a child of a task
 *   nest_team_op(t, NEST_SORT(...));                              the task's own team (team.h)
 *   nest_execute(runtime, nest_op_call(NEST_SORT(...)), &error);  a run of its own
 *
 * The description is the operator's struct, such as nest_sort_args. More of that struct's fields
 * may follow a macro's own arguments, as `.field = value`. Values are integers of 8 to 64 bits, or
 * floats of 16 to 64 bits. The macros deduce the type from the pointers, and do not compile if
 * arrays that must agree in type do not.
 *
 * These fields mean the same in every struct. Zero is the default of each, except `size`.
 *
 *  - `size` is the size of the struct, and `reserved` must be zero. The macros see to both.
 *  - `in` is the input array, `count` is its length, and `type` is the type of its values.
 *  - If `count_at` is not NULL, the length is read from it when the operator starts, so that an
 *    earlier stage can produce it. `count` is then the most that it may be.
 *  - `out` receives the resulting values, and `out_count` the number of results.
 *  - `indices32` and `rows32` may be given in the place of `indices` and `rows`, for at most
 *    2^31 - 1 positions. The macros choose between the two by their argument's type.
 *
 * These rules hold for every operator:
 *
 *  - Arrays stay the caller's. They lie in task memory, and last until the operator has finished.
 *  - Of several outputs, those that are not wanted may be NULL. An output needs room only for the
 *    results, and must not overlap another array unless its description allows that.
 *  - NaN comes after all numbers in both directions, and -0.0 equals 0.0. The earlier of two equal
 *    values comes first, and values keep their bits.
 *  - Bad arguments or data fail the launch or the run with NEST_ERROR_ARGUMENT.
 */
#ifndef NESTRT_OPS_H
#define NESTRT_OPS_H

#include <nestrt/column.h>
#include <nestrt/groups.h>
#include <nestrt/rank.h>

/** One value of NEST_FLOAT16. The operators' macros also take arrays of CUDA's `__half`. */
typedef struct nest_float16 {
  uint16_t bits; /**< The value's encoding. */
} nest_float16;

/** One value of NEST_BFLOAT16. The operators' macros also take arrays of CUDA's `__nv_bfloat16`. */
typedef struct nest_bfloat16 {
  uint16_t bits; /**< The value's encoding. */
} nest_bfloat16;

#include <nestrt/detail/op_types.h>

/* ---- Who does the work ---- */

/** Spawns an operation as a child of this instance, as NEST_SPAWN does a task. It uses as much of
 * the machine as it needs, and its results are there in the instance's next stage. */
#define nest_spawn_op(t, operation) NESTI_SPAWN_OP(t, operation)

/** Gives the nest_call of an operation, for the host to pass to nest_execute, nest_launch,
 * nest_enqueue or a graph. It calls the operator's own function, such as nest_sort_call, which a
 * binding for another language can call directly. Those functions copy their struct, never fail,
 * and may be called anywhere on the host: the arguments are checked when the call is started. */
#define nest_op_call(operation) NESTI_OP_CALL(operation)

/* ---- Reducing and scanning ---- */

/** How a reduction or a scan combines values. */
typedef enum nest_reduction {
  /** Add them. Sums are taken in 64 bits, and integers wrap. The output may have the input's type,
   * or the 64-bit type of the same kind. */
  NEST_REDUCE_SUM = 0,
  /** Take the least, which is NaN only if all values are. The least of no values is NaN, or the
   * greatest integer of the type. */
  NEST_REDUCE_MIN = 1,
  /** Take the greatest, which is NaN only if all values are. The greatest of no values is NaN, or
   * the least integer of the type. */
  NEST_REDUCE_MAX = 2
} nest_reduction;

/** A reduction of `in` to one result, or to one for each group. */
typedef struct nest_reduce_args {
  size_t size;
  nest_type type;
  nest_type out_type; /**< The type of `out`. The default is `type`. */
  const void *in;
  int64_t count;
  const int64_t *count_at;
  void *out;
  /** Receives the first position in `in` of the least or the greatest value, or -1 if there are no
   * values. A sum has no positions. */
  int64_t *indices;
  nest_groups groups;       /**< If this is given, each group is reduced by itself. */
  nest_reduction reduction; /**< How the values are combined. */
  int32_t reserved;
  int32_t *indices32;
} nest_reduce_args;

/** Describes writing the sum, the least or the greatest of the `count` values at `in` to `*out`. */
#define NEST_SUM(in, count, out, ...) NESTI_SUM(in, count, out, __VA_ARGS__)
#define NEST_MIN(in, count, out, ...) NESTI_BEST(NEST_REDUCE_MIN, in, count, out, __VA_ARGS__)
#define NEST_MAX(in, count, out, ...) NESTI_BEST(NEST_REDUCE_MAX, in, count, out, __VA_ARGS__)

/** Describes writing the first position of the least or the greatest value to `*indices`. */
#define NEST_ARGMIN(in, count, indices, ...)                                                       \
  NESTI_ARGBEST(NEST_REDUCE_MIN, in, count, indices, __VA_ARGS__)
#define NEST_ARGMAX(in, count, indices, ...)                                                       \
  NESTI_ARGBEST(NEST_REDUCE_MAX, in, count, indices, __VA_ARGS__)

/** Returns the nest_call of a reduction; see nest_op_call. */
NESTI_API nest_call nest_reduce_call(const nest_reduce_args *args);

/** A running reduction: out[i] combines the values from in[0] to in[i]. */
typedef struct nest_scan_args {
  size_t size;
  nest_type type;
  nest_type out_type; /**< The type of `out`. The default is `type`. */
  const void *in;
  int64_t count;
  const int64_t *count_at;
  void *out;                /**< Receives `count` values. It may be `in`, if their types agree. */
  nest_reduction reduction; /**< How the values are combined. The default is a sum. */
  int32_t exclusive;        /**< If this is not zero, out[i] leaves out in[i] itself. */
} nest_scan_args;

/** Describes writing the running sums of the `count` values at `in` to `out`. */
#define NEST_SCAN(in, count, out, ...) NESTI_SCAN(in, count, out, __VA_ARGS__)

/** Returns the nest_call of a scan; see nest_op_call. */
NESTI_API nest_call nest_scan_call(const nest_scan_args *args);

/** A reduction of `in` over each run of equal neighbours in `keys`. It gives one key and one result
 * for each run, so to get one for each distinct key, sort by the keys first. */
typedef struct nest_reduce_by_key_args {
  size_t size;
  nest_type type;
  nest_type out_type;       /**< The type of `out`. The default is `type`. */
  nest_type key_type;       /**< The type of `keys` and `out_keys`. */
  nest_reduction reduction; /**< How the values are combined. The default is a sum. */
  const void *keys;         /**< One key for each value of `in`. */
  const void *in;
  int64_t count;
  const int64_t *count_at;
  void *out_keys; /**< Receives the key of each run. */
  void *out;
  int64_t *out_count;
} nest_reduce_by_key_args;

/** Describes summing `in` over each run of equal `keys`. `.out_count` gets the number of runs. */
#define NEST_REDUCE_BY_KEY(keys, in, count, out_keys, out, ...)                                    \
  NESTI_REDUCE_BY_KEY(keys, in, count, out_keys, out, __VA_ARGS__)

/** Returns the nest_call of a reduction by key; see nest_op_call. */
NESTI_API nest_call nest_reduce_by_key_call(const nest_reduce_by_key_args *args);

/* ---- Selecting ---- */

/** A selection, in their order, of the values and positions at which `mask` is not zero. */
typedef struct nest_select_args {
  size_t size;
  nest_type type; /**< The type of `in` and `out`. It and `in` are needed only if `out` is given. */
  int32_t reserved;
  const void *in;
  const uint8_t *mask; /**< One byte for each position. */
  int64_t count;
  const int64_t *count_at;
  void *out;
  int64_t *indices; /**< Receives the kept positions. */
  int64_t *out_count;
  int32_t *indices32;
} nest_select_args;

/** Describes writing the kept values to `out`, or the kept positions to `indices`. Either add
 * `.mask = mask`, or give the description to NEST_SPAWN_IF or NEST_CALL_IF. */
#define NEST_SELECT(in, count, out, ...) NESTI_SELECT(in, count, out, __VA_ARGS__)
#define NEST_WHERE(count, indices, ...) NESTI_WHERE(count, indices, __VA_ARGS__)

/** Returns the nest_call of a selection; see nest_op_call. */
NESTI_API nest_call nest_select_call(const nest_select_args *args);

/** Begins the definition of a condition, by which a selection can keep positions without a mask.
 * The body sees `int64_t i` and `const args_type *args`, and returns whether to keep position `i`.
 * It can be used only in the rest of its own file, and takes up the task names `name` and
 * `name_mask`. */
#define NEST_CONDITION(name, args_type) NESTI_CONDITION(name, args_type)

/** Spawns `selection`, a NEST_SELECT or NEST_WHERE, with a NEST_CONDITION in the place of its mask.
 * The condition's arguments follow, as `.field = value`. */
#define NEST_SPAWN_IF(t, condition, selection, ...)                                                \
  NESTI_SPAWN_IF(t, condition, selection, __VA_ARGS__)

/** Gives the nest_call with which the host runs what NEST_SPAWN_IF would spawn. */
#define NEST_CALL_IF(condition, selection, ...) NESTI_CALL_IF(condition, selection, __VA_ARGS__)

/** A gather: out[i] = in[indices[i]] for each i from 0 up to `count`. */
typedef struct nest_gather_args {
  size_t size;
  nest_type type;
  int32_t reserved;
  const void *in;
  int64_t in_count;       /**< The length of `in`. */
  const int64_t *indices; /**< Positions in `in`. One that is out of range fails the run. */
  int64_t count;          /**< The length of `indices` and of `out`. */
  const int64_t *count_at;
  void *out;
  const int32_t *indices32;
} nest_gather_args;

/** Describes writing to `out` the values of `in` at the `count` positions in `indices`. */
#define NEST_GATHER(in, in_count, indices, count, out, ...)                                        \
  NESTI_GATHER(in, in_count, indices, count, out, __VA_ARGS__)

/** Returns the nest_call of a gather; see nest_op_call. */
NESTI_API nest_call nest_gather_call(const nest_gather_args *args);

/** A scatter: out[indices[i]] = in[i] for each i from 0 up to `count`. If an index repeats, its
 * last value stays. */
typedef struct nest_scatter_args {
  size_t size;
  nest_type type;
  int32_t reserved;
  const void *in;
  /** Positions in `out`. If one is out of range, the run fails and nothing is written. */
  const int64_t *indices;
  const int32_t *indices32;
  int64_t count;
  const int64_t *count_at;
  void *out;          /**< The array to write to. What no index names stays as it is. */
  int64_t out_length; /**< The length of `out`. */
} nest_scatter_args;

/** Describes writing the `count` values of `in` to the positions of `out` that `indices` lists. */
#define NEST_SCATTER(in, indices, count, out, out_length, ...)                                     \
  NESTI_SCATTER(in, indices, count, out, out_length, __VA_ARGS__)

/** Returns the nest_call of a scatter; see nest_op_call. */
NESTI_API nest_call nest_scatter_call(const nest_scatter_args *args);

/* ---- Counting ---- */

/** A histogram of `in`. If `lower` and `upper` are both zero, the values must be integers, each is
 * the number of its own bin, and one that is out of range fails the run. Otherwise bin b begins at
 * `lower + b * ((upper - lower) / bins)`, and the last bin includes `upper`. Values are then
 * compared as doubles, and NaN and those outside the range are left out. */
typedef struct nest_histogram_args {
  size_t size;
  nest_type type;
  int32_t reserved;
  const void *in;
  int64_t count;
  const int64_t *count_at;
  int64_t *counts; /**< Receives the number of values in each bin. */
  int64_t bins;    /**< The number of bins. */
  double lower;    /**< Where the first bin begins. */
  double upper;    /**< Where the last bin ends. */
} nest_histogram_args;

/** Describes counting the values of `in` into `bins` bins. Floats need `.lower` and `.upper`. */
#define NEST_HISTOGRAM(in, count, counts, bins, ...)                                               \
  NESTI_HISTOGRAM(in, count, counts, bins, __VA_ARGS__)

/** Returns the nest_call of a histogram; see nest_op_call. */
NESTI_API nest_call nest_histogram_call(const nest_histogram_args *args);

/* ---- Sorting ---- */

/** A stable sort of `in`, or of each group in its own place. */
typedef struct nest_sort_args {
  size_t size;
  nest_type type;
  nest_direction direction; /**< The default is ascending. */
  const void *in;
  int64_t count;
  const int64_t *count_at;
  void *out;            /**< Receives the sorted values. It may be `in`. */
  int64_t *indices;     /**< Receives the position in `in` of each result. */
  const void *values;   /**< An optional second array, whose elements move with those of `in`. */
  void *out_values;     /**< Receives `values` in the sorted order. It may be `values`. */
  nest_groups groups;   /**< If this is given, what lies in no group is not written. */
  nest_type value_type; /**< The type of `values` and `out_values`. */
  int32_t reserved;
  int32_t *indices32;
} nest_sort_args;

/** Describes sorting the `count` values at `in` into `out`. */
#define NEST_SORT(in, count, out, ...) NESTI_SORT(in, count, out, __VA_ARGS__)

/** Describes writing to `indices` the positions that would sort `in`. */
#define NEST_ARGSORT(in, count, indices, ...) NESTI_ARGSORT(in, count, indices, __VA_ARGS__)

/** Describes sorting `in` into `out`, and moving `values` into `out_values` in the same order. */
#define NEST_SORT_PAIRS(in, values, count, out, out_values, ...)                                   \
  NESTI_SORT_PAIRS(in, values, count, out, out_values, __VA_ARGS__)

/** Returns the nest_call of a sort; see nest_op_call. */
NESTI_API nest_call nest_sort_call(const nest_sort_args *args);

/** The first `k` results of a sort of `in`, or all of them if there are fewer. */
typedef struct nest_top_k_args {
  size_t size;
  nest_type type;
  nest_direction direction; /**< NEST_DESCENDING keeps the greatest values. */
  const void *in;
  int64_t count;
  const int64_t *count_at;
  int64_t k; /**< How many values to keep. */
  void *out;
  int64_t *indices; /**< Receives the position in `in` of each result. */
  int64_t *out_count;
  /** If this is given, each group keeps `k` values, and the groups' results follow each other. */
  nest_groups groups;
  /** With `groups`, receives where each group's results begin, and where the last group's end. */
  int64_t *out_offsets;
  int32_t *indices32;
} nest_top_k_args;

/** Describes writing the first `k` values of `in`, in the order of `direction`, to `out`. */
#define NEST_TOP_K(in, count, k, direction, out, ...)                                              \
  NESTI_TOP_K(in, count, k, direction, out, __VA_ARGS__)

/** Returns the nest_call of a top-k; see nest_op_call. */
NESTI_API nest_call nest_top_k_call(const nest_top_k_args *args);

/* ---- Sets and searches ---- */

/** The distinct values of `in`, in ascending order. All NaNs count as one value. */
typedef struct nest_unique_args {
  size_t size;
  nest_type type;
  int32_t reserved;
  const void *in;
  int64_t count;
  const int64_t *count_at;
  void *out;
  int64_t *indices; /**< Receives the position in `in` at which each result first occurs. */
  int64_t *counts;  /**< Receives how often each result occurs. */
  int64_t *inverse; /**< Receives, for each value of `in`, its position among the results. */
  int64_t *out_count;
  int32_t *indices32;
} nest_unique_args;

/** Describes writing the distinct values of `in` to `out`. `.out_count` gets their number. */
#define NEST_UNIQUE(in, count, out, ...) NESTI_UNIQUE(in, count, out, __VA_ARGS__)

/** Returns the nest_call that finds distinct values; see nest_op_call. */
NESTI_API nest_call nest_unique_call(const nest_unique_args *args);

/** A test of whether each value of `in` is a member of `set`. NaN never is. */
typedef struct nest_isin_args {
  size_t size;
  nest_type type;
  int32_t reserved;
  const void *in;
  int64_t count;
  const int64_t *count_at;
  const void *set;             /**< The members, in any order, with the same type as `in`. */
  int64_t set_count;           /**< The length of `set`. */
  const int64_t *set_count_at; /**< This is to `set_count` what `count_at` is to `count`. */
  uint8_t *mask;               /**< Receives 1 for each value that is a member, and otherwise 0. */
} nest_isin_args;

/** Describes writing to `mask` whether each value of `in` is among those of `set`. */
#define NEST_ISIN(in, count, set, set_count, mask, ...)                                            \
  NESTI_ISIN(in, count, set, set_count, mask, __VA_ARGS__)

/** Returns the nest_call of a test for membership; see nest_op_call. */
NESTI_API nest_call nest_isin_call(const nest_isin_args *args);

/** A binary search of `sorted` for each value of `in`. */
typedef struct nest_searchsorted_args {
  size_t size;
  nest_type type;
  int32_t right;                  /**< If this is not zero, `indices` counts equal values too. */
  const void *sorted;             /**< The values to search, in ascending order. */
  int64_t sorted_count;           /**< The length of `sorted`. */
  const int64_t *sorted_count_at; /**< This is to `sorted_count` what `count_at` is to `count`. */
  const void *in;
  int64_t count;
  const int64_t *count_at;
  int64_t *indices; /**< Receives, for each value of `in`, how many of `sorted` are less. */
  int32_t *indices32;
} nest_searchsorted_args;

/** Describes writing to `indices` where each value of `in` would be inserted in `sorted`. */
#define NEST_SEARCHSORTED(sorted, sorted_count, in, count, indices, ...)                           \
  NESTI_SEARCHSORTED(sorted, sorted_count, in, count, indices, __VA_ARGS__)

/** Returns the nest_call of a binary search; see nest_op_call. */
NESTI_API nest_call nest_searchsorted_call(const nest_searchsorted_args *args);

/* ---- Grouping ---- */

/** A column of numbers by which NEST_SPLIT or NEST_RANK groups a table. NEST_KEY makes one. */
typedef struct nest_key {
  const void *values; /**< The first row's value, in task memory. */
  nest_type type;     /**< The type of the values. */
  /** The bytes from one row to the next: a multiple of the type's size, or 0 if they are packed. */
  int32_t stride;
} nest_key;

/** Gives the nest_key of `values`, whose type is taken from the pointer. `stride` is in bytes, or 0
 * for a plain array. */
#define NEST_KEY(values, stride) nesti_key_of(values, NESTI_TYPE_OF(values), stride)

/** A division of a table's `count` rows into groups with equal keys. Groups ascend by the first
 * key, then by the next, and each holds its rows in their input order. */
typedef struct nest_split_args {
  size_t size;
  int64_t count;
  const int64_t *count_at;
  int64_t *rows; /**< Receives the number of every row, group after group. */
  /** Receives one more offset than there are groups: group g is rows[offsets[g]] up to, but not
   * including, rows[offsets[g + 1]]. */
  int64_t *offsets;
  int64_t *out_count; /**< Receives the number of groups. */
  nest_key keys[4];   /**< One to four keys, from the first on. Those that are not used are zero. */
  int32_t *rows32;
} nest_split_args;

/** Describes grouping `count` rows by `key`, a nest_key. Add more as `.keys[1] = NEST_KEY(...)`. */
#define NEST_SPLIT(key, count, rows, offsets, ...)                                                 \
  NESTI_SPLIT(key, count, rows, offsets, __VA_ARGS__)

/** Returns the nest_call of a split; see nest_op_call. */
NESTI_API nest_call nest_split_call(const nest_split_args *args);

/* ---- Ranking ---- */

/** A column of numbers by which NEST_RANK orders each group. NEST_ORDER_KEY makes one. */
typedef struct nest_order_key {
  nest_key key;             /**< The column. */
  nest_direction direction; /**< NEST_DESCENDING gives rank 1 to the greatest value. */
  int32_t reserved;
} nest_order_key;

/** Gives the nest_order_key of `values`. The first two arguments are as for NEST_KEY. */
#define NEST_ORDER_KEY(values, stride, direction)                                                  \
  nesti_order_key_of(NEST_KEY(values, stride), direction)

/** A ranking within groups of a table of `count` rows, as an operator. It follows the rules of
 * nest_rank, but takes only columns of integers, floats and doubles, and writes to the caller's
 * arrays. A result that does not fit in them fails the run with NEST_ERROR_CAPACITY. */
typedef struct nest_rank_args {
  size_t size;
  int64_t count;
  const int64_t *count_at;
  const uint8_t *mask;  /**< If this is not NULL, the rows at which it is zero are left out. */
  int64_t k;            /**< A row is kept if its rank is at most k. NEST_ALL keeps every row. */
  nest_ties ties;       /**< How equal rows are ranked. */
  nest_missing missing; /**< What becomes of a row whose first order column is NaN. */
  int64_t *rows;        /**< Receives the kept rows' numbers, group after group, each by rank. */
  double *ranks;        /**< Receives the rank of each of those rows, counted from 1. */
  int64_t capacity;     /**< How many elements `rows` and `ranks` hold. `count` is always enough. */
  int64_t *offsets;     /**< Receives where each group begins in `rows`, and where the last ends. */
  /** The most groups that `offsets` can describe; it holds one more element than this. The default
   * is `capacity`. */
  int64_t group_capacity;
  int64_t *out_count;       /**< Receives the number of kept rows. */
  int64_t *out_group_count; /**< Receives the number of groups that keep a row. */
  nest_key keys[4];         /**< Up to four keys, from the first on. The others are zero. */
  nest_order_key order[4];  /**< Up to four order columns, likewise. Later ones break ties. */
} nest_rank_args;

/** Describes ranking `count` rows, and writing the numbers of those with a rank of at most `k` to
 * `rows`, which holds `capacity` elements. Give the columns as `.keys[0] = NEST_KEY(...)` and
 * `.order[0] = NEST_ORDER_KEY(...)`. */
#define NEST_RANK(count, k, rows, capacity, ...) NESTI_RANK(count, k, rows, capacity, __VA_ARGS__)

/** Returns the nest_call of a ranking; see nest_op_call. */
NESTI_API nest_call nest_rank_call(const nest_rank_args *args);

#include <nestrt/detail/ops.h>

#endif
