#include "module/compiler.h"

#include "core/error.h"

#include <dlfcn.h>
#include <string.h>

nest_status nesti_open_toolkit_library(const char *name, const char *package,
                                       const char *const *names, void *functions, void **library,
                                       nest_error *error) {
  const int major = CUDART_VERSION / 1000;
  char file[64];
  (void)snprintf(file, sizeof file, "lib%s.so.%d", name, major);
  *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  void *address = *library;
  for (size_t i = 0; address && names[i]; i++) {
    address = dlsym(*library, names[i]);
    memcpy((char *)functions + i * sizeof address, &address, sizeof address);
  }
  if (!address) {
    return NESTI_FAIL(error, NEST_ERROR_UNSUPPORTED,
                      "compiling tasks for CUDA needs %s (%.150s). Install the CUDA %d toolkit, or "
                      "its package %s, with its folder in LD_LIBRARY_PATH (for Python: pip install "
                      "'nestrt[cuda]'); or set NESTRT_BACKEND=cpu",
                      file, dlerror(), major, package);
  }
  return NEST_OK;
}
