# Everything that needs no CUDA, compiled once for the shared and the static library.
add_library(nestrt_objects OBJECT
  core/buffer.c
  core/choice.c
  core/cuda_watch.c
  core/enqueue.c
  core/error.c
  core/host_memory.c
  core/job.c
  core/options.c
  core/run.c
  core/runtime.c
  core/sized.c
  core/system.c
  core/task_failure.c
  core/text_file.c
  core/trimmer.c
  cpu/admission.c
  cpu/backend.c
  cpu/check.c
  cpu/deque.c
  cpu/execute.c
  cpu/grid.c
  cpu/idle.c
  cpu/job_for.c
  cpu/priority.c
  cpu/records.c
  cpu/schedule.c
  cpu/scratch.c
  cpu/simd/isa.c
  cpu/trace.c)

# What nestrt's own code compiles with. Tests of private parts link it too.
add_library(nestrt_private INTERFACE)
target_include_directories(nestrt_private INTERFACE
  "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(nestrt_private SYSTEM INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:${NESTRT_XXHASH_INCLUDE_DIR}>")
target_compile_definitions(nestrt_private INTERFACE
  $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE> NESTI_VERSION_TEXT="${PROJECT_VERSION}")
target_compile_options(nestrt_private INTERFACE $<$<COMPILE_LANGUAGE:C,CXX>:-fopenmp-simd>)
target_link_libraries(nestrt_objects PRIVATE nestrt_private)
# Plain C programs link these objects, so they must need nothing of the C++ library.
target_compile_options(nestrt_objects PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
target_include_directories(nestrt_objects SYSTEM PRIVATE "${NESTRT_HIGHWAY_INCLUDE_DIR}")
# Highway's lookup tables are local constants, which GCC would copy to the stack at every use.
target_compile_options(nestrt_objects PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fmerge-all-constants>")
# Threads then share those tables, but GCC's AddressSanitizer would still poison one whenever a thread
# leaves its scope. An application may turn that sanitizer on with flags of its own.
target_compile_options(nestrt_objects PRIVATE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-sanitize-address-use-after-scope>")

add_library(nestrt SHARED core/plugin_loader.c $<TARGET_OBJECTS:nestrt_objects>)
add_library(nestrt::nestrt ALIAS nestrt)
set_target_properties(nestrt PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_options(nestrt PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_libraries(nestrt PRIVATE $<BUILD_INTERFACE:nestrt_private>)

add_library(nestrt_static STATIC $<TARGET_OBJECTS:nestrt_objects>)
add_library(nestrt::static ALIAS nestrt_static)
set_target_properties(nestrt_static PROPERTIES OUTPUT_NAME nestrt EXPORT_NAME static)

foreach(library nestrt nestrt_static)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()

add_subdirectory(trace)
add_subdirectory(ops)
add_subdirectory(column)
add_subdirectory(rank)
add_subdirectory(interop)
add_subdirectory(graph)
add_subdirectory(module)
add_subdirectory(mpi)
