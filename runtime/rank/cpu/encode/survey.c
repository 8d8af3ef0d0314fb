#include "rank/cpu/encode/survey.h"

#include "rank/cpu/encode/sample.h"
#include "rank/cpu/scan/select.h"

enum {
  /* A guessed range of numbers is wider than the sample's by this many bits. */
  KEY_SLACK_BITS = 5,
  ORDER_SLACK_BITS = 10,
  /* Each draw brings a run of adjacent rows, which cost no more misses. The workers wait for a
   * guess, so it makes few draws unless slack is scarce. */
  FEW_DRAWS = 128,
  SHORT_RUN = 4,
  MANY_DRAWS = 512,
  LONG_RUN = 8,
  /* The least slack, at each end, is the range over this. If the values are even, the ends of a
   * narrower range are almost sure to be drawn. */
  LEAST_SLACK_DIVISOR = 512
};

static nesti_column_survey empty_survey(void) {
  nesti_column_survey survey = {.min = UINT64_MAX, .text.shortest = INT64_MAX};
  memset(survey.text.low, UINT8_MAX, sizeof survey.text.low);
  return survey;
}

static void survey_numbers(const nesti_ranker *ranker, const nesti_reader *reader, nesti_rows rows,
                           nesti_column_survey *survey) {
  _Alignas(64) uint64_t ordered[NESTI_BLOCK_ROWS];
  nesti_mask missing;
  nesti_read_ordered(ranker, reader, rows, ordered, &missing);
  survey->has_missing |= !nesti_mask_is_empty(&missing);
  const int present = nesti_first_present(&missing, rows.count);
  if (present >= 0) {
    nesti_overwrite(ordered, &missing, ordered[present]);
    ranker->scan_kernels->widen_range(ordered, rows.count, &survey->min, &survey->max);
  }
}

static void survey_rows(const nesti_ranker *ranker, const nesti_reader *reader, nesti_rows rows,
                        nesti_column_survey *survey) {
  if (!nesti_type_is_text(reader->type)) {
    survey_numbers(ranker, reader, rows, survey);
    return;
  }
  nesti_text_block block;
  nesti_mask nulls;
  if (nesti_read_text_block(reader, rows, &block, &nulls)) {
    reader->text_kernels->measure(&block, &survey->text);
  }
  survey->has_missing |= !nesti_mask_is_empty(&nulls);
}

static void merge(nesti_column_survey *whole, const nesti_column_survey *part) {
  whole->has_missing |= part->has_missing;
  whole->min = part->min < whole->min ? part->min : whole->min;
  whole->max = part->max > whole->max ? part->max : whole->max;
  nesti_text_range *text = &whole->text;
  text->shortest = nesti_min(text->shortest, part->text.shortest);
  text->longest = nesti_max(text->longest, part->text.longest);
  for (int at = 0; at < NESTI_HEAD_BYTES; at++) {
    text->low[at] = part->text.low[at] < text->low[at] ? part->text.low[at] : text->low[at];
    text->high[at] = part->text.high[at] > text->high[at] ? part->text.high[at] : text->high[at];
  }
}

/* Surveys the even or the odd draws of a sample. The first and last rows
 * are among them, as those hold a sorted column's extremes. */
static nesti_column_survey survey_half(const nesti_ranker *ranker, const nesti_reader *reader,
                                       int half, bool has_slack) {
  const int draws = has_slack ? FEW_DRAWS : MANY_DRAWS;
  const int run = has_slack ? SHORT_RUN : LONG_RUN;
  const int64_t starts = ranker->query->row_count - run + 1;
  nesti_column_survey survey = empty_survey();
  int64_t rows[NESTI_BLOCK_ROWS];
  int count = 0;
  for (int draw = half; draw < draws; draw += 2) {
    const int64_t start = draw == 0           ? 0
                          : draw == draws - 1 ? starts - 1
                                              : nesti_sample_place(starts, draws, draw);
    for (int i = 0; i < run; i++) {
      rows[count++] = start + i;
    }
    if (count + run > NESTI_BLOCK_ROWS || draw + 2 >= draws) {
      survey_rows(ranker, reader, (nesti_rows){0, rows, count}, &survey);
      count = 0;
    }
  }
  return survey;
}

int nesti_slack_bits(nesti_slack slack) {
  return slack == NESTI_ORDER_SLACK ? ORDER_SLACK_BITS
         : slack == NESTI_KEY_SLACK ? KEY_SLACK_BITS
                                    : 0;
}

/* Widens a range of numbers. One too wide for the encoding to check becomes the type's own. */
static void add_slack(nest_type type, nesti_slack slack, nesti_column_survey *range) {
  const uint64_t top = nesti_ordered_max(type);
  const uint64_t span = range->max - range->min;
  const int bits = nesti_bit_width(span) + nesti_slack_bits(slack);
  if (bits >= (slack == NESTI_LEAST_SLACK ? 63 : nesti_type_bits(type))) {
    range->min = 0;
    range->max = top;
  } else if (slack == NESTI_LEAST_SLACK) {
    const uint64_t margin = span / LEAST_SLACK_DIVISOR;
    range->min = range->min > margin ? range->min - margin : 0;
    range->max = top - range->max > margin ? range->max + margin : top;
  } else {
    const uint64_t room = nesti_low_bits(bits);
    const uint64_t min = range->min > room / 2 ? range->min - room / 2 : 0;
    range->min = min < top - room ? min : top - room;
    range->max = range->min + room;
  }
}

