add_subdirectory(nest-rank)

# Runs a command on CUDA in both launch modes, as the tests sample/NAME/cuda/....
function(add_cuda_sample_tests name)
  set(modes device host)
  set(seeds 1 2)
  foreach(mode seed IN ZIP_LISTS modes seeds)
    nestrt_cuda_command(on_cuda ${seed})
    add_test(NAME sample/${name}/cuda/${mode}
      COMMAND ${CMAKE_COMMAND} -E env NESTRT_LAUNCH=${mode} ${on_cuda} ${ARGN})
  endforeach()
endfunction()

# The same on every back end.
function(add_sample_tests name)
  set(on_cpu ${CMAKE_COMMAND} -E env NESTRT_BACKEND=cpu)
  add_test(NAME sample/${name}/cpu COMMAND ${on_cpu} ${ARGN})
  add_test(NAME sample/${name}/cpu/checking COMMAND ${on_cpu} NESTRT_CHECK=1 ${ARGN})
  if(NESTRT_HAS_CUDA)
    add_cuda_sample_tests(${name} ${ARGN})
  endif()
endfunction()

# Builds sample-NAME from task files. Each checks its own answer, so running it is its test.
function(add_sample name)
  add_executable(sample-${name})
  nestrt_add_tasks(sample-${name} ${ARGN})
  target_link_libraries(sample-${name} PRIVATE m)
  if(NESTRT_TESTS)
    add_sample_tests(${name} $<TARGET_FILE:sample-${name}>)
  endif()
endfunction()

if(TARGET nestrt::mpi)
  add_executable(sample-cluster cluster.c)
  target_link_libraries(sample-cluster PRIVATE nestrt::mpi)
endif()
add_sample(pipeline pipeline.c)
add_sample(hello hello.c)
add_sample(book book.c)
add_sample(norms norms.c)
add_sample(lattice lattice.c)
add_sample(eigen eigen.c)
add_sample(quicksort quicksort.c)
add_sample(quadtree quadtree.c)

add_library(matrix-market STATIC matrix_market.c)
target_include_directories(matrix-market INTERFACE .)
add_sample(bfs bfs.c)
target_link_libraries(sample-bfs PRIVATE matrix-market)

if(NESTRT_TESTS AND NESTRT_HAS_CUDA)
  set_tests_properties(sample/hello/cuda/device sample/hello/cuda/host PROPERTIES
    FAIL_REGULAR_EXPRESSION "not run")
endif()

if(NESTRT_HAS_CUDA)
  add_executable(sample-embed)
  nestrt_add_tasks(sample-embed embed.cu)
  if(NESTRT_TESTS)
    add_cuda_sample_tests(embed $<TARGET_FILE:sample-embed>)
  endif()
endif()
