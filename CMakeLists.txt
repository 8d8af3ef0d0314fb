cmake_minimum_required(VERSION 3.25)
project(nestrt VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Nested, irregular parallel work on CUDA and on the CPU")

set(NESTRT_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO (if a toolkit is found)")
option(NESTRT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NESTRT_SAMPLES "Build nest-rank and the samples" ${PROJECT_IS_TOP_LEVEL})
option(NESTRT_PERF "Define the targets that the benchmarks need" OFF)
option(NESTRT_WERROR "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(runtime/cmake/toolchain.cmake)

if(NESTRT_TESTS)
  enable_testing()
endif()

add_subdirectory(runtime)
add_subdirectory(tests/gpusim)
if(NESTRT_SAMPLES)
  add_subdirectory(samples/nest-rank)
  if(NESTRT_TESTS)
    add_subdirectory(tests/nest-rank)
    add_subdirectory(tests/fuzz)
  endif()
endif()
if(NESTRT_PERF)
  add_subdirectory(perf)
endif()
