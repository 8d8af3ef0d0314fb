#include "condition.h"

static const char *const OPERATORS[] = {
    [NEST_EQUAL] = "=",       [NEST_NOT_EQUAL] = "!=", [NEST_LESS] = "<",
    [NEST_LESS_EQUAL] = "<=", [NEST_GREATER] = ">",    [NEST_GREATER_EQUAL] = ">="};

static bool is_operator_sign(char c) {
  return c == '=' || c == '!' || c == '<' || c == '>';
}

static bool starts_with_quote(span text) {
  return !span_is_empty(text) && (*text.begin == '"' || *text.begin == '\'');
}

static span unquote(span text) {
  if (span_length(text) >= 2 && starts_with_quote(text) && text.end[-1] == *text.begin) {
    return (span){text.begin + 1, text.end - 1};
  }
  return text;
}

/* The first run of operator signs, or the first with a space on each side. Empty if there is none.
 */
static span find_signs(span text, bool spaced) {
  for (const char *at = text.begin; at < text.end; at++) {
    span signs = {at, at};
    while (signs.end < text.end && is_operator_sign(*signs.end)) {
      signs.end++;
    }
    if (span_is_empty(signs)) {
      continue;
    }
    if (!spaced ||
        (at > text.begin && at[-1] == ' ' && signs.end < text.end && *signs.end == ' ')) {
      return signs;
    }
    at = signs.end - 1;
  }
  return (span){text.end, text.end};
}

/* A name may hold operator signs if it is in quotes, or if spaces set the real operator apart. */
static span find_operator(span text) {
  const char *closing =
      starts_with_quote(text) ? memchr(text.begin + 1, *text.begin, span_length(text) - 1) : NULL;
  if (closing) {
    return find_signs((span){closing, text.end}, false);
  }
  span first = find_signs(text, false);
  span spaced = find_signs(text, true);
  bool before_quoted_value = starts_with_quote(span_trim((span){first.end, text.end}));
  return span_is_empty(spaced) || before_quoted_value ? first : spaced;
}

/* Removes a last word, in any case, that a space sets apart. */
static bool take_last_word(span *text, const char *word) {
  size_t length = strlen(word);
  if (span_length(*text) <= length || *(text->end - length - 1) != ' ' ||
      !span_is_word((span){text->end - length, text->end}, word)) {
    return false;
  }
  *text = span_trim((span){text->begin, text->end - length});
  return true;
}

/* Where an operator may begin: after the name, if that is in quotes. */
static const char *after_quoted_name(span text) {
  const char *closing =
      starts_with_quote(text) ? memchr(text.begin + 1, *text.begin, span_length(text) - 1) : NULL;
  return closing ? closing + 1 : text.begin;
}

static bool is_in_at(span text, const char *at) {
  return text.end - at >= 3 && span_is_word((span){at, at + 3}, " in") &&
         (at + 3 == text.end || at[3] == ' ');
}

/* The first " in", or the end of the text. In `logged in in a,b` it is the second. */
static const char *find_in(span text) {
  const char *at = after_quoted_name(text);
  while (at < text.end && !is_in_at(text, at)) {
    at++;
  }
  bool is_of_name = at < text.end && text.end - at > 7;
  if (is_of_name && span_is_word((span){at + 3, at + 7}, " not") && is_in_at(text, at + 7)) {
    return at + 7;
  }
  return is_of_name && is_in_at(text, at + 3) ? at + 3 : at;
}

/* Whether what follows an "in" is a list, as in `age in <18,>65`, and not the rest of a comparison,
 * as in `price in euros > 5`. */
static bool is_list(span rest) {
  span signs = find_signs(rest, false);
  span before = {rest.begin, signs.begin};
  if (span_is_empty(signs) || starts_with_quote(rest) || span_holds(before, '"')) {
    return true;
  }
  return span_is_empty(find_signs((span){rest.begin - 1, rest.end}, true)) &&
         span_holds(span_is_empty(before) ? rest : before, ',');
}

