cmake_minimum_required(VERSION 3.25)
project(fetched C)

include(FetchContent)
FetchContent_Declare(nestrt GIT_REPOSITORY "${URL}" GIT_TAG main)
FetchContent_MakeAvailable(nestrt)

add_executable(rank ../rank.c)
target_link_libraries(rank PRIVATE nestrt::nestrt)
add_executable(own-tasks ../squares_main.c)
nestrt_add_tasks(own-tasks ../squares.c)
