/* Ranking within groups: filter the rows of a table, group them by key, order each group, and keep
 * its best k. Describe the job in a nest_query, and pass it to nest_rank, which gives a
 * nest_ranking. The result is the same, bit for bit, on every back end, thread count and schedule.
 *
 * A value is missing if it is null or NaN. -0.0 equals 0.0, and text compares by its bytes. To rank
 * inside a task, use NEST_RANK in ops.h. */
#ifndef NESTRT_RANK_H
#define NESTRT_RANK_H

#include <nestrt/array.h>
#include <nestrt/run.h>

/* ---- Describing a query ---- */

/** A column by which each group is ordered. Queries hold arrays of this struct and of nest_filter,
 * so no later version adds fields to either. */
typedef struct nest_order {
  nest_column column;       /**< The values to order by. */
  nest_direction direction; /**< NEST_DESCENDING gives rank 1 to the greatest value. */
} nest_order;

/** The test that a nest_filter applies to each value of its column. */
typedef enum nest_comparison {
  NEST_EQUAL = 0,          /**< It equals the filter's `value`. */
  NEST_NOT_EQUAL = 1,      /**< It differs from `value`, and is not missing. */
  NEST_LESS = 2,           /**< It is less than `value`. */
  NEST_LESS_EQUAL = 3,     /**< It is at most `value`. */
  NEST_GREATER = 4,        /**< It is greater than `value`. */
  NEST_GREATER_EQUAL = 5,  /**< It is at least `value`. */
  NEST_IN = 6,             /**< It is a member of `value.set`. `value.type` is ignored. */
  NEST_NOT_IN = 7,         /**< It is not a member of `value.set`, and is not missing. */
  NEST_IS_MISSING = 8,     /**< It is null or NaN. `value` is ignored. */
  NEST_IS_NOT_MISSING = 9, /**< It is neither null nor NaN. `value` is ignored. */
  /** It is true. The column is of NEST_BOOL or NEST_BIT, so it can hold any condition that you have
   * computed. `value` is ignored. */
  NEST_IS_TRUE = 10
} nest_comparison;

/** A decimal constant. For example, 19.99 is the integer 1999 with a scale of 2. */
typedef struct nest_decimal {
  /** Points to the integer, in host memory. It is as wide as the nest_scalar's `type` says. */
  const void *unscaled;
  int32_t scale; /**< The number of digits after the point. */
} nest_decimal;

/** The constants of a NEST_IN or NEST_NOT_IN filter. */
typedef struct nest_set {
  /** An array in host memory, in any order. Its members may repeat, and may differ in type. */
  const struct nest_scalar *members;
  int64_t count; /**< The number of members. */
} nest_set;

/** The constant in a filter, such as `{NEST_INT64, .int64 = 1000}`. Numbers of different types or
 * scales are compared exactly, so the double 19.99 does not equal the decimal 19.99. A boolean
 * column's values count as 0 and 1. */
typedef struct nest_scalar {
  /** Says which member is set: NEST_INT64, NEST_UINT64, NEST_FLOAT64, NEST_TEXT or a decimal type.
   */
  nest_type type;
  union {
    int64_t int64;         /**< The constant, for NEST_INT64. */
    uint64_t uint64;       /**< The constant, for NEST_UINT64. */
    double float64;        /**< The constant, for NEST_FLOAT64. */
    nest_text_buffer text; /**< The constant, in host memory, for NEST_TEXT. */
    nest_decimal decimal;  /**< The constant, for a decimal type. */
    nest_set set;          /**< The constants, for NEST_IN and NEST_NOT_IN. */
  };
} nest_scalar;

/** A condition that a row must meet in order to be ranked. A missing value meets none but
 * NEST_IS_MISSING. */
typedef struct nest_filter {
  nest_column column;         /**< The values to test. */
  nest_comparison comparison; /**< The test. */
  /** What they are compared with. If the column has an `ordered` dictionary and the test is for
   * less or greater, this must be one of the dictionary's values. */
  nest_scalar value;
} nest_filter;

/** How rows that are equal in every order column are ranked. The examples are the ranks of the
 * values 8, 6, 6, 2, in descending order. */
typedef enum nest_ties {
  NEST_TIES_FIRST = 0,   /**< The earlier row wins: 1, 2, 3, 4. */
  NEST_TIES_MIN = 1,     /**< They share the lowest of their ranks, as in SQL's RANK: 1, 2, 2, 4. */
  NEST_TIES_MAX = 2,     /**< They share the highest of their ranks: 1, 3, 3, 4. */
  NEST_TIES_DENSE = 3,   /**< They share a rank, and no rank is skipped: 1, 2, 2, 3. */
  NEST_TIES_AVERAGE = 4, /**< They share the mean of their ranks: 1, 2.5, 2.5, 4. */
  NEST_TIES_LAST = 5     /**< The later row wins: 1, 3, 2, 4. */
} nest_ties;

