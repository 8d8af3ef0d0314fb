option(NESTRT_FUZZ "Link the fuzz targets with libFuzzer, as tests/fuzz/run.sh does" OFF)

# Makes fuzz-NAME of NAME.c. Without libFuzzer it is a test that replays the files in seeds/NAME.
function(add_fuzz_target name)
  add_executable(fuzz-${name} ${name}.c)
  target_link_libraries(fuzz-${name} PRIVATE ${ARGN})
  if(NESTRT_FUZZ)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz-${name} PRIVATE replay.c)
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
    add_test(NAME fuzz/${name} COMMAND fuzz-${name} ${seeds})
    set_tests_properties(fuzz/${name} PROPERTIES TIMEOUT 60)
  endif()
endfunction()

add_library(fuzz-reading STATIC reading.c)
target_link_libraries(fuzz-reading PUBLIC nest-rank-reader)

add_fuzz_target(csv fuzz-reading)
add_fuzz_target(filter fuzz-reading)
add_fuzz_target(matrix_market matrix-market)
