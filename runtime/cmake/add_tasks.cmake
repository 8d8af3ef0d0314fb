# nestrt_add_tasks(target [HOST_LAUNCH] files...)
#
# Adds task files (.c, .cpp or .cu) to a program or a shared library, and links nestrt into it
# statically. Where nestrt has a CUDA back end, nvcc is found and NESTRT_CUDA is not OFF, the tasks
# get both back ends. Otherwise they get the CPU's, and .cu files are left out. HOST_LAUNCH links no
# dynamic parallelism.

include("${CMAKE_CURRENT_LIST_DIR}/architectures.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/task_sources.cmake")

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
    elseif(DEFINED NESTRT_CUDA AND NOT NESTRT_CUDA STREQUAL "AUTO")
      message(FATAL_ERROR "nestrt_add_tasks: NESTRT_CUDA is ON, and no CUDA toolkit was found")
    else()
      message(STATUS "nestrt: no CUDA toolkit was found, so tasks are built for the CPU alone")
    endif()
  endif()
  nesti_add_tasks(${ARGV})
endmacro()

# The archives go first, so that they win even if the target links the shared library as well.
function(nesti_link_statically target)
  get_target_property(others ${target} LINK_LIBRARIES)
  set_property(TARGET ${target} PROPERTY LINK_LIBRARIES ${ARGN} nestrt::static)
  if(others)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${others}")
  endif()
  set_target_properties(${target} PROPERTIES NESTRT_HAS_TASKS ON) # For nestrt::mpi.
  # Each module keeps its own copy of nestrt to itself.
  target_link_options(${target} PRIVATE "$<HOST_LINK:LINKER:--exclude-libs=libnestrt.a>")
endfunction()

function(nesti_link_cuda_backend target mode)
  # The back end is taken whole, as libnestrt.a has only a weak reference to it. CUDA's device
  # runtime comes next: a shared library before it could stand in for it, and nothing would register.
  nesti_link_statically(${target} nestrt::${mode}_rank nestrt::${mode}_ops
    "$<LINK_LIBRARY:WHOLE_ARCHIVE,nestrt::${mode}_launch>" cudadevrt)
  foreach(part launch ops rank)
    target_link_options(${target} PRIVATE "$<HOST_LINK:LINKER:--exclude-libs=libnestrt_${mode}_${part}.a>")
  endforeach()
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

# The loader may not know the toolkit's folder.
function(nesti_add_toolkit_to_run_path target)
  find_library(NESTRT_CUDART cudart HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
  mark_as_advanced(NESTRT_CUDART)
  if(NESTRT_CUDART)
    get_filename_component(folder "${NESTRT_CUDART}" DIRECTORY)
    target_link_options(${target} PRIVATE "$<HOST_LINK:LINKER:-rpath=${folder}>")
  endif()
endfunction()

# nvlink cannot read the objects of a later toolkit, and a program has one CUDA runtime.
function(nesti_check_toolkit)
  get_target_property(version nestrt::device_launch NESTRT_CUDA_VERSION)
  string(REGEX MATCH "^[0-9]+" major "${version}")
  if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS version
     OR NOT CMAKE_CUDA_COMPILER_VERSION MATCHES "^${major}\\.")
    message(FATAL_ERROR
      "nestrt_add_tasks: nestrt was built with CUDA ${version}, and tasks need that nvcc or a later "
      "${major}.x. ${CMAKE_CUDA_COMPILER} is ${CMAKE_CUDA_COMPILER_ID} ${CMAKE_CUDA_COMPILER_VERSION}. "
      "Name another with CMAKE_CUDA_COMPILER, build nestrt with this one, or set NESTRT_CUDA=OFF.")
  endif()
endfunction()

