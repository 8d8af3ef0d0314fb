# Each program includes its sample's source, so that what is timed is the very same tasks.
foreach(file align.cpp book.c eigen.c jacobi.cpp knapsack.cpp lattice.c mandelbrot.cpp norms.c)
  get_filename_component(sample ${file} NAME_WE)
  add_executable(perf-sample-${sample} ${file})
  target_include_directories(perf-sample-${sample} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(perf-sample-${sample} PRIVATE nestrt::static TBB::tbb perf_openmp m)
endforeach()
