# nestrt_add_tasks(target [HOST_LAUNCH] files...)
#
# Adds task files (.c, .cpp or .cu) to a program or a shared library, and links nestrt into it
# statically, with the CUDA back end if nestrt has one. HOST_LAUNCH leaves dynamic parallelism out.

# A macro, because a language cannot be enabled from a function.
macro(nestrt_add_tasks)
  if(TARGET nestrt::device_launch AND NOT CMAKE_CUDA_COMPILER_LOADED)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(CMAKE_CUDA_ARCHITECTURES 75)
    endif()
    enable_language(CUDA)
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

function(nesti_link_privately target)
  # Each module keeps its own copy of nestrt to itself.
  target_link_libraries(${target} PRIVATE nestrt::static)
  set_target_properties(${target} PROPERTIES NESTRT_HAS_TASKS ON) # For nestrt::mpi.
  target_link_options(${target} PRIVATE
    "$<HOST_LINK:LINKER:--exclude-libs=libnestrt.a:libnestrt_device_launch.a:libnestrt_host_launch.a>")
endfunction()

function(nesti_link_cuda_backend target mode)
  # The host finds tasks by name, so nothing refers to most of the archive's members.
  target_link_libraries(${target} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,nestrt::${mode}_launch>")
  nesti_link_privately(${target})
  set_target_properties(${target} PROPERTIES
    CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON LINKER_LANGUAGE CUDA)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(architectures STREQUAL "architectures-NOTFOUND")
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  endif()
  # nest-sim can stand in only for the shared CUDA runtime.
  get_target_property(runtime ${target} CUDA_RUNTIME_LIBRARY)
  if(NOT runtime)
    set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  endif()
endfunction()

function(nesti_add_tasks target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HOST_LAUNCH" "" "")
  set(files ${arg_UNPARSED_ARGUMENTS})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-fopenmp-simd>)
  if(NOT TARGET nestrt::device_launch)
    list(FILTER files EXCLUDE REGEX "\\.cu$")
    target_sources(${target} PRIVATE ${files})
    nesti_link_privately(${target})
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
