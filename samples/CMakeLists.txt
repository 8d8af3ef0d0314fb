add_subdirectory(nest-rank)

# Builds sample-NAME from task files. Each checks its own answer, so running it is its test.
function(add_sample name)
  add_executable(sample-${name})
  nestrt_add_tasks(sample-${name} ${ARGN})
  if(NOT NESTRT_TESTS)
    return()
  endif()
  set(program $<TARGET_FILE:sample-${name}>)
  add_test(NAME sample/${name}/cpu COMMAND ${CMAKE_COMMAND} -E env NESTRT_BACKEND=cpu ${program})
  add_test(NAME sample/${name}/cpu/checking
    COMMAND ${CMAKE_COMMAND} -E env NESTRT_BACKEND=cpu NESTRT_CHECK=1 ${program})
  if(NESTRT_HAS_CUDA)
    nestrt_cuda_command(on_cuda 1)
    add_test(NAME sample/${name}/cuda/device COMMAND ${on_cuda} ${program})
    nestrt_cuda_command(on_cuda 2)
    add_test(NAME sample/${name}/cuda/host
      COMMAND ${CMAKE_COMMAND} -E env NESTRT_LAUNCH=host ${on_cuda} ${program})
  endif()
endfunction()

if(TARGET nestrt::mpi)
  add_executable(sample-cluster cluster.c)
  target_link_libraries(sample-cluster PRIVATE nestrt::mpi)
endif()
add_sample(pipeline pipeline.c)
