add_executable(soak graphs.c main.c tree.c)
target_link_libraries(soak PRIVATE nestrt::static Threads::Threads)
add_test(NAME soak COMMAND soak 5)
set_tests_properties(soak PROPERTIES TIMEOUT 300)

add_executable(rank-growth growth.c)
target_link_libraries(rank-growth PRIVATE nestrt_private nestrt::static)
