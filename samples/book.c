/* Builds a book for each date of a table: your own logic, once per group, with a nested copy. */
#include <nestrt/nestrt.h>

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char USAGE[] = "usage: sample-book [ROWS DATES BOOK_SIZE]";

enum {
  COLUMNS = 14,
  DATE = 0,
  RANK = 3,
  SCORE = 5,
  BID = 7,
  ASK = 8,
  LAST_BID = 10,
  LAST_ASK = 13
};

typedef double row[COLUMNS];

typedef struct strategy {
  int64_t book_size;
  bool by_score; /* Or else in input order. */
  bool is_long;  /* A long book takes the highest scores, and a short one the lowest. */
} strategy;

typedef struct book_args {
  row *table;
  const int64_t *picks; /* Row numbers. */
  row *book;
  strategy rules;
} book_args;

NEST_FN void fill_place(double *to, const double *from, int64_t place, strategy rules) {
  for (int column = 0; column < COLUMNS; column++) {
    to[column] = from[column];
  }
  if (rules.is_long) {
    to[RANK] = (double)(rules.book_size - place);
    to[LAST_BID] = from[BID];
    to[LAST_ASK] = from[ASK];
  }
}

NEST_TASK(copy_row, book_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  const int64_t place = nest_index(t);
  fill_place(args->book[place], args->table[args->picks[place]], place, args->rules);
}

/* Runs once for each date, on a team that suits its number of rows. Each row takes scratch for its
 * score and its place, and 32 bytes for the sort. */
NEST_GROUP_TASK(build_book, book_args, .spawns = 1, .scratch_bytes_per_position = 48,
                .scratch_bytes = 1024) {
  const strategy rules = args->rules;
  const int64_t kept = group.count < rules.book_size ? group.count : rules.book_size;
  const int64_t *picks = args->picks + group.begin;
  if (rules.by_score) {
    double *scores = nest_scratch(t, double, group.count);
    int64_t *order = nest_scratch(t, int64_t, group.count);
    if (!scores || !order) {
      return; /* The run has failed, and says why. */
    }
    NEST_FOR (t, i, group.count) {
      scores[i] = args->table[picks[i]][SCORE];
    }
    const nest_direction best_first = rules.is_long ? NEST_DESCENDING : NEST_ASCENDING;
    if (nest_team_op(t, NEST_ARGSORT(scores, group.count, order, .direction = best_first)) < 0) {
      return;
    }
    NEST_FOR (t, place, kept) {
      order[place] = picks[order[place]];
    }
    picks = order; /* Scratch lasts until the children have finished. */
  }
  NEST_SPAWN(t, copy_row, kept, .table = args->table, .picks = picks,
             .book = args->book + group.index * rules.book_size, .rules = rules);
}

/* A table's rows, grouped by date. The pointers are for tasks. */
typedef struct dated_table {
  row *table;
  int64_t count;
  int64_t *rows;
  int64_t *offsets;
  int64_t *date_count;
} dated_table;

static nest_status upload_table(nest_runtime *runtime, row *table, dated_table *data,
                                nest_error *e) {
  const bool failed = NEST_UPLOAD(runtime, &data->table, table, data->count, e) ||
                      NEST_ALLOC(runtime, &data->rows, data->count, e) ||
                      NEST_ALLOC(runtime, &data->offsets, data->count + 1, e) ||
                      NEST_ALLOC(runtime, &data->date_count, 1, e);
  return failed ? e->status : NEST_OK;
}

/* Finds each distinct date's rows, and the number of dates. */
static nest_status split_by_date(nest_runtime *runtime, const dated_table *data, int64_t *dates,
                                 nest_error *e) {
  const nest_key date = NEST_KEY(&data->table[0][DATE], sizeof(row));
  const nest_call split = nest_op_call(
      NEST_SPLIT(date, data->count, data->rows, data->offsets, .out_count = data->date_count));
  return nest_execute(runtime, split, e) ? e->status
                                         : NEST_DOWNLOAD(runtime, dates, data->date_count, 1, e);
}

/* `books` is [dates][book_size]. A date with too few rows leaves the rest of its book as it is. */
static nest_status build_books(nest_runtime *runtime, const dated_table *data, int64_t dates,
                               strategy rules, row *books, nest_error *e) {
  const nest_call call =
      NEST_CALL_GROUPS(build_book, nest_groups_of(data->offsets, dates), .table = data->table,
                       .picks = data->rows, .book = books, .rules = rules);
  return nest_execute(runtime, call, e);
}

/* ---- Made-up data, and the same by a plain loop ---- */

static void *allocate(int64_t count, size_t size) {
  void *memory = calloc((size_t)count + 1, size); /* One more, as calloc may refuse 0. */
  if (!memory) {
    errx(1, "out of memory");
  }
  return memory;
}

