/* What every public header needs. Nothing under detail/ is API. */
#ifndef NESTRT_DETAIL_API_H
#define NESTRT_DETAIL_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define NESTI_EXTERN extern "C"
#define NESTI_STATIC_ASSERT static_assert
#else
#define NESTI_EXTERN extern
#define NESTI_STATIC_ASSERT _Static_assert
#endif

/* Only the shared library exports the API. A static copy stays private to the module that links
 * it, so that two modules can each hold their own. */
#ifdef NESTI_EXPORTING
#define NESTI_API NESTI_EXTERN __attribute__((visibility("default")))
#else
#define NESTI_API NESTI_EXTERN
#endif

#define NESTI_HIDDEN __attribute__((visibility("hidden")))

/* The initialiser of a struct that begins with its size and is otherwise zero. */
#ifdef __cplusplus
template <typename Options>
constexpr Options nesti_sized() {
  Options options{};
  options.size = sizeof(Options);
  return options;
}
#define NESTI_SIZED(type) nesti_sized<type>()
#else
#define NESTI_SIZED(type)                                                                          \
  { .size = sizeof(type) }
#endif

#endif
