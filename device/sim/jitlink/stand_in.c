/* The libnvJitLink that programs load under nest-sim. NVIDIA's does the link, so its errors and its
 * register counts are real; this adds the link's PTX to the result. */
#include "common/cubin_inputs.h"
#include "common/ledger.h"

#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  NVJITLINK_ERROR_NULL_INPUT = 10,
  NVJITLINK_INPUT_PTX = 2,
  NVJITLINK_INPUT_FATBIN = 4
};

typedef struct Link {
  void *real;
  FILE *stream; /* It appends to `inputs`. */
  char *inputs;
  size_t input_bytes;
} Link;

/* Asking for it by name would give this stand-in, so NVIDIA's is taken from beside NVRTC. */
static void *open_real_library(void) {
  char folder[PATH_MAX];
  void *nvrtc = dlopen("libnvrtc" LIBRARY_SUFFIX, RTLD_NOW | RTLD_LOCAL);
  if (!nvrtc || dlinfo(nvrtc, RTLD_DI_ORIGIN, folder) != 0) {
    return NULL;
  }
  char path[PATH_MAX + 32];
  snprintf(path, sizeof path, "%s/libnvJitLink" LIBRARY_SUFFIX, folder);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void *real_function(const char *name) {
  void *library = open_real_library();
  void *function = library ? dlsym(library, name) : NULL;
  if (!function) {
    errx(FINDING_STATUS, "nest-sim needs NVIDIA's nvJitLink, in the folder of NVRTC: %s",
         dlerror());
  }
  return function;
}

#define REAL(name) ((__typeof__(name) *)real_function(#name))

/* NVIDIA's header turns each call into one of __NAME_MAJOR_MINOR. */
// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations.
#define DEFINE(name, ...)                                                                          \
  __attribute__((visibility("default"))) int name(__VA_ARGS__);                                    \
  __attribute__((visibility("default"), alias(#name))) int name##_versioned(__VA_ARGS__) __asm__(  \
      "__" #name VERSION_SUFFIX);                                                                  \
  int name(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

static size_t padded(size_t bytes) {
  return (bytes + 7) / 8 * 8;
}

DEFINE(nvJitLinkCreate, void **handle, uint32_t option_count, const char **options) {
  Link *link = calloc(1, sizeof *link);
  if (!link || !(link->stream = open_memstream(&link->inputs, &link->input_bytes))) {
    errx(FINDING_STATUS, "nest-sim is out of memory");
  }
  *handle = link;
  return REAL(nvJitLinkCreate)(&link->real, option_count, options);
}

DEFINE(nvJitLinkDestroy, void **handle) {
  Link *link = *handle;
  if (!link) {
    return NVJITLINK_ERROR_NULL_INPUT;
  }
  const int result = REAL(nvJitLinkDestroy)(&link->real);
  fclose(link->stream);
  free(link->inputs);
  free(link);
  *handle = NULL;
  return result;
}

DEFINE(nvJitLinkAddData, Link *link, int type, const void *data, size_t bytes, const char *name) {
  if (type == NVJITLINK_INPUT_PTX || type == NVJITLINK_INPUT_FATBIN) {
    static const char zeros[8];
    const InputHeader header = {type == NVJITLINK_INPUT_PTX ? PTX_INPUT : FATBIN_INPUT,
                                padded(bytes + 1)};
    fwrite(&header, sizeof header, 1, link->stream);
    fwrite(data, 1, bytes, link->stream);
    fwrite(zeros, 1, header.bytes - bytes, link->stream);
    fflush(link->stream);
  }
  return REAL(nvJitLinkAddData)(link->real, type, data, bytes, name);
}

DEFINE(nvJitLinkGetLinkedCubinSize, Link *link, size_t *bytes) {
  const int result = REAL(nvJitLinkGetLinkedCubinSize)(link->real, bytes);
  if (result == 0) {
    *bytes = padded(*bytes) + link->input_bytes + sizeof(InputHeader);
  }
  return result;
}

DEFINE(nvJitLinkGetLinkedCubin, Link *link, char *cubin) {
  size_t bytes = 0;
  int result = REAL(nvJitLinkGetLinkedCubinSize)(link->real, &bytes);
  result = result ? result : REAL(nvJitLinkGetLinkedCubin)(link->real, cubin);
  if (result == 0) {
    const uint32_t offset = (uint32_t)padded(bytes);
    memcpy(cubin + INPUTS_OFFSET_AT, &offset, sizeof offset);
    memset(cubin + bytes, 0, offset - bytes + link->input_bytes + sizeof(InputHeader));
    if (link->input_bytes > 0) {
      memcpy(cubin + offset, link->inputs, link->input_bytes);
    }
  }
  return result;
}

/* A file's code is linked and not simulated, which suits CUDA's device runtime. */
DEFINE(nvJitLinkAddFile, Link *link, int type, const char *path) {
  return REAL(nvJitLinkAddFile)(link->real, type, path);
}

DEFINE(nvJitLinkComplete, Link *link) {
  return REAL(nvJitLinkComplete)(link->real);
}

#define FORWARD(name, type)                                                                        \
  DEFINE(name, Link *link, type result) {                                                          \
    return REAL(name)(link->real, result);                                                         \
  }
FORWARD(nvJitLinkGetErrorLogSize, size_t *)
FORWARD(nvJitLinkGetErrorLog, char *)
FORWARD(nvJitLinkGetInfoLogSize, size_t *)
FORWARD(nvJitLinkGetInfoLog, char *)

DEFINE(nvJitLinkVersion, unsigned *major, unsigned *minor) {
  return REAL(nvJitLinkVersion)(major, minor);
}
