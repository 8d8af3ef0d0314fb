/* column/ reads and checks a nest_column, for every part of nestrt that takes one. Read this file
 * first: it reads single rows of one chunk in host memory, counting rows from the chunk's offset.
 * check.h validates a chunk, entries.h walks a column's dictionaries, and layout.h is the part that
 * device code uses too. */
#ifndef NESTRT_COLUMN_CHUNK_H
#define NESTRT_COLUMN_CHUNK_H

#include "column/layout.h"

static inline int64_t nesti_min(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t nesti_max(int64_t a, int64_t b) {
  return a > b ? a : b;
}

/* The array that has the type and scale of a column's values: its dictionary, if it has one. */
static inline const nest_column *nesti_values_of(const nest_column *column) {
  return column->dictionary ? column->dictionary : column;
}

static inline nest_type nesti_value_type(const nest_column *column) {
  return nesti_values_of(column)->type;
}

static inline int64_t nesti_stride(const nest_column *chunk) {
  return chunk->stride ? chunk->stride : nesti_type_bytes(chunk->type);
}

/* The address of a row's element. Not for NEST_BIT, whose elements have none. */
static inline const char *nesti_element(const nest_column *chunk, int64_t row) {
  return (const char *)chunk->values + (chunk->offset + row) * nesti_stride(chunk);
}

static inline bool nesti_is_null(const nest_column *chunk, int64_t row) {
  return chunk->validity && !nesti_bit(chunk->validity, chunk->offset + row);
}

/* Whether any chunk of a column, or any of their dictionaries, has a bitmap of nulls. */
static inline bool nesti_may_have_nulls(const nest_column *column) {
  while (column && !column->validity && !nesti_values_of(column)->validity) {
    column = column->next;
  }
  return column != NULL;
}

/* Loads a raw number: an element, which may be unaligned, widened to 64 bits. Signed integers and
 * floats are sign-extended; a float keeps its bits, and is not converted. */
static inline uint64_t nesti_load_raw(nest_type type, const char *element) {
  union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
  } stored;
  switch (nesti_type_bytes(type)) {
  case 1:
    memcpy(&stored.u8, element, 1);
    if (type == NEST_BOOL) {
      return stored.u8 != 0;
    }
    return type == NEST_INT8 ? (uint64_t)(int8_t)stored.u8 : stored.u8;
  case 2:
    memcpy(&stored.u16, element, 2);
    return type == NEST_INT16 ? (uint64_t)(int16_t)stored.u16 : stored.u16;
  case 4:
    memcpy(&stored.u32, element, 4);
    return type == NEST_UINT32 ? stored.u32 : (uint64_t)(int32_t)stored.u32;
  default:
    memcpy(&stored.u64, element, 8);
    return stored.u64;
  }
}

static inline uint64_t nesti_raw(const nest_column *chunk, int64_t row) {
  return nesti_load_raw(chunk->type, nesti_element(chunk, row));
}

/* For NEST_TEXT and NEST_LARGE_TEXT: where a row's text begins in chunk->bytes. */
static inline int64_t nesti_text_offset(const nest_column *chunk, int64_t row) {
  const char *offsets = chunk->values;
  int64_t index = chunk->offset + row;
  return (int64_t)(chunk->type == NEST_TEXT ? nesti_load_raw(NEST_INT32, offsets + 4 * index)
                                            : nesti_load_raw(NEST_INT64, offsets + 8 * index));
}

/* For NEST_TEXT_VIEW: a row's text. The row must not be null. */
static inline nest_text_buffer nesti_viewed_text(const nest_column *chunk, int64_t row) {
  const char *element = nesti_element(chunk, row);
  nesti_text_view view;
  memcpy(&view, element, sizeof view);
  if (view.length <= NESTI_INLINE_TEXT_BYTES) {
    return (nest_text_buffer){element + offsetof(nesti_text_view, prefix), view.length};
  }
  return (nest_text_buffer){chunk->buffers[view.buffer].bytes + view.offset, view.length};
}

/* For NEST_TEXT_VIEW: the long texts of neighbouring rows usually share a buffer. This guesses its
 * number from the first few rows, which need not be sound. It is -1 if there are no buffers. */
static inline int32_t nesti_likely_buffer(const nest_column *chunk, int64_t begin, int64_t end) {
  for (int64_t row = begin; row < nesti_min(end, begin + 32); row++) {
    nesti_text_view view;
    memcpy(&view, nesti_element(chunk, row), sizeof view);
    if (view.length > NESTI_INLINE_TEXT_BYTES && view.buffer >= 0 &&
        view.buffer < chunk->buffer_count) {
      return view.buffer;
    }
  }
  return chunk->buffer_count > 0 ? 0 : -1;
}

/* Whether two dictionaries of one type are views of the same data. `b` may be NULL. */
static inline bool nesti_same_array(const nest_column *a, const nest_column *b) {
  return b && a->length == b->length && a->values == b->values && a->validity == b->validity &&
         a->offset == b->offset && a->stride == b->stride && a->bytes == b->bytes &&
         a->buffers == b->buffers && a->buffer_count == b->buffer_count;
}

#endif
