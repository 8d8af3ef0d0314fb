cmake_minimum_required(VERSION 3.25)
project(installed C)
find_package(nestrt 0.1 REQUIRED)

# Linking the shared library as well is needless, and must be harmless.
add_executable(own-tasks ../squares_main.c)
target_link_libraries(own-tasks nestrt::nestrt)
nestrt_add_tasks(own-tasks ../squares.c)
add_library(wrong-type MODULE EXCLUDE_FROM_ALL)
nestrt_add_tasks(wrong-type ../wrong_type.c)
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
endif()
