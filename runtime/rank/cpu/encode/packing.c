#include "rank/cpu/encode/packing.h"

#include "rank/cpu/encode/sample.h"
#include "rank/cpu/scan/survey.h"

enum {
  /* A guessed range is wider than the sample's by this many bits. Order columns get more, as their
   * outliers lie further out. */
  KEY_SLACK_BITS = 5,
  ORDER_SLACK_BITS = 10,
  MIN_ROWS_TO_GUESS = 1 << 14
};

/* Adjacent bits that vary among the rows, in one word of a text. A text's code is its bit runs,
 * joined. */
typedef struct bit_run {
  uint8_t word;
  uint8_t shift;
  uint8_t bits;
} bit_run;

/* The bit field that one column takes in a packed word. */
typedef struct nesti_field {
  const nesti_reader *reader;
  nesti_coding coding;
  int bits;     /* Of the column's code, before any are dropped. */
  bool exact;   /* Different values have different codes. */
  bool guessed; /* The range comes from a sample, so encoding must check it. */
  bool has_missing;
  bool missing_first;
  int dropped; /* Low bits for which the packing has no room. */
  int shift;   /* Where the field's lowest bit lies in the word. */
  int run_count;
  bit_run runs[64];
} nesti_field;

/* The columns to pack: the keys, or the order columns. */
typedef struct packing_request {
  nesti_reader *readers;
  size_t count;
  bool is_order;
  bool may_guess;
} packing_request;

/* Gives the best value the code 0, and a missing one the code after the worst; or, if that comes
 * first, moves the values up to free the code 0. If the values take all 64 bits, missing shares a
 * code, and the field is not exact. */
static void lay_out_number(nesti_field *field, const nesti_column_survey *survey, bool descending) {
  bool has_values = survey->min <= survey->max;
  uint64_t span = has_values ? survey->max - survey->min : 0;
  field->exact = !field->has_missing || span < UINT64_MAX;
  field->coding.flip = descending ? UINT64_MAX : 0;
  field->coding.base = descending ? ~survey->max : survey->min;
  field->coding.missing = span + (field->has_missing && field->exact);
  field->coding.worst = span;
  field->bits = nesti_bit_width(field->coding.missing);
  if (field->missing_first) {
    field->coding.base -= field->exact;
    field->coding.missing = 0;
  }
}

/* Picks the varying bits, from the start of the text, until the field is full. The length comes
 * last, to tell "a" from "a\0", and only if all of the text was surveyed. */
static void lay_out_text(nesti_field *field, const nesti_column_survey *survey, bool descending) {
  int room = 64 - field->has_missing;
  int used = 0;
  field->exact = nesti_text_is_surveyed_whole(survey);
  int word_count = NESTI_SURVEYED_WORDS + field->exact;
  for (int word = 0; word < word_count; word++) {
    uint64_t varying = nesti_varying_bits(survey, word);
    while (varying && used < room) {
      int top = nesti_bit_width(varying);
      int run = top - nesti_bit_width(~varying & nesti_low_bits(top));
      int bits = (int)nesti_min(run, room - used);
      field->runs[field->run_count++] =
          (bit_run){(uint8_t)word, (uint8_t)(top - bits), (uint8_t)bits};
      used += bits;
      varying &= nesti_low_bits(top - bits);
    }
    field->exact &= !varying;
  }
  field->coding.flip = descending ? nesti_low_bits(used) : 0;
  field->coding.missing = nesti_low_bits(used) + field->has_missing;
  field->bits = used + field->has_missing;
  if (field->missing_first) {
    field->coding.flip |= field->coding.missing; /* The top bit then marks a value. */
    field->coding.missing = 0;
  }
}

/* Shrinks `range`, which is the type's whole range, to a generous one around a sample. */
static void guess_range(const nesti_ranker *ranker, const nesti_reader *reader, int slack_bits,
                        nesti_column_survey *range) {
  int64_t rows[NESTI_BLOCK_ROWS];
  nesti_column_survey sample = NESTI_SURVEY_INIT;
  nesti_survey_rows(ranker, reader, nesti_sample_rows(ranker, NESTI_BLOCK_ROWS, 0, rows), &sample);
  int bits = nesti_bit_width(sample.max - sample.min) + slack_bits;
  if (sample.min > sample.max || bits >= nesti_type_bits(reader->type)) {
    return;
  }
  uint64_t span = nesti_low_bits(bits);
  uint64_t below = span / 2;
  uint64_t min = sample.min > below ? sample.min - below : 0;
  range->min = min < range->max - span ? min : range->max - span;
  range->max = range->min + span;
}

/* Chooses how to narrow a column of wide decimals, from a sample. Returns whether that loses
 * nothing of the sample. */
static bool choose_narrowing(const nesti_ranker *ranker, nesti_reader *reader) {
  int64_t list[NESTI_BLOCK_ROWS];
  nest_text_buffer sample[NESTI_BLOCK_ROWS];
  nesti_mask nulls;
  nesti_rows rows =
      nesti_sample_rows(ranker, nesti_min(NESTI_BLOCK_ROWS, ranker->query->row_count), 0, list);
  nesti_read_text(reader, rows, sample, &nulls);
  return nesti_choose_shift(&reader->wide, sample, rows.count);
}

