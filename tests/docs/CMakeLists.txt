# Every block of C, C++ or CUDA in the README and the manual is a whole file, which is built as a user
# would build it, and run. One with a main must print what its page shows. One without is included
# by mains/NAME, which checks its results.

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
list(FILTER pages EXCLUDE REGEX "/getting-started\\.md$") # It has a test of its own, below.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
execute_process(
  COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/extract.py" "${CMAKE_CURRENT_BINARY_DIR}" ${pages}
  OUTPUT_VARIABLE examples COMMAND_ERROR_IS_FATAL ANY)

foreach(example IN LISTS examples)
  get_filename_component(name "${example}" NAME_WE)
  file(READ "${example}" text)
  if((example MATCHES "\\.cu$" AND NOT NESTRT_HAS_CUDA) OR
     (text MATCHES "nestrt/mpi.h" AND NOT TARGET nestrt::mpi))
    message(STATUS "nestrt: this build cannot compile the example ${name}")
    continue()
  endif()

  set(target doc-${name})
  add_executable(${target})
  set(source "${example}")
  if(NOT text MATCHES "int main\\(")
    get_filename_component(file "${example}" NAME)
    set(source "${CMAKE_CURRENT_SOURCE_DIR}/mains/${file}")
    target_compile_definitions(${target} PRIVATE EXAMPLE="${example}")
  endif()
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-Wno-missing-prototypes>)
  if(text MATCHES "NEST_[A-Z_]*(TASK|LAUNCHER|CONDITION)\\(")
    nestrt_add_tasks(${target} "${source}")
  else()
    target_sources(${target} PRIVATE "${source}")
    target_link_libraries(${target} PRIVATE nestrt::nestrt m)
  endif()

  set(command $<TARGET_FILE:${target}>)
  set(order ordered)
  if(text MATCHES "nestrt/mpi.h|->seconds") # Processes race, and tasks are listed by their times.
    set(order unordered)
  endif()
  if(text MATCHES "nestrt/mpi.h")
    target_link_libraries(${target} PRIVATE nestrt::mpi)
    list(PREPEND command "${PROJECT_SOURCE_DIR}/tests/mpi/mpirun.sh" "${MPIEXEC_EXECUTABLE}" 2)
  endif()
  set(expect python3 "${CMAKE_CURRENT_SOURCE_DIR}/expect_output.py" ${name}.txt ${order})
  if(NOT example MATCHES "\\.cu$")
    add_test(NAME docs/${name}/cpu
      COMMAND ${expect} ${CMAKE_COMMAND} -E env NESTRT_BACKEND=cpu NESTRT_CHECK=1 ${command})
  endif()
  if(NESTRT_HAS_CUDA)
    nestrt_cuda_command(on_cuda 1)
    add_test(NAME docs/${name}/cuda COMMAND ${expect} ${on_cuda} ${command})
  endif()
endforeach()

# This build stands in for the one that the page makes. `.ci/run installs` makes that one too.
if(NESTRT_INSTALL)
  add_test(NAME docs/getting-started
    COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/getting_started.py" "${PROJECT_BINARY_DIR}")
endif()
