/* Settles the type of a column from all its rows, and converts it. */
#ifndef NEST_RANK_TYPING_H
#define NEST_RANK_TYPING_H

#include "source.h"

/* Unless it succeeds, it leaves nothing to free. */
bool column_read(const source *from, bool as_text, column *result);

/* What follows is shared by typing.c, typing_numbers.c and typing_dates.c. */

/* Each takes a column whose every value is of its kind, and its first value. A misfit is a column
 * whose cells disagree, and that will do as text. */
outcome read_numbers(const source *from, span first, column *result);
outcome read_dates(const source *from, span first, column *result);

/* Whether the column only has to tell values apart, which text can do too. */
bool serves_as_label(const source *from);

/* Reports that `text` cannot be compared with `other`, unless the column serves as a label. */
outcome refuse_mixture(const source *from, span text, span other, const char *difference);

/* Whether the column is compared with a value too fine for 64 bits. */
bool has_fine_operand(const source *from);

#endif
