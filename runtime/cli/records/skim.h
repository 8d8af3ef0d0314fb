/* The fast way over a record, a block at a time. It knows only strict RFC 4180, in which a byte is
 * inside quotes if an odd number of them precede it, and leaves all else to record.h. */
#ifndef NEST_RANK_SKIM_H
#define NEST_RANK_SKIM_H

#include "base/block.h"
#include "record.h"

typedef struct skimmer {
  const char *block;
  uint32_t separators; /* Those of the block that are outside quotes, as are the line ends. */
  uint32_t line_ends;
  uint32_t quoted_line_ends;
  uint32_t faults; /* From the first of these on, the quotes are not strict, and no mask holds. */
  bool has_seen_quotes;
  /* What the byte before the next block was; each is 0 or 1. */
  uint32_t inside_quotes;
  uint32_t closed_quotes;
  uint32_t ended_cell;
} skimmer;

static inline skimmer skimmer_at(const char *cell_begin) {
  return (skimmer){.block = cell_begin, .ended_cell = 1};
}

/* Each bit becomes the parity of the bits up to it. */
static inline uint32_t running_parity(uint32_t mask) {
  for (int shift = 1; shift < BLOCK_BYTES; shift *= 2) {
    mask ^= mask << shift;
  }
  return mask;
}

/* Takes what lies inside quotes out of the masks, and finds the faults. */
static inline void skim_quotes(const dialect *format, skimmer *state, uint32_t quotes) {
  const int last = BLOCK_BYTES - 1;
  state->has_seen_quotes = true;
  if (format->quote == NO_QUOTE || format->backslash) {
    state->faults = quotes;
    return;
  }
  uint32_t inside = running_parity(quotes ^ state->inside_quotes);
  uint32_t closing = quotes & ~inside;
  state->quoted_line_ends = state->line_ends & inside;
  state->separators &= ~inside;
  state->line_ends &= ~inside;
  uint32_t stops = state->separators | state->line_ends;
  uint32_t after_closing = closing << 1 | state->closed_quotes;
  uint32_t cell_begins = stops << 1 | state->ended_cell;
  bool is_never_closed = !state->line_ends && format->text.end - state->block < BLOCK_BYTES;
  state->faults = (quotes & inside & ~(cell_begins | after_closing)) |
                  (after_closing & ~(stops | quotes)) | is_never_closed;
  state->inside_quotes = inside >> last;
  state->closed_quotes = closing >> last;
}

/* Finds the masks of the block. Fails if there is a fault before its first line end. */
static inline bool skim_block(const dialect *format, skimmer *state) {
  uint32_t quotes = block_mask(state->block, '"');
  state->separators = block_mask(state->block, format->separator);
  state->line_ends = block_line_ends(state->block);
  state->quoted_line_ends = state->faults = 0;
  if (quotes | state->inside_quotes | state->closed_quotes) {
    skim_quotes(format, state, quotes);
  }
  state->ended_cell = (state->separators | state->line_ends) >> (BLOCK_BYTES - 1);
  return !(state->faults & bits_before(state->line_ends));
}

/* Sets only `text` and `cells`. If it fails, as on a record of several lines, ask record_read. */
static inline bool record_skim(const dialect *format, const char *begin, record *result) {
  size_t cells = 1;
  for (skimmer state = skimmer_at(begin); skim_block(format, &state); state.block += BLOCK_BYTES) {
    if (state.quoted_line_ends & bits_before(state.line_ends)) {
      return false;
    }
    cells += count_bits(state.separators & bits_before(state.line_ends));
    if (state.line_ends) {
      result->text = (span){begin, state.block + __builtin_ctz(state.line_ends)};
      result->cells = cells;
      return true;
    }
  }
  return false;
}

/* Gives what cell_after does, if the record has that cell. */
static inline __attribute__((always_inline)) cell cell_find(const dialect *format,
                                                            const char *begin, size_t skipped) {
  for (skimmer state = skimmer_at(begin); skim_block(format, &state); state.block += BLOCK_BYTES) {
    for (uint32_t stops = state.separators | state.line_ends; stops; stops &= stops - 1) {
      const char *stop = state.block + __builtin_ctz(stops);
      if (skipped == 0) {
        bool quoted = *begin == '"';
        return (cell){.text = {begin + quoted, stop - quoted}, .stop = stop, .quoted = quoted};
      }
      skipped--;
      begin = stop + 1;
    }
  }
  return cell_after(format, begin, skipped);
}

static inline uint32_t block_stops(const char *block, char separator, bool line_ends_too) {
  return block_mask(block, separator) | (line_ends_too ? block_line_ends(block) : 0);
}

/* cell_find for a record with no quotes. Unless the cell `may_be_last`, a separator follows it. */
static inline span unquoted_cell_find(char separator, const char *begin, size_t skipped,
                                      bool may_be_last) {
  const char *block = begin;
  uint32_t stops = block_stops(block, separator, may_be_last);
  if (skipped > 0) {
    for (size_t count; (count = count_bits(stops)) < skipped; skipped -= count) {
      block += BLOCK_BYTES;
      stops = block_stops(block, separator, may_be_last);
    }
    for (; skipped > 1; skipped--) {
      stops &= stops - 1;
    }
    begin = block + __builtin_ctz(stops) + 1;
    stops &= stops - 1;
  }
  while (!stops) {
    block += BLOCK_BYTES;
    stops = block_stops(block, separator, may_be_last);
  }
  return (span){begin, block + __builtin_ctz(stops)};
}

#endif
