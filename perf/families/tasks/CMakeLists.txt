find_package(TBB REQUIRED)

add_executable(perf-graph-latency graph_latency.cpp)
target_link_libraries(perf-graph-latency PRIVATE nestrt::static TBB::tbb)