/* Where a position ends in a digit or a letter, lets it take all the others of that kind. */
static void widen_to_kinds(nesti_text_range *text, int at) {
  static const uint8_t kinds[][2] = {{'0', '9'}, {'A', 'Z'}, {'a', 'z'}, {0x80, 0xbf}};
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    if (text->low[at] >= kinds[i][0] && text->low[at] <= kinds[i][1]) {
      text->low[at] = kinds[i][0];
    }
    if (text->high[at] >= kinds[i][0] && text->high[at] <= kinds[i][1]) {
      text->high[at] = kinds[i][1];
    }
  }
}

/* A position on which the halves of the sample disagree has rare bytes, so it may have others. And
 * a leading column of numerals gets room for a carry, which leaves no gaps among its codes. */
static void add_text_slack(const nesti_column_survey halves[2], nesti_slack slack,
                           nesti_text_range *text) {
  const int positions = (int)nesti_min(text->longest, NESTI_HEAD_BYTES);
  int varying = 0;
  while (varying < positions && text->low[varying] == text->high[varying]) {
    varying++;
  }
  for (int at = 0; at < positions; at++) {
    const bool leads =
        slack != NESTI_LEAST_SLACK &&
        (at == varying || (at + 1 == varying && text->low[at] >= '0' && text->low[at] <= '9'));
    if (leads || halves[0].text.low[at] != halves[1].text.low[at] ||
        halves[0].text.high[at] != halves[1].text.high[at]) {
      widen_to_kinds(text, at);
    }
  }
}

bool nesti_guess_column(const nesti_ranker *ranker, const nesti_reader *reader, nesti_slack slack,
                        nesti_column_survey *guess) {
  const bool is_text = nesti_type_is_text(reader->type);
  const bool has_slack = !is_text && slack != NESTI_LEAST_SLACK;
  const nesti_column_survey halves[2] = {survey_half(ranker, reader, 0, has_slack),
                                         survey_half(ranker, reader, 1, has_slack)};
  *guess = halves[0];
  merge(guess, &halves[1]);
  guess->has_missing = reader->nullable;
  if (is_text ? guess->text.shortest > guess->text.longest : guess->min > guess->max) {
    return false;
  }
  if (is_text) {
    add_text_slack(halves, slack, &guess->text);
  } else {
    add_slack(reader->type, slack, guess);
  }
  return true;
}

bool nesti_make_text_coding(const nesti_text_range *range, nesti_text_coding *coding,
                            uint64_t *greatest) {
  *coding = (nesti_text_coding){0};
  *greatest = 0;
  bool exact = true;
  int at = 0;
  for (; at < nesti_min(range->longest, NESTI_HEAD_BYTES); at++) {
    const uint8_t span = range->high[at] - range->low[at];
    /* With all 256 bytes in use, an end must share the digit of byte 0. */
    const bool may_end = at >= range->shortest && span < UINT8_MAX;
    const __uint128_t count = ((__uint128_t)*greatest + 1) * (1U + span + may_end);
    if (count - 1 > UINT64_MAX) {
      break;
    }
    exact &= at < range->shortest || may_end;
    *greatest = (uint64_t)(count - 1);
    coding->low[at] = range->low[at];
    coding->span[at] = span;
    coding->may_end[at] = may_end;
  }
  coding->positions = at;
  coding->shortest = nesti_min(range->shortest, at);
  coding->longest = at == range->longest ? at : INT64_MAX;
  nesti_weigh_digits(coding);
  return exact && at == range->longest;
}

typedef struct survey_pass {
  const nesti_ranker *ranker;
  const nesti_reader *reader;
  bool is_key;
  int64_t slice_count;
  nesti_column_survey *slices;
} survey_pass;

static bool exceeds_a_word(const nesti_text_range *range) {
  nesti_text_coding coding;
  uint64_t greatest = 0;
  return !nesti_make_text_coding(range, &coding, &greatest);
}

static void survey_slice(void *context, int64_t slice, int worker) {
  (void)worker;
  const survey_pass *pass = context;
  const bool is_text = nesti_type_is_text(pass->reader->type);
  int64_t rows = pass->ranker->query->row_count;
  int64_t end = nesti_slice_begin(rows, pass->slice_count, slice + 1);
  nesti_column_survey survey = empty_survey();
  for (int64_t row = nesti_slice_begin(rows, pass->slice_count, slice);
       row < end && !nesti_ranker_halted(pass->ranker); row += NESTI_BLOCK_ROWS) {
    const nesti_text_range before = survey.text;
    nesti_row_list list;
    nesti_rows block = nesti_block(row, end);
    if (is_text && !pass->is_key) {
      block = nesti_filter(pass->ranker, block, &list);
    }
    survey_rows(pass->ranker, pass->reader, block, &survey);
    if (is_text && pass->is_key && memcmp(&before, &survey.text, sizeof before) != 0 &&
        exceeds_a_word(&survey.text)) {
      break;
    }
  }
  pass->slices[slice] = survey;
}

bool nesti_survey_column(nesti_ranker *ranker, const nesti_reader *reader, bool is_key,
                         nesti_column_survey *survey) {
  survey_pass pass = {ranker, reader, is_key, nesti_slice_count(ranker, ranker->query->row_count),
                      NULL};
  pass.slices = nesti_ranker_allocate(ranker, pass.slice_count, sizeof *pass.slices);
  bool done = pass.slices && nesti_ranker_for(ranker, pass.slice_count, survey_slice, &pass);
  *survey = empty_survey();
  for (int64_t slice = 0; done && slice < pass.slice_count; slice++) {
    merge(survey, &pass.slices[slice]);
  }
  nesti_ranker_release(ranker, pass.slices);
  return done;
}