/* The quote that closes a list's first member: one that the end or a comma follows. */
static const char *find_closing_quote(span list) {
  for (const char *at = list.begin + 1; starts_with_quote(list) && at < list.end; at++) {
    span rest = span_trim((span){at + 1, list.end});
    if (*at == *list.begin && (span_is_empty(rest) || *rest.begin == ',')) {
      return at;
    }
  }
  return NULL;
}

/* Whether a list begins with a bracket that its last character closes, as (5) and ((5),(6)) do, but
 * not (5),(6). Brackets in a quoted member do not count. */
static bool is_in_brackets(span list) {
  if (span_length(list) < 2 || (*list.begin != '(' && *list.begin != '[')) {
    return false;
  }
  const char closing = *list.begin == '(' ? ')' : ']';
  const span inside = {list.begin + 1, list.end - 1};
  int depth = 1;
  for (const char *at = inside.begin; at < inside.end && depth > 0; at++) {
    const bool starts_member = at == inside.begin || at[-1] == ',';
    const char *quote =
        starts_member ? find_closing_quote(span_trim((span){at, inside.end})) : NULL;
    at = quote ? quote : at;
    depth += (*at == *list.begin) - (*at == closing);
  }
  return depth > 0 && *inside.end == closing;
}

/* Whether a text is only a name, with no comparison in it. */
static bool is_name(span text) {
  return span_is_empty(find_signs((span){after_quoted_name(text), text.end}, false));
}

static bool parse_words(span text, condition *result) {
  const char *in = find_in(text);
  span column = text;
  if (!span_holds((span){in, text.end}, ',') && take_last_word(&column, "missing")) {
    bool is_negated = take_last_word(&column, "not");
    if (take_last_word(&column, "is") && is_name(column)) {
      *result = (condition){unquote(column),
                            is_negated ? NEST_IS_NOT_MISSING : NEST_IS_MISSING,
                            {text.end, text.end}};
      return true;
    }
  }
  if (in == text.end) {
    return false;
  }
  column = span_trim((span){text.begin, in});
  span list = span_trim((span){in + 3, text.end});
  bool is_negated = take_last_word(&column, "not");
  bool has_brackets = is_in_brackets(list);
  *result = (condition){unquote(column), is_negated ? NEST_NOT_IN : NEST_IN,
                        has_brackets ? (span){list.begin + 1, list.end - 1} : list};
  return is_name(column) && !span_is_empty(list) &&
         (has_brackets || after_quoted_name(text) > text.begin || is_list(list));
}

bool condition_take_member(span *list, span *member, bool *is_last, reporter *report) {
  span text = span_trim(*list);
  const char *closing = find_closing_quote(text);
  const char *from = closing ? closing : text.begin;
  const char *comma = memchr(from, ',', (size_t)(text.end - from));
  *member = closing ? (span){text.begin + 1, closing}
                    : span_trim((span){text.begin, comma ? comma : text.end});
  *is_last = !comma;
  *list = (span){comma ? comma + 1 : text.end, text.end};
  if (!closing && span_is_empty(*member)) {
    return report_misuse(report, "--where: a list has an empty member; remove its comma, or use "
                                 "'COL is missing' to find empty cells");
  }
  return closing || *member->begin != '"' ||
         report_misuse(report, "--where: the quote before '%s' is not closed",
                       excerpt_of(*member).text);
}

bool condition_parse(span text, condition *result, reporter *report) {
  text = span_trim(text);
  if (parse_words(text, result)) {
    return true;
  }
  span signs = find_operator(text);
  span column = span_trim((span){text.begin, signs.begin});
  span value = span_trim((span){signs.end, text.end});
  signs.begin += span_is_word(signs, "=="); /* As Python writes it. */
  for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
    if (span_is_word(signs, OPERATORS[i]) && !span_is_empty(column) && !span_is_empty(value)) {
      *result = (condition){unquote(column), (nest_comparison)i, unquote(value)};
      return true;
    }
  }
  return report_misuse(report,
                       "--where '%s' is not COL OP VALUE, with OP one of = != < <= > >=, nor COL "
                       "[not] in A,B nor COL is [not] missing; an "
                       "example is --where 'price > 10', in quotes",
                       excerpt_of(text).text);
}
