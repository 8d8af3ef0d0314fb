/* The part of Criterion that the tests use, for builds with a sanitizer and for the GPU report.
 * Criterion's own runner crashes under ThreadSanitizer, passes tests that leak, and needs some
 * twenty shared libraries, which do not carry over to another distribution. */
#ifndef NESTRT_TESTS_CRITERION_H
#define NESTRT_TESTS_CRITERION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A test, or without a name, what the tests of a suite share. */
typedef struct test_entry {
  const char *suite;
  const char *name;
  void (*body)(void);
  void (*init)(void);
  void (*fini)(void);
  double timeout; /* Not used: a sanitizer slows everything, and CTest has a timeout too. */
  struct test_entry *next;
} test_entry;

#ifdef __cplusplus
/* In C++ too, the fields that a test leaves out are zero. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
extern "C" {
#endif

void test_register(test_entry *entry);
void test_log(const char *file, int line, const char *what, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void test_fail(void);
__attribute__((noreturn)) void test_abort(void);
__attribute__((noreturn)) void test_skip(void);

#ifdef __cplusplus
}
#endif

#define TEST_ENTRY(id, ...)                                                                        \
  __attribute__((constructor)) static void register_##id(void) {                                   \
    static test_entry entry = {__VA_ARGS__};                                                       \
    test_register(&entry);                                                                         \
  }

#define TestSuite(id, ...) TEST_ENTRY(id, .suite = #id, __VA_ARGS__) struct test_entry

#define Test(group, id, ...)                                                                       \
  static void test_##group##_##id(void);                                                           \
  TEST_ENTRY(group##_##id, .suite = #group, .name = #id, .body = test_##group##_##id, __VA_ARGS__) \
  static void test_##group##_##id(void)

#define TEST_CHECK(otherwise, condition, ...)                                                      \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      test_log(__FILE__, __LINE__, #condition, " " __VA_ARGS__);                                   \
      otherwise();                                                                                 \
    }                                                                                              \
  } while (0)

#define cr_log_info(...) test_log(__FILE__, __LINE__, "note", __VA_ARGS__)
#define cr_skip_test(...) TEST_CHECK(test_skip, false, __VA_ARGS__)

#define cr_assert(condition, ...) TEST_CHECK(test_abort, condition, __VA_ARGS__)
#define cr_assert_fail(...) cr_assert(false, __VA_ARGS__)
#define cr_assert_not(condition, ...) cr_assert(!(condition), __VA_ARGS__)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b), __VA_ARGS__)
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b), __VA_ARGS__)
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b), __VA_ARGS__)
#define cr_assert_leq(a, b, ...) cr_assert((a) <= (b), __VA_ARGS__)
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b), __VA_ARGS__)
#define cr_assert_geq(a, b, ...) cr_assert((a) >= (b), __VA_ARGS__)
#define cr_assert_null(a, ...) cr_assert((a) == NULL, __VA_ARGS__)
#define cr_assert_not_null(a, ...) cr_assert((a) != NULL, __VA_ARGS__)
#define cr_assert_str_eq(a, b, ...) cr_assert(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_assert_arr_eq(a, b, bytes, ...) cr_assert(test_same(a, b, bytes), __VA_ARGS__)
#define cr_assert_arr_neq(a, b, bytes, ...) cr_assert(!test_same(a, b, bytes), __VA_ARGS__)

#define cr_expect(condition, ...) TEST_CHECK(test_fail, condition, __VA_ARGS__)
#define cr_expect_not(condition, ...) cr_expect(!(condition), __VA_ARGS__)
#define cr_expect_eq(a, b, ...) cr_expect((a) == (b), __VA_ARGS__)
#define cr_expect_lt(a, b, ...) cr_expect((a) < (b), __VA_ARGS__)
#define cr_expect_leq(a, b, ...) cr_expect((a) <= (b), __VA_ARGS__)
#define cr_expect_gt(a, b, ...) cr_expect((a) > (b), __VA_ARGS__)
#define cr_expect_geq(a, b, ...) cr_expect((a) >= (b), __VA_ARGS__)
#define cr_expect_null(a, ...) cr_expect((a) == NULL, __VA_ARGS__)
#define cr_expect_not_null(a, ...) cr_expect((a) != NULL, __VA_ARGS__)
#define cr_expect_str_eq(a, b, ...) cr_expect(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_expect_str_neq(a, b, ...) cr_expect(strcmp(a, b) != 0, __VA_ARGS__)
#define cr_expect_str_empty(a, ...) cr_expect_str_eq(a, "", __VA_ARGS__)
#define cr_expect_arr_eq(a, b, bytes, ...) cr_expect(test_same(a, b, bytes), __VA_ARGS__)

static inline bool test_same(const void *a, const void *b, size_t bytes) {
  return bytes == 0 || memcmp(a, b, bytes) == 0;
}

#endif
