/* Brings an input to UTF-8. */
#ifndef NEST_RANK_ENCODING_H
#define NEST_RANK_ENCODING_H

#include "input.h"
#include "parallel.h"

/* Drops a byte-order mark, and converts UTF-16, UTF-32 and Windows-1252. UTF-8 is not copied.
 * Refuses, by name, the binary formats that tables often come in. */
bool convert_to_utf8(input *file, const workers *team);

#endif
