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
  cpu/sample_sort.c
  cpu/words.cc)

# A bin's edge must not depend on the processor: see bins.h.
set_source_files_properties(cpu/histogram.c TARGET_DIRECTORY nestrt_objects
  PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
