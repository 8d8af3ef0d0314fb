/* The fast encoders of plain numbers. Each works as encode_words does, and reads up to 16 bytes
 * from the start of a cell, so the cells must lie in a padded input. */
#ifndef NEST_RANK_PLAIN_H
#define NEST_RANK_PLAIN_H

#include "notation.h"

size_t encode_plain_integers(const span *texts, size_t count, const notation *written,
                             word *values);
size_t encode_plain_reals(const span *texts, size_t count, const notation *written, word *values);

#endif
