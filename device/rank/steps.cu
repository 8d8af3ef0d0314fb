/* The tasks that a ranking starts with, and that start its later steps.
 *
 * The kernels of a step are known beforehand, so the launcher nesti_rank_step puts them all in one
 * stream, with no planner between them. Their sizes follow from the table's; what each has to do is
 * decided on the device, by those before it. Where the data is irregular, the rest do nothing, and
 * one of them spawns tasks that carry on. */
#include "work.cuh"

using namespace nesti_ranking;

namespace nesti_ranking {

constexpr int MOST_LAUNCHES = 13;
/* Kernels loop over their tiles, so that one with little to do is soon over. This many blocks of
 * THREADS fill a multiprocessor twice. */
constexpr uint32_t MOST_BLOCKS = 8;

/* The workspace's parts, each aligned to a cache line. */
NEST_FN work work_of(const nesti_rank_args &args) {
  constexpr size_t LINE = 128;
  constexpr size_t TILE = NESTI_RANK_TILE_ROWS;
  constexpr size_t LARGE_PER_TILE = TILE / SORTED_ROWS;
  static_assert(sizeof(plan) + sizeof(counters) + 5 * LINE <= NESTI_RANK_FIXED_BYTES);
  static_assert(TILE * (2 * sizeof(record) + 2 * sizeof(uint32_t)) + 3 * TILE / 8 +
                    LARGE_PER_TILE * sizeof(piece) + sizeof(tile_summary) <=
                TILE * NESTI_RANK_ROW_BYTES);
  const size_t tiles = divide_up(args.query.rows, TILE);
  auto next = reinterpret_cast<uintptr_t>(args.workspace);
  const auto take = [&](auto *&part, size_t count) {
    next = (next + LINE - 1) / LINE * LINE;
    part = reinterpret_cast<std::remove_reference_t<decltype(part)>>(next);
    next += count * sizeof *part;
  };
  work w = {};
  w.args = args;
  take(w.plan, 1);
  take(w.counters, 1);
  take(w.group_heads, tiles * TILE / 32);
  take(w.tie_heads, tiles * TILE / 32);
  take(w.kept, tiles * TILE / 32);
  take(w.list, tiles * TILE);
  take(w.binned, tiles * TILE);
  take(w.sorted, tiles * TILE);
  take(w.key_numbers, tiles * TILE);
  take(w.large_pieces, tiles * LARGE_PER_TILE);
  take(w.tiles, tiles);
  return w;
}

/* Enough blocks for `count` items at `size` each, but at most `most` for each multiprocessor. */
NEST_LAUNCHER_FN uint32_t blocks_for(const nest_launcher *t, uint32_t count, uint32_t size,
                                     uint32_t most = MOST_BLOCKS) {
  const uint32_t limit = most * t->multiprocessors;
  return count / size < limit ? count / size + 1 : limit;
}

/* After a refusal, which fails the run, later kernels would read what was never written. */
NEST_LAUNCHER_FN void launch(nest_launcher *t, void (*kernel)(work), uint32_t blocks, const work &w,
                             uint32_t threads = THREADS) {
  if (cudaPeekAtLastError() == cudaSuccess) {
    kernel<<<blocks, threads, 0, nest_stream(t)>>>(w);
  }
}

NEST_LAUNCHER_FN void launch_sort(nest_launcher *t, const work &w) {
  const nesti_device_query &query = w.args.query;
  const uint32_t tile = BINNING_THREADS * ITEMS;
  launch(t, survey, 1, w);
  /* Each block adds all its counters to the grid's, so there are few. */
  launch(t, query.is_plain ? count_plain : count_any,
         blocks_for(t, query.rows, tile, MOST_BLOCKS / 4), w, BINNING_THREADS);
  launch(t, query.is_plain ? scatter_plain : scatter_any,
         blocks_for(t, query.rows, tile, MOST_BLOCKS / 2), w, BINNING_THREADS);
  launch(t, finish, blocks_for(t, query.rows, THREADS) + 2, w);
}

NEST_LAUNCHER_FN void launch_places(nest_launcher *t, const work &w) {
  const uint32_t blocks = blocks_for(t, w.args.query.rows, NESTI_RANK_TILE_ROWS, 2 * MOST_BLOCKS);
  if (w.args.step != NESTI_STEP_EMIT) {
    launch(t, summarise, blocks, w);
    launch(t, tally, blocks, w);
  }
  launch(t, emit, blocks_for(t, w.args.query.rows, THREADS * ITEMS, 2 * MOST_BLOCKS) + 3, w);
}

NEST_LAUNCHER_FN void launch_ranking(nest_launcher *t, const work &w) {
  const nesti_device_query &query = w.args.query;
  const uint32_t words = threshold_words(query);
  launch(t, probe, 1 + blocks_for(t, words + query.rows / 32, THREADS * ITEMS, MOST_BLOCKS / 4), w);
  if (words > 0) {
    launch(t, sample, blocks_for(t, query.rows / 2, THREADS * ITEMS), w);
    launch(t, set_thresholds, blocks_for(t, words, THREADS), w);
  }
  if (words > 0 || query.filter_count > 0 || expects_short_list(query)) {
    launch(t, query.is_plain ? select_plain : select_any,
           blocks_for(t, query.rows, THREADS * ITEMS), w);
  }
  if (expects_short_list(query)) {
    launch(t, rank_short_list, 1, w);
  } else {
    launch_sort(t, w);
    launch_places(t, w);
  }
}

NEST_LAUNCHER_FN void launch_key_sort(nest_launcher *t, const work &w) {
  const nesti_device_query &query = w.args.query;
  launch(t, clear_keys, blocks_for(t, query.rows, THREADS * ITEMS), w);
  launch(t, hash_keys, blocks_for(t, query.rows, THREADS * HASHED_ITEMS), w);
  launch(t, read_keys, blocks_for(t, query.rows, THREADS), w);
  /* The keys become the order of a ranking that keeps all of the list. */
  work of_keys = w;
  nesti_device_query &keys = of_keys.args.query;
  keys.order = query.keys;
  keys.order_count = query.key_count;
  keys.k = query.rows;
  keys.ties = NEST_TIES_FIRST;
  keys.missing = NEST_MISSING_LAST;
  keys.is_plain = true;
  launch_sort(t, of_keys);
  launch(t, await_keys, 1, w, 1);
}

/* The numbers stand for the filters too, as a row that those left out has none. */
NEST_LAUNCHER_FN void launch_numbering(nest_launcher *t, work *w) {
  nesti_device_query &query = w->args.query;
  launch(t, number_keys, blocks_for(t, query.rows, THREADS), *w);
  launch(t, number_rows, blocks_for(t, query.rows, THREADS * ITEMS), *w);
  query.keys = &w->plan->numbers.column;
  query.key_count = 1;
  query.filters = &w->plan->numbers;
  query.filter_count = query.filter_count > 0;
  query.has_text_key = false;
  w->args.is_numbered = true;
}

} // namespace nesti_ranking

