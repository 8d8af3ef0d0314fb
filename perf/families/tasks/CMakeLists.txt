add_executable(perf-graph-latency graph_latency.cpp)
target_link_libraries(perf-graph-latency PRIVATE nestrt::static TBB::tbb)

set(suite "${PROJECT_SOURCE_DIR}/tests/conformance")
set(suite_tasks "${suite}/tree_tasks.c" "${suite}/odd_task.c" "${suite}/uts.c")

function(add_contestant name)
  add_executable(perf-tasks-${name} contest.c ${ARGN})
  target_include_directories(perf-tasks-${name} PRIVATE "${suite}" "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(perf-tasks-${name} PRIVATE m)
endfunction()

add_contestant(nestrt on_nestrt.c ${suite_tasks})
target_link_libraries(perf-tasks-nestrt PRIVATE nestrt::static nestrt_private)
add_contestant(tbb on_tbb.cpp)
target_link_libraries(perf-tasks-tbb PRIVATE TBB::tbb)
add_contestant(serial on_openmp.c)
target_compile_options(perf-tasks-serial PRIVATE -Wno-unknown-pragmas)
add_contestant(openmp on_openmp.c)
target_link_libraries(perf-tasks-openmp PRIVATE perf_openmp)

# CMake has one C compiler to a project, and libomp is at its best with its own.
set(with_libomp "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/perf-tasks-libomp")
add_custom_command(OUTPUT "${with_libomp}"
  COMMAND clang -O3 -fopenmp=libomp -I "${suite}" -I "${PROJECT_SOURCE_DIR}/include"
          contest.c on_openmp.c -lm ${libomp_link_options} -o "${with_libomp}"
  DEPENDS contest.c contest.h on_openmp.c "${suite}/uts.h" "${PROJECT_BINARY_DIR}/perf-peers.json"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
add_custom_target(perf-tasks-libomp DEPENDS "${with_libomp}")
