add_library(perf_read_once MODULE read_once.c)
target_link_libraries(perf_read_once PRIVATE Threads::Threads)

add_library(perf_rank_span MODULE span.c)
target_link_libraries(perf_rank_span PRIVATE nestrt_private nestrt::static)
target_link_options(perf_rank_span PRIVATE LINKER:--wrap=nesti_job_for,--wrap=nesti_take_morsel)

add_executable(perf-rank-cold cold.c)
target_compile_definitions(perf-rank-cold PRIVATE _GNU_SOURCE)
target_link_libraries(perf-rank-cold PRIVATE nestrt::nestrt Threads::Threads m)
