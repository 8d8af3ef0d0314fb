#include "rank/cpu/scan/reader.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "bits and text are read a word at a time");

enum {
  /* How far to prefetch. A block takes one cache line of a bitmap. */
  BITMAP_BYTES_AHEAD = 256,
  MOST_BYTES_AHEAD = 1 << 14
};

nesti_reader nesti_make_reader(const nest_column *column, nesti_isa isa,
                               nesti_placed_chunk *places) {
  const nest_type type = nesti_value_type(column);
  nesti_reader reader = {.type = nesti_type_is_wide(type) ? NEST_INT64 : nesti_stored_type(type),
                         .wide.limb_count = nesti_limb_count(type),
                         .code_kernels = nesti_code_kernels_for(isa),
                         .text_kernels = nesti_text_kernels_for(isa),
                         .chunks = places};
  int64_t first_row = 0;
  for (const nest_column *chunk = column; chunk; chunk = chunk->next) {
    if (chunk->length > 0) {
      places[reader.chunk_count++] = (nesti_placed_chunk){chunk, first_row};
      reader.nullable |= chunk->validity || (chunk->dictionary && chunk->dictionary->validity);
      first_row += chunk->length;
    }
  }
  return reader;
}

/* The part of a block that lies in one chunk. */
typedef struct segment {
  const nest_column *chunk;
  int64_t first_row; /* The row of the table at which the chunk begins. */
  nesti_rows rows;
  int at; /* The index in the block of the first of `rows`. */
} segment;

/* The longest segment that begins at index `at` of a block. */
static segment segment_at(const nesti_reader *reader, nesti_rows rows, int at) {
  const nesti_placed_chunk *place = nesti_chunk_of(reader, nesti_row(rows, at));
  int64_t length = place->chunk->length;
  int end = rows.count;
  if (!rows.list) {
    end = (int)nesti_min(end, place->first_row + length - rows.first);
  } else if (reader->chunk_count > 1) {
    end = at + 1;
    while (end < rows.count && (uint64_t)(rows.list[end] - place->first_row) < (uint64_t)length) {
      end++;
    }
  }
  return (segment){place->chunk, place->first_row, nesti_rows_between(rows, at, end), at};
}

static int64_t row_in_chunk(const segment *part, int index) {
  return nesti_row(part->rows, index) - part->first_row;
}

/* Reads 1 to 64 bits of a bitmap, and touches no byte beyond them. Higher bits of the result are
 * undefined. */
static uint64_t read_bits(const uint8_t *bits, int64_t first, int count) {
  const uint8_t *bytes = bits + first / 8;
  int skipped = (int)(first % 8);
  int byte_count = (skipped + count + 7) / 8;
  uint64_t word = 0;
  if (byte_count >= 8) {
    memcpy(&word, bytes, 8);
  } else {
    memcpy(&word, bytes, (size_t)byte_count);
  }
  word >>= skipped;
  if (byte_count > 8) {
    word |= (uint64_t)bytes[8] << (64 - skipped);
  }
  return word;
}

static void mark_nulls(const segment *part, nesti_mask *nulls) {
  const uint8_t *validity = part->chunk->validity;
  int64_t skipped = part->chunk->offset - part->first_row;
  if (validity && !part->rows.list) {
    nesti_prefetch(validity + (skipped + part->rows.first) / 8, BITMAP_BYTES_AHEAD);
  }
  for (int done = 0; validity && done < part->rows.count;) {
    int place = part->at + done;
    int count = (int)nesti_min(64 - place % 64, part->rows.count - done);
    uint64_t valid = 0;
    if (part->rows.list) {
      for (int i = 0; i < count; i++) {
        valid |= (uint64_t)nesti_bit(validity, skipped + part->rows.list[done + i]) << i;
      }
    } else {
      valid = read_bits(validity, skipped + part->rows.first + done, count);
    }
    nulls->words[place / 64] |= (~valid & nesti_low_bits(count)) << place % 64;
    done += count;
  }
}

