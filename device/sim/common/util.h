/* common/ is what every other folder of the simulator uses: containers, settings, counts and
 * findings. Read this file first. "The stand-in" is the libcudart that nest-sim has programs load
 * in place of NVIDIA's: all of the simulator but launcher/. */
#ifndef NEST_SIM_UTIL_H
#define NEST_SIM_UTIL_H

#include "common/ledger.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

static inline u64 smaller(u64 a, u64 b) {
  return a < b ? a : b;
}
static inline u64 larger(u64 a, u64 b) {
  return a > b ? a : b;
}
static inline u64 round_up(u64 value, u64 unit) {
  return (value + unit - 1) / unit * unit;
}
static inline u64 low_bits(unsigned count) {
  return count >= 64 ? ~0ULL : (1ULL << count) - 1;
}
static inline i64 sign_extend(u64 value, unsigned bits) {
  return (i64)(value << (64 - bits)) >> (64 - bits);
}

/* These end the process when the machine is out of memory. */
__attribute__((returns_nonnull)) void *zeroed(size_t bytes);
__attribute__((returns_nonnull)) void *resized(void *memory, size_t bytes);
/* Zeroed memory that costs nothing until it is touched. */
__attribute__((returns_nonnull)) void *sparse_new(size_t bytes);
void sparse_free(void *memory, size_t bytes);

#define VECTOR(T)                                                                                  \
  struct {                                                                                         \
    T *items;                                                                                      \
    size_t count;                                                                                  \
    size_t capacity;                                                                               \
  }
__attribute__((returns_nonnull)) void *vector_reserve(void *items, size_t count, size_t *capacity,
                                                      size_t item_bytes);
#define PUSH(vector, ...)                                                                          \
  ((vector).items = vector_reserve((vector).items, (vector).count, &(vector).capacity,             \
                                   sizeof(__typeof__(*(vector).items))),                           \
   (vector).items[(vector).count] = (__VA_ARGS__), (void)(vector).count++)

/* A view of a string: it does not own the characters, and they need not end in a NUL. */
typedef struct Text {
  const char *start;
  size_t length;
} Text;

#define TEXT_ARGS(text) (int)(text).length, (text).start /* for "%.*s" */

static inline Text text_of(const char *string) {
  return (Text){string, strlen(string)};
}
static inline bool text_equal(Text a, Text b) {
  return a.length == b.length && (b.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}
static inline bool text_is(Text text, const char *string) {
  return text_equal(text, text_of(string));
}
char *text_copy(Text text);
u64 hash_of(Text text, u64 number);

/* A hash table from a text and a number, either of which may be empty, to a non-zero word. */
typedef struct MapEntry {
  Text text;
  u64 number;
  uintptr_t value;
} MapEntry;

typedef struct Map {
  MapEntry *entries;
  size_t count;
  size_t capacity;
} Map;

#define NO_TEXT ((Text){NULL, 0})
uintptr_t map_get(const Map *map, Text text, u64 number); /* 0 if absent */
void map_put(Map *map, Text text, u64 number, uintptr_t value);
uintptr_t map_increment(Map *map, u64 number); /* gives the new value */

extern Settings settings;
void ledger_open(void);
void count_add(Counter counter, u64 amount);
void raise_to(_Atomic uint64_t *maximum, u64 value); /* an atomic maximum */
void count_maximum(Counter counter, u64 value);
KernelRecord *kernel_record(const char *name);
/* For the profiled region. Findings and injected failures are always counted. */
void counts_restart(void);
void counts_leave_out_host(void); /* its waits, from now on */
void counts_stop(void);
bool is_counting(void);

/* For the --fail options: increments `seen`, and returns true if it has reached `chosen`. */
bool inject_failure(u64 *seen, u64 chosen);

u64 random_below(u64 limit); /* repeats in every run with the same seed */
u64 now_ns(void);

/* A finding is a fault of the simulated program. finding_begin prints its headline, the caller may
 * print details to stderr, and finding_end exits with FINDING_STATUS. */
PRINTF_LIKE(2) void finding_begin(const char *kind, const char *format, ...);
_Noreturn void finding_end(void);
#define FINDING(...) (finding_begin(__VA_ARGS__), finding_end())

#endif
