add_library(perf_read_once MODULE read_once.c)
target_link_libraries(perf_read_once PRIVATE Threads::Threads)