/* Loads a segment's numbers. It is inlined for each type, so that its loops have no tests. */
static inline __attribute__((always_inline)) void load_as(nest_type type, const segment *part,
                                                          uint64_t *restrict raw) {
  const char *values = nesti_element(part->chunk, 0);
  int64_t stride = nesti_stride(part->chunk);
  int64_t size = nesti_type_bytes(type);
  int64_t first_row = part->first_row;
  nesti_rows rows = part->rows;
  /* Listed rows that lie close together come from a scan, so prefetch the same place in the next
   * block. */
  if (rows.list && stride == size && rows.list[rows.count - 1] - rows.list[0] < NESTI_BLOCK_ROWS) {
    int i = 0;
    for (; i + 4 <= rows.count; i += 4) {
      nesti_prefetch(values + (rows.list[i] - first_row) * size, (size_t)size * NESTI_BLOCK_ROWS);
      for (int j = i; j < i + 4; j++) {
        raw[j] = nesti_load_raw(type, values + (rows.list[j] - first_row) * size);
      }
    }
    raw += i;
    rows = nesti_rows_between(rows, i, rows.count);
  }
  if (rows.list) {
    for (int i = 0; i < rows.count; i++) {
      raw[i] = nesti_load_raw(type, values + (rows.list[i] - first_row) * stride);
    }
    return;
  }
  values += (rows.first - first_row) * stride;
  for (int i = 0; i < rows.count; i++) {
    raw[i] = nesti_load_raw(type, values + i * stride);
  }
}

static void load_bits(const nesti_reader *reader, const segment *part, uint64_t *raw) {
  const uint8_t *bits = part->chunk->values;
  const int64_t skipped = part->chunk->offset - part->first_row;
  const nesti_rows rows = part->rows;
  for (int i = 0; rows.list && i < rows.count; i++) {
    raw[i] = nesti_bit(bits, skipped + rows.list[i]);
  }
  for (int i = 0; !rows.list && i < rows.count; i += 64) {
    nesti_prefetch(bits + (skipped + rows.first) / 8, BITMAP_BYTES_AHEAD);
    const int count = (int)nesti_min(64, rows.count - i);
    reader->code_kernels->widen_bits(read_bits(bits, skipped + rows.first + i, count), count,
                                     raw + i);
  }
}

static void load_numbers(const nesti_reader *reader, const segment *part, uint64_t *raw) {
  const nest_type type =
      part->chunk->type == NEST_FLOAT32 ? NEST_INT32 : nesti_stored_type(part->chunk->type);
  const int size = nesti_type_bytes(type);
  if (!part->rows.list && nesti_type_is_integer(type) && size < 8 &&
      nesti_stride(part->chunk) == size) {
    reader->code_kernels->widen(type, nesti_element(part->chunk, row_in_chunk(part, 0)),
                                part->rows.count, raw);
    return;
  }
  switch (type) {
  case NEST_INT8:
    load_as(NEST_INT8, part, raw);
    break;
  case NEST_INT16:
    load_as(NEST_INT16, part, raw);
    break;
  case NEST_INT32:
    load_as(NEST_INT32, part, raw);
    break;
  case NEST_UINT8:
    load_as(NEST_UINT8, part, raw);
    break;
  case NEST_UINT16:
    load_as(NEST_UINT16, part, raw);
    break;
  case NEST_UINT32:
    load_as(NEST_UINT32, part, raw);
    break;
  case NEST_BOOL:
    load_as(NEST_BOOL, part, raw);
    break;
  case NEST_BIT:
    load_bits(reader, part, raw);
    break;
  default:
    load_as(NEST_UINT64, part, raw);
  }
}

/* Marks a segment's nulls. If the chunk has a dictionary, also changes the segment into the
 * dictionary's rows that it refers to, listed in `indices`. Returns false if that dictionary is
 * empty: then every row is null, and there is nothing to read. */
