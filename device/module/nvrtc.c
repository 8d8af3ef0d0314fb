#include "module/compiler.h"

#include "core/error.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
  NVRTC_ERROR_INVALID_OPTION = 5,
  NVRTC_ERROR_COMPILATION = 6
};

typedef struct nvrtc {
  int (*create)(void **program, const char *text, const char *name, int header_count,
                const char *const *headers, const char *const *header_names);
  int (*compile)(void *program, int option_count, const char *const *options);
  int (*log_size)(void *program, size_t *bytes);
  int (*log)(void *program, char *log);
  int (*ptx_size)(void *program, size_t *bytes);
  int (*ptx)(void *program, char *ptx);
  int (*destroy)(void **program);
  const char *(*explain)(int result);
  int (*version)(int *major, int *minor);
} nvrtc;

static const char *const names[] = {"nvrtcCreateProgram",     "nvrtcCompileProgram",
                                    "nvrtcGetProgramLogSize", "nvrtcGetProgramLog",
                                    "nvrtcGetPTXSize",        "nvrtcGetPTX",
                                    "nvrtcDestroyProgram",    "nvrtcGetErrorString",
                                    "nvrtcVersion",           NULL};

static char *fetch(void *program, int (*size)(void *, size_t *), int (*get)(void *, char *)) {
  size_t bytes = 0;
  char *text = size(program, &bytes) == 0 ? calloc(bytes + 1, 1) : NULL;
  if (text && get(program, text) != 0) {
    free(text);
    return NULL;
  }
  return text;
}

/* NVRTC opens this part of itself by name, and has no run path that would lead the loader to it.
 * If it is not in `folder`, NVRTC may still find it, and reports it if not. */
static void open_builtins(const nvrtc *api, const char *folder) {
  int major = 0;
  int minor = 0;
  char path[PATH_MAX + 64];
  if (api->version(&major, &minor) == 0) {
    (void)snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);
    (void)dlopen(path, RTLD_NOW | RTLD_LOCAL);
  }
}

static int compile(const nvrtc *api, void *program, const nesti_compilation *compilation) {
  char architecture[32];
  char own_headers[PATH_MAX];
  char standard_headers[PATH_MAX];
  const char *folder = compilation->workspace->folder;
  (void)snprintf(architecture, sizeof architecture, "-arch=compute_%d", compilation->architecture);
  (void)snprintf(own_headers, sizeof own_headers, "-I%s", folder);
  (void)snprintf(standard_headers, sizeof standard_headers, "-I%s/nvrtc", folder);
  /* C++20 allows a lambda within sizeof and decltype, where the headers may put one. */
  const char *options[] = {architecture,
                           own_headers,
                           standard_headers,
                           "-std=c++20",
                           "-rdc=true",
                           "-default-device",
                           "-lineinfo",
                           "-fmad=false",
                           compilation->has_planner_that_launches ? "-UNESTI_HOST_LAUNCH"
                                                                  : "-DNESTI_HOST_LAUNCH"};
  return api->compile(program, sizeof options / sizeof *options, options);
}

nest_status nesti_compile_to_ptx(nesti_compilation *compilation, char **ptx, nest_error *error) {
  nvrtc api;
  void *library = NULL;
  const nest_status status =
      nesti_open_toolkit_library("nvrtc", "cuda-nvrtc", names, &api, &library, error);
  if (status != NEST_OK) {
    return status;
  }
  char origin[PATH_MAX] = "";
  (void)dlinfo(library, RTLD_DI_ORIGIN, origin);
  (void)snprintf(compilation->toolkit, sizeof compilation->toolkit, "%.*s", NESTI_FOLDER_BYTES - 1,
                 origin);
  open_builtins(&api, origin);

  void *program = NULL;
  int result = api.create(&program, "#include <cuda_module.h>", "module", 0, NULL, NULL);
  if (result == 0) {
    result = compile(&api, program, compilation);
    char *log = fetch(program, api.log_size, api.log);
    fputs(log ? log : "", compilation->log);
    free(log);
    *ptx = result == 0 ? fetch(program, api.ptx_size, api.ptx) : NULL;
    api.destroy(&program);
  }
  switch (result) {
  case 0:
    return *ptx ? NEST_OK : NESTI_FAIL(error, NEST_ERROR_MEMORY, "no memory for a module's PTX");
  case NVRTC_ERROR_COMPILATION:
    return NEST_ERROR_ARGUMENT;
  case NVRTC_ERROR_INVALID_OPTION:
    return NESTI_FAIL(error, NEST_ERROR_UNSUPPORTED,
                      "the NVRTC in '%.300s' does not know this GPU, sm_%d: install a newer one",
                      compilation->toolkit, compilation->architecture);
  default:
    return NESTI_FAIL(error, NEST_ERROR_UNSUPPORTED, "NVRTC failed: %s", api.explain(result));
  }
}
