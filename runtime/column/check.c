#include "column/check.h"

#include "ops/cpu/vectorised.h"

/* No buffer is this large, and sums of a few such sizes cannot overflow. */
#define MAX_EXTENT ((int64_t)1 << 56)

enum {
  QUICK_TEST_ROWS = 1024
};

static bool extent_overflows(const nest_column *chunk) {
  int64_t step = nesti_stride(chunk);
  int64_t rows = 0;
  int64_t bytes = 0;
  return __builtin_add_overflow(chunk->offset, chunk->length, &rows) ||
         __builtin_mul_overflow(rows, step, &bytes) || bytes > MAX_EXTENT || bytes < -MAX_EXTENT;
}

static const char *text_buffers_fault(const nest_column *chunk) {
  if (chunk->buffer_count < 0 || (chunk->buffer_count > 0 && !chunk->buffers)) {
    return "buffers is NULL, or buffer_count is negative";
  }
  for (int64_t i = 0; i < chunk->buffer_count; i++) {
    const nest_text_buffer *buffer = &chunk->buffers[i];
    if (buffer->length < 0 || (buffer->length > 0 && !buffer->bytes)) {
      return "one of its text buffers is NULL or has a negative length";
    }
  }
  return NULL;
}

const char *nesti_layout_fault(const nest_column *chunk) {
  if (chunk->type < NEST_INT8 || chunk->type > NEST_DECIMAL256) {
    return "its type is not a nest_type";
  }
  if (chunk->memory != NEST_MEMORY_HOST && chunk->memory != NEST_MEMORY_DEVICE) {
    return "its memory is not a nest_memory";
  }
  if (chunk->reserved[0]) {
    return "its reserved field is not zero";
  }
  if (chunk->scale != 0 && !nesti_type_is_decimal(chunk->type)) {
    return "only decimals may have a scale";
  }
  if (chunk->ordered && !chunk->dictionary) {
    return "only the indices of a dictionary may be marked as ordered";
  }
  if (chunk->length < 0 || chunk->offset < 0) {
    return "its length or offset is negative";
  }
  if (chunk->stride != 0 && chunk->type > NEST_BOOL && !nesti_type_is_decimal(chunk->type)) {
    return "only numbers and NEST_BOOL may have a stride";
  }
  if (extent_overflows(chunk)) {
    return "its offset, length and stride overflow the address space";
  }
  if (chunk->length > 0 && !chunk->values) {
    return "its values are NULL";
  }
  return chunk->type == NEST_TEXT_VIEW ? text_buffers_fault(chunk) : NULL;
}

const char *nesti_chunk_fault(const nest_column *chunk, const nest_column *first) {
  const nest_column *dictionary = chunk->dictionary;
  if (chunk->type != first->type || chunk->memory != first->memory) {
    return "its chunks differ in type or memory";
  }
  if (!dictionary != !first->dictionary || nesti_value_type(chunk) != nesti_value_type(first)) {
    return "its chunks must all have dictionaries of one type, or none";
  }
  if (nesti_values_of(chunk)->scale != nesti_values_of(first)->scale ||
      !chunk->ordered != !first->ordered) {
    return "its chunks differ in scale, or in being ordered";
  }
  if (dictionary && !nesti_type_is_integer(chunk->type)) {
    return "the indices of a dictionary must be integers";
  }
  if (dictionary && (dictionary->next || dictionary->dictionary)) {
    return "a dictionary must be one chunk, with no dictionary of its own";
  }
  if (dictionary && dictionary->memory != chunk->memory) {
    return "a dictionary must be in the same memory as its indices";
  }
  return nesti_layout_fault(chunk);
}

NESTI_CPU_INLINE bool never_fall(nest_type type, const char *offsets, int64_t count) {
  const int64_t size = nesti_type_bytes(type);
  int falls = 0;
  for (int64_t i = 0; i < count; i++) {
    falls |= (int64_t)nesti_load_raw(type, offsets + (i + 1) * size) <
             (int64_t)nesti_load_raw(type, offsets + i * size);
  }
  return !falls;
}

NESTI_VECTORISED(check_offsets, (nest_type type, const char *offsets, int64_t count, bool *sound),
                 (type, offsets, count, sound)) {
  *sound = type == NEST_TEXT ? never_fall(NEST_INT32, offsets, count)
                             : never_fall(NEST_INT64, offsets, count);
}

static bool offsets_are_sound(const nest_column *chunk, int64_t begin, int64_t end) {
  const int64_t first = nesti_text_offset(chunk, begin);
  bool rise = false;
  check_offsets(chunk->type, nesti_element(chunk, begin), end - begin, &rise);
  return rise && first >= 0 && (chunk->bytes || nesti_text_offset(chunk, end) == first);
}

