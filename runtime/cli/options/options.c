#include "options.h"

#include "base/parallel.h"
#include "records/record.h"
#include "values/real.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

const char HELP[] =
    "Usage: nest-rank FILE [OPTION]...\n"
    "Filters the rows of a CSV or TSV file, groups them, and keeps the best of each group.\n"
    "Prints the header and those rows as they were typed, with a last column `rank`.\n"
    "FILE may be - for standard input.\n"
    "\n"
    "  --by COL                group by this column; repeat it for more\n"
    "  --desc COL, --asc COL   order by it, largest or smallest first; later ones break ties\n"
    "  --where 'COL OP VALUE'  keep the rows where it holds; OP is = != < <= > or >=\n"
    "                          or: 'COL in a,b', 'COL not in a,b', 'COL is [not] missing'\n"
    "  -k N                    keep the ranks up to N (default: all)\n"
    "  --fraction F            or up to this share of each group, from 0 to 1, rounded up\n"
    "  --ties METHOD           first (default), last, min, max, dense or average\n"
    "  --missing RULE          rows with no value to order by: drop (default), first or last\n"
    "  --pct                   add a column `pct`: the rank over the size of the group\n"
    "  --ntile N               add a column `ntile`: which of N equal buckets the row is in\n"
    "  --input-order           print every row in its place, with an empty rank if it has none\n"
    "  --backend NAME          auto, cpu or cuda (default: $NESTRT_BACKEND, or auto)\n"
    "  --threads N             CPU threads (default: all that are available)\n"
    "  --help, --version\n"
    "\n"
    "Where a file can be read in two ways that give different answers, a message asks for:\n"
    "  --encoding NAME         the file's encoding, if not UTF-8; `iconv -l` lists the names\n"
    "  --separator CHAR        what separates the cells: one character, or tab\n"
    "  --quotes STYLE          how a quoted cell holds a quote: double, backslash or none\n"
    "  --header-line N         the line that names the columns\n"
    "  --no-header             no line names the columns; they are called 1, 2, ...\n"
    "  --row-names             the header has no name for the first column, as in R\n"
    "  --first-line N, --last-line N   the lines on which the rows begin and end\n"
    "  --totals keep|drop      whether rows that look like totals are ranked\n"
    "  --decimal point|comma   the decimal mark, which settles 1.234 and 1,234\n"
    "  --dates dmy|mdy|ymd     the order of the fields of 01/02/03\n"
    "  --first-year YEAR       two-digit years lie in the hundred that begin with it\n"
    "  --times hm|ms           whether 19:30 is hours and minutes, or minutes and seconds\n"
    "  --zone OFFSET           the zone of times that name none, such as UTC or +01:00\n"
    "  --period start|whole    whether a day or month in --where is its start, or all of it\n"
    "  --text COL              compare this column by its bytes, whatever it looks like\n"
    "  --natural COL           likewise, but with A9 before A10, 3.9 before 3.10, Jan before Feb\n"
    "  --number COL            compare it by the first number in each cell\n"
    "  --na WORD               one more word or number that means no value\n"
    "\n"
    "Examples:\n"
    "  The three most traded stocks of each day, among those above 10:\n"
    "    nest-rank prices.csv --by date --desc volume --where 'close > 10' -k 3\n"
    "  The latest row of each customer:\n"
    "    nest-rank orders.csv --by customer --desc 'order date' -k 1\n"
    "  The ten fastest, and all who tie with them:\n"
    "    zcat race.csv.gz | nest-rank - --asc time -k 10 --ties min\n"
    "\n"
    "Exit status: 0, 1 for bad data or a failed run, 2 for bad usage.\n";

typedef enum flag {
  FLAG_BY,
  FLAG_DESC,
  FLAG_ASC,
  FLAG_WHERE,
  FLAG_K,
  FLAG_FRACTION,
  FLAG_NTILE,
  FLAG_TIES,
  FLAG_MISSING,
  FLAG_BACKEND,
  FLAG_THREADS,
  FLAG_ENCODING,
  FLAG_SEPARATOR,
  FLAG_QUOTES,
  FLAG_HEADER_LINE,
  FLAG_FIRST_LINE,
  FLAG_LAST_LINE,
  FLAG_TOTALS,
  FLAG_DECIMAL,
  FLAG_DATES,
  FLAG_FIRST_YEAR,
  FLAG_TIMES,
  FLAG_ZONE,
  FLAG_PERIOD,
  FLAG_TEXT,
  FLAG_NATURAL,
  FLAG_NUMBER,
  FLAG_NA,
  FLAG_COUNT
} flag;

