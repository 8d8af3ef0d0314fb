#include "rank/cpu/partition/splitter_tree.h"

#include "rank/cpu/sort/sort.h"

enum {
  SEARCHES = 6,     /* How many items walk down the tree together. */
  LEVEL_BITS = 3,   /* NESTI_TREE_WIDTH is two to this power. */
  GIANT_SHARES = 3, /* See is_giant. */
  /* The fewest splitters that can share out a class of tied rows: one before it, one after it, and
   * one inside. */
  MIN_SHARED_CLASS = 3
};

static nesti_rank_item with_row(const nesti_item_layout *layout, nesti_rank_item item,
                                uint64_t row) {
  return (nesti_rank_item){item.high, (item.low & ~layout->row_mask) | row};
}

/* Moves each splitter in front of all the rows that it ties with, so that those stay in one
 * partition. */
static void keep_together(const nesti_item_layout *layout, nesti_rank_item *splitters,
                          int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    splitters[i] = with_row(layout, splitters[i], 0);
  }
}

/* Adjusts the splitters from `begin` to `end`, which are tied rows. Unless ranks are shared, they
 * may cut their class anywhere. Otherwise the class has one rank, which depends on its size, so it
 * either stays in one partition or gets several to itself. */
static void cut_class(nesti_ranker *ranker, nesti_splitter_tree *tree, int64_t begin, int64_t end) {
  const nesti_item_layout *layout = &ranker->layout;
  if (!nesti_shares_ranks(ranker->query->ties)) {
    return;
  }
  if (end - begin < MIN_SHARED_CLASS) {
    keep_together(layout, tree->splitters + begin, end - begin);
    return;
  }
  ranker->hooks->methods |= NESTI_RANK_SHARED_TIES;
  tree->splitters[begin] = with_row(layout, tree->splitters[begin], 0);
  tree->splitters[end - 1] = with_row(layout, tree->splitters[end - 1], layout->row_mask);
  for (int64_t partition = begin + 1; partition < end - 1; partition++) {
    tree->tie_goes_on[partition] = true;
  }
}

/* Puts a run of splitters in order by their order columns, and adjusts each class of ties within
 * it. */
static void cut_by_columns(nesti_ranker *ranker, nesti_splitter_tree *tree, int64_t begin,
                           int64_t end) {
  ranker->hooks->methods |= NESTI_RANK_SPLIT_BY_COLUMNS;
  tree->reads_columns = true;
  tree->run_length[end] = (int16_t)(end - begin);
  nesti_rank_item *drawn = tree->drawn;
  /* The nodes are not filled yet, so serve as spare items. */
  nesti_sorter sorter = {ranker, tree->nodes, tree->partition_count};
  nesti_refine(&sorter, drawn + begin, end - begin);
  for (int64_t i = begin, class_begin = begin; i < end; i++) {
    tree->splitters[i] = with_row(&ranker->layout, tree->splitters[i], drawn[i].low);
    if (i + 1 == end || drawn[i + 1].high) {
      cut_class(ranker, tree, class_begin, i + 1);
      class_begin = i + 1;
    }
  }
}

/* Whether a run of splitters stands for more than GIANT_SHARES workers' shares of the rows. Only
 * then is it worth cutting by columns, which are read out of order and nearly triple the work on
 * those rows. */
static bool is_giant(const nesti_ranker *ranker, const nesti_splitter_tree *tree, int64_t run) {
  return run >= MIN_SHARED_CLASS && run * ranker->threads > GIANT_SHARES * tree->partition_count;
}

/* Decides, for each run of splitters, whether and where it cuts the rows that tie with it. */
static void settle_runs(nesti_ranker *ranker, nesti_splitter_tree *tree) {
  const nesti_item_layout *layout = &ranker->layout;
  int64_t count = tree->partition_count - 1;
  for (int64_t begin = 0, end = 1; begin < count; begin = end++) {
    while (end < count &&
           nesti_differ_only_in_row(layout, tree->splitters[begin], tree->splitters[end])) {
      end++;
    }
    if (layout->exact) {
      cut_class(ranker, tree, begin, end);
    } else if (is_giant(ranker, tree, end - begin)) {
      cut_by_columns(ranker, tree, begin, end);
    } else {
      keep_together(layout, tree->splitters + begin, end - begin);
    }
  }
}

/* Lays the splitters out as a tree. With an inexact layout the nodes have no row numbers, so an
 * item that ties with a run descends to the run's end, and search_runs finds its place within
 * it. */
static void fill_nodes(const nesti_item_layout *layout, nesti_splitter_tree *tree) {
  int64_t count = tree->partition_count;
  for (int64_t node = 1; node < count; node++) {
    int64_t width = (int64_t)1 << (nesti_bit_width((uint64_t)node) - 1);
    nesti_rank_item splitter = tree->splitters[(2 * (node - width) + 1) * count / (2 * width) - 1];
    tree->nodes[node] = layout->exact ? splitter : with_row(layout, splitter, 0);
  }
}