/* Short and long texts are told apart without a branch, as they mix at random. */
static inline bool view_is_sound(const nest_column *chunk, const char *element) {
  nesti_text_view view;
  memcpy(&view, element, sizeof view);
  const bool has_buffer = (uint64_t)(int64_t)view.buffer < (uint64_t)chunk->buffer_count;
  const int64_t room =
      chunk->buffer_count > 0 ? chunk->buffers[view.buffer & -(int32_t)has_buffer].length : 0;
  return ((uint32_t)view.length <= NESTI_INLINE_TEXT_BYTES) |
         (has_buffer & ((view.length | view.offset) >= 0) &
          ((int64_t)view.offset + view.length <= room));
}

/* Whether adjacent numbers are all from 0 to below `limit`. */
NESTI_CPU_INLINE bool are_below(nest_type type, const char *values, int64_t count, int64_t limit) {
  uint64_t signs = 0;
  for (int64_t i = 0; i < count; i++) {
    const uint64_t raw = nesti_load_raw(type, values + i * nesti_type_bytes(type));
    signs |= raw | ((uint64_t)limit - 1 - raw);
  }
  return (int64_t)signs >= 0;
}

/* Whether each view holds its own text, or refers to the likely buffer. */
NESTI_CPU_INLINE bool views_are_plain(const nest_column *chunk, int64_t begin, int64_t count) {
  const char *views = nesti_element(chunk, begin);
  const int32_t number = nesti_likely_buffer(chunk, begin, begin + count);
  const int64_t room = number < 0 ? 0 : nesti_min(chunk->buffers[number].length, INT32_MAX);
  const int64_t wanted = (uint32_t)number;
  int64_t faults = 0; /* Gets its sign from any. Whole words vectorise better than their halves. */
  for (int64_t i = 0; i < count; i++) {
    const char *view = views + i * (int64_t)sizeof(nesti_text_view);
    const int64_t length = (int64_t)(nesti_load_raw(NEST_UINT64, view) & UINT32_MAX);
    const uint64_t place = nesti_load_raw(NEST_UINT64, view + offsetof(nesti_text_view, buffer));
    const int64_t elsewhere = -((int64_t)(place & UINT32_MAX) ^ wanted);
    faults |=
        (NESTI_INLINE_TEXT_BYTES - length) & (elsewhere | (room - length - (int64_t)(place >> 32)));
  }
  return faults >= 0;
}

/* A quick test that most rows pass: of views, or of adjacent indices. It takes null rows like any
 * others, so failing it proves nothing. */
NESTI_VECTORISED(check_plain_rows,
                 (const nest_column *chunk, int64_t begin, int64_t count, bool *sound),
                 (chunk, begin, count, sound)) {
  const char *values = nesti_element(chunk, begin);
  const int64_t entries = chunk->dictionary ? chunk->dictionary->length : 0;
  const bool is_signed = nesti_type_is_signed(chunk->type);
  switch (nesti_stride(chunk) == nesti_type_bytes(chunk->type) ? nesti_stride(chunk) : 0) {
  case 1:
    *sound = are_below(NEST_UINT8, values, count,
                       is_signed ? nesti_min(entries, INT8_MAX + 1) : entries);
    break;
  case 2:
    *sound = are_below(NEST_UINT16, values, count,
                       is_signed ? nesti_min(entries, INT16_MAX + 1) : entries);
    break;
  case 4:
    *sound = are_below(NEST_INT32, values, count, entries);
    break;
  case 8:
    *sound = are_below(NEST_INT64, values, count, entries);
    break;
  case sizeof(nesti_text_view):
    *sound = views_are_plain(chunk, begin, count);
    break;
  default:
    *sound = false;
  }
}

static bool each_row_is_sound(nest_column chunk, int64_t begin, int64_t end) {
  bool sound = true;
  for (int64_t row = begin; row < end; row++) {
    const bool may_follow = chunk.dictionary
                                ? nesti_raw(&chunk, row) < (uint64_t)chunk.dictionary->length
                                : view_is_sound(&chunk, nesti_element(&chunk, row));
    sound &= may_follow || nesti_is_null(&chunk, row);
  }
  return sound;
}

bool nesti_rows_are_sound(const nest_column *chunk, int64_t begin, int64_t end) {
  if (chunk->type == NEST_TEXT || chunk->type == NEST_LARGE_TEXT) {
    return offsets_are_sound(chunk, begin, end);
  }
  bool sound = true;
  for (int64_t first = begin; sound && first < end; first += QUICK_TEST_ROWS) {
    const int64_t count = nesti_min(QUICK_TEST_ROWS, end - first);
    check_plain_rows(chunk, first, count, &sound);
    sound = sound || each_row_is_sound(*chunk, first, first + count);
  }
  return sound;
}

const char *nesti_row_fault(const nest_column *chunk) {
  if (chunk->dictionary) {
    return "its dictionary index is out of range";
  }
  if (chunk->type == NEST_TEXT_VIEW) {
    return "its text view lies outside the buffers";
  }
  return chunk->bytes ? "its text offsets are negative or out of order"
                      : "it has text, but bytes is NULL";
}
