nestrt_add_conformance(trace TESTS test_trace.c TASKS tasks.c)

set(tool none)
if(NESTRT_HAS_NVTX)
  add_library(nvtx-tool MODULE nvtx_tool.c)
  target_compile_options(nvtx-tool PRIVATE "-idirafter${NESTRT_NVTX_INCLUDE_DIR}")
  add_dependencies(test-trace nvtx-tool)
  set(tool $<TARGET_FILE:nvtx-tool>)
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
function(add_trace_file_test name environment)
  add_test(NAME trace/files/${name} COMMAND Python3::Interpreter
    "${CMAKE_CURRENT_SOURCE_DIR}/check_files.py" ${tool} ${ARGN} $<TARGET_FILE:test-trace>)
  set_tests_properties(trace/files/${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endfunction()

add_trace_file_test(cpu NESTRT_BACKEND=cpu)
if(NESTRT_HAS_CUDA)
  nestrt_cuda_command(on_cuda 3)
  add_trace_file_test(cuda/device NESTRT_LAUNCH=device ${on_cuda})
  add_trace_file_test(cuda/host NESTRT_LAUNCH=host ${on_cuda})
endif()

set(NESTRT_NSYS "" CACHE FILEPATH "Nsight Systems' nsys, to test the NVTX ranges with it")
if(NESTRT_NSYS AND NESTRT_SAMPLES)
  add_test(NAME trace/nsys
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/nsys.sh" "${NESTRT_NSYS}" $<TARGET_FILE:sample-pipeline>)
  set_tests_properties(trace/nsys PROPERTIES TIMEOUT 300 ENVIRONMENT NESTRT_BACKEND=cpu)
endif()