/* Each level holds the last splitter of each of its subtrees, but for those that end a node. */
static void fill_highs(nesti_splitter_tree *tree, int levels) {
  const int64_t count = tree->partition_count;
  for (int64_t i = 1; i < count - 1; i++) {
    if (tree->splitters[i].high == tree->splitters[i - 1].high) {
      return;
    }
  }
  tree->highs.levels = levels;
  uint64_t *level = tree->highs.words;
  for (int64_t depth = 1, size = NESTI_TREE_WIDTH; depth <= levels; depth++) {
    const int64_t step = (int64_t)1 << LEVEL_BITS * (levels - depth);
    for (int64_t i = 0; i < nesti_max(count / step, NESTI_TREE_WIDTH); i++) {
      const bool is_padding = (i + 1) % NESTI_TREE_WIDTH == 0 || (i + 1) * step >= count;
      level[i] = (is_padding ? UINT64_MAX : tree->splitters[(i + 1) * step - 1].high) ^ (uint64_t)1
                                                                                            << 63;
    }
    level += size;
    size *= NESTI_TREE_WIDTH;
  }
}

static nesti_splitter_tree *allocate_tree(nesti_ranker *ranker, int64_t count) {
  size_t each = 3 * sizeof(nesti_rank_item) + sizeof(int16_t) + sizeof(bool);
  /* The last level of `highs` has `count` words, and those above it have fewer in all. */
  const int64_t highs = 2 * nesti_max(count, NESTI_TREE_WIDTH);
  const size_t head = (sizeof(nesti_splitter_tree) + 63) & ~(size_t)63;
  size_t bytes = head + (size_t)highs * sizeof(uint64_t) + (size_t)count * each;
  nesti_splitter_tree *tree = nesti_ranker_allocate(ranker, 1, bytes);
  if (!tree) {
    return NULL;
  }
  memset(tree, 0, bytes);
  tree->partition_count = count;
  tree->highs.words = (uint64_t *)((char *)tree + head);
  tree->nodes = (nesti_rank_item *)(tree->highs.words + highs);
  tree->splitters = tree->nodes + count;
  tree->drawn = tree->splitters + count;
  tree->run_length = (int16_t *)(tree->drawn + count);
  tree->tie_goes_on = (bool *)(tree->run_length + count);
  return tree;
}

nesti_splitter_tree *nesti_make_splitter_tree(nesti_ranker *ranker, const nesti_sample *sample,
                                              int64_t most) {
  int64_t count = most;
  while (count > sample->count) {
    count /= 2; /* Splitters must be different rows of the sample. */
  }
  nesti_splitter_tree *tree = allocate_tree(ranker, count);
  if (!tree) {
    return NULL;
  }
  for (int64_t i = 0; i < count - 1; i++) {
    tree->splitters[i] = tree->drawn[i] = sample->items[(i + 1) * sample->count / count];
  }
  settle_runs(ranker, tree);
  fill_nodes(&ranker->layout, tree);
  fill_highs(tree, (nesti_bit_width((uint64_t)count - 1) + LEVEL_BITS - 1) / LEVEL_BITS);
  return tree;
}

/* Walks several items down the tree together, so that their loads overlap. */
static inline void descend(const nesti_splitter_tree *tree, const nesti_rank_item *items, int count,
                           uint32_t *found) {
  size_t nodes[SEARCHES] = {1, 1, 1, 1, 1, 1};
  for (int64_t width = 1; width < tree->partition_count; width *= 2) {
    for (int i = 0; i < count; i++) {
      nodes[i] = 2 * nodes[i] + 1 - nesti_item_less(items[i], tree->nodes[nodes[i]]);
    }
  }
  for (int i = 0; i < count; i++) {
    found[i] = (uint32_t)(nodes[i] - (size_t)tree->partition_count);
  }
}

/* Corrects `found` for the items that tie with a run that was cut by columns. */
static void search_runs(const nesti_ranker *ranker, const nesti_splitter_tree *tree,
                        const nesti_rank_item *items, int count, uint32_t *found) {
  nesti_index_range ranges[NESTI_BLOCK_ROWS];
  for (int i = 0; i < count; i++) {
    int end = (int)found[i];
    int length = tree->run_length[end];
    bool in_run =
        length > 0 && nesti_differ_only_in_row(&ranker->layout, items[i], tree->splitters[end - 1]);
    ranges[i] = (nesti_index_range){in_run ? end - length : end, end};
  }
  nesti_find_tie_ranges(ranker, tree->drawn, (int)tree->partition_count - 1, items, count, ranges);
  for (int i = 0; i < count; i++) {
    found[i] = (uint32_t)nesti_first_above(tree->splitters, ranges[i], items[i], false);
  }
}

void nesti_search_splitters(const nesti_ranker *ranker, const nesti_splitter_tree *tree,
                            const nesti_rank_item *items, int count, uint32_t *found) {
  if (tree->highs.levels > 0) {
    ranker->item_kernels->search_tree(tree->highs, items, count, found);
    for (int i = 0; i < count; i++) {
      const nesti_rank_item *next = &tree->splitters[found[i]];
      if (next->high == items[i].high && found[i] + 1 < tree->partition_count) {
        found[i] += next->low <= items[i].low;
      }
    }
    return;
  }
  int done = 0;
  for (; done + SEARCHES <= count; done += SEARCHES) {
    descend(tree, items + done, SEARCHES, found + done);
  }
  for (; done < count; done++) {
    descend(tree, items + done, 1, found + done);
  }
  if (tree->reads_columns) {
    search_runs(ranker, tree, items, count, found);
  }
}
