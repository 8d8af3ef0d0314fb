# Finds oneTBB and the two OpenMP runtimes: those that install_peers.sh has put in the build folder,
# or else the system's. Their versions go to perf-peers.json, for the results to name.
set(peers "${PROJECT_BINARY_DIR}/perf-peers")
file(GLOB peer_packages CONFIGURE_DEPENDS "${peers}/conda-meta/*.json")

function(installed_version package variable)
  if(NOT peer_packages MATCHES "/conda-meta/${package}-([0-9][^-]*)-")
    message(FATAL_ERROR "${peers} has no ${package}: delete it, and run perf/run.sh again")
  endif()
  set(${variable} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

add_library(perf_openmp INTERFACE)
target_compile_options(perf_openmp INTERFACE -fopenmp)
target_link_options(perf_openmp INTERFACE -fopenmp)

if(peer_packages)
  set(TBB_DIR "${peers}/lib/cmake/TBB")
  find_package(TBB REQUIRED)
  installed_version(tbb tbb_version)
  installed_version(libgomp libgomp_version)
  installed_version(llvm-openmp libomp_version)
  # oneTBB also needs the C++ library that is there.
  target_link_directories(TBB::tbb INTERFACE "${peers}/lib")
  target_link_directories(perf_openmp INTERFACE "${peers}/lib")
  set(libomp_link_options "-L${peers}/lib" "-Wl,-rpath,${peers}/lib")
else()
  unset(TBB_DIR CACHE)
  find_package(TBB REQUIRED)
  # An OpenMP runtime has the version of the compiler that it comes with.
  execute_process(COMMAND gcc -dumpfullversion OUTPUT_VARIABLE gcc OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND clang -dumpversion OUTPUT_VARIABLE clang OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(tbb_version "${TBB_VERSION} (the system's)")
  set(libgomp_version "${gcc} (the system's)")
  set(libomp_version "${clang} (the system's)")
endif()

# What -fopenmp links.
if(CMAKE_C_COMPILER_ID MATCHES "Clang")
  set(openmp_version "libomp ${libomp_version}")
else()
  set(openmp_version "libgomp ${libgomp_version}")
endif()

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/perf-peers.json" CONTENT [[
{"tbb": "oneTBB ${tbb_version}", "openmp": "${openmp_version}", "libomp": "libomp ${libomp_version}"}
]])
