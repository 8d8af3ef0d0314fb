nestrt_add_conformance(graph HOST_SEEDS 4 5
  TESTS fixture.c test_build.c test_run.c test_scale.c
  TASKS tasks.c)

# test_scale.c counts the library's allocations.
foreach(function malloc calloc realloc aligned_alloc)
  target_link_options(test-graph PRIVATE "$<HOST_LINK:LINKER:--wrap=${function}>")
endforeach()
