/* The private part of a nest_call. Its size is part of the binary interface; its fields are not. */
#ifndef NESTRT_DETAIL_CALL_H
#define NESTRT_DETAIL_CALL_H

#ifndef NESTRT_RUN_H
#error "This is a part of <nestrt/run.h>: include that instead"
#endif

#define NESTI_ARGS_BYTES 1024

struct nest_call;
struct nesti_cpu_kind;

typedef struct nesti_call_detail {
  const char *name;
  const struct nesti_cpu_kind *cpu; /* The CPU kind. The CUDA one is found by `name`. */
  const void *link; /* The address of NESTI_LINK in the copy of nestrt that made the call. */
  /* NULL for a task. For an operator: checks its arguments and declares its needs at the launch,
   * when the runtime is known. */
  nest_status (*prepare)(nest_runtime *runtime, struct nest_call *call, nest_error *error);
  size_t args_bytes;
  const nest_runtime *runtime; /* The one that a module's task is for. NULL for any other. */
  const void *cuda;            /* A module's CUDA kind, which has no name in the runtime's link. */
  void *reserved[5];           /* Also room for nest_grid to grow. */
  unsigned char args[NESTI_ARGS_BYTES] __attribute__((aligned(16)));
} nesti_call_detail;

/* A symbol whose address identifies one linked copy of nestrt. Its name changes with each version,
 * so that tasks compiled against other headers do not link. */
#define NESTI_LINK nesti_recompile_tasks_for_nestrt_0_2_0
NESTI_EXTERN NESTI_HIDDEN const char NESTI_LINK;

#endif
