# nestrt_add_tasks(target [HOST_LAUNCH] files...)
#
# Adds task files (.c, .cpp or .cu) to a program or a shared library, and links nestrt into it
# statically. Where nestrt has a CUDA back end, nvcc is found and NESTRT_CUDA is not OFF, the tasks
# get both back ends. Otherwise they get the CPU's, and .cu files are left out. HOST_LAUNCH links no
# dynamic parallelism.

# A macro, because a language cannot be enabled from a function.
macro(nestrt_add_tasks)
  if(TARGET nestrt::device_launch AND (NESTRT_CUDA OR NOT DEFINED NESTRT_CUDA)
     AND NOT CMAKE_CUDA_COMPILER_LOADED)
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
      if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
        get_target_property(CMAKE_CUDA_ARCHITECTURES nestrt::device_launch NESTRT_ARCHITECTURES)
      endif()
      enable_language(CXX CUDA)
    else()
      message(STATUS "nestrt: no CUDA toolkit was found, so tasks are built for the CPU alone")
    endif()
  endif()
  nesti_add_tasks(${ARGV})
endmacro()

# Gives nvcc a file of its own for each C or C++ file, so that other targets still see those as they
# are. Functions in a C file keep their C linkage.
function(nesti_as_cuda_sources result)
  set(sources)
  foreach(source IN LISTS ARGN)
    get_filename_component(source "${source}" ABSOLUTE)
    if(source MATCHES "\\.(c|cc|cpp|cxx)$")
      get_filename_component(name "${source}" NAME_WE)
      file(RELATIVE_PATH relative "${CMAKE_CURRENT_BINARY_DIR}" "${source}")
      string(MD5 hash "${relative}")
      string(SUBSTRING "${hash}" 0 8 hash)
      set(text "#include \"${relative}\"\n")
      if(source MATCHES "\\.c$")
        set(text "#include <nestrt/nestrt.h>\n#pragma nv_diag_suppress 2949 // main, with C linkage\nextern \"C\" {\n${text}}\n")
      endif()
      set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}_${hash}.cu")
      file(CONFIGURE OUTPUT "${source}" CONTENT "${text}" @ONLY)
    endif()
    list(APPEND sources "${source}")
  endforeach()
  set(${result} "${sources}" PARENT_SCOPE)
endfunction()

# The archives go first, so that they win even if the target links the shared library as well.
function(nesti_link_statically target)
  get_target_property(others ${target} LINK_LIBRARIES)
  set_property(TARGET ${target} PROPERTY LINK_LIBRARIES ${ARGN} nestrt::static)
  if(others)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${others}")
  endif()
  set_target_properties(${target} PROPERTIES NESTRT_HAS_TASKS ON) # For nestrt::mpi.
  # Each module keeps its own copy of nestrt to itself.
  target_link_options(${target} PRIVATE
    "$<HOST_LINK:LINKER:--exclude-libs=libnestrt.a:libnestrt_device_launch.a:libnestrt_host_launch.a>")
endfunction()

function(nesti_link_cuda_backend target mode)
  # The host finds tasks by name, so nothing refers to most of the archive's members.
  nesti_link_statically(${target} "$<LINK_LIBRARY:WHOLE_ARCHIVE,nestrt::${mode}_launch>")
  set_target_properties(${target} PROPERTIES
    CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON LINKER_LANGUAGE CUDA)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(architectures STREQUAL "architectures-NOTFOUND")
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  endif()
  # nest-sim can stand in only for the shared CUDA runtime, which the loader must then be shown.
  get_target_property(runtime ${target} CUDA_RUNTIME_LIBRARY)
  if(NOT runtime)
    set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  endif()
  find_library(NESTRT_CUDART cudart HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
  mark_as_advanced(NESTRT_CUDART)
  if(NESTRT_CUDART)
    get_filename_component(folder "${NESTRT_CUDART}" DIRECTORY)
    target_link_options(${target} PRIVATE "$<HOST_LINK:LINKER:-rpath=${folder}>")
  endif()
endfunction()

# A spawn's argument of the wrong type is an error under nvcc, but only a warning in C.
function(nesti_refuse_wrong_types target)
  list(FILTER ARGN INCLUDE REGEX "\\.c$")
  set(errors -Werror=incompatible-pointer-types -Werror=int-conversion)
  foreach(source IN LISTS ARGN)
    get_filename_component(source "${source}" ABSOLUTE)
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
      "$<$<BOOL:$<TARGET_PROPERTY:NESTRT_HAS_TASKS>>:${errors}>")
  endforeach()
endfunction()

function(nesti_add_tasks target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HOST_LAUNCH" "" "")
  set(files ${arg_UNPARSED_ARGUMENTS})
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(FATAL_ERROR "nestrt_add_tasks: ${target} is not a program or a shared library. All tasks "
                        "meet in one device link, so add these to the target that is linked.")
  endif()
  get_target_property(had_host_launch ${target} NESTRT_HOST_LAUNCH)
  if(NOT had_host_launch MATCHES "NOTFOUND" AND NOT had_host_launch STREQUAL arg_HOST_LAUNCH)
    message(FATAL_ERROR "nestrt_add_tasks: give HOST_LAUNCH in every call for ${target}, or in none")
  endif()
  set_target_properties(${target} PROPERTIES NESTRT_HOST_LAUNCH ${arg_HOST_LAUNCH})

  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-fopenmp-simd>)
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${target} PRIVATE cxx_std_17)
  endif()
  if(NOT TARGET nestrt::device_launch OR NOT CMAKE_CUDA_COMPILER_LOADED
     OR (DEFINED NESTRT_CUDA AND NOT NESTRT_CUDA))
    list(FILTER files EXCLUDE REGEX "\\.cu$")
    target_sources(${target} PRIVATE ${files})
    nesti_refuse_wrong_types(${target} ${files})
    nesti_link_statically(${target})
    return()
  endif()

  nesti_as_cuda_sources(sources ${files})
  target_sources(${target} PRIVATE ${sources})
  target_compile_features(${target} PRIVATE cuda_std_17)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xcompiler=-fopenmp-simd>")
  if(arg_HOST_LAUNCH)
    target_compile_definitions(${target} PRIVATE NESTI_HOST_LAUNCH CUB_DISABLE_CDP)
    nesti_link_cuda_backend(${target} host)
  else()
    nesti_link_cuda_backend(${target} device)
  endif()
endfunction()
