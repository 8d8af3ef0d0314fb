#include "source.h"

#include "base/input.h"
#include "records/skim.h"

#include <float.h>
#include <pthread.h>
#include <stdatomic.h>

/* `text` is trimmed, in a column that is not text. */
static bool is_missing(const source *from, span text, decimal_mark mark) {
  const options *settings = from->settings;
  return spells_missing(text) || (settings->missing_word_count > 0 &&
                                  matches_missing_word(text, mark, true, settings->missing_words,
                                                       settings->missing_word_count));
}

span source_narrow(const source *from, span text) {
  number whole;
  text = span_trim(text);
  if (from->declared != ROLE_NUMBER || number_parse_either(text, DECIMAL_POINT, &whole)) {
    return text;
  }
  span found = number_within(text);
  return span_is_empty(found) ? text : found;
}

/* Narrows a cell, and returns false if it is missing. --na may name the cell or its number. */
static bool take_value(const source *from, span *text, decimal_mark mark) {
  span trimmed = span_trim(*text);
  *text = from->declared == ROLE_NUMBER ? source_narrow(from, trimmed) : trimmed;
  return !is_missing(from, trimmed, mark) &&
         (span_length(*text) == span_length(trimmed) || !is_missing(from, *text, mark));
}

static bool is_foreign(const source *from, span text) {
  return from->belongs && !from->belongs(text);
}

static span value_of(const source *from, span text) {
  bool counts = take_value(from, &text, from->settings->decimal) && !is_foreign(from, text);
  return counts ? text : (span){text.begin, text.begin};
}

static inline cell cell_in(const dialect *format, const chunk *part, size_t row, size_t place) {
  const char *begin = chunk_row(part, row);
  if (part->has_short_rows) {
    return cell_after(format, begin, place);
  }
  if (part->may_have_quotes) {
    return cell_find(format, begin, place);
  }
  span text = unquoted_cell_find(format->separator, begin, place, true);
  return (cell){.text = text, .stop = text.end};
}

static inline cell cell_of(const source *from, const chunk *part, size_t row) {
  prefetch_ahead(chunk_row(part, row));
  return cell_in(&from->rows->shape.format, part, row, from->index);
}

span source_value(const source *from, size_t row) {
  const table *rows = from->rows;
  return value_of(from, cell_after(&rows->shape.format, table_row(rows, row), from->index).text);
}

span source_first_value(const source *from) {
  const chunk *end = from->rows->chunks + from->rows->chunk_count;
  for (const chunk *part = from->rows->chunks; part < end; part++) {
    for (size_t row = 0; row < part->row_count; row++) {
      span text = value_of(from, cell_of(from, part, row).text);
      if (!span_is_empty(text)) {
        return text;
      }
    }
  }
  return span_of("");
}

size_t source_line(const source *from, span text) {
  return line_of(from->rows->shape.format.text, text.begin);
}

static bool for_each_chunk(const source *from, parallel_step step, void *context) {
  char activity[sizeof from->name + 16];
  snprintf(activity, sizeof activity, "reading '%s'", from->name.text);
  return parallel_for(from->env, activity, from->rows->chunk_count, step, context);
}

typedef struct counting {
  const source *from;
  classifier classify;
  void *context;
  pthread_mutex_t lock;
  census total;
} counting;

static void count_trait(census *tally, int trait, size_t count, span first) {
  if (count > 0 && (tally->count[trait] == 0 || first.begin < tally->first[trait].begin)) {
    tally->first[trait] = first;
  }
  tally->count[trait] += count;
}

static bool count_chunk(void *context, size_t index) {
  counting *job = context;
  const chunk *part = &job->from->rows->chunks[index];
  census local = {.count = {0}};
  for (size_t row = 0; row < part->row_count; row++) {
    span text = value_of(job->from, cell_of(job->from, part, row).text);
    uint32_t traits = span_is_empty(text) ? 0 : job->classify(text, job->context);
    for (; traits; traits &= traits - 1) {
      count_trait(&local, __builtin_ctz(traits), 1, text);
    }
  }
  pthread_mutex_lock(&job->lock);
  for (int trait = 0; trait < MAX_TRAITS; trait++) {
    count_trait(&job->total, trait, local.count[trait], local.first[trait]);
  }
  pthread_mutex_unlock(&job->lock);
  return true;
}

census source_census(const source *from, classifier classify, void *context) {
  counting job = {from, classify, context, PTHREAD_MUTEX_INITIALIZER, {.count = {0}}};
  for_each_chunk(from, count_chunk, &job);
  return job.total;
}

