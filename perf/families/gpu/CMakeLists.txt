if(NOT NESTRT_HAS_CUDA)
  add_custom_target(perf_gpu)
  return()
endif()

add_executable(perf_gpu_rank baselines.cu main.cu)
set_target_properties(perf_gpu_rank PROPERTIES
  CUDA_SEPARABLE_COMPILATION ON CUDA_RUNTIME_LIBRARY Shared)
target_link_libraries(perf_gpu_rank PRIVATE nestrt::nestrt)

add_custom_target(perf_gpu DEPENDS perf_gpu_rank perf-tasks-cuda nestrt nest-sim)
