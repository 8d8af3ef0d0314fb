# The conformance suite as an application of an installed nestrt, for all of its architectures.
cmake_minimum_required(VERSION 3.25)
project(conformance C CXX)
find_package(nestrt REQUIRED)
get_target_property(CMAKE_CUDA_ARCHITECTURES nestrt::device_launch NESTRT_ARCHITECTURES)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
enable_testing()

set(NESTRT_HAS_CUDA ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
find_program(simulator nest-sim REQUIRED NO_CACHE)
file(CREATE_LINK "${simulator}" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/nest-sim" SYMBOLIC)

# A link that has a launcher gets all of nestrt's kernels, and nvlink then lists them.
set_property(GLOBAL PROPERTY RULE_LAUNCH_LINK env)
add_link_options($<DEVICE_LINK:-Xnvlink=-v>)
add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
add_subdirectory(../../conformance conformance)
target_include_directories(conformance_support PUBLIC
  $<TARGET_PROPERTY:nestrt::static,INTERFACE_INCLUDE_DIRECTORIES>)
