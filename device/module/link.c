#include "module/compiler.h"

#include "core/error.h"
#include "core/text_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The start of one file's relocatable code. */
typedef struct fatbin {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t body_bytes;
} fatbin;

/* The lists that part.cuh makes. Each part needs those before it. */
#define DECLARE_PART(name)                                                                         \
  extern const fatbin *const __start_nesti_##name##_code[] NESTI_HIDDEN __attribute__((weak));     \
  extern const fatbin *const __stop_nesti_##name##_code[] NESTI_HIDDEN __attribute__((weak))
DECLARE_PART(launch);
DECLARE_PART(ops);
DECLARE_PART(rank);

typedef enum part {
  LAUNCH,
  OPS,
  RANK
} part;

static const struct {
  const fatbin *const *begin;
  const fatbin *const *end;
} parts[] = {[LAUNCH] = {__start_nesti_launch_code, __stop_nesti_launch_code},
             [OPS] = {__start_nesti_ops_code, __stop_nesti_ops_code},
             [RANK] = {__start_nesti_rank_code, __stop_nesti_rank_code}};

static size_t size_of(const fatbin *code) {
  return code->header_bytes + code->body_bytes;
}

void nesti_describe_device_code(FILE *description) {
  for (part i = LAUNCH; i <= RANK; i++) {
    for (const fatbin *const *code = parts[i].begin; code < parts[i].end; code++) {
      fprintf(description, "%" PRIx64 " ", (uint64_t)XXH3_64bits(*code, size_of(*code)));
    }
  }
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* The last part that a module needs. The linker would keep every kernel of a part that it is given,
 * which makes a module ten times the size. The launch part's functions are named nesti_device_VERB,
 * and it has no tasks. */
static part last_part_used(const char *ptx) {
  part last = LAUNCH;
  for (const char *line = ptx; (line = strstr(line, "\n.extern ")); line++) {
    const size_t length = 1 + strcspn(line + 1, "\n");
    const char *name = memmem(line, length, " nesti_", strlen(" nesti_"));
    if (!name || memmem(line, length, ".shared", strlen(".shared")) ||
        (starts_with(name, " nesti_device_") && !starts_with(name, " nesti_device_of_"))) {
      continue;
    }
    if (memmem(line, length, "_rank", strlen("_rank"))) {
      return RANK;
    }
    last = OPS;
  }
  return last;
}

enum {
  NVJITLINK_INPUT_PTX = 2,
  NVJITLINK_INPUT_FATBIN = 4,
  NVJITLINK_INPUT_LIBRARY = 6
};

typedef struct jitlink {
  int (*create)(void **link, uint32_t option_count, const char **options);
  int (*add_data)(void *link, int type, const void *data, size_t bytes, const char *name);
  int (*add_file)(void *link, int type, const char *path);
  int (*complete)(void *link);
  int (*log_size)(void *link, size_t *bytes);
  int (*log)(void *link, char *log);
  int (*cubin_size)(void *link, size_t *bytes);
  int (*cubin)(void *link, void *cubin);
  int (*destroy)(void **link);
} jitlink;

static const char *const names[] = {"nvJitLinkCreate",
                                    "nvJitLinkAddData",
                                    "nvJitLinkAddFile",
                                    "nvJitLinkComplete",
                                    "nvJitLinkGetErrorLogSize",
                                    "nvJitLinkGetErrorLog",
                                    "nvJitLinkGetLinkedCubinSize",
                                    "nvJitLinkGetLinkedCubin",
                                    "nvJitLinkDestroy",
                                    NULL};

static int add_all(const jitlink *api, void *link, const char *ptx, const char *device_runtime) {
  int result = api->add_data(link, NVJITLINK_INPUT_PTX, ptx, strlen(ptx) + 1, "module");
  const part last = last_part_used(ptx);
  for (part i = LAUNCH; i <= last; i++) {
    for (const fatbin *const *code = parts[i].begin; result == 0 && code < parts[i].end; code++) {
      result = api->add_data(link, NVJITLINK_INPUT_FATBIN, *code, size_of(*code), "nestrt");
    }
  }
  return result == 0 && device_runtime
             ? api->add_file(link, NVJITLINK_INPUT_LIBRARY, device_runtime)
             : result;
}

/* Copies the linker's log, and returns whether it has an error. nvJitLink can report success even
 * then. */
static bool has_logged_error(const jitlink *api, void *link, FILE *file) {
  size_t bytes = 0;
  char *log = api->log_size(link, &bytes) == 0 && bytes > 0 ? calloc(bytes + 1, 1) : NULL;
  const bool has_error = log && api->log(link, log) == 0 && strcasestr(log, "error");
  fputs(log ? log : "", file);
  free(log);
  return has_error;
}

static nest_status write_cubin(const jitlink *api, void *link, const char *path,
                               nest_error *error) {
  size_t bytes = 0;
  void *cubin = api->cubin_size(link, &bytes) == 0 ? malloc(bytes) : NULL;
  FILE *file = NULL;
  nest_status status = cubin && api->cubin(link, cubin) == 0
                           ? nesti_open_text_file(path, "wbe", &file, error)
                           : NESTI_FAIL(error, NEST_ERROR_MEMORY, "no memory for a linked module");
  if (status == NEST_OK) {
    fwrite(cubin, 1, bytes, file);
    status = nesti_close_text_file(file, path, error);
  }
  free(cubin);
  return status;
}

nest_status nesti_link_module(const nesti_compilation *compilation, const char *ptx,
                              nest_error *error) {
  char device_runtime[PATH_MAX];
  (void)snprintf(device_runtime, sizeof device_runtime, "%s/libcudadevrt.a", compilation->toolkit);
  if (compilation->has_planner_that_launches && access(device_runtime, R_OK) != 0) {
    return NESTI_FAIL(
        error, NEST_ERROR_UNSUPPORTED,
        "compiling tasks for CUDA needs '%.300s', beside NVRTC. Install the CUDA "
        "toolkit, or its package cuda-cudart-dev (for Python: pip install 'nestrt[cuda]')",
        device_runtime);
  }
  jitlink api;
  void *library = NULL;
  nest_status status =
      nesti_open_toolkit_library("nvJitLink", "libnvjitlink", names, &api, &library, error);
  if (status != NEST_OK) {
    return status;
  }
  char architecture[32];
  (void)snprintf(architecture, sizeof architecture, "-arch=sm_%d", compilation->architecture);
  const char *options[] = {architecture, "-lineinfo"};
  void *link = NULL;
  int result = api.create(&link, sizeof options / sizeof *options, options);
  if (result != 0) {
    status =
        NESTI_FAIL(error, NEST_ERROR_UNSUPPORTED,
                   "nvJitLink cannot link for this GPU, sm_%d (its error %d): install a newer one",
                   compilation->architecture, result);
  } else {
    result =
        add_all(&api, link, ptx, compilation->has_planner_that_launches ? device_runtime : NULL);
    result = result == 0 ? api.complete(link) : result;
    status = has_logged_error(&api, link, compilation->log) || result != 0
                 ? NEST_ERROR_ARGUMENT
                 : write_cubin(&api, link, compilation->workspace->output, error);
  }
  if (link) {
    api.destroy(&link);
  }
  return status;
}
