# These compile for both back ends.
set(portable operators.c passes.c recipes.c segmented.c tiled.c)
list(TRANSFORM portable PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set(NESTI_PORTABLE_OPS "${portable}" CACHE INTERNAL "The operators' sources for both back ends")

target_sources(nestrt_objects PRIVATE ${portable}
  calls.c
  cpu/counting_sort.c
  cpu/histogram.c
  cpu/linear.c
  cpu/order.c
  cpu/scatter.c
  cpu/sort.c
  cpu/splitters.c
  cpu/sample_sort.c)

# A bin's edge must not depend on the processor: see bins.h.
set_source_files_properties(cpu/histogram.c TARGET_DIRECTORY nestrt_objects
  PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

option(NESTRT_HIGHWAY "Sort with Highway's vqsort on the CPU, if it is found" ON)
if(NESTRT_HIGHWAY)
  find_library(NESTRT_HIGHWAY_CONTRIB_LIBRARY hwy_contrib)
  find_library(NESTRT_HIGHWAY_LIBRARY hwy)
endif()

# NESTI_OPS_LIBRARIES is what anything that holds nestrt_objects must link.
if(NESTRT_HIGHWAY AND NESTRT_HIGHWAY_CONTRIB_LIBRARY AND NESTRT_HIGHWAY_LIBRARY)
  target_sources(nestrt_objects PRIVATE cpu/words_highway.cc)
  set(libraries "${NESTRT_HIGHWAY_CONTRIB_LIBRARY}" "${NESTRT_HIGHWAY_LIBRARY}")
else()
  message(STATUS "nestrt: without Highway, sorts on the CPU are slower")
  target_sources(nestrt_objects PRIVATE cpu/words_std.cc)
  set(libraries "")
endif()
set(NESTI_OPS_LIBRARIES "${libraries}" CACHE INTERNAL "What the operators link")
target_link_libraries(nestrt PRIVATE ${libraries})
target_link_libraries(nestrt_static PRIVATE ${libraries})
