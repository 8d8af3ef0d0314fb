/* Finding work: new runs, parked records and other workers' deques. */
#ifndef NESTRT_CPU_SCHEDULE_H
#define NESTRT_CPU_SCHEDULE_H

#include "cpu/pool.h"

/* The body of a worker's thread, which begins asleep. */
void *nesti_worker_main(void *context);

/* The back end's `start` and `help`. */
nest_status nesti_cpu_start(nesti_backend *backend, nest_run *run, bool then_help,
                            nest_error *error);
void nesti_cpu_help(nesti_backend *backend, nest_run *run);
void nesti_cpu_finish_stopped(nesti_backend *backend);

#endif
