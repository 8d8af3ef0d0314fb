set(NESTRT_MPI AUTO CACHE STRING "Build nestrt::mpi: ON, OFF, or AUTO (if MPI is found)")
if(NESTRT_MPI STREQUAL "AUTO")
  find_package(MPI QUIET COMPONENTS C)
elseif(NESTRT_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
endif()
if(NOT NESTRT_MPI OR NOT MPI_C_FOUND)
  message(STATUS "nestrt: MPI layer OFF")
  return()
endif()
message(STATUS "nestrt: MPI layer ON")

# An archive, so that it serves the shared and the static nestrt alike.
add_library(nestrt_mpi STATIC cells.c peers.c rank.c records.c runtime.c support.c)
add_library(nestrt::mpi ALIAS nestrt_mpi)
set_target_properties(nestrt_mpi PROPERTIES EXPORT_NAME mpi)
target_link_libraries(nestrt_mpi
  PUBLIC nestrt::nestrt MPI::MPI_C
  PRIVATE $<BUILD_INTERFACE:nestrt_private>)

if(NESTRT_SAMPLES)
  add_executable(sample-cluster "${PROJECT_SOURCE_DIR}/samples/cluster.c")
  target_link_libraries(sample-cluster PRIVATE nestrt::mpi)
endif()
