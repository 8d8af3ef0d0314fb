/* encode/ turns rows into items (simd/item.h). Read this file first. dictionary.h and intern.h
 * replace columns that pack badly with small integers, and sample.h encodes a sample of the rows.
 *
 * A packing puts a row's keys into one 64-bit word, or its order columns into another, called the
 * order code. Words compare as the columns do, with descending columns inverted and missing values
 * last or first. A number takes the codes that its column's range needs, and a text is read as a
 * number, with a digit for each byte. With no order column, under NEST_TIES_LAST, the order code is
 * the row's number inverted, so that pruning can find each group's tail. */
#ifndef NESTRT_RANK_CPU_ENCODE_PACKING_H
#define NESTRT_RANK_CPU_ENCODE_PACKING_H

#include "rank/cpu/scan/ranker.h"

/* These set ranker->keys and ranker->order. If `may_guess`, keys and a lone order column take their
 * ranges from a sample, which saves a pass over each. Encoding then sets ranker->wrong_guess if it
 * meets a value outside a range, and gives codes that mean nothing but fit the packing's bits. */
bool nesti_pack_keys(nesti_ranker *ranker, bool may_guess);
bool nesti_pack_order(nesti_ranker *ranker, bool may_guess);

/* About how many of a packing's bits are the slack of its guesses. */
int nesti_spare_bits(const nesti_packing *packing);

/* Comes between packing with guesses and packing again without. */
void nesti_forget_guesses(nesti_ranker *ranker);

/* Writes the packed word of each of a block of rows.
 * The keys of rows that fail the filters are right too; their order codes may mean nothing. */
void nesti_encode(nesti_ranker *ranker, const nesti_packing *packing, nesti_rows rows,
                  uint64_t *codes);

/* Makes the items of a block of rows. */
void nesti_encode_items(nesti_ranker *ranker, nesti_rows rows, nesti_rank_item *items);

/* Turns "the order code is at most *limit" into a test on the first order column, which is cheaper
 * than encoding. That column decides only the code's top bits, so *limit is first raised by setting
 * all its lower bits. Returns false if there is no such test, as for text. */
bool nesti_leading_test(const nesti_ranker *ranker, uint64_t *limit, nesti_range_test *test);

#endif