/** What becomes of a row whose first order column is null or NaN, in either direction. In later
 * order columns, a missing value comes first under NEST_MISSING_FIRST, and otherwise last. */
typedef enum nest_missing {
  NEST_MISSING_DROP = 0, /**< The row is left out. */
  NEST_MISSING_LAST = 1, /**< It is ranked after all the rows that have a value. */
  NEST_MISSING_FIRST = 2 /**< It is ranked before all the rows that have a value. */
} nest_missing;

/** The value of `k` that keeps every row. */
#define NEST_ALL INT64_MAX

/** The bits of a query's `flags`. Either makes a ranking slower if k is small, as every row must
 * then be counted, and perhaps sorted. */
typedef enum nest_query_flag {
  /** Fill in the ranking's `sizes`, `rank_counts` and `key_rows`. */
  NEST_WITH_SIZES = 1,
  /** Do that too, and give a group to every key among the rows that pass the filters, even if the
   * group keeps no row. */
  NEST_WITH_EMPTY_GROUPS = 2
} nest_query_flag;

/** What to rank, and how. Start from NEST_QUERY_INIT, and set only the fields that you need. The
 * query owns nothing. All its columns have the same number of rows, and their data must not change
 * during a ranking. */
typedef struct nest_query {
  size_t size; /**< The size of this struct, which NEST_QUERY_INIT sets. */
  /** A row is kept if its rank is at most k. The default is NEST_ALL, and 0 keeps no row. */
  int64_t k;
  /** The columns to group by. With none, all rows are one group. A missing value is a key of its
   * own. */
  const nest_column *keys;
  size_t key_count; /**< The number of `keys`. */
  /** The columns to order each group by. Later ones break ties. With none, rows are ranked in their
   * input order, and no rows tie. */
  const nest_order *order;
  size_t order_count;         /**< The number of columns in `order`. */
  const nest_filter *filters; /**< The conditions, all of which a row must meet. */
  size_t filter_count;        /**< The number of `filters`. */
  nest_ties ties;             /**< How equal rows are ranked. The default is NEST_TIES_FIRST. */
  nest_missing missing;       /**< The default leaves out rows with no value to order by. */
  /** The number of rows in the table. Only a query with no columns needs it, and others may leave
   * it at 0. */
  int64_t row_count;
  /** Where the ranking's arrays are to lie. The default is host memory. For tasks to read them, use
   * nest_runtime_memory. NEST_MEMORY_DEVICE needs a CUDA runtime. */
  nest_memory result_memory;
  int32_t reserved; /**< Must be 0. */
  /** The share of each group to keep, up to 1, or 0 for no such limit. A group's k is then at most
   * this share of its size, rounded up. The arithmetic is decimal, on the first 15 digits, so 0.07
   * of 100 rows is 7. It implies NEST_WITH_SIZES. */
  double fraction;
  uint64_t flags; /**< Zero, or values of nest_query_flag joined by `|`. */
} nest_query;

/** The initialiser of a nest_query that has no columns yet, and keeps every row. */
#ifdef __cplusplus
#define NEST_QUERY_INIT                                                                            \
  {                                                                                                \
    sizeof(nest_query), NEST_ALL, NULL, 0, NULL, 0, NULL, 0, NEST_TIES_FIRST, NEST_MISSING_DROP,   \
        0, NEST_MEMORY_HOST, 0, 0, 0                                                               \
  }
#else
#define NEST_QUERY_INIT                                                                            \
  { .size = sizeof(nest_query), .k = NEST_ALL }
#endif

/* ---- Ranking ---- */

/** The result of a query: the rows that it kept. Groups come by ascending key, with a missing key
 * last. Within a group rows come by rank, and rows of equal rank in their input order. The ranking
 * owns its arrays. Only the library creates one, and later versions may add fields. */
typedef struct nest_ranking {
  int64_t row_count; /**< The number of kept rows. */
  /** The number of groups. One that keeps no row counts only with NEST_WITH_EMPTY_GROUPS. */
  int64_t group_count;
  const int64_t *rows; /**< The position in the table of each kept row, counted from 0. */
  const double *ranks; /**< The rank of each kept row within its group, counted from 1. */
  /** One more offset than there are groups: group g is rows[offsets[g]] up to, but not including,
   * rows[offsets[g + 1]]. */
  const int64_t *offsets;
  nest_memory memory; /**< Where all the arrays lie. */
  nest_ties ties;     /**< How equal rows were ranked. */
  int64_t table_rows; /**< The number of rows in the table that was ranked. */
  /** For each group, how many rows it ranked, before the cut at k. This array and the next two are
   * NULL unless the query has a `fraction` or one of the flags of nest_query_flag. */
  const int64_t *sizes;
  /** For each group, what a percentile is taken of: its size or, under NEST_TIES_DENSE, its number
   * of distinct values. */
  const int64_t *rank_counts;
  /** For each group, a row of the table that has its key, even if the group keeps no row. */
  const int64_t *key_rows;
  /** Not zero if the query's k or fraction may have left out rows. Zero means that every row that
   * was ranked is here. */
  int32_t is_cut;
} nest_ranking;

