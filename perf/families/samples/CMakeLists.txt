# Each program includes its sample's source, so that what is timed is the very same tasks.
foreach(sample book norms lattice)
  add_executable(perf-sample-${sample} ${sample}.c)
  target_include_directories(perf-sample-${sample} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_options(perf-sample-${sample} PRIVATE -fopenmp)
  target_link_options(perf-sample-${sample} PRIVATE -fopenmp)
  target_link_libraries(perf-sample-${sample} PRIVATE nestrt::static m)
endforeach()
