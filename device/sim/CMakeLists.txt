# nest-sim: runs CUDA programs on the CPU. See docs/simulator.md.
find_library(NESTRT_ZSTD_LIBRARY zstd)
find_library(NESTRT_LZ4_LIBRARY lz4)
find_path(NESTRT_ZSTD_INCLUDE_DIR zstd.h)
find_path(NESTRT_LZ4_INCLUDE_DIR lz4.h)
if(NOT (NESTRT_ZSTD_LIBRARY AND NESTRT_LZ4_LIBRARY AND NESTRT_ZSTD_INCLUDE_DIR AND NESTRT_LZ4_INCLUDE_DIR))
  set(missing "nest-sim needs libzstd and liblz4 (Debian: libzstd-dev liblz4-dev)")
  if(NESTRT_TESTS OR NESTRT_PORTABLE)
    message(FATAL_ERROR "${missing}")
  endif()
  message(STATUS "nestrt: ${missing}, and is left out")
  return()
endif()

# The interpreter's loops over a warp's lanes are several times faster with AVX2 and FMA.
include(CheckCSourceRuns)
if(NOT CMAKE_CROSSCOMPILING)
  check_c_source_runs(
    "int main(void) { return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\")); }"
    NESTRT_SIM_AVX2)
endif()

add_library(nest-sim-cudart SHARED
  api/allocate.c api/capture.c api/context.c api/copy.c api/device.c api/engine.c api/graph.c
  api/launch.c api/module.c api/profiler.c api/stream.c
  check/clock.c check/order.c check/race.c
  common/demangle.c common/ledger.c common/util.c
  machine/access.c machine/address.c machine/barrier.c machine/block.c machine/builtin.c
  machine/collective.c machine/cursor.c machine/device.c machine/device_launch.c machine/errors.c
  machine/fault.c machine/frame.c machine/lane_check.c machine/managed.c machine/print.c
  machine/scheduler.c machine/special.c machine/timeline.c machine/timing.c machine/warp.c
  machine/work.c machine/work_time.c
  memory/memory.c
  model/cache.c model/gpu.c model/host.c
  ptx/body.c ptx/cubin.c ptx/fatbin.c ptx/float.c ptx/flow.c ptx/form.c ptx/image.c
  ptx/instruction.c ptx/integer.c ptx/lexer.c ptx/number.c ptx/warp_functions.c ptx/weight.c)
target_include_directories(nest-sim-cudart SYSTEM PRIVATE
  ${CUDAToolkit_INCLUDE_DIRS} "${NESTRT_ZSTD_INCLUDE_DIR}" "${NESTRT_LZ4_INCLUDE_DIR}")
target_compile_options(nest-sim-cudart PRIVATE
  -fopenmp-simd -ffp-contract=off -fno-math-errno -fno-trapping-math
  "$<$<BOOL:${NESTRT_SIM_AVX2}>:-mavx2;-mfma;-mbmi;-mbmi2>")
target_link_libraries(nest-sim-cudart PRIVATE
  ${NESTRT_ZSTD_LIBRARY} ${NESTRT_LZ4_LIBRARY} Threads::Threads m)
configure_file(api/exports.map exports.map @ONLY)
target_link_options(nest-sim-cudart PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map" "LINKER:-z,defs")
# It has a directory of its own, so that no program finds it without nest-sim.
set_target_properties(nest-sim-cudart PROPERTIES
  OUTPUT_NAME cudart SUFFIX .so.${CUDAToolkit_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nestrt/sim")

add_library(nest-sim-jitlink SHARED jitlink/stand_in.c)
configure_file(jitlink/exports.map jitlink.map @ONLY)
target_link_options(nest-sim-jitlink PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/jitlink.map")
target_compile_definitions(nest-sim-jitlink PRIVATE LIBRARY_SUFFIX=".so.${CUDAToolkit_VERSION_MAJOR}"
  VERSION_SUFFIX="_${CUDAToolkit_VERSION_MAJOR}_${CUDAToolkit_VERSION_MINOR}")
if(NOT NESTRT_PORTABLE)
  nesti_add_toolkit_to_run_path(nest-sim-jitlink)
endif()
set_target_properties(nest-sim-jitlink PROPERTIES
  OUTPUT_NAME nvJitLink SUFFIX .so.${CUDAToolkit_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nestrt/sim")

add_executable(nest-sim launcher/inspect.c launcher/main.c launcher/stats.c common/demangle.c)
add_dependencies(nest-sim nest-sim-cudart nest-sim-jitlink)
file(RELATIVE_PATH installed_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
target_compile_definitions(nest-sim PRIVATE
  STAND_IN="libcudart.so.${CUDAToolkit_VERSION_MAJOR}"
  BUILT_STAND_IN_DIR="../lib/nestrt/sim" INSTALLED_STAND_IN_DIR="${installed_libraries}/nestrt/sim")

foreach(target nest-sim nest-sim-cudart nest-sim-jitlink)
  target_include_directories(${target} PRIVATE .)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

install(TARGETS nest-sim RUNTIME)
install(TARGETS nest-sim-cudart nest-sim-jitlink
  LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/nestrt/sim")