/** Returns where the runtime's task memory is: NEST_MEMORY_DEVICE on CUDA, and NEST_MEMORY_HOST on
 * the CPU or for NULL. Use it as the `memory` of a column that lies in an array or a buffer, and as
 * the `result_memory` of a ranking that tasks are to read. It may be called anywhere on the host.
 */
NESTI_API nest_memory nest_runtime_memory(const nest_runtime *runtime);

/** Ranks a table, blocks until that is done, and sets `*ranking` to the result. The caller owns the
 * ranking, and passes it to nest_ranking_destroy before destroying the runtime. It does not refer
 * to the query or its columns.
 *
 * NEST_ERROR_ARGUMENT: the query or its data is not valid; the message names the column.
 * NEST_ERROR_CAPACITY: the table is beyond a limit, which the message states. */
NESTI_API nest_status nest_rank(nest_runtime *runtime, const nest_query *query,
                                nest_ranking **ranking, nest_error *error);

/** Starts what nest_rank does, sets `*run` to a handle that the caller owns, and returns at once.
 * The query, all that it points to, and the variable `*ranking` must last until the run has
 * finished. By then `*ranking` is set to the result, or to NULL if the run failed. */
NESTI_API nest_status nest_rank_launch(nest_runtime *runtime, const nest_query *query,
                                       nest_ranking **ranking, nest_run **run, nest_error *error);

/** Destroys a ranking and its arrays. */
NESTI_API void nest_ranking_destroy(nest_ranking *ranking);

/* ---- Percentiles, buckets, and ranks beside the rows ---- */

/** Which number a nest_measure makes of a rank. */
typedef enum nest_measure_kind {
  NEST_MEASURE_RANK = 0, /**< The rank itself. */
  /** The percentile: the rank divided by the group's `rank_counts`, so above 0 and at most 1. */
  NEST_MEASURE_PCT = 1,
  /** The bucket, numbered from 1, when the group's ranks are divided into equal buckets as SQL's
   * NTILE divides rows. Rows that share a rank share a bucket. An average rank is rounded down. */
  NEST_MEASURE_NTILE = 2
} nest_measure_kind;

/** A number to compute from each kept row's rank, such as `{NEST_MEASURE_NTILE, 4}` for quartiles.
 */
typedef struct nest_measure {
  nest_measure_kind kind; /**< Which number to compute. */
  int64_t buckets;        /**< For NEST_MEASURE_NTILE, the number of buckets; otherwise 0. */
} nest_measure;

/** Computes a measure for each kept row, and blocks until that is done. The measure of
 * `ranking->rows[i]` goes to `out[i]`. `out` holds `ranking->row_count` numbers, and lies where the
 * ranking's arrays do.
 *
 * NEST_ERROR_ARGUMENT: percentiles or buckets were asked of a ranking that was cut at k and has no
 * `sizes`; rank with NEST_WITH_SIZES. */
NESTI_API nest_status nest_ranking_measure(nest_runtime *runtime, const nest_ranking *ranking,
                                           nest_measure measure, double *out, nest_error *error);

/** Computes a measure as nest_ranking_measure does, but in the table's own row order, so that it
 * can serve as a new column. `out` holds `ranking->table_rows` numbers, and a row that was not kept
 * gets NaN. */
NESTI_API nest_status nest_ranking_align(nest_runtime *runtime, const nest_ranking *ranking,
                                         nest_measure measure, double *out, nest_error *error);

/** An axis of a multidimensional array whose elements, in row-major order, are a table's rows. For
 * a matrix of m rows and n columns, `{n, 1}` ranks within each row, and `{m, n}` within each
 * column. */
typedef struct nest_axis {
  int64_t length; /**< The number of elements in each line along the axis. */
  int64_t step;   /**< The distance, in elements, from one element of a line to the next. */
} nest_axis;

/** Ranks each line along an axis of an array as a group of its own, and blocks until that is done.
 * It writes each element's measure to `out`, as nest_ranking_align does.
 *
 * The query has no keys, and its number of rows is a multiple of `axis.length * axis.step`. `out`
 * holds a number for each row, lies in the query's `result_memory`, and overlaps no column. The
 * errors are those of nest_rank. */
NESTI_API nest_status nest_rank_axis(nest_runtime *runtime, const nest_query *query, nest_axis axis,
                                     nest_measure measure, double *out, nest_error *error);

#endif
