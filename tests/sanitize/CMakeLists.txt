add_library(criterion_stand_in STATIC runner.c)
target_include_directories(criterion_stand_in PUBLIC .)
target_compile_definitions(criterion_stand_in PRIVATE _GNU_SOURCE)

add_executable(test-planted planted.c)
target_link_libraries(test-planted PRIVATE criterion_stand_in nestrt_private nestrt::static)

# The tests link the stand-in under Criterion's name. It also serves for another processor, for
# which Criterion is not installed.
if(NESTRT_SANITIZE OR CMAKE_CROSSCOMPILING)
  add_library(PkgConfig::CRITERION ALIAS criterion_stand_in)
endif()

if(NOT NESTRT_SANITIZE)
  set_target_properties(criterion_stand_in test-planted PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

# The simulator is preloaded into programs that have no sanitizer, so it must not need one.
if(NESTRT_HAS_CUDA)
  foreach(target nest-sim nest-sim-cudart nest-sim-jitlink)
    foreach(property COMPILE_OPTIONS LINK_OPTIONS)
      get_target_property(options ${target} ${property})
      string(REPLACE "-fsanitize=" "-fno-sanitize=" options "${options}")
      set_target_properties(${target} PROPERTIES ${property} "${options}")
    endforeach()
  endforeach()
endif()

string(REPLACE "," ";" sanitizers "${NESTRT_SANITIZE}")
foreach(suite IN LISTS sanitizers ITEMS runner)
  add_test(NAME planted/${suite} COMMAND test-planted --filter "${suite}/*")
  set_tests_properties(planted/${suite} PROPERTIES
    TIMEOUT 60 PASS_REGULAR_EXPRESSION "Failing: [1-9]" FAIL_REGULAR_EXPRESSION "PASS")
endforeach()
add_test(NAME planted/empty COMMAND test-planted --filter none)
set_tests_properties(planted/empty PROPERTIES TIMEOUT 60 WILL_FAIL ON)