static bool resolve_segment(const nesti_reader *reader, segment *part, uint64_t *indices,
                            nesti_mask *nulls) {
  mark_nulls(part, nulls);
  const nest_column *dictionary = part->chunk->dictionary;
  if (!dictionary) {
    return true;
  }
  if (dictionary->length == 0) {
    return false;
  }
  load_numbers(reader, part, indices + part->at);
  nesti_overwrite(indices, nulls, 0);
  *part = (segment){dictionary, 0, {0, (int64_t *)indices + part->at, part->rows.count}, part->at};
  mark_nulls(part, nulls);
  return true;
}

static nesti_wide_rows wide_rows(const segment *part) {
  return (nesti_wide_rows){nesti_element(part->chunk, 0), nesti_stride(part->chunk),
                           part->first_row, part->rows, part->at};
}

/* The segment's values where they lie, if they are consecutive, aligned 64-bit words; or else
 * NULL. */
static const uint64_t *words_in_place(const segment *part) {
  const nest_column *chunk = part->chunk;
  if (part->rows.list || nesti_type_bytes(chunk->type) != 8 || nesti_stride(chunk) != 8) {
    return NULL;
  }
  const char *first = nesti_element(chunk, row_in_chunk(part, 0));
  return (uintptr_t)first % 8 == 0 ? (const uint64_t *)first : NULL;
}

const uint64_t *nesti_read_numbers(const nesti_reader *reader, nesti_rows rows, uint64_t *storage,
                                   nesti_mask *nulls) {
  _Alignas(32) uint64_t indices[NESTI_BLOCK_ROWS];
  *nulls = (nesti_mask){{0}};
  for (int at = 0; at < rows.count;) {
    segment part = segment_at(reader, rows, at);
    if (!resolve_segment(reader, &part, indices, nulls)) {
      memset(storage + at, 0, (size_t)part.rows.count * sizeof *storage);
    } else if (reader->wide.limb_count > 0) {
      nesti_narrow_decimals(&reader->wide, wide_rows(&part), nulls, storage + at);
    } else {
      const uint64_t *in_place = part.rows.count == rows.count ? words_in_place(&part) : NULL;
      if (in_place) {
        return in_place;
      }
      load_numbers(reader, &part, storage + at);
    }
    at += part.rows.count;
  }
  return storage;
}

void nesti_test_wide(const nesti_reader *reader, const nesti_wide_test *test, nesti_rows rows,
                     nesti_mask *passing) {
  _Alignas(32) uint64_t indices[NESTI_BLOCK_ROWS];
  nesti_mask nulls = {{0}};
  *passing = (nesti_mask){{0}};
  for (int at = 0; at < rows.count;) {
    segment part = segment_at(reader, rows, at);
    if (resolve_segment(reader, &part, indices, &nulls)) {
      nesti_mark_passing(test, reader->wide.limb_count, wide_rows(&part), passing);
    }
    at += part.rows.count;
  }
  nesti_clear_marked(passing, &nulls);
}

/* Rows that lie close together come from a scan, so the next block is worth prefetching. */
static bool is_scan(nesti_rows rows) {
  return (uint64_t)(nesti_row(rows, rows.count - 1) - nesti_row(rows, 0)) <
         8 * (uint64_t)rows.count;
}

/* Where a block's texts go. */
typedef struct text_sink {
  nest_text_buffer *texts;
  char (*copies)[NESTI_HEAD_BYTES]; /* NULL unless they are for a nesti_text_block. */
} text_sink;

static const char no_text[NESTI_HEAD_BYTES];

/* Moves a text to a copy if a kernel would read from it to beyond `end`. Returns whether it did. */
static inline bool move_from_end(text_sink sink, int index, const char *end) {
  nest_text_buffer *text = &sink.texts[index];
  if (!sink.copies || end - text->bytes >= NESTI_HEAD_BYTES) {
    return false;
  }
  text->bytes = memcpy(sink.copies[index], text->bytes, (size_t)text->length);
  return true;
}

/* move_from_end for a segment whose texts lie in one buffer, in the order of their rows. */
static void move_last_texts(const segment *part, text_sink sink, const char *end) {
  for (int i = part->rows.count - 1; sink.copies && i >= 0; i--) {
    if (!move_from_end(sink, part->at + i, end) && !part->rows.list) {
      break;
    }
  }
}

