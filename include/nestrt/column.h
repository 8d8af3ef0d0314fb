/* Describing one column of a table, in Arrow's memory layout. For a plain C array, NEST_COLUMN in
 * array.h fills in the description; arrow.h and dlpack.h do so for other libraries' data. */
#ifndef NESTRT_COLUMN_H
#define NESTRT_COLUMN_H

#include <nestrt/detail/api.h>

/** The most rows that a table may have. A CUDA runtime, and keys that are wider than 64 bits, allow
 * fewer; beyond a limit, a ranking fails with NEST_ERROR_CAPACITY and a message that states it. */
#define NEST_MAX_ROWS ((int64_t)1 << 40)

/** The type of the values in a column, or in an operator's array. */
typedef enum nest_type {
  NEST_INT8 = 1,     /**< An int8_t. */
  NEST_INT16 = 2,    /**< An int16_t. */
  NEST_INT32 = 3,    /**< An int32_t. */
  NEST_INT64 = 4,    /**< An int64_t. */
  NEST_UINT8 = 5,    /**< A uint8_t. */
  NEST_UINT16 = 6,   /**< A uint16_t. */
  NEST_UINT32 = 7,   /**< A uint32_t. */
  NEST_UINT64 = 8,   /**< A uint64_t. */
  NEST_FLOAT32 = 9,  /**< A float. */
  NEST_FLOAT64 = 10, /**< A double. */
  NEST_BOOL = 11,    /**< A boolean in one byte. Anything but zero is true. */
  NEST_BIT = 12,     /**< A boolean in one bit, the lowest bit of each byte first, as in Arrow. */
  /** Text. A column's `values` are int32_t offsets into its `bytes`, one more than it has rows: row
   * i is the bytes from values[i] up to values[i + 1]. */
  NEST_TEXT = 13,
  NEST_LARGE_TEXT = 14, /**< Text as for NEST_TEXT, but with int64_t offsets. */
  NEST_TEXT_VIEW = 15,  /**< Text as Arrow's 16-byte views, which point into `buffers`. */
  /** A decimal, as in Arrow: a little-endian signed integer of 32 bits, divided by 10 to the power
   * of the column's `scale`. nest_rank takes decimals, and the operators do not. */
  NEST_DECIMAL32 = 16,
  NEST_DECIMAL64 = 17,  /**< A decimal as for NEST_DECIMAL32, of 64 bits. */
  NEST_DECIMAL128 = 18, /**< A decimal as for NEST_DECIMAL32, of 128 bits. */
  NEST_DECIMAL256 = 19, /**< A decimal as for NEST_DECIMAL32, of 256 bits. */
  NEST_FLOAT16 = 20,    /**< IEEE 754's binary16. The operators take it, and ranking does not. */
  NEST_BFLOAT16 = 21    /**< The upper half of a float. The operators take it; ranking does not. */
} nest_type;

/** The direction of a sort, or of an order column. */
typedef enum nest_direction {
  NEST_ASCENDING = 0, /**< The least value comes first. */
  NEST_DESCENDING = 1 /**< The greatest value comes first. */
} nest_direction;

/** Where the data of a column or a ranking lies. */
typedef enum nest_memory {
  NEST_MEMORY_HOST = 0,  /**< In host memory. A CUDA runtime copies what it needs to the device. */
  NEST_MEMORY_DEVICE = 1 /**< On the device of a CUDA runtime, which uses it in place. */
} nest_memory;

/** A stretch of text, which needs no zero byte at its end: one of the buffers of a NEST_TEXT_VIEW
 * column, or a constant in a filter. */
typedef struct nest_text_buffer {
  const char *bytes; /**< The first byte. */
  int64_t length;    /**< The number of bytes. */
} nest_text_buffer;

/** A view of one column of a table. It owns nothing, and the library never writes to its data.
 * `type`, `length` and `values` are enough for a plain array; set every field that you do not use
 * to zero. The struct itself, and the structs that it points to, are always in host memory. */
typedef struct nest_column {
  nest_type type;     /**< The type of the values or, with a `dictionary`, of the indices. */
  nest_memory memory; /**< Where the data is: the values, the validity bits and any text. */
  int64_t length;     /**< The number of rows in this chunk. */
  const void *values; /**< The values, laid out as `type` says. */
  /** One bit for each row, the lowest bit first, which is 1 for a value and 0 for a null. It may be
   * NULL if there are no nulls. */
  const uint8_t *validity;
  /** The number of rows to skip at the start of `values` and of `validity`. */
  int64_t offset;
  /** For numbers and NEST_BOOL, the bytes from one row to the next, as in an array of structs. It
   * may be negative, or leave values unaligned. Zero means that the values are packed. */
  int64_t stride;
  const char *bytes;               /**< For NEST_TEXT and NEST_LARGE_TEXT, the text of all rows. */
  const nest_text_buffer *buffers; /**< For NEST_TEXT_VIEW, the buffers that the views refer to. */
  int64_t buffer_count;            /**< The number of `buffers`. */
  /** If this is not NULL, the column's integers are row numbers in `dictionary`, and stand for the
   * values there. A dictionary is one chunk, in any order, and may hold repeats and nulls. */
  const struct nest_column *dictionary;
  /** The chunk with the rows that follow, or NULL. A column's chunks agree in type, scale, memory
   * and `ordered`. Either none has a dictionary, or all have dictionaries of one type and scale. */
  const struct nest_column *next;
  const char *name; /**< The column's name in error messages. It may be NULL. */
  int32_t scale;    /**< For decimals, the number of digits after the point. It may be negative. */
  /** If this is not zero, `dictionary` lists its values from least to greatest, as an enum does,
   * and keys, order columns and filters use that order. If chunks have different dictionaries,
   * these must together settle one order, or the ranking fails with NEST_ERROR_ARGUMENT. */
  int32_t ordered;
  const void *reserved[1]; /**< Must be NULL. */
} nest_column;

#endif