/* Only a column of integers that needs no code for a missing value has its range guessed. */
static bool is_guessable(const nesti_reader *reader, bool drops_missing) {
  return !nesti_type_is_text(reader->type) && !nesti_type_is_float(reader->type) &&
         (!reader->nullable || drops_missing);
}

/* Finds a column's range, by a guess or a survey, and lays out its field. */
static bool make_field(nesti_ranker *ranker, const packing_request *request, size_t number,
                       nesti_field *field) {
  const nest_query *query = ranker->query;
  nesti_reader *reader = &request->readers[number];
  nest_type type = reader->type;
  bool is_float = nesti_type_is_float(type);
  bool is_text = nesti_type_is_text(type);
  bool drops_missing = request->is_order && number == 0 && query->missing == NEST_MISSING_DROP;
  bool alone = request->count == 1;
  nesti_column_survey survey = {.has_missing = is_float || reader->nullable,
                                .min = nesti_ordered_min(type),
                                .max = nesti_ordered_max(type)};
  *field = (nesti_field){.reader = reader, .coding.type = type};
  field->guessed = request->may_guess && query->row_count >= MIN_ROWS_TO_GUESS && alone &&
                   is_guessable(reader, drops_missing);
  /* Narrowing a wide decimal may lose bits. If it lost none in the sample, the survey watches for a
   * loss in the other rows; or with a guessed range, the encoding does, as a wrong guess. */
  atomic_bool loses_bits = reader->wide.limb_count > 0 && !choose_narrowing(ranker, reader);
  reader->wide.on_loss = loses_bits ? NULL : &loses_bits;
  bool is_surveyed = true;
  if (field->guessed) {
    ranker->hooks->methods |= NESTI_RANK_GUESSED_RANGE;
    guess_range(ranker, reader, request->is_order ? ORDER_SLACK_BITS : KEY_SLACK_BITS, &survey);
  } else if (!(is_float && alone)) {
    /* A lone float column needs no survey: it has the whole word to itself. */
    is_surveyed = nesti_survey_column(ranker, reader, !request->is_order, &survey);
  }
  reader->wide.on_loss = field->guessed && !loses_bits ? &ranker->wrong_guess : NULL;
  if (!is_surveyed) {
    return false;
  }
  field->has_missing = survey.has_missing && !drops_missing;
  field->missing_first =
      field->has_missing && request->is_order && query->missing == NEST_MISSING_FIRST;
  bool descending = request->is_order && query->order[number].direction == NEST_DESCENDING;
  if (is_text) {
    lay_out_text(field, &survey, descending);
    ranker->hooks->methods |= field->exact ? NESTI_RANK_PACKED_TEXT : 0;
  } else {
    lay_out_number(field, &survey, descending);
    field->exact &= !loses_bits;
  }
  return true;
}

/* Fills the word from its top bit, a column at a time. It stops after the first column that does
 * not fit exactly, as later ones could not be in order. */
static bool pack(nesti_ranker *ranker, const packing_request *request, nesti_packing *packing) {
  nesti_ranker_release(ranker, packing->fields);
  *packing = (nesti_packing){.exact = true};
  if (request->count == 0) {
    return true;
  }
  /* A field that is kept takes at least one bit, and one more is laid out before it is judged. */
  int64_t most_fields = nesti_min((int64_t)request->count, 65);
  packing->fields = nesti_ranker_allocate(ranker, most_fields, sizeof *packing->fields);
  for (size_t number = 0; number < request->count && packing->exact; number++) {
    if (!packing->fields ||
        !make_field(ranker, request, number, &packing->fields[packing->field_count])) {
      return false;
    }
    nesti_field *field = &packing->fields[packing->field_count];
    int taken = (int)nesti_min(field->bits, 64 - packing->bits);
    field->dropped = field->bits - taken;
    packing->exact = field->exact && field->dropped == 0;
    packing->bits += taken;
    field->shift = 64 - packing->bits;
    packing->field_count += taken > 0;
  }
  /* Keys are moved to the low end of the word, so that they can index a table. */
  for (int i = 0; !request->is_order && i < packing->field_count; i++) {
    packing->fields[i].shift -= 64 - packing->bits;
  }
  return true;
}

bool nesti_pack_keys(nesti_ranker *ranker, bool may_guess) {
  packing_request request = {ranker->key_readers, ranker->query->key_count, false, may_guess};
  return pack(ranker, &request, &ranker->keys);
}

bool nesti_pack_order(nesti_ranker *ranker, bool may_guess) {
  packing_request request = {ranker->order_readers, ranker->query->order_count, true, may_guess};
  if (!pack(ranker, &request, &ranker->order)) {
    return false;
  }
  if (request.count == 0 && ranker->query->ties == NEST_TIES_LAST) {
    ranker->order.bits = nesti_bit_width((uint64_t)ranker->query->row_count);
  }
  return true;
}