# nvcc registers a device link through symbols that are named after its files. If two modules that
# have a file in common (nestrt's, or CUDA's device runtime) exported them, only one would register.
function(nesti_hide_registration target)
  target_link_options(${target} PRIVATE "$<DEVICE_LINK:-Xcompiler=-fvisibility=hidden>"
    "$<HOST_LINK:LINKER:--exclude-libs=libcudadevrt.a>")
  # That leaves those of the target's own files. The linker takes only one unnamed version script.
  get_target_property(folder ${target} SOURCE_DIR)
  set(options "")
  foreach(kind EXE SHARED MODULE)
    get_directory_property(value DIRECTORY "${folder}" DEFINITION CMAKE_${kind}_LINKER_FLAGS)
    string(APPEND options "${value}")
  endforeach()
  foreach(name LINK_OPTIONS LINK_FLAGS LINK_LIBRARIES)
    get_target_property(value ${target} ${name})
    string(APPEND options "${value}")
  endforeach()
  if(NOT options MATCHES "version-script")
    target_link_options(${target} PRIVATE
      "$<HOST_LINK:LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cuda_registration.map>")
  endif()
endfunction()

# A target whose links already have a launcher keeps it, and all of nestrt.
function(nesti_link_only_what_is_used target)
  get_target_property(folder ${target} SOURCE_DIR)
  get_property(of_target TARGET ${target} PROPERTY RULE_LAUNCH_LINK)
  get_property(of_folder DIRECTORY "${folder}" PROPERTY RULE_LAUNCH_LINK)
  get_property(of_project GLOBAL PROPERTY RULE_LAUNCH_LINK)
  if("${of_target}${of_folder}${of_project}" STREQUAL "")
    set_property(TARGET ${target} PROPERTY RULE_LAUNCH_LINK
      "bash \"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/device_link.sh\"")
  endif()
endfunction()

# Other targets may compile the same file, and keep their own options.
function(nesti_add_task_options target source)
  set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
    "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:${ARGN}>")
endfunction()

function(nesti_nvcc_task_options result)
  # nvcc only warns of these, and the code that it makes gives wrong values: a call from the device to
  # a host function or the reverse, a use of the other side's variable, and long double on the device.
  set(options "--diag-error=20009,20010,20011,20013,20014,20015,20091,20092,20094,20095,20208")
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13)
    # Two modules may have tasks of one name. This is CUDA 13's default.
    list(APPEND options --device-entity-has-hidden-visibility=true)
  endif()
  set(${result} ${options} PARENT_SCOPE)
endfunction()

# A spawn's argument of the wrong type is an error under nvcc, but only a warning in C.
function(nesti_c_task_options result)
  set(${result} -Werror=incompatible-pointer-types -Werror=int-conversion PARENT_SCOPE)
endfunction()

function(nesti_add_cuda_task_file target source)
  get_filename_component(source "${source}" ABSOLUTE)
  if(source MATCHES "\\.(c|cc|cpp|cxx)$")
    nesti_add_wrapped_source(source ${target} "${source}")
  else()
    target_sources(${target} PRIVATE "${source}")
  endif()
  nesti_nvcc_task_options(options)
  nesti_call_last(nesti_add_task_options ${target} "${source}" ${options})
endfunction()

function(nesti_add_cpu_task_file target source)
  get_filename_component(source "${source}" ABSOLUTE)
  target_sources(${target} PRIVATE "${source}")
  if(source MATCHES "\\.c$")
    nesti_c_task_options(options)
    nesti_call_last(nesti_add_task_options ${target} "${source}" ${options})
  endif()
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
    foreach(source IN LISTS files)
      nesti_add_cpu_task_file(${target} "${source}")
    endforeach()
    nesti_link_statically(${target})
    return()
  endif()

  nesti_check_toolkit()
  foreach(source IN LISTS files)
    nesti_add_cuda_task_file(${target} "${source}")
  endforeach()
  if(had_host_launch MATCHES "NOTFOUND")
    get_target_property(architectures nestrt::device_launch NESTRT_ARCHITECTURES)
    list(JOIN architectures " " architectures)
    nesti_call_last(nesti_check_architectures ${target} "${architectures}")
    nesti_call_last(nesti_hide_registration ${target})
    nesti_call_last(nesti_link_only_what_is_used ${target})
  endif()
  target_compile_features(${target} PRIVATE cuda_std_17)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xcompiler=-fopenmp-simd>")
  if(arg_HOST_LAUNCH)
    target_compile_definitions(${target} PRIVATE NESTI_HOST_LAUNCH CUB_DISABLE_CDP)
    nesti_link_cuda_backend(${target} host)
  else()
    nesti_link_cuda_backend(${target} device)
  endif()
  nesti_add_toolkit_to_run_path(${target})
endfunction()