/* Each takes a value: one of its choices, which are in the order of their enum; or a whole number
 * in its range; or else any text. getopt_long would accept shortened names, and then a new flag
 * could break a script. */
static const struct flag_rule {
  const char *name;
  const char *choices;
  int64_t least, most;
} FLAGS[FLAG_COUNT] = {
    [FLAG_BY] = {.name = "--by"},
    [FLAG_DESC] = {.name = "--desc"},
    [FLAG_ASC] = {.name = "--asc"},
    [FLAG_WHERE] = {.name = "--where"},
    [FLAG_K] = {.name = "-k", .most = INT64_MAX},
    [FLAG_FRACTION] = {.name = "--fraction"},
    [FLAG_NTILE] = {.name = "--ntile", .least = 1, .most = INT64_MAX},
    [FLAG_TIES] = {.name = "--ties", .choices = "first|min|max|dense|average|last"},
    [FLAG_MISSING] = {.name = "--missing", .choices = "drop|last|first"},
    [FLAG_BACKEND] = {.name = "--backend", .choices = "auto|cpu|cuda"},
    [FLAG_THREADS] = {.name = "--threads", .least = 1, .most = MAX_THREADS},
    [FLAG_ENCODING] = {.name = "--encoding"},
    [FLAG_SEPARATOR] = {.name = "--separator"},
    [FLAG_QUOTES] = {.name = "--quotes", .choices = "double|backslash|none"},
    [FLAG_HEADER_LINE] = {.name = "--header-line", .least = 1, .most = INT32_MAX},
    [FLAG_FIRST_LINE] = {.name = "--first-line", .least = 1, .most = INT64_MAX},
    [FLAG_LAST_LINE] = {.name = "--last-line", .least = 1, .most = INT64_MAX},
    [FLAG_TOTALS] = {.name = "--totals", .choices = "keep|drop"},
    [FLAG_DECIMAL] = {.name = "--decimal", .choices = "point|comma"},
    [FLAG_DATES] = {.name = "--dates", .choices = "dmy|mdy|ymd"},
    [FLAG_FIRST_YEAR] = {.name = "--first-year", .least = 1000, .most = 9900},
    [FLAG_TIMES] = {.name = "--times", .choices = "hm|ms"},
    [FLAG_ZONE] = {.name = "--zone"},
    [FLAG_PERIOD] = {.name = "--period", .choices = "start|whole"},
    [FLAG_TEXT] = {.name = "--text"},
    [FLAG_NATURAL] = {.name = "--natural"},
    [FLAG_NUMBER] = {.name = "--number"},
    [FLAG_NA] = {.name = "--na"},
};

static bool parse_choice(const struct flag_rule *rule, span value, int64_t *place,
                         reporter *report) {
  const char *choice = rule->choices;
  for (*place = 0; *choice; ++*place) {
    const char *end = choice + strcspn(choice, "|");
    if (span_equals(value, (span){choice, end})) {
      return true;
    }
    choice = *end ? end + 1 : end;
  }
  return report_misuse(report, "%s takes %s, not '%s'", rule->name, rule->choices,
                       excerpt_of(value).text);
}

static bool parse_count(const struct flag_rule *rule, span value, int64_t *count,
                        reporter *report) {
  char *end;
  errno = 0;
  *count = strtoll(value.begin, &end, 10);
  if (starts_with_digit(value) && end == value.end && errno == 0 && *count >= rule->least &&
      *count <= rule->most) {
    return true;
  }
  return report_misuse(report, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                       rule->name, rule->least, rule->most, excerpt_of(value).text);
}