static void encode_numbers(nesti_ranker *ranker, const nesti_field *field, nesti_rows rows,
                           int shift, uint64_t *codes) {
  nesti_mask nulls;
  const uint64_t *raw = nesti_read_numbers(field->reader, rows, codes, &nulls);
  bool fit = ranker->code_kernels->encode(raw, field->reader->nullable ? nulls.words : NULL,
                                          rows.count, &field->coding, shift, codes);
  if (field->guessed && !fit && field->bits < 64) {
    atomic_store_explicit(&ranker->wrong_guess, true, memory_order_relaxed);
  }
}

static void read_words(const nest_text_buffer *texts, int count, int64_t common_length,
                       int64_t word, uint64_t *words) {
  if (word != NESTI_LENGTH_WORD) {
    nesti_text_words(texts, count, common_length, 8 * word, words);
    return;
  }
  for (int i = 0; i < count; i++) {
    words[i] = (uint64_t)texts[i].length;
  }
}

static void encode_text(const nesti_field *field, nesti_rows rows, int shift, uint64_t *codes) {
  nest_text_buffer texts[NESTI_BLOCK_ROWS];
  _Alignas(32) uint64_t words[NESTI_BLOCK_ROWS];
  nesti_mask nulls;
  nesti_read_text(field->reader, rows, texts, &nulls);
  int64_t common_length = nesti_common_length(texts, rows.count);
  uint64_t flip = field->coding.flip << shift;
  for (int i = 0; i < rows.count; i++) {
    codes[i] = flip;
  }
  int place = shift + field->bits - field->has_missing;
  for (int s = 0; s < field->run_count; s++) {
    bit_run run = field->runs[s];
    if (s == 0 || run.word != field->runs[s - 1].word) {
      read_words(texts, rows.count, common_length, run.word, words);
    }
    place -= run.bits;
    for (int i = 0; i < rows.count; i++) {
      codes[i] ^= (words[i] >> run.shift & nesti_low_bits(run.bits)) << place;
    }
  }
  nesti_overwrite(codes, &nulls, field->coding.missing << shift);
}

static void encode_field(nesti_ranker *ranker, const nesti_field *field, nesti_rows rows, int shift,
                         uint64_t *codes) {
  if (nesti_type_is_text(field->reader->type)) {
    encode_text(field, rows, shift, codes);
  } else {
    encode_numbers(ranker, field, rows, shift, codes);
  }
}

void nesti_encode(nesti_ranker *ranker, const nesti_packing *packing, nesti_rows rows,
                  uint64_t *codes) {
  if (packing->field_count == 0 && packing->bits > 0) {
    for (int i = 0; i < rows.count; i++) {
      codes[i] = ~(uint64_t)nesti_row(rows, i) << (64 - packing->bits);
    }
    return;
  }
  if (packing->field_count == 0) {
    memset(codes, 0, (size_t)rows.count * sizeof *codes);
    return;
  }
  encode_field(ranker, &packing->fields[0], rows, packing->fields[0].shift, codes);
  for (int number = 1; number < packing->field_count; number++) {
    const nesti_field *field = &packing->fields[number];
    _Alignas(32) uint64_t more[NESTI_BLOCK_ROWS];
    encode_field(ranker, field, rows, 0, more);
    const nesti_splicing how = {1, field->dropped, field->shift};
    ranker->code_kernels->splice(more, rows.count, &how, codes);
  }
}

void nesti_encode_items(nesti_ranker *ranker, nesti_rows rows, nesti_rank_item *items) {
  _Alignas(32) uint64_t keys[NESTI_BLOCK_ROWS];
  _Alignas(32) uint64_t codes[NESTI_BLOCK_ROWS];
  nesti_encode(ranker, &ranker->keys, rows, keys);
  nesti_encode(ranker, &ranker->order, rows, codes);
  ranker->item_kernels->make_items(&ranker->layout, keys, codes, rows, items);
}

bool nesti_leading_test(const nesti_ranker *ranker, uint64_t *limit, nesti_range_test *test) {
  const nesti_field *field = ranker->order.fields;
  /* A constant column has no field, so the first field may belong to a later column. */
  const bool first_column_leads =
      ranker->order.field_count > 0 && field->reader == ranker->order_readers;
  if (!first_column_leads || nesti_type_is_text(field->reader->type) || field->missing_first) {
    return false;
  }
  const bool admits_every_value = *limit >> field->shift >= field->coding.missing;
  if (admits_every_value) {
    return false;
  }
  nest_type type = field->reader->type;
  *limit |= nesti_low_bits(field->shift);
  uint64_t worst = ((*limit >> field->shift) + field->coding.base) ^ field->coding.flip;
  uint64_t low = field->coding.flip ? worst : nesti_ordered_min(type);
  uint64_t high = field->coding.flip ? nesti_ordered_max(type) : worst;
  *test = (nesti_range_test){low, high - low, false};
  return true;
}