NEST_LAUNCHER(nesti_rank_step, nesti_rank_args, MOST_LAUNCHES) {
  work w = work_of(*args);
  w.spawner = nest_spawner_of(t);
  const nesti_rank_step_kind step = args->step;
  const bool begins_with_text = step == NESTI_STEP_RANK && args->query.has_text_key;
  if (args->query.k == 0) {
    launch(t, emit_nothing, 1, w, 1);
  } else if (step == NESTI_STEP_PLACE || step == NESTI_STEP_EMIT) {
    launch_places(t, w);
  } else if (step == NESTI_STEP_SORT) {
    launch_sort(t, w);
    launch_places(t, w);
  } else if (begins_with_text && args->query.key_count == 1) {
    launch(t, measure_text, 1, w);
    launch(t, pack_text, blocks_for(t, args->query.rows, THREADS * ITEMS), w);
  } else if (begins_with_text || step == NESTI_STEP_SORT_KEYS) {
    launch_key_sort(t, w);
  } else {
    if (step == NESTI_STEP_RANK_NUMBERED) {
      launch_numbering(t, &w);
    }
    launch_ranking(t, w);
  }
}

/* A ranking for a task to spawn. */
NEST_CUDA_TASK(nesti_rank, nesti_rank_args, NEST_THREAD, .spawns = 1) {
  nesti_rank_args first = *args;
  set_hints(&first.query);
  if (!first.workspace) {
    first.workspace = nest_scratch(t, char, nesti_rank_workspace_bytes(first.query.rows));
  }
  NEST_SPAWN_WITH(t, nesti_rank_step, nest_grid_1d(1), first);
}

NEST_CUDA_TASK(nesti_rank_sort_large, nesti_rank_args, NEST_THREAD, .spawns = 2) {
  const work w = work_of(*args);
  NEST_SPAWN(t, nesti_rank_sort_piece, w.counters->large_pieces, .plan = w.plan,
             .pieces = w.large_pieces);
  w.counters->large_pieces = 0;
  nest_next_stage(t);
  NEST_SPAWN_WITH(t, nesti_rank_step, nest_grid_1d(1), *args);
}

NEST_CUDA_TASK(nesti_rank_refuse, nesti_rank_output, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  nesti_fail(
      t, NEST_ERROR_CAPACITY,
      "the ranking keeps more rows than its capacity, or more groups than its group_capacity");
}