typedef struct conversion {
  const source *from;
  notation written;
  word *values;      /* For text: offsets, at first from the start of each chunk's bytes. */
  uint8_t *validity; /* Neighbouring chunks share a byte of it. */
  atomic_bool has_nulls;
  buffer *chunk_bytes;
  int64_t *chunk_offsets;
  char *bytes;
} conversion;

static void set_null(conversion *job, size_t row) {
  __atomic_fetch_and(&job->validity[row / 8], (uint8_t) ~(1U << row % 8), __ATOMIC_RELAXED);
  if (!atomic_load_explicit(&job->has_nulls, memory_order_relaxed)) {
    atomic_store(&job->has_nulls, true);
  }
}

static inline void find_unquoted_cells(const source *from, const chunk *part, size_t first,
                                       size_t count, span *texts, bool may_be_last) {
  const char separator = from->rows->shape.format.separator;
  const chunk rows = *part;
  const size_t place = from->index;
  for (size_t i = 0; i < count; i++) {
    const char *begin = chunk_row(&rows, first + i);
    prefetch_ahead(begin);
    texts[i] = unquoted_cell_find(separator, begin, place, may_be_last);
  }
}

HOT_LOOP static void find_cells(const source *from, const chunk *part, size_t first, size_t count,
                                span *texts) {
  if (part->has_short_rows || part->may_have_quotes) {
    const dialect format = from->rows->shape.format;
    const chunk rows = *part;
    const size_t place = from->index;
    for (size_t i = 0; i < count; i++) {
      prefetch_ahead(chunk_row(&rows, first + i));
      texts[i] = cell_in(&format, &rows, first + i, place).text;
    }
  } else if (from->index + 1 < from->rows->shape.header.cells) {
    find_unquoted_cells(from, part, first, count, texts, false);
  } else {
    find_unquoted_cells(from, part, first, count, texts, true);
  }
}

/* Cells are tried as they stand. Only one that fails is trimmed, or may be missing. The trimmed
 * ones are then encoded together, which is faster than one by one. */
static bool convert_cells(conversion *job, const span *texts, size_t count, size_t first_row) {
  word *values = job->values + first_row;
  bool numbers_may_be_missing = job->from->settings->missing_word_count > 0;
  span trimmed[MAX_BATCH_CELLS];
  size_t places[MAX_BATCH_CELLS];
  size_t trimmed_count = 0;
  for (size_t i = 0; i < count; i++) {
    if (!numbers_may_be_missing) {
      i += encode_words(texts + i, count - i, &job->written, values + i);
      if (i == count) {
        break;
      }
    }
    span text = texts[i];
    if (!take_value(job->from, &text, job->written.mark)) {
      values[i].integer = 0;
      set_null(job, first_row + i);
    } else if (is_foreign(job->from, text)) {
      bool is_real = type_of(job->written.form) == NEST_FLOAT64;
      values[i] = is_real ? (word){.real = -DBL_MAX} : (word){.integer = INT64_MIN};
    } else {
      trimmed[trimmed_count] = text;
      places[trimmed_count++] = i;
    }
  }
  word encoded[MAX_BATCH_CELLS];
  if (trimmed_count > 0 &&
      encode_words(trimmed, trimmed_count, &job->written, encoded) < trimmed_count) {
    return false;
  }
  for (size_t i = 0; i < trimmed_count; i++) {
    values[places[i]] = encoded[i];
  }
  return true;
}

/* Steps that run at once take chunks far apart. Neighbours would each clear the same fresh page. */
static const chunk *scattered_chunk(const source *from, size_t step) {
  const size_t regions = (size_t)from->env->threads;
  const size_t length = from->rows->chunk_count / regions;
  return &from->rows
              ->chunks[step < regions * length ? step % regions * length + step / regions : step];
}

static bool convert_words(void *context, size_t step) {
  conversion *job = context;
  const chunk *part = scattered_chunk(job->from, step);
  for (size_t first = 0; first < part->row_count; first += MAX_BATCH_CELLS) {
    span texts[MAX_BATCH_CELLS];
    size_t left = part->row_count - first;
    size_t count = left < MAX_BATCH_CELLS ? left : MAX_BATCH_CELLS;
    find_cells(job->from, part, first, count, texts);
    if (!convert_cells(job, texts, count, part->first_row + first)) {
      return false;
    }
  }
  return true;
}

static size_t copy_unescaped(char *to, span text, const dialect *format) {
  const char escape = format->backslash ? '\\' : '"';
  size_t length = 0;
  for (const char *at = text.begin; at < text.end; at++) {
    at += *at == escape && (at[1] == '"' || at[1] == escape);
    to[length++] = *at;
  }
  return length;
}

