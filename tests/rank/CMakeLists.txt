# Tables, and the reference that ranks them. They use the public API alone.
add_library(rank_reference STATIC exact.c reference.c scenario.c table.c)
target_include_directories(rank_reference PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(rank_reference PUBLIC m)

nestrt_add_conformance(rank SEEDS 1 HOST_SEEDS 2
  TESTS test_cases.c test_filters.c test_misuse.c test_ordered.c test_properties.c
        test_sizes.c)
target_link_libraries(test-rank PRIVATE rank_reference)

nestrt_add_conformance(rank-operator TESTS test_operator.c TASKS operator_tasks.c)
target_link_libraries(test-rank-operator PRIVATE rank_reference)

add_executable(test-rank-batches directed.c test_batches.c)
target_link_libraries(test-rank-batches PRIVATE
  PkgConfig::CRITERION rank_reference nestrt_private nestrt::static)
target_link_options(test-rank-batches PRIVATE LINKER:--wrap=nesti_stage_start
  LINKER:--wrap=nesti_rank_on_device LINKER:--wrap=nesti_is_placed_on_cuda)
nestrt_add_criterion_test(rank/batches 600 "" $<TARGET_FILE:test-rank-batches>)

# The CPU's methods, through the private entry point, with faults put into the core's services.
add_executable(test-rank-methods
  directed.c test_cutoff.c test_encoding.c test_faults.c test_methods.c test_word_sort.c)
target_link_libraries(test-rank-methods PRIVATE
  PkgConfig::CRITERION rank_reference nestrt_private nestrt::static)
target_link_options(test-rank-methods PRIVATE
  LINKER:--wrap=nesti_host_allocate LINKER:--wrap=nesti_job_for LINKER:--wrap=nesti_find_tie_ranges)
nestrt_add_criterion_test(rank/methods 900 "" $<TARGET_FILE:test-rank-methods>)