static bool parse_fraction(span value, double *fraction, reporter *report) {
  return (real_parse(value.begin, value.end, '.', fraction) && *fraction >= 0 && *fraction <= 1) ||
         report_misuse(report, "--fraction takes a number from 0 to 1, such as 0.1, not '%s'",
                       excerpt_of(value).text);
}

static bool parse_separator(span value, char *separator, reporter *report) {
  if (span_is_word(value, "tab") || span_is_word(value, "\\t")) {
    value = span_of("\t");
  }
  *separator = *value.begin;
  return (span_length(value) == 1 && can_separate(*separator)) ||
         report_misuse(report, "--separator takes tab, a space, or a mark such as ; or |, not '%s'",
                       excerpt_of(value).text);
}

static void add_request(options *result, request next) {
  next.value = next.role == ROLE_FILTER ? next.value : span_of("");
  result->requests[result->request_count++] = next;
}

static bool add_filter(options *result, span text, reporter *report) {
  condition parsed;
  if (!condition_parse(text, &parsed, report)) {
    return false;
  }
  request next = {.role = ROLE_FILTER,
                  .column = parsed.column,
                  .comparison = parsed.comparison,
                  .value = parsed.value};
  if (parsed.comparison != NEST_IN && parsed.comparison != NEST_NOT_IN) {
    add_request(result, next);
    return true;
  }
  next.comparison = parsed.comparison == NEST_IN ? NEST_EQUAL : NEST_NOT_EQUAL;
  next.list_end = parsed.value.end;
  for (bool is_last = false; !is_last;) {
    if (!condition_take_member(&parsed.value, &next.value, &is_last, report)) {
      return false;
    }
    next.member++;
    add_request(result, next);
  }
  return true;
}

static bool apply_flag(options *result, flag which, span value, reporter *report) {
  const struct flag_rule *rule = &FLAGS[which];
  int64_t count = 0;
  if ((rule->choices && !parse_choice(rule, value, &count, report)) ||
      (rule->most && !parse_count(rule, value, &count, report))) {
    return false;
  }
  switch (which) {
  case FLAG_BY:
    add_request(result, (request){.role = ROLE_KEY, .column = value});
    break;
  case FLAG_TEXT:
  case FLAG_NATURAL:
  case FLAG_NUMBER:
    add_request(result,
                (request){.role = (column_role)(ROLE_TEXT + which - FLAG_TEXT), .column = value});
    break;
  case FLAG_DESC:
  case FLAG_ASC:
    add_request(result,
                (request){.role = ROLE_ORDER,
                          .column = value,
                          .direction = which == FLAG_ASC ? NEST_ASCENDING : NEST_DESCENDING});
    break;
  case FLAG_WHERE:
    return add_filter(result, value, report);
  case FLAG_K:
    result->k = count;
    result->has_k = true;
    break;
  case FLAG_FRACTION:
    result->has_fraction = true;
    return parse_fraction(value, &result->fraction, report);
  case FLAG_NTILE:
    result->ntile = count;
    break;
  case FLAG_TIES:
    result->ties = (nest_ties)count;
    break;
  case FLAG_MISSING:
    result->missing = (nest_missing)count;
    break;
  case FLAG_BACKEND:
    result->backend = (nest_backend)(NEST_BACKEND_AUTO + count);
    break;
  case FLAG_THREADS:
    result->threads = (int)count;
    break;
  case FLAG_SEPARATOR:
    return parse_separator(value, &result->separator, report);
  case FLAG_HEADER_LINE:
    result->header_line = (size_t)count;
    break;
  case FLAG_FIRST_LINE:
    result->first_line = (size_t)count;
    break;
  case FLAG_LAST_LINE:
    result->last_line = (size_t)count;
    break;
  case FLAG_ENCODING:
    result->encoding = value.begin;
    return !span_is_empty(value) || report_misuse(report, "--encoding needs a name");
  case FLAG_QUOTES:
    result->quotes = (quote_style)(QUOTES_DOUBLE + count);
    break;
  case FLAG_TOTALS:
    result->totals = (totals_rule)(TOTALS_KEEP + count);
    break;
  case FLAG_FIRST_YEAR:
    result->first_year = (int)count;
    break;
  case FLAG_TIMES:
    result->times = (clock_fields)(CLOCK_HOURS_FIRST + count);
    break;
  case FLAG_PERIOD:
    result->period = (period_rule)(PERIODS_START + count);
    break;
  case FLAG_ZONE:
    result->has_zone = true;
    return zone_parse(value, &result->zone_offset) ||
           report_misuse(report, "--zone takes UTC or an offset such as +01:00, not '%s'",
                         excerpt_of(value).text);
  case FLAG_DECIMAL:
    result->decimal = count == 0 ? DECIMAL_POINT : DECIMAL_COMMA;
    break;
  case FLAG_DATES:
    result->dates = (date_order)(ORDER_DMY + count);
    break;
  default:
    result->missing_words[result->missing_word_count++] = missing_word_of(value);
  }
  return true;
}

