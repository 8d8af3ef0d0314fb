/* Builds a book for each date of a table: your own logic, once per group, with a nested copy. */
#include "sample.h"

static const char USAGE[] = "sample-book [ROWS DATES BOOK_SIZE]";

enum {
  COLUMNS = 14,
  DATE = 0,
  RANK = 3,
  SCORE = 5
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
    to[10] = from[7];
    to[13] = from[8];
  }
}

NEST_TASK(copy_row, book_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  const int64_t place = nest_index(t);
  fill_place(args->book[place], args->table[args->picks[place]], place, args->rules);
}

/* Runs once for each date, on a team that suits its number of rows. */
NEST_GROUP_TASK(build_book, book_args, .spawns = 1) {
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

static dated_table share_table(nest_runtime *runtime, row *table, int64_t count) {
  const dated_table shared = {(row *)wrap_for_tasks(runtime, table, count, sizeof(row)), count,
                              (int64_t *)zeros_for_tasks(runtime, count, sizeof(int64_t)),
                              (int64_t *)zeros_for_tasks(runtime, count + 1, sizeof(int64_t)),
                              (int64_t *)zeros_for_tasks(runtime, 1, sizeof(int64_t))};
  return shared;
}

/* Finds each distinct date's rows, and returns the number of dates. */
static int64_t split_by_date(nest_runtime *runtime, const dated_table *data) {
  const nest_key date = NEST_KEY(&data->table[0][DATE], sizeof(row));
  execute(runtime, nest_op_call(NEST_SPLIT(date, data->count, data->rows, data->offsets,
                                           .out_count = data->date_count)));
  int64_t dates = 0;
  copy(runtime, &dates, data->date_count, sizeof dates);
  return dates;
}

/* `books` is [dates][book_size]. A date with too few rows leaves the rest of its book as it is. */
static void build_books(nest_runtime *runtime, const dated_table *data, int64_t dates,
                        strategy rules, row *books) {
  execute(runtime,
          NEST_CALL_GROUPS(build_book, nest_groups_of(data->offsets, dates), .table = data->table,
                           .picks = data->rows, .book = books, .rules = rules));
}

/* ---- Made-up data, and the same by a plain loop ---- */

/* Dates come in any order, the later ones with fewer rows, and scores tie. */
static row *make_table(int64_t count, int64_t dates) {
  row *table = (row *)zeros_for_host(count, sizeof(row));
  uint64_t seed = 1;
  for (int64_t i = 0; i < count; i++) {
    for (int column = 0; column < COLUMNS; column++) {
      table[i][column] = (int)(uniform(&seed) * 1000) / 8.0;
    }
    table[i][DATE] = (double)(18000 + (int64_t)(uniform(&seed) * uniform(&seed) * (double)dates));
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

static void check_books(row *table, int64_t count, strategy rules, row *books, int64_t dates) {
  entry *entries = (entry *)zeros_for_host(count, sizeof(entry));
  for (int64_t i = 0; i < count; i++) {
    entries[i] = entry_of(table, i, rules);
  }
  qsort(entries, (size_t)count, sizeof(entry), compare_entries);
  int64_t date = 0;
  for (int64_t begin = 0, end = 0; begin < count; begin = end, date++) {
    while (end < count && entries[end].date == entries[begin].date) {
      end++;
    }
    require(date < dates, "a date has no book");
    for (int64_t place = 0; place < rules.book_size; place++) {
      row expected = {0};
      if (begin + place < end) {
        fill_place(expected, table[entries[begin + place].number], place, rules);
      }
      for (int column = 0; column < COLUMNS; column++) {
        require(books[date * rules.book_size + place][column] == expected[column],
                "a book is wrong");
      }
    }
  }
  require(date == dates, "there are more books than dates");
  free(entries);
}

int main(int argc, char **argv) {
  require_usage(argc == 1 || argc == 4, USAGE);
  const int64_t count = argc > 1 ? read_number(argv[1], USAGE) : 3000;
  row *table = make_table(count, argc > 1 ? read_number(argv[2], USAGE) : 20);
  const int64_t book_size = argc > 1 ? read_number(argv[3], USAGE) : 25;

  nest_runtime *runtime = open_runtime();
  const dated_table data = share_table(runtime, table, count);
  const int64_t dates = split_by_date(runtime, &data);
  for (int kind = 0; kind < 4; kind++) {
    const strategy rules = {book_size, kind / 2 == 1, kind % 2 == 0};
    row *books = (row *)zeros_for_tasks(runtime, dates * book_size, sizeof(row));
    build_books(runtime, &data, dates, rules, books);

    row *result = (row *)read_back(runtime, books, dates * book_size, sizeof(row));
    check_books(table, count, rules, result, dates);
    printf("%" PRId64 " %s books of %" PRId64 " rows, %s\n", dates,
           rules.is_long ? "long" : "short", book_size,
           rules.by_score ? "by score" : "in input order");
    free(result);
  }
  close_runtime(runtime);
  free(table);
  return 0;
}
