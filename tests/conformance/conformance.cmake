# nestrt_add_conformance(name [HOST_LAUNCH_BUILD] [SEEDS n...] [HOST_SEEDS n...] [TIMEOUT seconds]
#                        TESTS files... [TASKS files...])
#
# Builds the Criterion program test-NAME, and runs it on every back end: the CPU, plain and in the
# checking mode, and CUDA with device and with host launches, under each seed. Suites named cpu_* or
# cuda_* run on that back end alone. HOST_LAUNCH_BUILD makes the host launches from a second program
# that has no dynamic parallelism linked.

function(nestrt_add_test_program program)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "TESTS;TASKS")
  add_executable(${program} ${arg_TESTS})
  nestrt_add_tasks(${program} ${arg_TASKS})
  target_link_libraries(${program} PRIVATE conformance_support)
endfunction()

# A filter that matches nothing would otherwise pass.
function(nestrt_add_criterion_test name timeout environment)
  add_test(NAME ${name} COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${ARGN} --verbose --jobs 1)
  set_tests_properties(${name} PROPERTIES
    TIMEOUT ${timeout} ENVIRONMENT "${environment}" FAIL_REGULAR_EXPRESSION "Tested: 0 ")
endfunction()

# The command that runs a program on a GPU, or on the simulator with this seed.
function(nestrt_cuda_command result seed)
  set(${result} "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/on_cuda.sh" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
      ${seed} PARENT_SCOPE)
endfunction()

function(nestrt_add_conformance name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HOST_LAUNCH_BUILD" "TIMEOUT" "SEEDS;HOST_SEEDS;TESTS;TASKS")
  if(NOT arg_SEEDS)
    set(arg_SEEDS 1 2 3)
  endif()
  if(NOT arg_HOST_SEEDS)
    set(arg_HOST_SEEDS 4)
  endif()
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 600)
  endif()

  set(program test-${name})
  nestrt_add_test_program(${program} TESTS ${arg_TESTS} TASKS ${arg_TASKS})
  set(on_cpu $<TARGET_FILE:${program}> --filter "!(cuda_*)")
  nestrt_add_criterion_test(${name}/cpu ${arg_TIMEOUT} NESTRT_BACKEND=cpu ${on_cpu})
  nestrt_add_criterion_test(${name}/cpu/crowded ${arg_TIMEOUT}
    "NESTRT_BACKEND=cpu;NESTRT_TEST_THREADS=7" ${on_cpu})
  nestrt_add_criterion_test(${name}/cpu/checking ${arg_TIMEOUT}
    "NESTRT_BACKEND=cpu;NESTRT_CHECK=1;NESTRT_TEST_THREADS=3" ${on_cpu})
  if(NOT NESTRT_HAS_CUDA)
    return()
  endif()

  if(NESTRT_TESTS)
    add_dependencies(${program} nest-sim has-gpu)
  endif()
  set(host_program ${program})
  if(arg_HOST_LAUNCH_BUILD)
    set(host_program ${program}-host-launch)
    nestrt_add_test_program(${host_program} TESTS ${arg_TESTS} TASKS HOST_LAUNCH ${arg_TASKS})
  endif()
  foreach(seed IN LISTS arg_SEEDS)
    nestrt_cuda_command(on_cuda ${seed})
    nestrt_add_criterion_test(${name}/cuda/device/${seed} ${arg_TIMEOUT} NESTRT_LAUNCH=device
      ${on_cuda} $<TARGET_FILE:${program}> --filter "!(cpu_*)")
  endforeach()
  foreach(seed IN LISTS arg_HOST_SEEDS)
    nestrt_cuda_command(on_cuda ${seed})
    nestrt_add_criterion_test(${name}/cuda/host/${seed} ${arg_TIMEOUT} NESTRT_LAUNCH=host
      ${on_cuda} $<TARGET_FILE:${host_program}> --filter "!(cpu_*)")
  endforeach()
endfunction()
