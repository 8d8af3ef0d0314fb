/* What depends on the sizes of whole groups: the cut at a fraction, percentiles and buckets. These
 * are the steps for one group or one row, in the common subset of C11 and C++17. cut.c, measure.c
 * and axis.c run them in loops on the CPU, and in the tasks of device/rank/groups.cu on CUDA. */
#ifndef NESTRT_RANK_GROUPS_H
#define NESTRT_RANK_GROUPS_H

#include "rank/rules.h"

/* How a group's k follows from its size. The fraction is digits / 10^decimals. */
typedef struct nesti_cut_rule {
  int64_t k;
  uint64_t digits; /* Below 10^17, and 0 if there is no fraction. */
  int32_t decimals;
  bool is_dense;
  bool keeps_empty_groups;
} nesti_cut_rule;

NEST_FN int64_t nesti_group_k(nesti_cut_rule rule, int64_t size) {
  if (rule.digits == 0) {
    return rule.k;
  }
  const __uint128_t product = (__uint128_t)rule.digits * (uint64_t)size;
  __uint128_t unit = 1;
  for (int32_t i = 0; i < rule.decimals && unit < product; i++) {
    unit *= 10;
  }
  const int64_t share = (int64_t)((product + unit - 1) / unit);
  return share < rule.k ? share : rule.k;
}

/* The last of `count` rising numbers that is at most `value`, or else the first. */
NEST_FN int64_t nesti_last_at_most(const int64_t *rising, int64_t count, int64_t value) {
  int64_t index = 0;
  for (; count > 1; count -= count / 2) {
    index += rising[index + count / 2] <= value ? count / 2 : 0;
  }
  return index;
}

/* Cutting a ranking that kept every row or, given `sizes`, at least those within the cut. */
typedef struct nesti_cut_args {
  const int64_t *rows;
  const double *ranks;
  const int64_t *offsets;
  int64_t group_count;
  const int64_t *sizes; /* May be NULL. */
  /* Rising numbers of the rows that are there only so that their keys make groups. They have no
   * order value, and so lie at their groups' ends. */
  const int64_t *unranked;
  int64_t unranked_count;
  nesti_cut_rule rule;
  /* Two lists of group_count + 1: how many rows each group keeps, and whether it stays. One
   * exclusive sum over both then turns them into places. */
  int64_t *places;
  int64_t *kept_rows;
  double *kept_ranks;
  int64_t *kept_offsets;
  int64_t *details; /* As in nesti_result. */
} nesti_cut_args;

NEST_FN int64_t nesti_ranked_rows(const nesti_cut_args *cut, int64_t group) {
  const int64_t begin = cut->offsets[group];
  int64_t end = cut->offsets[group + 1];
  for (int64_t low = begin; cut->unranked_count > 0 && low < end;) {
    const int64_t middle = low + (end - low) / 2;
    const int64_t row = cut->rows[middle];
    if (cut->unranked[nesti_last_at_most(cut->unranked, cut->unranked_count, row)] == row) {
      end = middle;
    } else {
      low = middle + 1;
    }
  }
  return end - begin;
}

/* Fills in a group's two counts in `places`. The group after the last is empty. */
NEST_FN void nesti_count_kept(const nesti_cut_args *cut, int64_t group) {
  const bool exists = group < cut->group_count;
  const double *ranks = cut->ranks + cut->offsets[group];
  int64_t end = exists ? nesti_ranked_rows(cut, group) : 0;
  const double k = (double)nesti_group_k(cut->rule, exists && cut->sizes ? cut->sizes[group] : end);
  for (int64_t low = 0; low < end;) {
    const int64_t middle = low + (end - low) / 2;
    if (ranks[middle] > k) {
      end = middle;
    } else {
      low = middle + 1;
    }
  }
  cut->places[group] = end;
  cut->places[cut->group_count + 1 + group] = end > 0 || (exists && cut->rule.keeps_empty_groups);
}

/* Writes a group's offset and details, if it stays. The group after the last writes the end. */
NEST_FN void nesti_write_group(const nesti_cut_args *cut, int64_t group) {
  const int64_t *group_places = cut->places + cut->group_count + 1;
  const int64_t place = group_places[group] - group_places[0];
  const int64_t count = group_places[cut->group_count] - group_places[0];
  if (group == cut->group_count) {
    cut->kept_offsets[count] = cut->places[group];
  } else if (group_places[group + 1] > group_places[group]) {
    const int64_t begin = cut->offsets[group];
    const int64_t size = cut->sizes ? cut->sizes[group] : nesti_ranked_rows(cut, group);
    cut->kept_offsets[place] = cut->places[group];
    cut->details[place] = size;
    cut->details[count + place] =
        cut->rule.is_dense && size > 0 ? (int64_t)cut->ranks[begin + size - 1] : size;
    cut->details[2 * count + place] = cut->rows[begin];
  }
}

/* A measure, made ready for one group. */
typedef struct nesti_group_measure {
  nest_measure_kind kind;
  double rank_count;
  int64_t small_bucket;  /* The ranks in one. */
  int64_t large_buckets; /* This many come first, and have one rank more. */
} nesti_group_measure;

NEST_FN nesti_group_measure nesti_measure_for(nest_measure measure, int64_t rank_count) {
  nesti_group_measure made = {measure.kind, (double)rank_count, 0, 0};
  if (measure.kind == NEST_MEASURE_NTILE) {
    made.small_bucket = rank_count / measure.buckets;
    made.large_buckets = rank_count % measure.buckets;
  }
  return made;
}

NEST_FN double nesti_measure_of(nesti_group_measure measure, double rank) {
  if (measure.kind != NEST_MEASURE_NTILE) {
    return measure.kind == NEST_MEASURE_PCT ? rank / measure.rank_count : rank;
  }
  const int64_t before = (int64_t)rank - 1;
  const bool is_in_large = before < measure.large_buckets * (measure.small_bucket + 1);
  const int64_t bucket = (is_in_large ? before : before - measure.large_buckets) /
                         (measure.small_bucket + is_in_large);
  return (double)(bucket + 1);
}

/* The NaN of a row that is not kept, with the same bits on every back end. */
NEST_FN double nesti_no_measure(void) {
  const uint64_t bits = UINT64_C(0x7ff8) << 48;
  double nan = 0;
  memcpy(&nan, &bits, sizeof nan);
  return nan;
}

typedef struct nesti_measure_args {
  nest_ranking ranking;
  nest_measure measure;
  double *out;
  bool is_aligned;
} nesti_measure_args;

/* For a group that keeps a row. Without `rank_counts`, it must have kept all. */
NEST_FN int64_t nesti_rank_count(const nest_ranking *ranking, int64_t group) {
  if (ranking->rank_counts) {
    return ranking->rank_counts[group];
  }
  const int64_t end = ranking->offsets[group + 1];
  return ranking->ties == NEST_TIES_DENSE ? (int64_t)ranking->ranks[end - 1]
                                          : end - ranking->offsets[group];
}

/* Numbering the lines along an axis, as a key. */
typedef struct nesti_line_args {
  nest_axis axis;
  int64_t *lines; /* For each row. */
} nesti_line_args;

NEST_FN int64_t nesti_line_of(nest_axis axis, int64_t row) {
  return row / (axis.length * axis.step) * axis.step + row % axis.step;
}

#endif
