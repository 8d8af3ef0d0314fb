# All but main(), so that tests and fuzzers can link it. Only answer.c, lists.c and units.c call the library.
add_library(nest-rank-reader STATIC
  answer.c job.c lists.c output.c units.c
  base/arena.c base/doubt.c base/input.c base/parallel.c base/report.c base/text.c base/unicode.c
  values/date.c values/labels.c values/missing.c values/natural.c values/notation.c values/number.c
  values/plain.c values/real.cpp
  options/condition.c options/options.c
  records/encoding.c records/record.c
  table/layout.c table/margins.c table/names.c table/profile.c table/sums.c table/table.c
  table/totals.c
  columns/operand.c columns/source.c columns/typing.c columns/typing_dates.c columns/typing_marks.c
  columns/typing_numbers.c columns/typing_text.c)
target_include_directories(nest-rank-reader
  PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}"
         "$<TARGET_PROPERTY:nestrt::nestrt,INTERFACE_INCLUDE_DIRECTORIES>")
target_include_directories(nest-rank-reader SYSTEM
  PRIVATE "${NESTRT_FAST_FLOAT_INCLUDE}" "${NESTRT_UTF8PROC_INCLUDE}")
target_compile_definitions(nest-rank-reader PRIVATE _GNU_SOURCE)
target_link_libraries(nest-rank-reader PRIVATE "${NESTRT_UTF8PROC_LIBRARY}" Threads::Threads m)

add_executable(nest-rank main.c)
target_link_libraries(nest-rank PRIVATE nest-rank-reader nestrt::nestrt)

# Relative to the program, so that an installation can be moved.
file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(nest-rank PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}")
install(TARGETS nest-rank)
