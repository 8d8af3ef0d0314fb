#include "encoding.h"

#include "base/block.h"

#include <errno.h>
#include <iconv.h>

typedef struct signature {
  const char *bytes;
  size_t length;
  const char *meaning;
} signature;

static const signature BINARY_FORMATS[] = {
    {"\x1f\x8b", 2, "compressed with gzip: unpack it, as in `zcat FILE | nest-rank -`"},
    {"\x28\xb5\x2f\xfd", 4, "compressed with zstd: unpack it, as in `zstdcat FILE | nest-rank -`"},
    {"\xfd\x37zXZ", 5, "compressed with xz: unpack it, as in `xzcat FILE | nest-rank -`"},
    {"BZh91AY&SY", 10, "compressed with bzip2: unpack it, as in `bzcat FILE | nest-rank -`"},
    {"PK\x03\x04", 4, "a workbook or a zip archive: save or unpack the table as CSV"},
    {"\xd0\xcf\x11\xe0", 4, "an Excel workbook: save the table as CSV"},
    {"PAR1\x15", 5, "a Parquet file: export the table as CSV"},
    {"ARROW1\0", 7, "an Arrow file: export the table as CSV"},
    {"SQLite format 3", 16, "an SQLite database: export the table as CSV"},
};

static const signature BYTE_ORDER_MARKS[] = {
    {"\xef\xbb\xbf", 3, "UTF-8"}, {"\xff\xfe\0\0", 4, "UTF-32LE"}, {"\0\0\xfe\xff", 4, "UTF-32BE"},
    {"\xff\xfe", 2, "UTF-16LE"},  {"\xfe\xff", 2, "UTF-16BE"},
};

static const char *match(span text, const signature *signatures, size_t count) {
  for (const signature *at = signatures; at < signatures + count; at++) {
    if (span_length(text) >= at->length && memcmp(text.begin, at->bytes, at->length) == 0) {
      return at->meaning;
    }
  }
  return NULL;
}

/* The first of the characters that start before `stop` that is not UTF-8; or NULL. */
static const char *find_bad_byte(span text, const char *stop) {
  while (text.begin < stop) {
    prefetch_ahead(text.begin);
    uint32_t beyond_ascii = block_beyond_ascii(text.begin);
    if (!beyond_ascii) {
      text.begin += BLOCK_BYTES;
      continue;
    }
    text.begin += __builtin_ctz(beyond_ascii);
    if (text.begin < stop && span_take_character(&text) < 0) {
      return text.begin - 1;
    }
  }
  return NULL;
}

typedef struct utf8_check {
  span text;
  size_t chunk_bytes;
} utf8_check;

static bool check_chunk(void *context, size_t index) {
  const utf8_check *check = context;
  span rest = {check->text.begin + index * check->chunk_bytes, check->text.end};
  const char *stop =
      span_length(rest) > check->chunk_bytes ? rest.begin + check->chunk_bytes : rest.end;
  /* The chunk may begin inside a character. */
  for (int i = 0; i < 3 && rest.begin > check->text.begin && (*rest.begin & 0xc0) == 0x80; i++) {
    rest.begin--;
  }
  return !find_bad_byte(rest, stop);
}

static bool refuse_text(span text, const char *place, const char *encoding, reporter *report) {
  return report_failure(report,
                        "line %zu: the text is not %s. Give the file's encoding with --encoding "
                        "NAME, such as windows-1252, windows-1251, shift_jis or utf-16le",
                        line_of(text, place), encoding);
}

/* Returns zero or an error number. */
static int append_converted(buffer *out, iconv_t converter, span text) {
  enum {
    SPARE_BYTES = 64
  };
  char *from = (char *)text.begin;
  size_t left = span_length(text);
  for (bool flushed = false; !flushed;) {
    if (!buffer_reserve(out, left + SPARE_BYTES)) {
      return ENOMEM;
    }
    char *to = out->bytes + out->length;
    size_t room = out->capacity - out->length;
    flushed = left == 0; /* Some converters hold back a letter until they are given no input. */
    size_t result = iconv(converter, flushed ? NULL : &from, &left, &to, &room);
    out->length = (size_t)(to - out->bytes);
    if (result == (size_t)-1 && errno != E2BIG) {
      return errno;
    }
  }
  return 0;
}

static bool convert(input *file, const char *encoding, reporter *report) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == (iconv_t)-1) {
    return errno == EINVAL
               ? report_misuse(report, "--encoding takes a name that `iconv -l` lists, not '%s'",
                               excerpt_of(span_of(encoding)).text)
               : report_no_memory(report);
  }
  buffer converted = {0};
  int error = append_converted(&converted, converter, file->text);
  iconv_close(converter);
  input_close(file);
  if (!input_adopt(file, converted, report)) {
    return false;
  }
  if (error == ENOMEM) {
    return report_no_memory(report);
  }
  return !error || refuse_text(file->text, file->text.end, encoding, report);
}

/* The ASCII letters of UTF-16 pass for UTF-8, but bring zero bytes, which no header has. */
static bool has_zero_in_first_line(span text) {
  const char *at = text.begin;
  while (*at != '\0' && *at != '\n' && *at != '\r') {
    at++;
  }
  return *at == '\0' || (at + 1 < text.end && at[1] == '\0');
}

bool convert_to_utf8(input *file, const char *encoding, const environment *env) {
  const char *format = match(file->text, BINARY_FORMATS, COUNT_OF(BINARY_FORMATS));
  if (format) {
    return report_failure(env->report, "the input is not text, but %s", format);
  }
  const char *marked = match(file->text, BYTE_ORDER_MARKS, COUNT_OF(BYTE_ORDER_MARKS));
  const char *name = marked ? marked : encoding ? encoding : "UTF-8";
  if (!span_is_word(span_of(name), "utf-8") && !convert(file, name, env->report)) {
    return false;
  }
  while (span_take(&file->text, "\ufeff")) {
  }
  span text = file->text;
  if (!marked && !encoding && has_zero_in_first_line(text)) {
    return refuse_text(text, text.begin, name, env->report);
  }
  utf8_check check = {text, env->chunk_bytes};
  size_t chunks = span_length(text) / env->chunk_bytes + 1;
  return parallel_for(env, "checking the text", chunks, check_chunk, &check) ||
         refuse_text(text, find_bad_byte(text, text.end), name, env->report);
}
