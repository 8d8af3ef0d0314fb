/* Elements of the operators' twelve types, handled as raw bits in a uint64_t: loading, storing,
 * ordering and reducing them. A "word" is an element of 32 or 64 bits. */
#ifndef NESTRT_OPS_ELEMENTS_H
#define NESTRT_OPS_ELEMENTS_H

#include "ops/floats.h"
#include "ops/ordered.h"

#include <nestrt/team.h>

/* Arrays of any type are accessed through these, which may alias anything. */
typedef uint16_t __attribute__((may_alias)) nesti_word16;
typedef uint32_t __attribute__((may_alias)) nesti_word32;
typedef uint64_t __attribute__((may_alias)) nesti_word64;

/* Sets of types. On the GPU a type is known only at run time, and a test of one bit is cheap. */
enum {
  NESTI_HALF_TYPES = 1 << NEST_FLOAT16 | 1 << NEST_BFLOAT16,
  NESTI_REAL_TYPES = NESTI_HALF_TYPES | 1 << NEST_FLOAT32 | 1 << NEST_FLOAT64,
  NESTI_TYPES_OF_1 = 1 << NEST_INT8 | 1 << NEST_UINT8,
  NESTI_TYPES_OF_2 = NESTI_HALF_TYPES | 1 << NEST_INT16 | 1 << NEST_UINT16,
  NESTI_TYPES_OF_4 = 1 << NEST_INT32 | 1 << NEST_UINT32 | 1 << NEST_FLOAT32,
  NESTI_TYPES_OF_8 = 1 << NEST_INT64 | 1 << NEST_UINT64 | 1 << NEST_FLOAT64
};

NESTI_INLINE bool nesti_is_among(nest_type type, int types) {
  return (unsigned)types >> ((unsigned)type & 31) & 1;
}

NESTI_INLINE bool nesti_is_real(nest_type type) {
  return nesti_is_among(type, NESTI_REAL_TYPES);
}

NESTI_INLINE bool nesti_is_word(nest_type type) {
  return nesti_is_among(type, NESTI_TYPES_OF_4 | NESTI_TYPES_OF_8);
}

NESTI_INLINE int64_t nesti_element_bytes(nest_type type) {
  if (nesti_is_word(type)) {
    return nesti_is_among(type, NESTI_TYPES_OF_4) ? 4 : 8;
  }
  return nesti_is_among(type, NESTI_TYPES_OF_2) ? 2 : 1;
}

/* The address of an element. NULL, an output that is not wanted, stays NULL. */
NESTI_INLINE void *nesti_element_at(nest_type type, const void *array, int64_t index) {
  return array ? (char *)array + index * nesti_element_bytes(type) : NULL;
}

NESTI_INLINE uint64_t nesti_load_word(nest_type type, const void *array, int64_t index) {
  return nesti_is_among(type, NESTI_TYPES_OF_4) ? ((const nesti_word32 *)array)[index]
                                                : ((const nesti_word64 *)array)[index];
}

NESTI_INLINE void nesti_store_word(nest_type type, void *array, int64_t index, uint64_t raw) {
  if (nesti_is_among(type, NESTI_TYPES_OF_4)) {
    ((nesti_word32 *)array)[index] = (uint32_t)raw;
  } else {
    ((nesti_word64 *)array)[index] = raw;
  }
}

NESTI_INLINE uint64_t nesti_load(nest_type type, const void *array, int64_t index) {
  if (nesti_is_word(type)) {
    return nesti_load_word(type, array, index);
  }
  return nesti_is_among(type, NESTI_TYPES_OF_2) ? ((const nesti_word16 *)array)[index]
                                                : ((const uint8_t *)array)[index];
}

NESTI_INLINE void nesti_store(nest_type type, void *array, int64_t index, uint64_t raw) {
  if (nesti_is_word(type)) {
    nesti_store_word(type, array, index, raw);
  } else if (nesti_is_among(type, NESTI_TYPES_OF_2)) {
    ((nesti_word16 *)array)[index] = (uint16_t)raw;
  } else {
    ((uint8_t *)array)[index] = (uint8_t)raw;
  }
}

/* Arrays of indices are of int64_t or, if they are "short", of int32_t. */
NESTI_INLINE nest_type nesti_index_type(bool is_short) {
  return is_short ? NEST_INT32 : NEST_INT64;
}

NESTI_INLINE int64_t nesti_load_index(bool is_short, const void *indices, int64_t i) {
  return is_short ? ((const int32_t *)indices)[i] : ((const int64_t *)indices)[i];
}

NESTI_INLINE void nesti_store_index(bool is_short, void *indices, int64_t i, int64_t index) {
  nesti_store_word(nesti_index_type(is_short), indices, i, (uint64_t)index);
}

NESTI_INLINE void *nesti_index_at(bool is_short, const void *indices, int64_t i) {
  return nesti_element_at(nesti_index_type(is_short), indices, i);
}

/* All of an element's bits. */
NESTI_INLINE uint64_t nesti_ones(nest_type type) {
  return UINT64_MAX >> (64 - 8 * nesti_element_bytes(type));
}

