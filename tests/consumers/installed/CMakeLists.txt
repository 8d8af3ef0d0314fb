cmake_minimum_required(VERSION 3.25)
project(installed C)
find_package(nestrt 0.2 REQUIRED)

# Linking the shared library as well is needless, and must be harmless.
add_executable(own-tasks ../squares_main.c)
target_link_libraries(own-tasks nestrt::nestrt)
nestrt_add_tasks(own-tasks ../squares.c)
add_library(wrong-type MODULE EXCLUDE_FROM_ALL)
nestrt_add_tasks(wrong-type ../wrong_type.c)

# Flags from every place that a C file gets them, some set after the call.
add_executable(flags)
nestrt_add_tasks(flags ../flags.c)
add_library(for-c INTERFACE)
target_compile_definitions(for-c INTERFACE $<$<COMPILE_LANGUAGE:C>:FROM_LIBRARY=20>)
target_link_libraries(flags PRIVATE for-c)
target_compile_options(flags PRIVATE "$<$<COMPILE_LANGUAGE:C>:SHELL:-D FROM_TARGET=300>")
set_source_files_properties(../flags.c PROPERTIES
  COMPILE_DEFINITIONS [[FROM_FILE=4000;TEXT="a b,c"]] COMPILE_OPTIONS -UNDEBUG)
if(ONLY_OWN_TASKS)
  return()
endif()

enable_language(CXX)
add_executable(rank-cpp ../rank.cpp)
target_link_libraries(rank-cpp PRIVATE nestrt::nestrt)

add_library(squares SHARED)
nestrt_add_tasks(squares HOST_LAUNCH ../squares.c)
add_executable(tasks-in-library ../squares_main.c)
target_link_libraries(tasks-in-library PRIVATE squares nestrt::nestrt)

if(CMAKE_CUDA_COMPILER)
  add_executable(application)
  nestrt_add_tasks(application ../application.cu)

  # Three device links in one process. Two have a task file in common, and two the device runtime.
  add_library(squares-again SHARED)
  nestrt_add_tasks(squares-again ../squares.c)
  target_compile_definitions(squares-again PRIVATE print_squares=print_squares_again)
  add_library(own-launches SHARED ../own_launches.cu)
  set_target_properties(own-launches PROPERTIES
    CUDA_SEPARABLE_COMPILATION ON CUDA_RUNTIME_LIBRARY Shared)
  add_executable(modules ../modules.c)
  target_link_libraries(modules PRIVATE own-launches squares squares-again nestrt::nestrt)
  target_link_libraries(application PRIVATE own-launches squares-again)
  target_link_options(application PRIVATE $<HOST_LINK:LINKER:--no-as-needed>)

  foreach(name host-call constexpr-call device-variable long-double)
    string(MAKE_C_IDENTIFIER ${name} macro)
    add_library(${name} MODULE EXCLUDE_FROM_ALL)
    nestrt_add_tasks(${name} ../refused.cu)
    target_compile_definitions(${name} PRIVATE TRY_${macro})
  endforeach()
  set_source_files_properties(../refused.cu PROPERTIES COMPILE_OPTIONS -lineinfo)
endif()
