#include "rank/cpu/encode/sample.h"

#include "rank/cpu/encode/packing.h"
#include "rank/cpu/scan/select.h"
#include "rank/cpu/sort/sort.h"

enum {
  FEWEST_SHARED_DRAWS = 2048, /* Fewer take less time than waking a worker. */
  MOST_DRAWS = 1 << 22,       /* Times NEST_MAX_ROWS, this still fits an int64_t. */
  PIECE_DRAWS = 64,
  MOST_PIECES = 64
};

int64_t nesti_sample_place(int64_t total, int64_t draws, int64_t index) {
  uint64_t noise = (uint64_t)(index + 1) * 0x9e3779b97f4a7c15;
  noise = (noise ^ noise >> 29) * 0xbf58476d1ce4e5b9;
  uint64_t share = (uint64_t)(total / draws);
  return total * index / draws + (int64_t)((__uint128_t)noise * share >> 64);
}

nesti_rows nesti_sample_rows(const nesti_ranker *ranker, int64_t draws, nesti_rows block,
                             int64_t *list) {
  for (int i = 0; i < block.count; i++) {
    list[i] = nesti_sample_place(ranker->query->row_count, draws, block.first + i);
  }
  return (nesti_rows){0, list, block.count};
}

/* Whether items, in input order, clearly tend to beat those that lie a quarter of the sample before
 * them. */
static bool is_improving(const nesti_item_layout *layout, const nesti_rank_item *items,
                         int64_t count) {
  int64_t gap = count / 4;
  int64_t balance = 0;
  for (int64_t i = gap; i < count; i++) {
    uint64_t earlier = nesti_item_code(layout, items[i - gap]);
    uint64_t later = nesti_item_code(layout, items[i]);
    balance += (later < earlier) - (later > earlier);
  }
  return balance > count / 4;
}

/* Nearly every draw misses the caches, so the workers share them. */
typedef struct drawing {
  nesti_ranker *ranker;
  nesti_sample *sample;
  int64_t piece_count;
  int64_t counts[MOST_PIECES]; /* Each piece's items lie at the place of its first draw. */
} drawing;

static int64_t first_draw(const drawing *pass, int64_t piece) {
  return pass->sample->draws * piece / pass->piece_count;
}

static void draw_piece(void *context, int64_t piece, int worker) {
  (void)worker;
  drawing *pass = context;
  nesti_rank_item *items = pass->sample->items + first_draw(pass, piece);
  const int64_t end = first_draw(pass, piece + 1);
  int64_t count = 0;
  for (int64_t first = first_draw(pass, piece); first < end; first += NESTI_BLOCK_ROWS) {
    int64_t drawn[NESTI_BLOCK_ROWS];
    const nesti_rows rows =
        nesti_sample_rows(pass->ranker, pass->sample->draws, nesti_block(first, end), drawn);
    nesti_row_list list;
    const nesti_rows selected = nesti_select(pass->ranker, rows, NULL, &list);
    nesti_encode_items(pass->ranker, selected, items + count);
    count += selected.count;
  }
  pass->counts[piece] = count;
}

static bool draw(drawing *pass) {
  nesti_sample *sample = pass->sample;
  if (sample->draws < FEWEST_SHARED_DRAWS) {
    pass->piece_count = 1;
    draw_piece(pass, 0, 0);
  } else {
    pass->piece_count = nesti_min(
        nesti_min(sample->draws / PIECE_DRAWS, 4 * (int64_t)pass->ranker->threads), MOST_PIECES);
    if (!nesti_ranker_for(pass->ranker, pass->piece_count, draw_piece, pass)) {
      return false;
    }
  }
  for (int64_t piece = 0; piece < pass->piece_count; piece++) {
    memmove(sample->items + sample->count, sample->items + first_draw(pass, piece),
            (size_t)pass->counts[piece] * sizeof *sample->items);
    sample->count += pass->counts[piece];
  }
  return true;
}

void nesti_sort_sample(const nesti_ranker *ranker, const nesti_sample *sample) {
  const nesti_sorter sorter = {ranker, sample->items + sample->draws, sample->draws};
  nesti_sort(&sorter, sample->items, sample->count);
}

bool nesti_take_sample(nesti_ranker *ranker, int64_t draws, nesti_sample *sample) {
  int64_t rows = ranker->query->row_count;
  draws = nesti_min(nesti_min(draws, rows), MOST_DRAWS);
  if (sample->draws >= draws) {
    return true;
  }
  nesti_ranker_release(ranker, sample->items);
  nesti_rank_item *items = nesti_ranker_allocate(ranker, 2 * draws, sizeof *items);
  *sample = (nesti_sample){.items = items, .draws = draws};
  if (!items) {
    return false;
  }
  drawing pass = {.ranker = ranker, .sample = sample};
  if (!draw(&pass)) {
    return false;
  }
  sample->selected_rows = nesti_min(rows, rows * (sample->count + 1) / draws);
  sample->improving = is_improving(&ranker->layout, items, sample->count);
  nesti_sort_sample(ranker, sample);
  return !ranker->wrong_guess;
}