NESTI_INLINE int nesti_half_mantissa_bits(nest_type type) {
  return type == NEST_FLOAT16 ? 10 : 7;
}

NESTI_INLINE int nesti_mantissa_bits(nest_type type) {
  if (nesti_is_word(type)) {
    return type == NEST_FLOAT32 ? 23 : 52;
  }
  return nesti_half_mantissa_bits(type);
}

NESTI_INLINE uint64_t nesti_infinity(nest_type type) {
  return nesti_ones(type) >> 1 & UINT64_MAX << nesti_mantissa_bits(type);
}

/* A value's sort key: an unsigned number, as wide as the type, that ascends in the order of the
 * sort and is equal for equal values. Every NaN has the greatest key. It uses masks in the place of
 * branches, so that loops vectorise. */
NESTI_INLINE uint64_t nesti_sort_key(nest_type type, bool descending, uint64_t raw) {
  const uint64_t ones = nesti_ones(type);
  const uint64_t flip = ones & -(uint64_t)descending;
  const uint64_t top = ones ^ (ones >> 1);
  if (!nesti_is_real(type)) {
    return (raw & ones) ^ (nesti_type_is_signed(type) ? top : 0) ^ flip;
  }
  const uint64_t magnitude = raw & (top - 1);
  const uint64_t minus = -(uint64_t)((raw & top) != 0);
  const uint64_t nan = -(uint64_t)((int64_t)magnitude > (int64_t)nesti_infinity(type));
  return ((top + ((magnitude ^ minus) - minus)) ^ flip) | (nan & ones);
}

/* An integer, extended to 64 bits as its type has it. */
NESTI_INLINE uint64_t nesti_widen(nest_type type, uint64_t raw) {
  const uint64_t sign = nesti_type_is_signed(type) ? nesti_ones(type) ^ nesti_ones(type) >> 1 : 0;
  return (raw ^ sign) - sign;
}

/* The value of an element of a floating type. */
NESTI_INLINE double nesti_real_of(nest_type type, uint64_t raw) {
  if (type == NEST_FLOAT64) {
    return nesti_double_of(raw);
  }
  if (type == NEST_FLOAT16) {
    return nesti_float_of_float16((uint32_t)raw);
  }
  return nesti_float_of((uint32_t)(type == NEST_BFLOAT16 ? raw << 16 : raw));
}

/* A "partial result" is the reduction of some values, as nesti_reduced.bits holds it. This is its
 * type: 64 bits wide for a sum, and else the values' own. */
NESTI_INLINE nest_type nesti_partial_type(nest_type type, nest_reduction reduction) {
  return reduction == NEST_REDUCE_SUM ? (nest_type)NESTI_WIDE_TAG(type) : type;
}

/* The partial result of no values. */
NESTI_INLINE uint64_t nesti_no_partial(nest_type type, nest_reduction reduction) {
  if (reduction == NEST_REDUCE_SUM) {
    return 0;
  }
  if (nesti_is_real(type)) {
    return nesti_infinity(type) | (uint64_t)1 << (nesti_mantissa_bits(type) - 1);
  }
  const uint64_t least = nesti_type_is_signed(type) ? nesti_ones(type) ^ nesti_ones(type) >> 1 : 0;
  return reduction == NEST_REDUCE_MIN ? least ^ nesti_ones(type) : least;
}

/* The partial result of one value. */
NESTI_INLINE uint64_t nesti_partial_of(nest_type type, nest_reduction reduction, uint64_t raw) {
  if (reduction != NEST_REDUCE_SUM) {
    return raw;
  }
  return nesti_is_real(type) ? nesti_bits_of_double(nesti_real_of(type, raw))
                             : nesti_widen(type, raw);
}

/* Combines the partial results of two neighbouring ranges of values. */
NESTI_INLINE uint64_t nesti_combine(nest_type type, nest_reduction reduction, uint64_t earlier,
                                    uint64_t later) {
  if (reduction != NEST_REDUCE_SUM) {
    const bool descending = reduction == NEST_REDUCE_MAX;
    const bool is_better =
        nesti_sort_key(type, descending, later) < nesti_sort_key(type, descending, earlier);
    return is_better ? later : earlier;
  }
  if (nesti_is_real(type)) {
    return nesti_bits_of_double(nesti_double_of(earlier) + nesti_double_of(later));
  }
  return earlier + later;
}

/* Stores a partial result as an element of `out_type`. */
NESTI_INLINE void nesti_store_result(nest_type out_type, nest_reduction reduction, void *array,
                                     int64_t index, uint64_t partial) {
  if (reduction == NEST_REDUCE_SUM && out_type == NEST_FLOAT32) {
    ((float *)array)[index] = (float)nesti_double_of(partial);
  } else if (reduction == NEST_REDUCE_SUM && nesti_is_among(out_type, NESTI_HALF_TYPES)) {
    ((nesti_word16 *)array)[index] =
        nesti_round_to_half(partial, nesti_half_mantissa_bits(out_type));
  } else {
    nesti_store(out_type, array, index, partial);
  }
}

#endif
