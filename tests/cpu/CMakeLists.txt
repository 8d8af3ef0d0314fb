# Two made-up cgroup hierarchies. In the second version's, the parent has the tighter quota.
set(cgroups "${CMAKE_CURRENT_BINARY_DIR}/cgroups")
file(WRITE "${cgroups}/member-v2" "0::/outer/inner\n")
file(WRITE "${cgroups}/outer/cpu.max" "250000 100000\n")
file(WRITE "${cgroups}/outer/memory.max" "max\n")
file(WRITE "${cgroups}/outer/inner/cpu.max" "max 100000\n")
file(WRITE "${cgroups}/outer/inner/memory.max" "1073741824\n")
file(WRITE "${cgroups}/member-v1" "7:pids:/job\n3:cpu,cpuacct:/job\n")
file(WRITE "${cgroups}/cpu,cpuacct/cpu.cfs_quota_us" "-1\n")
file(WRITE "${cgroups}/cpu,cpuacct/cpu.cfs_period_us" "100000\n")
file(WRITE "${cgroups}/cpu,cpuacct/job/cpu.cfs_quota_us" "250000\n")
file(WRITE "${cgroups}/cpu,cpuacct/job/cpu.cfs_period_us" "50000\n")

# The suite's tasks, through the C compiler even where there is a CUDA toolkit.
add_library(conformance_tasks_in_c STATIC
  ../conformance/limit_tasks.c
  ../conformance/odd_task.c
  ../conformance/team_tasks.c
  ../conformance/tree_tasks.c
  ../conformance/uts.c)
target_link_libraries(conformance_tasks_in_c PUBLIC conformance_support nestrt::static nestrt_private)

add_executable(test-cpu test_checking.c test_fan.c test_idle_memory.c test_joins.c test_order.c
  test_released_scratch.c test_scheduler.c test_system.c test_task_for.c
  ../conformance/test_teams.c)
target_compile_definitions(test-cpu PRIVATE CGROUPS="${cgroups}")
target_link_libraries(test-cpu PRIVATE conformance_tasks_in_c)
nestrt_add_criterion_test(cpu 300 NESTRT_BACKEND=cpu $<TARGET_FILE:test-cpu>)

# test_fan.c plants a failure in a run.
target_link_options(test-cpu PRIVATE LINKER:--wrap=nesti_cpu_start)

if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  set(report_vectors -fopt-info-loop-optimized)
else()
  set(report_vectors -Rpass=loop-vectorize)
endif()
add_test(NAME cpu/vectorised
  COMMAND ${CMAKE_C_COMPILER} -O3 -I "${PROJECT_SOURCE_DIR}/include" -o /dev/null
          ${report_vectors} -S "${CMAKE_CURRENT_SOURCE_DIR}/vectorised.c")
set_tests_properties(cpu/vectorised PROPERTIES
  PASS_REGULAR_EXPRESSION "loop vectorized|vectorized loop" FAIL_REGULAR_EXPRESSION "error")
# For clang-tidy, which needs a command for every file.
target_sources(conformance_tasks_in_c PRIVATE vectorised.c)
