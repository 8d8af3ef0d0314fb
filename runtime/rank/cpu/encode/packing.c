#include "rank/cpu/encode/packing.h"

#include "rank/cpu/encode/sample.h"
#include "rank/cpu/encode/survey.h"

enum {
  MIN_ROWS_TO_GUESS = 1 << 14,
  MOST_KEYS_TO_GUESS = 8, /* With more, some guess would likely be wrong. */
  /* At most 64 fields fit in a word, and one more is made before it is found not to. Constant
   * columns get no field unless they were guessed, and those are few. */
  MOST_FIELDS = 65
};

/* The part that one column takes in a packed word. */
typedef struct nesti_field {
  const nesti_reader *reader;
  nesti_text_coding text; /* Turns a text into a number, which `coding` then takes. */
  nesti_coding coding;
  uint64_t greatest; /* Of its codes, before any bits are dropped. */
  bool exact;        /* Different values have different codes. */
  bool guessed;      /* The range comes from a sample, so encoding must check it. */
  int slack_bits;    /* About how many of its bits a survey would save. */
  bool missing_first;
  nesti_splicing place;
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
static void lay_out(nesti_field *field, const nesti_column_survey *survey, bool descending) {
  const uint64_t span = survey->min <= survey->max ? survey->max - survey->min : 0;
  const bool has_own_code = survey->has_missing && span < UINT64_MAX;
  field->exact &= has_own_code || !survey->has_missing;
  field->greatest = span + has_own_code;
  field->coding.flip = descending ? UINT64_MAX : 0;
  field->coding.base =
      (descending ? ~survey->max : survey->min) - (field->missing_first && has_own_code);
  field->coding.missing = field->missing_first ? 0 : field->greatest;
  field->coding.worst = span;
}

/* Chooses how to narrow a column of wide decimals, from a sample. Returns whether that loses
 * nothing of the sample. */
static bool choose_narrowing(const nesti_ranker *ranker, nesti_reader *reader) {
  int64_t list[NESTI_BLOCK_ROWS];
  nest_text_buffer sample[NESTI_BLOCK_ROWS];
  nesti_mask nulls;
  const int64_t draws = nesti_min(NESTI_BLOCK_ROWS, ranker->query->row_count);
  const nesti_rows rows = nesti_sample_rows(ranker, draws, nesti_block(0, draws), list);
  nesti_read_text(reader, rows, sample, &nulls);
  return nesti_choose_shift(&reader->wide, sample, rows.count);
}

/* Whether guessing a column's range is safe, and the guess likely to hold. */
static bool suits_a_guess(const nesti_ranker *ranker, const packing_request *request,
                          size_t number) {
  const nest_query *query = ranker->query;
  const nesti_reader *reader = &request->readers[number];
  const bool is_text = nesti_type_is_text(reader->type);
  /* The check would miss a number just before the range, which gets the code of a missing one. */
  const bool frees_zero =
      request->is_order && query->missing == NEST_MISSING_FIRST && reader->nullable && !is_text;
  return request->may_guess && query->row_count >= MIN_ROWS_TO_GUESS &&
         !nesti_type_is_float(reader->type) && !frees_zero &&
         request->count <= (request->is_order ? 1 : MOST_KEYS_TO_GUESS);
}

static nesti_slack slack_for(const nesti_ranker *ranker, const packing_request *request,
                             size_t number) {
  /* Counting groups' sizes takes a counter for every code, and slack multiplies the later keys'. */
  const bool may_be_loose =
      number == 0 && !request->readers->nullable && (request->count == 1 || !ranker->census);
  return request->is_order ? NESTI_ORDER_SLACK : may_be_loose ? NESTI_KEY_SLACK : NESTI_LEAST_SLACK;
}

/* Finds a column's range, by a guess, by a survey or from its type. */
static bool find_range(nesti_ranker *ranker, const packing_request *request, size_t number,
                       nesti_field *field, nesti_column_survey *survey) {
  nesti_reader *reader = &request->readers[number];
  const bool is_float = nesti_type_is_float(reader->type);
  /* Narrowing a wide decimal may lose bits. If it lost none in the sample, the survey watches for a
   * loss in the other rows; or with a guessed range, the encoding does, as a wrong guess. */
  atomic_bool loses_bits = reader->wide.limb_count > 0 && !choose_narrowing(ranker, reader);
  reader->wide.on_loss = loses_bits ? NULL : &loses_bits;
  const bool is_sampled = suits_a_guess(ranker, request, number);
  const nesti_slack slack = slack_for(ranker, request, number);
  field->guessed = is_sampled && nesti_guess_column(ranker, reader, slack, survey);
  field->slack_bits = field->guessed ? nesti_slack_bits(slack) : 0;
  /* If the sample holds only nulls and those are dropped, too few rows are left to repay a pass. */
  const bool drops_most = is_sampled && !field->guessed && request->is_order &&
                          ranker->query->missing == NEST_MISSING_DROP && !nesti_reads_bytes(reader);
  /* A lone float has the whole word to itself, and a key that loses bits will be interned. */
  const bool needs_no_survey =
      drops_most || (is_float && request->count == 1) || (loses_bits && !request->is_order);
  bool done = true;
  if (field->guessed) {
    ranker->hooks->methods |= NESTI_RANK_GUESSED_RANGE;
  } else if (needs_no_survey) {
    *survey = (nesti_column_survey){.has_missing = true,
                                    .min = nesti_ordered_min(reader->type),
                                    .max = nesti_ordered_max(reader->type)};
  } else {
    done = nesti_survey_column(ranker, reader, !request->is_order, survey);
  }
  reader->wide.on_loss = field->guessed && !loses_bits ? &ranker->wrong_guess : NULL;
  field->exact = !loses_bits;
  return done;
}

static bool make_field(nesti_ranker *ranker, const packing_request *request, size_t number,
                       nesti_field *field) {
  const nest_query *query = ranker->query;
  const nesti_reader *reader = &request->readers[number];
  field->reader = reader;
  field->coding.type = reader->type;
  nesti_column_survey survey;
  if (!find_range(ranker, request, number, field, &survey)) {
    return false;
  }
  if (nesti_type_is_text(reader->type)) {
    field->coding.type = NEST_UINT64;
    field->exact = nesti_make_text_coding(&survey.text, &field->text, &survey.max);
    survey.min = 0;
    ranker->hooks->methods |= field->exact ? NESTI_RANK_PACKED_TEXT : 0;
  }
  survey.has_missing &= !(request->is_order && number == 0 && query->missing == NEST_MISSING_DROP);
  field->missing_first =
      survey.has_missing && request->is_order && query->missing == NEST_MISSING_FIRST;
  lay_out(field, &survey, request->is_order && query->order[number].direction == NEST_DESCENDING);
  return true;
}

/* Order columns fill the word with bit fields, from its top. The last may lose its low bits. */
static void place_order_field(nesti_field *field, nesti_packing *packing) {
  const int bits = nesti_bit_width(field->greatest);
  const int taken = (int)nesti_min(bits, 64 - packing->bits);
  packing->bits += taken;
  packing->exact = field->exact && taken == bits;
  packing->field_count += taken > 0;
  field->place = (nesti_splicing){1, bits - taken, 64 - packing->bits};
}

/* Keys are the digits of a number, which is then small and has few gaps, so it can index a table.
 * `*greatest` is the greatest such number. */
static void place_key_field(nesti_field *field, nesti_packing *packing, uint64_t *greatest) {
  field->place = (nesti_splicing){field->greatest + 1, 0, 0};
  const __uint128_t wanted = (__uint128_t)*greatest * field->greatest + *greatest + field->greatest;
  *greatest = (uint64_t)wanted;
  packing->bits = nesti_bit_width(*greatest);
  packing->exact = field->exact && wanted <= UINT64_MAX;
  packing->field_count += field->greatest > 0 || field->guessed;
}

/* Stops after the first column that does not fit exactly, as later ones could not be in order. */
static bool pack(nesti_ranker *ranker, const packing_request *request, nesti_packing *packing) {
  nesti_ranker_release(ranker, packing->fields);
  *packing = (nesti_packing){.exact = true};
  if (request->count == 0) {
    return true;
  }
  packing->fields = nesti_ranker_allocate(ranker, nesti_min((int64_t)request->count, MOST_FIELDS),
                                          sizeof *packing->fields);
  uint64_t greatest = 0;
  for (size_t number = 0; number < request->count && packing->exact; number++) {
    if (!packing->fields ||
        !make_field(ranker, request, number, &packing->fields[packing->field_count])) {
      return false;
    }
    nesti_field *field = &packing->fields[packing->field_count];
    /* Rows may skip a packing of no bits, which would leave its guess unchecked. */
    field->greatest += packing->bits == 0 && field->guessed && field->greatest == 0;
    if (request->is_order) {
      place_order_field(field, packing);
    } else {
      place_key_field(field, packing, &greatest);
    }
  }
  return true;
}

static bool has_guess(const nesti_packing *packing) {
  bool found = false;
  for (int number = 0; number < packing->field_count; number++) {
    found |= packing->fields[number].guessed;
  }
  return found;
}

int nesti_spare_bits(const nesti_packing *packing) {
  int bits = 0;
  for (int number = 0; number < packing->field_count; number++) {
    bits += packing->fields[number].slack_bits;
  }
  return bits;
}

void nesti_forget_guesses(nesti_ranker *ranker) {
  ranker->wrong_guess = false;
  if (ranker->query->order_count > 0) {
    ranker->order_readers->wide.on_loss = NULL; /* Interning reads it before it is packed again. */
  }
}

bool nesti_pack_keys(nesti_ranker *ranker, bool may_guess) {
  packing_request request = {ranker->key_readers, ranker->query->key_count, false, may_guess};
  if (!pack(ranker, &request, &ranker->keys)) {
    return false;
  }
  /* Keys that do not fit with their slack may fit without. */
  request.may_guess = false;
  return ranker->keys.exact || !has_guess(&ranker->keys) || pack(ranker, &request, &ranker->keys);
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

static void encode_field(nesti_ranker *ranker, const nesti_field *field, nesti_rows rows, int shift,
                         uint64_t *codes) {
  const nesti_reader *reader = field->reader;
  _Alignas(64) uint64_t numbers[NESTI_BLOCK_ROWS];
  const uint64_t *raw = numbers;
  nesti_mask nulls;
  const bool is_text = nesti_type_is_text(reader->type);
  bool fit = true;
  if (is_text) {
    nesti_text_block block;
    const bool has_values = nesti_read_text_block(reader, rows, &block, &nulls);
    fit = reader->text_kernels->to_numbers(&block, &field->text, numbers) || !has_values;
  } else {
    raw = nesti_read_numbers(reader, rows, codes, &nulls);
  }
  if (!ranker->code_kernels->encode(raw, reader->nullable ? nulls.words : NULL, rows.count,
                                    &field->coding, shift, codes)) {
    /* A wider range than the kernel can check is the type's own. */
    fit &= is_text || field->coding.worst > INT64_MAX;
  }
  if (field->guessed && !fit) {
    atomic_store_explicit(&ranker->wrong_guess, true, memory_order_relaxed);
    memset(codes, 0, (size_t)rows.count * sizeof *codes);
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
  encode_field(ranker, &packing->fields[0], rows, packing->fields[0].place.shift, codes);
  for (int number = 1; number < packing->field_count; number++) {
    const nesti_field *field = &packing->fields[number];
    _Alignas(64) uint64_t more[NESTI_BLOCK_ROWS];
    encode_field(ranker, field, rows, 0, more);
    ranker->code_kernels->splice(more, rows.count, &field->place, codes);
  }
}

void nesti_encode_items(nesti_ranker *ranker, nesti_rows rows, nesti_rank_item *items) {
  _Alignas(64) uint64_t keys[NESTI_BLOCK_ROWS];
  _Alignas(64) uint64_t codes[NESTI_BLOCK_ROWS];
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
  const bool admits_every_value = *limit >> field->place.shift >= field->coding.missing;
  if (admits_every_value) {
    return false;
  }
  nest_type type = field->reader->type;
  *limit |= nesti_low_bits(field->place.shift);
  uint64_t worst = ((*limit >> field->place.shift) + field->coding.base) ^ field->coding.flip;
  uint64_t low = field->coding.flip ? worst : nesti_ordered_min(type);
  uint64_t high = field->coding.flip ? nesti_ordered_max(type) : worst;
  *test = (nesti_range_test){low, high - low, false};
  return true;
}
