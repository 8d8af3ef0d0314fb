/* Running records, and joining their children.
 *
 * A worker runs an instance's children itself, on the C stack, so a join that nobody stole from
 * costs no atomic operation. When a child is stolen, or the stack is deep, the worker adds the
 * children that are still out to the frame's `pending` and walks away. Each of those subtracts one
 * when it finishes, and whoever brings the count to zero carries on with the frame. */
#ifndef NESTRT_CPU_EXECUTE_H
#define NESTRT_CPU_EXECUTE_H

#include "cpu/pool.h"

/* The record of a run's own call, or NULL if it has no instances or the run has failed. */
nesti_record *nesti_root_record(nesti_cpu_worker *worker, nest_run *run);

/* Runs a record that no frame on this stack waits for, and whatever its end sets off. */
void nesti_execute_detached(nesti_cpu_worker *worker, nesti_record *record);

/* nesti_cpu_execute_slowly for a spawn of many instances, or a piece of one. */
bool nesti_execute_grid(nesti_cpu_worker *worker, nesti_record *cursor);

#endif
