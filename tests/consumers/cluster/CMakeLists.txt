cmake_minimum_required(VERSION 3.25)
project(cluster ${LANGUAGES})
find_package(nestrt 0.2 REQUIRED COMPONENTS mpi)

add_executable(cluster ../cluster.cpp)
target_link_libraries(cluster PRIVATE nestrt::mpi)
