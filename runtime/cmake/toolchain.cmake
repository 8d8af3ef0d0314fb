# Languages and flags for nestrt's own targets. Every setting is scoped to this directory tree, so
# a parent project keeps its own.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF) # Makes the standard explicit, for clang-tidy.
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

find_package(Threads REQUIRED)
include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cuda_toolkit.cmake")
if(NESTRT_HAS_CUDA)
  message(STATUS "nestrt: CUDA back end ON, for architectures ${CMAKE_CUDA_ARCHITECTURES}")
else()
  message(STATUS "nestrt: CUDA back end OFF")
endif()

add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(NESTRT_WERROR)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()

if(NESTRT_PORTABLE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--compress-mode=size;-Xfatbin=-compress-all>")
  # Old systems lack parts of this compiler's libraries. nest-sim relies on LD_LIBRARY_PATH coming
  # before a run path, which it does only with the new tags.
  add_link_options("$<DEVICE_LINK:--compress-mode=size;-Xfatbin=-compress-all>"
    "$<HOST_LINK:-static-libstdc++;-static-libgcc;LINKER:--enable-new-dtags>")
  set(NESTRT_SIM_AVX2 OFF CACHE BOOL "Whether nest-sim needs AVX2")
elseif(SKBUILD)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # For libraries that are in a prefix of their own.
endif()

if(NESTRT_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${NESTRT_SANITIZE};-fno-sanitize-recover=all>")
  string(REPLACE "," ";-fsanitize=" link_options "-fsanitize=${NESTRT_SANITIZE}")
  add_link_options("$<HOST_LINK:${link_options}>") # It would split an option at a comma.
endif()
