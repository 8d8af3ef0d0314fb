# Every block of C or CUDA in the README and the manual is a whole file. Each is built as a user would
# build it, and those with a main are run.

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
execute_process(
  COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/extract.py" "${CMAKE_CURRENT_BINARY_DIR}" ${pages}
  OUTPUT_VARIABLE examples COMMAND_ERROR_IS_FATAL ANY)

# For an example without a main, compiling is the test.
foreach(example IN LISTS examples)
  get_filename_component(name "${example}" NAME_WE)
  file(READ "${example}" text)
  if((example MATCHES "\\.cu$" AND NOT NESTRT_HAS_CUDA) OR
     (text MATCHES "nestrt/mpi.h" AND NOT TARGET nestrt::mpi))
    message(STATUS "nestrt: this build cannot compile the example ${name}")
    continue()
  endif()

  set(target doc-${name})
  if(text MATCHES "int main\\(")
    add_executable(${target})
  else()
    add_library(${target} MODULE)
  endif()
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-Wno-missing-prototypes>)
  if(text MATCHES "NEST_[A-Z_]*(TASK|LAUNCHER|CONDITION)\\(")
    nestrt_add_tasks(${target} "${example}")
  else()
    target_sources(${target} PRIVATE "${example}")
    target_link_libraries(${target} PRIVATE nestrt::nestrt m)
  endif()
  if(text MATCHES "nestrt/mpi.h")
    target_link_libraries(${target} PRIVATE nestrt::mpi)
  elseif(text MATCHES "int main\\(")
    if(NOT example MATCHES "\\.cu$")
      add_test(NAME docs/${name}/cpu COMMAND ${CMAKE_COMMAND} -E env NESTRT_BACKEND=cpu $<TARGET_FILE:${target}>)
    endif()
    if(NESTRT_HAS_CUDA)
      nestrt_cuda_command(on_cuda 1)
      add_test(NAME docs/${name}/cuda COMMAND ${on_cuda} $<TARGET_FILE:${target}>)
    endif()
  endif()
endforeach()
