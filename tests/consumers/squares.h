#ifndef SQUARES_H
#define SQUARES_H

#include <nestrt/nestrt.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Prints the back end and the sum of the squares below 10, or the error. `runtime` may be NULL for
 * one of its own. */
int print_squares(nest_runtime *runtime);

#ifdef __cplusplus
}
#endif

#endif
