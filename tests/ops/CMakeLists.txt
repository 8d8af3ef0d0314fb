set(tasks scope_tasks.c user_tasks.c)
set(tests batch.c cases.c values.c test_known_faults.c test_refusals.c test_sweeps.c test_tasks.c)
add_library(ops_tests OBJECT ${tests})
target_compile_definitions(ops_tests PRIVATE _GNU_SOURCE)
target_link_libraries(ops_tests PRIVATE conformance_support)
nestrt_add_conformance(ops TESTS $<TARGET_OBJECTS:ops_tests> TASKS ${tasks})

# The sorts that older processors get.
add_executable(test-ops-older $<TARGET_OBJECTS:ops_tests> ${tasks} older_isa.c)
target_link_libraries(test-ops-older PRIVATE conformance_support nestrt_private nestrt::static)
target_link_options(test-ops-older PRIVATE LINKER:--wrap=nesti_best_isa)
foreach(isa 0 1)
  nestrt_add_criterion_test(ops/cpu/isa/${isa} 600 "NESTRT_BACKEND=cpu;NESTRT_TEST_ISA=${isa}"
    $<TARGET_FILE:test-ops-older> --filter "*sweeps/*sort*")
endforeach()

if(NESTRT_HAS_CUDA)
  add_test(NAME ops/cuda/launches COMMAND "${CMAKE_COMMAND}" -DSIMULATOR=$<TARGET_FILE:nest-sim>
    -DPROGRAM=$<TARGET_FILE:test-ops> "-DSTATS=${CMAKE_CURRENT_BINARY_DIR}/stats.json"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/count_launches.cmake")
  set_tests_properties(ops/cuda/launches PROPERTIES TIMEOUT 600)
endif()

set(compile_c "${CMAKE_C_COMPILER}" -std=c11)
set(compile_c++ "${CMAKE_CXX_COMPILER}" -std=c++17 -x c++)
foreach(language c c++)
  foreach(mismatch RANGE 6)
    set(test ops/types/${language}/${mismatch})
    add_test(NAME ${test} COMMAND ${compile_${language}} -fsyntax-only -DMISMATCH=${mismatch}
      "-I${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/mismatch.c")
    set_tests_properties(${test} PROPERTIES TIMEOUT 60)
    if(mismatch GREATER 0)
      set_tests_properties(${test} PROPERTIES
        PASS_REGULAR_EXPRESSION "error: (static.assert|cannot convert|incompatible pointer)")
    endif()
  endforeach()
endforeach()