/* Returns the greatest offset at which one of the texts begins. */
static inline int64_t load_listed_offsets(segment part, nest_type offset_type,
                                          nest_text_buffer *restrict texts) {
  const int64_t size = nesti_type_bytes(offset_type);
  const char *offsets = (const char *)part.chunk->values + part.chunk->offset * size;
  const char *bytes = part.chunk->bytes;
  if (is_scan(part.rows)) {
    for (int64_t at = 0; at < NESTI_BLOCK_ROWS * size; at += 64) {
      nesti_prefetch(offsets + row_in_chunk(&part, 0) * size,
                     (size_t)(NESTI_BLOCK_ROWS * size + at));
    }
  }
  int64_t furthest = 0;
#pragma GCC unroll 2
  for (int i = 0; i < part.rows.count; i++) {
    const char *pair = offsets + (part.rows.list[i] - part.first_row) * size;
    const int64_t begin = (int64_t)nesti_load_raw(offset_type, pair);
    texts[i] = (nest_text_buffer){bytes + begin,
                                  (int64_t)nesti_load_raw(offset_type, pair + size) - begin};
    furthest = nesti_max(furthest, begin);
    nesti_prefetch(bytes + begin, 0);
  }
  return furthest;
}

static void load_offsets(const nesti_reader *reader, const segment *part, text_sink sink) {
  const nest_column *chunk = part->chunk;
  nest_text_buffer *texts = sink.texts + part->at;
  if (!chunk->bytes) {
    for (int i = 0; i < part->rows.count; i++) {
      texts[i] = (nest_text_buffer){no_text, 0};
    }
    return;
  }
  const int64_t end = nesti_text_offset(chunk, chunk->length);
  int64_t furthest = end;
  if (!part->rows.list) {
    reader->text_kernels->locate(nesti_element(chunk, row_in_chunk(part, 0)),
                                 nesti_type_bytes(chunk->type), chunk->bytes, part->rows.count,
                                 texts);
  } else if (chunk->type == NEST_TEXT) {
    furthest = load_listed_offsets(*part, NEST_INT32, texts);
  } else {
    furthest = load_listed_offsets(*part, NEST_INT64, texts);
  }
  if (end - furthest < NESTI_HEAD_BYTES) {
    move_last_texts(part, sink, chunk->bytes + end);
  }
}

/* The end of a chunk's array of values. */
static const char *end_of_values(const nest_column *chunk) {
  return nesti_element(chunk, chunk->length - 1) + nesti_type_bytes(chunk->type);
}

/* Short and long texts are told apart without a branch, as they mix at random. A null row's view
 * may hold anything, so it is taken as empty. */
static inline __attribute__((always_inline)) void
load_any_views(segment part, const nesti_mask *nulls, text_sink sink) {
  const size_t ahead = is_scan(part.rows) ? NESTI_BLOCK_ROWS * sizeof(nesti_text_view) : 0;
  const char *views = nesti_element(part.chunk, 0);
  const nest_text_buffer of_views = {views, end_of_values(part.chunk) - views};
  const nest_text_buffer *const homes[2] = {&of_views, part.chunk->buffers};
  for (int i = 0; i < part.rows.count; i++) {
    const int64_t place = row_in_chunk(&part, i) * (int64_t)sizeof(nesti_text_view);
    nesti_text_view view;
    memcpy(&view, views + place, sizeof view);
    const int64_t length =
        view.length & ((int64_t)(nulls && nesti_mask_has(nulls, part.at + i)) - 1);
    nesti_prefetch(views + place, ahead);
    const int64_t if_long = -(int64_t)(length > NESTI_INLINE_TEXT_BYTES);
    const nest_text_buffer home = homes[-if_long][view.buffer & if_long];
    const int64_t inside = place + (int64_t)offsetof(nesti_text_view, prefix);
    sink.texts[part.at + i] =
        (nest_text_buffer){home.bytes + ((view.offset & if_long) | (inside & ~if_long)), length};
    move_from_end(sink, part.at + i, home.bytes + home.length);
  }
}