static double uniform(void) {
  return rand() / (RAND_MAX + 1.0);
}

/* Dates come in any order, the later ones with fewer rows, and scores tie. */
static row *make_table(int64_t count, int64_t dates) {
  row *table = (row *)allocate(count, sizeof(row));
  for (int64_t i = 0; i < count; i++) {
    for (int column = 0; column < COLUMNS; column++) {
      table[i][column] = (int)(uniform() * 1000) / 8.0;
    }
    table[i][DATE] = (double)(18000 + (int64_t)(uniform() * uniform() * (double)dates));
  }
  return table;
}

typedef struct entry {
  double date;
  double key;
  int64_t number;
} entry;

static int compare_entries(const void *left, const void *right) {
  const entry *a = (const entry *)left;
  const entry *b = (const entry *)right;
  if (a->date != b->date) {
    return a->date < b->date ? -1 : 1;
  }
  if (a->key != b->key) {
    return a->key < b->key ? -1 : 1;
  }
  return (a->number > b->number) - (a->number < b->number);
}

static entry entry_of(row *table, int64_t number, strategy rules) {
  const double score = rules.by_score ? table[number][SCORE] : 0;
  const entry made = {table[number][DATE], rules.is_long ? -score : score, number};
  return made;
}

/* The strategy once more, written apart from the tasks' code. `source` is NULL for a place that
 * the date has no row for. */
static double expected_cell(const double *source, int column, int64_t place, strategy rules) {
  if (!source) {
    return 0;
  }
  switch (rules.is_long ? column : DATE) {
  case RANK:
    return (double)(rules.book_size - place);
  case LAST_BID:
    return source[BID];
  case LAST_ASK:
    return source[ASK];
  default:
    return source[column];
  }
}

static void check_books(row *table, int64_t count, strategy rules, row *books, int64_t dates) {
  entry *entries = (entry *)allocate(count, sizeof(entry));
  for (int64_t i = 0; i < count; i++) {
    entries[i] = entry_of(table, i, rules);
  }
  qsort(entries, (size_t)count, sizeof(entry), compare_entries);
  int64_t date = 0;
  for (int64_t begin = 0, end = 0; begin < count; begin = end, date++) {
    while (end < count && entries[end].date == entries[begin].date) {
      end++;
    }
    if (date >= dates) {
      errx(1, "a date has no book");
    }
    for (int64_t place = 0; place < rules.book_size; place++) {
      const double *source = begin + place < end ? table[entries[begin + place].number] : NULL;
      for (int column = 0; column < COLUMNS; column++) {
        if (books[date * rules.book_size + place][column] !=
            expected_cell(source, column, place, rules)) {
          errx(1, "a book is wrong");
        }
      }
    }
  }
  if (date != dates) {
    errx(1, "there are more books than dates");
  }
  free(entries);
}

static int64_t read_size(const char *text) {
  char *end = NULL;
  const int64_t size = strtoll(text, &end, 10);
  if (*end || size < 1 || size > INT32_MAX) {
    errx(2, "%s", USAGE);
  }
  return size;
}

int main(int argc, char **argv) {
  if (argc != 1 && argc != 4) {
    errx(2, "%s", USAGE);
  }
  const int64_t count = argc > 1 ? read_size(argv[1]) : 3000;
  row *table = make_table(count, argc > 1 ? read_size(argv[2]) : 20);
  const int64_t book_size = argc > 1 ? read_size(argv[3]) : 25;

  nest_runtime *runtime = NULL;
  nest_error e;
  dated_table data = {NULL, count, NULL, NULL, NULL};
  int64_t dates = 0;
  if (nest_runtime_create(NULL, &runtime, &e) || upload_table(runtime, table, &data, &e) ||
      split_by_date(runtime, &data, &dates, &e)) {
    errx(1, "%s", e.message);
  }
  row *result = (row *)allocate(dates * book_size, sizeof(row));
  for (int kind = 0; kind < 4; kind++) {
    const strategy rules = {book_size, kind / 2 == 1, kind % 2 == 0};
    row *books = NULL;
    if (NEST_ALLOC(runtime, &books, dates * book_size, &e) ||
        build_books(runtime, &data, dates, rules, books, &e) ||
        NEST_DOWNLOAD(runtime, result, books, dates * book_size, &e) ||
        nest_free(runtime, books, &e)) {
      errx(1, "%s", e.message);
    }
    check_books(table, count, rules, result, dates);
    printf("%" PRId64 " %s books of %" PRId64 " rows, %s\n", dates,
           rules.is_long ? "long" : "short", book_size,
           rules.by_score ? "by score" : "in input order");
  }
  free(result);
  free(table);
  return nest_runtime_destroy(runtime, NULL);
}
