/* The VALUE of a --where, in the type of its column. */
#ifndef NEST_RANK_OPERAND_H
#define NEST_RANK_OPERAND_H

#include "source.h"

/* `result` may point into the command line, or into `key`. */
bool operand_read(const source *from, const column *values, char key[MAX_KEY_BYTES],
                  nest_scalar *result);

#endif
