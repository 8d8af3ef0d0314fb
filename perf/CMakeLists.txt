# The benchmarks' native helpers. A family names the targets that it needs, and only those are built.
include(peers.cmake)
add_subdirectory(families/rank)
add_subdirectory(families/tasks)
add_subdirectory(families/gpu)
add_subdirectory(families/samples)