static void load_views(const nesti_reader *reader, const segment *part, const nesti_mask *nulls,
                       text_sink sink) {
  const nest_column *chunk = part->chunk;
  const int64_t begin = row_in_chunk(part, 0);
  const int64_t end = begin + part->rows.count;
  if (!part->rows.list &&
      (chunk->length - end) * (int64_t)sizeof(nesti_text_view) >= NESTI_HEAD_BYTES) {
    const int32_t number = nesti_likely_buffer(chunk, begin, end);
    const nest_text_buffer buffer =
        number < 0 ? (nest_text_buffer){no_text, 0} : chunk->buffers[number];
    if (reader->text_kernels->locate_views(nesti_element(chunk, begin), part->rows.count, number,
                                           buffer, sink.texts + part->at)) {
      return;
    }
  }
  if (nesti_mask_is_empty(nulls)) {
    load_any_views(*part, NULL, sink);
  } else {
    load_any_views(*part, nulls, sink);
  }
}

static void load_decimal_bytes(const segment *part, text_sink sink) {
  const nest_column chunk = *part->chunk;
  for (int i = 0; i < part->rows.count; i++) {
    sink.texts[part->at + i] = (nest_text_buffer){nesti_element(&chunk, row_in_chunk(part, i)),
                                                  nesti_type_bytes(chunk.type)};
  }
  move_last_texts(part, sink, end_of_values(&chunk));
}

/* Leaves the texts of null rows undefined. */
static void load_texts(const nesti_reader *reader, nesti_rows rows, text_sink sink,
                       nesti_mask *nulls) {
  _Alignas(32) uint64_t indices[NESTI_BLOCK_ROWS];
  *nulls = (nesti_mask){{0}};
  for (int at = 0; at < rows.count;) {
    segment part = segment_at(reader, rows, at);
    at += part.rows.count;
    if (!resolve_segment(reader, &part, indices, nulls)) {
      continue;
    }
    if (nesti_type_is_wide(part.chunk->type)) {
      load_decimal_bytes(&part, sink);
    } else if (part.chunk->type == NEST_TEXT_VIEW) {
      load_views(reader, &part, nulls, sink);
    } else {
      load_offsets(reader, &part, sink);
    }
  }
}

static void replace_nulls(nest_text_buffer *texts, const nesti_mask *nulls, nest_text_buffer with) {
  for (int word = 0; word < NESTI_BLOCK_WORDS; word++) {
    for (uint64_t bits = nulls->words[word]; bits; bits &= bits - 1) {
      texts[64 * word + __builtin_ctzll(bits)] = with;
    }
  }
}

void nesti_read_text(const nesti_reader *reader, nesti_rows rows, nest_text_buffer *texts,
                     nesti_mask *nulls) {
  load_texts(reader, rows, (text_sink){texts, NULL}, nulls);
  replace_nulls(texts, nulls, (nest_text_buffer){no_text, 0});
}

static size_t bytes_to_next_block(nesti_rows rows, const nest_text_buffer *texts) {
  const uintptr_t bytes = (uintptr_t)texts[rows.count - 1].bytes - (uintptr_t)texts[0].bytes;
  return !is_scan(rows) ? 0 : bytes < MOST_BYTES_AHEAD ? bytes : MOST_BYTES_AHEAD;
}

bool nesti_read_text_block(const nesti_reader *reader, nesti_rows rows, nesti_text_block *block,
                           nesti_mask *nulls) {
  nest_text_buffer *texts = block->texts;
  load_texts(reader, rows, (text_sink){texts, block->copies}, nulls);
  const int present = nesti_first_present(nulls, rows.count);
  replace_nulls(texts, nulls, present < 0 ? (nest_text_buffer){no_text, 0} : texts[present]);
  for (int i = rows.count; i % NESTI_TEXT_STEP != 0; i++) {
    texts[i] = texts[i - 1];
  }
  block->count = rows.count;
  block->ahead = present < 0 ? 0 : bytes_to_next_block(rows, texts);
  return present >= 0;
}
