/* Finds the separator and the header, from the start of the input. */
#ifndef NEST_RANK_LAYOUT_H
#define NEST_RANK_LAYOUT_H

#include "options.h"
#include "record.h"

typedef struct layout {
  dialect format;
  record header;
  /* The decimal mark that the first rows show, if they show only one. */
  decimal_mark usual_mark;
} layout;

bool layout_find(layout *result, span text, const options *settings, reporter *report);

/* Finds a column by its exact name, or else by one that differs only in case and spaces. */
bool layout_find_column(const layout *shape, span name, size_t *index, reporter *report);

#endif
