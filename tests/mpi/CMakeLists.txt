if(NOT TARGET nestrt::mpi)
  message(STATUS "nestrt: without the MPI layer, its tests are left out")
  return()
endif()

add_executable(test-mpi answers.c errors.c main.c sizes.c
  ../rank/reference.c ../rank/scenario.c ../rank/table.c)
target_include_directories(test-mpi PRIVATE ..)
target_link_libraries(test-mpi PRIVATE nestrt::mpi nestrt_private m)

function(add_mpi_test name backend processes)
  add_test(NAME mpi/${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/mpirun.sh" "${MPIEXEC_EXECUTABLE}" ${processes} ${ARGN})
  set_tests_properties(mpi/${name} PROPERTIES
    TIMEOUT 600 PROCESSORS ${processes} ENVIRONMENT NESTRT_BACKEND=${backend})
endfunction()

foreach(processes 1 2 4)
  add_mpi_test(${processes}-processes cpu ${processes} $<TARGET_FILE:test-mpi> 240)
endforeach()
if(TARGET sample-cluster)
  add_mpi_test(sample cpu 3 $<TARGET_FILE:sample-cluster>)
endif()
