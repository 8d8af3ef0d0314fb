# The CUDA code, in three parts: `launch` (the back end, with its planner), `ops` and `rank`. Each is an
# archive for each launch mode, such as libnestrt_host_ops.a. A program with its own tasks links the
# parts that it uses; libnestrt.so loads all three, made into a plug-in.

set(line_tables "")
if(NOT NESTRT_PORTABLE) # Elsewhere they would name files that are not there, and they are large.
  set(line_tables "-lineinfo;")
endif()

foreach(part launch ops rank)
  foreach(mode common device host)
    set(objects nestrt_${mode}_${part}_objects)
    add_library(${objects} OBJECT)
    set_target_properties(${objects} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
    target_include_directories(${objects} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
    target_include_directories(${objects} SYSTEM PRIVATE
      "$<$<COMPILE_LANGUAGE:C>:${CUDAToolkit_INCLUDE_DIRS}>")
    target_link_libraries(${objects} PRIVATE nestrt_private)
    target_compile_definitions(${objects} PRIVATE
      NESTI_CUDA_HALF_ONLY CCCL_DISABLE_NVTX NESTI_PART_SECTION="nesti_${part}_code")
    target_compile_options(${objects} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:${line_tables}--pre-include=${CMAKE_CURRENT_SOURCE_DIR}/module/part.cuh>")
  endforeach()
  target_compile_definitions(nestrt_common_${part}_objects PRIVATE CUB_DISABLE_CDP)
  target_compile_definitions(nestrt_host_${part}_objects PRIVATE NESTI_HOST_LAUNCH CUB_DISABLE_CDP)

  foreach(mode device host)
    set(archive nestrt_${mode}_${part})
    add_library(${archive} STATIC
      $<TARGET_OBJECTS:nestrt_common_${part}_objects> $<TARGET_OBJECTS:${archive}_objects>)
    add_library(nestrt::${mode}_${part} ALIAS ${archive})
    set_target_properties(${archive} PROPERTIES
      EXPORT_NAME ${mode}_${part} LINKER_LANGUAGE CXX CUDA_RESOLVE_DEVICE_SYMBOLS OFF
      NESTRT_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}"
      NESTRT_CUDA_VERSION "${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}"
      EXPORT_PROPERTIES "NESTRT_ARCHITECTURES;NESTRT_CUDA_VERSION")
  endforeach()
endforeach()

# Device functions, CUDA-only tasks, and the CUDA half of portable task files.
function(nesti_add_device_sources part)
  foreach(source IN LISTS ARGN)
    if(source MATCHES "\\.c$")
      get_filename_component(source "${source}" ABSOLUTE)
      nesti_write_cuda_wrapper(source "${source}" "${CMAKE_CURRENT_BINARY_DIR}")
    endif()
    target_sources(nestrt_common_${part}_objects PRIVATE "${source}")
  endforeach()
endfunction()

# Whatever launches from the device, and so is compiled once for each launch mode.
function(nesti_add_launcher_sources part)
  target_sources(nestrt_device_${part}_objects PRIVATE ${ARGN})
  target_sources(nestrt_host_${part}_objects PRIVATE ${ARGN})
endfunction()

target_sources(nestrt_common_launch_objects PRIVATE
  backend/host/backend.c
  backend/host/captures.c
  backend/host/context.c
  backend/host/drive.c
  backend/host/enqueue.c
  backend/host/errors.c
  backend/host/failure.c
  backend/host/host_launch.c
  backend/host/kinds.c
  backend/host/memory.c
  backend/host/run_memory.c
  backend/host/run_slot.c
  backend/host/scheduler.c
  backend/host/spawner.c
  backend/host/stream_slots.c
  backend/host/streams.c
  backend/host/tickets.c
  backend/host/transfer.c
  backend/host/trim.c
  backend/host/wave_trace.c
  module/link.c
  module/load.c
  module/nvrtc.c
  module/toolkit.c)
# A kernel gets as many registers as its callees use. With more than 40 for those that every task
# calls, a multiprocessor could not hold 48 warps of a leaf. With more than 64 for the rest, an
# application's kernel of 1,024 threads that spawns could not be launched.
set(for_every_task backend/arena.cu backend/failure.cu backend/join.cu backend/ready.cu)
set(for_spawners backend/queue.cu backend/scratch.cu)
nesti_add_device_sources(launch backend/anchor.cu ${for_every_task} ${for_spawners})
set_source_files_properties(${for_every_task} PROPERTIES COMPILE_OPTIONS --maxrregcount=40)
set_source_files_properties(${for_spawners} PROPERTIES COMPILE_OPTIONS --maxrregcount=64)
nesti_add_launcher_sources(launch launch/planner.cu launch/relay.cu)
target_sources(nestrt_device_launch_objects PRIVATE launch/launcher.cu)
add_subdirectory(rank)
add_subdirectory(ops)

foreach(mode device host)
  set(plugin nestrt_${mode}_plugin)
  add_library(${plugin} MODULE backend/host/plugin.c)
  nesti_link_cuda_backend(${plugin} ${mode})
  if(NOT NESTRT_PORTABLE)
    nesti_add_toolkit_to_run_path(${plugin})
  endif()
  target_link_libraries(${plugin} PRIVATE nestrt_private)
  target_link_options(${plugin} PRIVATE
    "$<HOST_LINK:LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/backend/host/plugin.map,-z,defs>")
  set_target_properties(${plugin} PROPERTIES
    PREFIX ""
    OUTPUT_NAME cuda-${mode}-launch-${PROJECT_VERSION}
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nestrt")
endforeach()

add_dependencies(nestrt nestrt_device_plugin nestrt_host_plugin)
