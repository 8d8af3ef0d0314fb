# Finds and checks the CUDA toolkit, and chooses the architectures. Sets NESTRT_HAS_CUDA.

# Turing, Ampere (two), Ada, Hopper and Blackwell (two).
set(NESTRT_FALLBACK_ARCHITECTURES "75;80;86;89;90;100;120" CACHE STRING
  "CUDA architectures to build for if no GPU is present and CMAKE_CUDA_ARCHITECTURES is not set")

set(NESTRT_HAS_CUDA OFF)
if(NESTRT_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    return()
  endif()
elseif(NOT NESTRT_CUDA)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS} AND NESTRT_PORTABLE)
  # A package is for other machines, so this one's GPU has no say.
  set(CMAKE_CUDA_ARCHITECTURES "${NESTRT_FALLBACK_ARCHITECTURES}")
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # CMake looks for GPUs as it enables the language. Left unset, this would cache nvcc's default.
  set(CMAKE_CUDA_ARCHITECTURES 75)
  set(nesti_chooses_architectures ON)
endif()
enable_language(CUDA)

if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.8)
  string(CONCAT nesti_problem "nestrt's CUDA back end needs nvcc 12.8 or later, and "
    "${CMAKE_CUDA_COMPILER} is ${CMAKE_CUDA_COMPILER_ID} ${CMAKE_CUDA_COMPILER_VERSION}. Name "
    "another with CMAKE_CUDA_COMPILER, or set NESTRT_CUDA=OFF to build for the CPU alone.")
  if(NOT NESTRT_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "${nesti_problem}")
  endif()
  message(WARNING "${nesti_problem} This build is for the CPU alone.")
  return()
endif()

block(PROPAGATE CMAKE_CUDA_ARCHITECTURES)
  set(asked "${CMAKE_CUDA_ARCHITECTURES}")
  if(nesti_chooses_architectures)
    nesti_default_architectures(architectures "${NESTRT_FALLBACK_ARCHITECTURES}"
      "${CMAKE_CUDA_COMPILER}" "${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
  else()
    nesti_list_architectures(architectures "${asked}"
      "${CMAKE_CUDA_COMPILER}" "${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
  endif()
  list(SORT architectures COMPARE NATURAL)
  if(NOT architectures MATCHES "^([0-9]+)([a-z]?)(-real)?" OR CMAKE_MATCH_1 LESS 75)
    message(FATAL_ERROR "CMAKE_CUDA_ARCHITECTURES is '${asked}', and nestrt needs a list of "
      "architectures from 75 on. Unset it to build for the GPU that is present.")
  endif()
  # PTX of the oldest serves nest-sim, and GPUs that are not listed.
  if(CMAKE_MATCH_3)
    list(APPEND architectures "${CMAKE_MATCH_1}${CMAKE_MATCH_2}-virtual")
    list(REMOVE_DUPLICATES architectures)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}")
endblock()

include(CheckSourceCompiles)
block()
  set(CMAKE_CUDA_ARCHITECTURES 75)
  check_source_compiles(CUDA
    "#include <cub/version.cuh>\nint main() { static_assert(CUB_VERSION >= 200700); }"
    NESTRT_HAS_CUB_2_7)
endblock()
if(NOT NESTRT_HAS_CUB_2_7)
  unset(NESTRT_HAS_CUB_2_7 CACHE)
  message(FATAL_ERROR "nestrt needs CUB 2.7 or later, and ${CMAKE_CUDA_COMPILER} finds none or an "
    "older one. Install the toolkit's CCCL headers, or set NESTRT_CUDA=OFF.")
endif()

find_package(CUDAToolkit REQUIRED)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
set(NESTRT_HAS_CUDA ON)
