#include "rank/cpu/scan/survey.h"

#include "rank/cpu/scan/select.h"

/* The index of the first row that is not missing, or -1. Missing rows are given its value, so that
 * the loops need not skip them. */
static int first_present(const nesti_mask *missing, int count) {
  for (int i = 0; i < count; i++) {
    if (!nesti_mask_has(missing, i)) {
      return i;
    }
  }
  return -1;
}

static void survey_numbers(const nesti_ranker *ranker, const nesti_reader *reader, nesti_rows rows,
                           nesti_column_survey *survey) {
  _Alignas(32) uint64_t ordered[NESTI_BLOCK_ROWS];
  nesti_mask missing;
  nesti_read_ordered(ranker, reader, rows, ordered, &missing);
  survey->has_missing |= !nesti_mask_is_empty(&missing);
  int present = first_present(&missing, rows.count);
  if (present >= 0) {
    nesti_overwrite(ordered, &missing, ordered[present]);
    ranker->scan_kernels->widen_range(ordered, rows.count, &survey->min, &survey->max);
  }
}

/* Notes the bits of word number `word` of each of `count` texts. */
static void add_words(nesti_column_survey *survey, int64_t word, const uint64_t *words, int count) {
  uint64_t in_some = 0;
  uint64_t in_all = UINT64_MAX;
  for (int i = 0; i < count; i++) {
    in_some |= words[i];
    in_all &= words[i];
  }
  survey->ones[word] |= in_some;
  survey->zeros[word] |= ~in_all;
}

static void survey_text(const nesti_ranker *ranker, const nesti_reader *reader, nesti_rows rows,
                        nesti_column_survey *survey) {
  nest_text_buffer texts[NESTI_BLOCK_ROWS];
  nesti_mask nulls;
  nesti_read_text(reader, rows, texts, &nulls);
  bool has_nulls = !nesti_mask_is_empty(&nulls);
  survey->has_missing |= has_nulls;
  int present = first_present(&nulls, rows.count);
  if (present < 0) {
    return;
  }
  for (int i = 0; has_nulls && i < rows.count; i++) {
    texts[i] = texts[nesti_mask_has(&nulls, i) ? present : i];
  }
  _Alignas(32) uint64_t words[NESTI_BLOCK_ROWS];
  int64_t common_length = nesti_common_length(texts, rows.count);
  int length_count = common_length >= 0 ? 1 : rows.count;
  for (int i = 0; i < length_count; i++) {
    words[i] = (uint64_t)texts[i].length;
  }
  add_words(survey, NESTI_LENGTH_WORD, words, length_count);
  ranker->scan_kernels->widen_range(words, length_count, &survey->min, &survey->max);
  for (int64_t word = 0; word < NESTI_SURVEYED_WORDS; word++) {
    if ((uint64_t)(8 * word) < survey->max) {
      nesti_text_words(texts, rows.count, common_length, 8 * word, words);
      add_words(survey, word, words, rows.count);
    } else {
      survey->zeros[word] = UINT64_MAX;
    }
  }
}

void nesti_survey_rows(const nesti_ranker *ranker, const nesti_reader *reader, nesti_rows rows,
                       nesti_column_survey *survey) {
  if (nesti_type_is_text(reader->type)) {
    survey_text(ranker, reader, rows, survey);
  } else {
    survey_numbers(ranker, reader, rows, survey);
  }
}

/* Whether the texts seen so far cannot be packed exactly into 64 bits. */
static bool text_exceeds_a_word(const nesti_column_survey *survey) {
  int bits = 0;
  for (int word = 0; word <= NESTI_LENGTH_WORD; word++) {
    bits += __builtin_popcountll(nesti_varying_bits(survey, word));
  }
  return bits > 64 || !nesti_text_is_surveyed_whole(survey);
}

typedef struct survey_pass {
  const nesti_ranker *ranker;
  const nesti_reader *reader;
  bool stops_beyond_a_word;
  int64_t slice_count;
  nesti_column_survey *slices;
} survey_pass;

static void survey_slice(void *context, int64_t slice, int worker) {
  (void)worker;
  const survey_pass *pass = context;
  int64_t rows = pass->ranker->query->row_count;
  int64_t end = nesti_slice_begin(rows, pass->slice_count, slice + 1);
  nesti_column_survey survey = NESTI_SURVEY_INIT;
  for (int64_t row = nesti_slice_begin(rows, pass->slice_count, slice); row < end;
       row += NESTI_BLOCK_ROWS) {
    if (nesti_ranker_halted(pass->ranker) ||
        (pass->stops_beyond_a_word && text_exceeds_a_word(&survey))) {
      break;
    }
    nesti_row_list list;
    nesti_rows block = nesti_block(row, end);
    if (nesti_type_is_text(pass->reader->type)) {
      block = nesti_filter(pass->ranker, block, &list);
    }
    nesti_survey_rows(pass->ranker, pass->reader, block, &survey);
  }
  pass->slices[slice] = survey;
}

static void merge(nesti_column_survey *whole, const nesti_column_survey *part) {
  whole->has_missing |= part->has_missing;
  whole->min = part->min < whole->min ? part->min : whole->min;
  whole->max = part->max > whole->max ? part->max : whole->max;
  for (int word = 0; word <= NESTI_LENGTH_WORD; word++) {
    whole->ones[word] |= part->ones[word];
    whole->zeros[word] |= part->zeros[word];
  }
}

bool nesti_survey_column(nesti_ranker *ranker, const nesti_reader *reader, bool only_if_narrow,
                         nesti_column_survey *survey) {
  survey_pass pass = {ranker, reader, only_if_narrow && nesti_type_is_text(reader->type),
                      nesti_slice_count(ranker, ranker->query->row_count), NULL};
  pass.slices = nesti_ranker_allocate(ranker, pass.slice_count, sizeof *pass.slices);
  bool done = pass.slices && nesti_ranker_for(ranker, pass.slice_count, survey_slice, &pass);
  *survey = (nesti_column_survey)NESTI_SURVEY_INIT;
  for (int64_t slice = 0; done && slice < pass.slice_count; slice++) {
    merge(survey, &pass.slices[slice]);
  }
  nesti_ranker_release(ranker, pass.slices);
  return done;
}
