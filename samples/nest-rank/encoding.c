#include "encoding.h"

#include "block.h"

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
    {"\xff\xfe\0\0", 4, "UTF-32LE"},
    {"\0\0\xfe\xff", 4, "UTF-32BE"},
    {"\xff\xfe", 2, "UTF-16LE"},
    {"\xfe\xff", 2, "UTF-16BE"},
};

static const char *match(span text, const signature *signatures, size_t count) {
  for (const signature *at = signatures; at < signatures + count; at++) {
    if (span_length(text) >= at->length && memcmp(text.begin, at->bytes, at->length) == 0) {
      return at->meaning;
    }
  }
  return NULL;
}

/* Without a mark, UTF-16 shows by a zero byte in most of its units, always on the same side. */
static const char *wide_encoding_of(span text) {
  enum {
    SAMPLE_BYTES = 4096
  };
  const char *marked = match(text, BYTE_ORDER_MARKS, COUNT_OF(BYTE_ORDER_MARKS));
  if (marked) {
    return marked;
  }
  size_t length = span_length(text) < SAMPLE_BYTES ? span_length(text) : SAMPLE_BYTES;
  size_t zeros[2] = {0, 0};
  for (size_t i = 0; i < length; i++) {
    zeros[i % 2] += text.begin[i] == '\0';
  }
  if (zeros[1] > length / 8 + 4 * zeros[0]) {
    return "UTF-16LE";
  }
  return zeros[0] > length / 8 + 4 * zeros[1] ? "UTF-16BE" : NULL;
}

/* Checks the characters that start before `stop`. */
static bool is_utf8(span text, const char *stop) {
  while (text.begin < stop) {
    uint32_t beyond_ascii = block_beyond_ascii(text.begin);
    text.begin += beyond_ascii ? __builtin_ctz(beyond_ascii) : BLOCK_BYTES;
    if (beyond_ascii && text.begin < stop && span_take_character(&text) < 0) {
      return false;
    }
  }
  return true;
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
  return is_utf8(rest, stop);
}

/* Returns zero or an error number. */
static int append_converted(buffer *out, iconv_t converter, span text) {
  enum {
    MOST_GROWTH = 3
  };
  size_t left = span_length(text);
  size_t room = MOST_GROWTH * left;
  if (!buffer_reserve(out, room)) {
    return ENOMEM;
  }
  char *from = (char *)text.begin;
  char *to = out->bytes + out->length;
  size_t result = iconv(converter, &from, &left, &to, &room);
  out->length = (size_t)(to - out->bytes);
  return result == (size_t)-1 ? errno : 0;
}

/* Line by line, so that the UTF-8 parts of a file that was joined from several stay as they are. */
static int append_legacy_lines(buffer *out, iconv_t converter, span text) {
  int error = 0;
  while (!error && !span_is_empty(text)) {
    const char *feed = memchr(text.begin, '\n', span_length(text));
    span line = {text.begin, feed ? feed + 1 : text.end};
    if (!is_utf8(line, line.end)) {
      error = append_converted(out, converter, line);
    } else if (buffer_reserve(out, span_length(line))) {
      memcpy(out->bytes + out->length, line.begin, span_length(line));
      out->length += span_length(line);
    } else {
      error = ENOMEM;
    }
    text.begin = line.end;
  }
  return error;
}

static bool convert(input *file, const char *encoding, int (*append)(buffer *, iconv_t, span),
                    reporter *report) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == (iconv_t)-1) {
    return report_failure(report, "cannot convert from %s: %s", encoding, strerror(errno));
  }
  buffer converted = {0};
  int error = append(&converted, converter, file->text);
  iconv_close(converter);
  input_close(file);
  if (!input_adopt(file, converted, report)) {
    return false;
  }
  if (error == ENOMEM) {
    return report_no_memory(report);
  }
  return !error || report_failure(report,
                                  "line %zu: the text is neither UTF-8 nor %s; convert the file "
                                  "to UTF-8, with iconv for one",
                                  line_of(file->text, file->text.end), encoding);
}

bool convert_to_utf8(input *file, const workers *team) {
  const char *format = match(file->text, BINARY_FORMATS, COUNT_OF(BINARY_FORMATS));
  if (format) {
    return report_failure(team->report, "the input is not text, but %s", format);
  }
  const char *wide = wide_encoding_of(file->text);
  if (wide && !convert(file, wide, append_converted, team->report)) {
    return false;
  }
  while (span_take(&file->text, "\ufeff")) {
  }
  utf8_check check = {file->text, team->chunk_bytes};
  size_t chunks = span_length(file->text) / team->chunk_bytes + 1;
  if (wide || parallel_for(team, "checking the text", chunks, check_chunk, &check)) {
    return true;
  }
  if (!convert(file, "Windows-1252", append_legacy_lines, team->report)) {
    return false;
  }
  report_note(team->report, "the input is not UTF-8, so it is read as Windows-1252");
  return true;
}
