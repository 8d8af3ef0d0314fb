/* The shared library's CUDA back end: one of two plug-ins in the folder `nestrt` beside it. */
#include "core/error.h"
#include "core/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef nest_status (*plugin_entry)(nest_runtime *, nesti_backend **, nest_error *);

static bool has_gpu_driver(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return driver && dlclose(driver) == 0;
}

static nest_status create_from(const char *mode, nest_runtime *runtime, nesti_backend **backend,
                               nest_error *error) {
  /* Unlike dladdr's name, the origin still holds after the program changes directory. */
  Dl_info self;
  void *map = NULL;
  char folder[PATH_MAX];
  if (!dladdr1(&NESTI_LINK, &self, &map, RTLD_DL_LINKMAP) || dlinfo(map, RTLD_DI_ORIGIN, folder)) {
    return NESTI_FAIL(error, NEST_ERROR_UNSUPPORTED,
                      "CUDA is not usable: libnestrt cannot find its own folder");
  }
  char path[PATH_MAX + 64];
  (void)snprintf(path, sizeof path, "%s/nestrt/cuda-%s-launch-%s.so", folder, mode,
                 NESTI_VERSION_TEXT);
  /* The plug-in is never unloaded: CUDA's own threads and exit handlers may refer to it. */
  void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void *symbol = plugin ? dlsym(plugin, "nesti_plugin_create") : NULL;
  if (!symbol) {
    /* A plug-in that is there fails like this when the machine lacks its version of libcudart. */
    const bool is_there = access(path, F_OK) == 0;
    const char *advice =
        is_there ? "Install the CUDA runtime, with its folder in LD_LIBRARY_PATH (for Python: pip "
                   "install 'nestrt[cuda]')"
                 : "It is built only where there is a CUDA toolkit";
    const nest_status status =
        NESTI_FAIL(error, NEST_ERROR_UNSUPPORTED,
                   "CUDA is not usable: its plug-in did not load (%.300s). %s", dlerror(), advice);
    runtime->has_found_gpu |= is_there && has_gpu_driver();
    return status;
  }
  plugin_entry create = NULL;
  memcpy(&create, &symbol, sizeof create);
  const nest_status status = create(runtime, backend, error);
  dlclose(plugin);
  return status;
}

/* By default, tries device launches first, and then host launches. */
nest_status nesti_cuda_create(nest_runtime *runtime, nesti_backend **backend, nest_error *error) {
  const nest_options asked = runtime->options;
  if (asked.launch_mode == NEST_LAUNCH_DEVICE) {
    return create_from("device", runtime, backend, error);
  }
  if (asked.launch_mode == NEST_LAUNCH_DEFAULT &&
      create_from("device", runtime, backend, NULL) == NEST_OK) {
    return NEST_OK;
  }
  runtime->options = asked;
  return create_from("host", runtime, backend, error);
}
