/* The private part of a nest_call. Its size is part of the binary interface; its fields are not. */
#ifndef NESTRT_DETAIL_CALL_H
#define NESTRT_DETAIL_CALL_H

struct nest_call;
struct nesti_cpu_kind;

typedef struct nesti_call_detail {
  const char *name;
  const struct nesti_cpu_kind *cpu; /* The CUDA body is found by name. */
  const void *link;                 /* Tells one copy of nestrt from another. */
  /* Operators check their arguments here, and declare their needs, once the runtime is known. */
  nest_status (*prepare)(nest_runtime *runtime, struct nest_call *call, nest_error *error);
  size_t args_bytes;
  void *reserved[3];
  unsigned char args[NEST_MAX_ARGS_BYTES] __attribute__((aligned(16)));
} nesti_call_detail;

#endif