/* Returns how many bytes stand for the cell: none if it is missing. */
static size_t encode_bytes(const conversion *job, cell value, char *to) {
  const source *from = job->from;
  const options *settings = from->settings;
  if (!is_textual(job->written.form)) {
    if (!take_value(from, &value.text, job->written.mark)) {
      return 0;
    }
    *to = (char)0xff; /* No key is this byte alone. */
    return is_foreign(from, value.text) ? 1 : encode_key(value.text, &job->written, to);
  }
  if ((settings->missing_word_count > 0 &&
       matches_missing_word(span_trim(value.text), settings->decimal, false,
                            settings->missing_words, settings->missing_word_count)) ||
      (job->written.form == FORM_NATURAL && spells_missing(span_trim(value.text)))) {
    return 0;
  }
  if (value.quoted) {
    return copy_unescaped(to, value.text, &from->rows->shape.format);
  }
  span text = span_trim(value.text);
  memcpy(to, text.begin, span_length(text));
  return span_length(text);
}

/* Fails only if memory is out. */
static bool convert_bytes(void *context, size_t index) {
  conversion *job = context;
  const chunk *part = &job->from->rows->chunks[index];
  buffer bytes = {0};
  size_t row = 0;
  for (; row < part->row_count; row++) {
    cell value = cell_of(job->from, part, row);
    if (!buffer_reserve(&bytes, key_room(value.text, job->written.form))) {
      break;
    }
    char *key = bytes.bytes + bytes.length;
    size_t length = encode_bytes(job, value, key);
    if (is_textual(job->written.form) && !finish_text(key, &length, &job->written)) {
      break;
    }
    if (length == 0) {
      set_null(job, part->first_row + row);
    }
    job->values[part->first_row + row].integer = (int64_t)bytes.length;
    bytes.length += length;
  }
  job->chunk_bytes[index] = bytes;
  return row == part->row_count;
}

static bool gather_bytes(void *context, size_t index) {
  conversion *job = context;
  const chunk *part = &job->from->rows->chunks[index];
  int64_t offset = job->chunk_offsets[index];
  for (size_t row = 0; row < part->row_count; row++) {
    job->values[part->first_row + row].integer += offset;
  }
  if (part->row_count > 0) {
    memcpy(job->bytes + offset, job->chunk_bytes[index].bytes, job->chunk_bytes[index].length);
  }
  return true;
}

static bool convert_to_text(conversion *job) {
  const table *rows = job->from->rows;
  job->chunk_bytes = calloc(rows->chunk_count, sizeof(buffer));
  job->chunk_offsets = calloc(rows->chunk_count, sizeof(int64_t));
  if (job->chunk_bytes && job->chunk_offsets && for_each_chunk(job->from, convert_bytes, job)) {
    int64_t total = 0;
    for (size_t i = 0; i < rows->chunk_count; i++) {
      job->chunk_offsets[i] = total;
      total += (int64_t)job->chunk_bytes[i].length;
    }
    job->values[rows->row_count].integer = total;
    job->bytes = allocate_array((size_t)total);
  }
  bool done = job->bytes && for_each_chunk(job->from, gather_bytes, job);
  for (size_t i = 0; job->chunk_bytes && i < rows->chunk_count; i++) {
    free(job->chunk_bytes[i].bytes);
  }
  free(job->chunk_bytes);
  free(job->chunk_offsets);
  return done;
}

static outcome run_conversion(conversion *job) {
  if (job->values && job->validity) {
    memset(job->validity, 0xff, job->from->rows->row_count / 8 + 1);
    if (is_word_form(job->written.form)) {
      return for_each_chunk(job->from, convert_words, job) ? OUTCOME_DONE : OUTCOME_MISFIT;
    }
    if (convert_to_text(job)) {
      return OUTCOME_DONE;
    }
  }
  report_no_memory(job->from->env->report);
  return OUTCOME_FAILED;
}

outcome source_convert(const source *from, notation written, column *result) {
  size_t rows = from->rows->row_count;
  conversion job = {.from = from,
                    .written = written,
                    .values = allocate_array((rows + 1) * sizeof(word)),
                    .validity = malloc(rows / 8 + 1)};
  outcome end = run_conversion(&job);
  if (!atomic_load(&job.has_nulls)) {
    free(job.validity);
    job.validity = NULL;
  }
  *result = (column){.written = written,
                     .view = {.type = type_of(written.form),
                              .length = (int64_t)rows,
                              .values = job.values,
                              .validity = job.validity,
                              .bytes = job.bytes}};
  if (end != OUTCOME_DONE) {
    column_free(result);
  }
  return end;
}

void column_free(column *values) {
  free((void *)values->view.values);
  free((void *)values->view.validity);
  free((void *)values->view.bytes);
  free((void *)values->units.values);
  free((void *)values->units.validity);
  *values = (column){0};
}
