/* The tasks that cut and measure a ranking in device memory. Each instance takes one group or one
 * row through a step of rank/groups.h. */
#include "rank/groups.h"

#include <nestrt/nestrt.h>

NEST_CUDA_TASK(nesti_rank_count_kept, nesti_cut_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  nesti_count_kept(args, nest_index(t));
}

/* It has an instance for each group, and one more; or for each kept row, if those are more. */
NEST_CUDA_TASK(nesti_rank_write_cut, nesti_cut_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  const int64_t index = nest_index(t);
  if (index <= args->group_count) {
    nesti_write_group(args, index);
  }
  if (index < args->places[args->group_count]) {
    const int64_t group = nesti_last_at_most(args->places, args->group_count, index);
    const int64_t from = args->offsets[group] + index - args->places[group];
    args->kept_rows[index] = args->rows[from];
    args->kept_ranks[index] = args->ranks[from];
  }
}

NEST_CUDA_TASK(nesti_rank_blank, nesti_measure_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  args->out[nest_index(t)] = nesti_no_measure();
}

NEST_CUDA_TASK(nesti_rank_measure, nesti_measure_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  const nest_ranking &ranking = args->ranking;
  const int64_t index = nest_index(t);
  double measure = ranking.ranks[index];
  if (args->measure.kind != NEST_MEASURE_RANK) {
    const int64_t group = nesti_last_at_most(ranking.offsets, ranking.group_count, index);
    measure = nesti_measure_of(nesti_measure_for(args->measure, nesti_rank_count(&ranking, group)),
                               measure);
  }
  args->out[args->is_aligned ? ranking.rows[index] : index] = measure;
}

NEST_CUDA_TASK(nesti_rank_number_lines, nesti_line_args, NEST_THREAD, .spawns = NEST_NO_SPAWNS) {
  args->lines[nest_index(t)] = nesti_line_of(args->axis, nest_index(t));
}