/* Reads `--flag VALUE`, `--flag=VALUE` or `-kN`, and moves `*index` to the last argument used. */
static bool parse_flag(options *result, int count, char *const *arguments, int *index,
                       reporter *report) {
  span argument = span_of(arguments[*index]);
  for (flag which = 0; which < FLAG_COUNT; which++) {
    span value = argument;
    if (!span_take(&value, FLAGS[which].name)) {
      continue;
    }
    if (span_is_empty(value)) {
      return ++*index < count ? apply_flag(result, which, span_of(arguments[*index]), report)
                              : report_misuse(report, "%s needs a value", FLAGS[which].name);
    }
    if (span_take(&value, "=") || which == FLAG_K) {
      return apply_flag(result, which, value, report);
    }
  }
  return report_misuse(report, "there is no option %s; nest-rank --help lists them",
                       excerpt_of(argument).text);
}

static bool set_path(options *result, const char *path, reporter *report) {
  if (result->path) {
    return report_misuse(report,
                         "there can be one FILE, but '%s' follows '%s'; put quotes round a name "
                         "or a condition that has spaces",
                         excerpt_of(span_of(path)).text, excerpt_of(span_of(result->path)).text);
  }
  result->path = path;
  return true;
}

/* An argument makes at most one request, and one more for each comma in a list. */
static size_t most_requests(int count, char *const *arguments) {
  size_t most = (size_t)count + 1;
  for (int i = 0; i < count; i++) {
    for (const char *at = arguments[i]; *at; at++) {
      most += *at == ',';
    }
  }
  return most;
}

bool options_parse(options *result, int count, char *const *arguments, reporter *report) {
  *result = (options){.k = NEST_ALL,
                      .requests = calloc(most_requests(count, arguments), sizeof(request)),
                      .missing_words = calloc((size_t)count + 1, sizeof(missing_word))};
  if (!result->requests || !result->missing_words) {
    return report_no_memory(report);
  }
  bool flags_ended = false;
  for (int i = 0; i < count && result->action == ACTION_RANK; i++) {
    const char *argument = arguments[i];
    if (flags_ended || argument[0] != '-' || argument[1] == '\0') {
      if (!set_path(result, argument, report)) {
        return false;
      }
    } else if (strcmp(argument, "--") == 0) {
      flags_ended = true;
    } else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
      result->action = ACTION_HELP;
    } else if (strcmp(argument, "--version") == 0) {
      result->action = ACTION_VERSION;
    } else if (strcmp(argument, "--no-header") == 0) {
      result->no_header = true;
    } else if (strcmp(argument, "--row-names") == 0) {
      result->row_names = true;
    } else if (strcmp(argument, "--pct") == 0) {
      result->with_pct = true;
    } else if (strcmp(argument, "--input-order") == 0) {
      result->in_input_order = true;
    } else if (!parse_flag(result, count, arguments, &i, report)) {
      return false;
    }
  }
  if (result->has_k && result->has_fraction) {
    return report_misuse(report, "give -k or --fraction, not both");
  }
  if (result->no_header && (result->header_line || result->row_names)) {
    return report_misuse(report, "--no-header goes with neither --header-line nor --row-names; "
                                 "--first-line N says where the rows begin");
  }
  return result->path || result->action != ACTION_RANK ||
         report_misuse(report, "a FILE is needed; nest-rank --help shows the usage");
}

void options_free(options *settings) {
  free(settings->requests);
  free(settings->missing_words);
}
