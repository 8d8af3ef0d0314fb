# What `cmake --install` and CPack deliver. Everything finds the rest by relative paths, so an
# installation can be moved.

include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/nestrt")

install(DIRECTORY include/nestrt TYPE INCLUDE)
# As in the source tree, so that the manual's links to the samples and the headers hold.
install(FILES README.md TYPE DOC)
install(DIRECTORY docs samples TYPE DOC PATTERN __pycache__ EXCLUDE)
install(DIRECTORY include TYPE DOC PATTERN detail EXCLUDE)
install(FILES ${NESTRT_NOTICES} TYPE DOC)
install(TARGETS nestrt nestrt_static EXPORT nestrt-targets)
if(NESTRT_HAS_CUDA)
  foreach(part launch ops rank)
    install(TARGETS nestrt_device_${part} nestrt_host_${part} EXPORT nestrt-targets)
  endforeach()
  install(TARGETS nestrt_device_plugin nestrt_host_plugin
    LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/nestrt")
endif()
install(EXPORT nestrt-targets NAMESPACE nestrt:: DESTINATION "${package_folder}")
if(TARGET nestrt_mpi)
  install(TARGETS nestrt_mpi EXPORT nestrt-mpi-targets)
  install(EXPORT nestrt-mpi-targets NAMESPACE nestrt:: DESTINATION "${package_folder}")
endif()

write_basic_package_version_file("${PROJECT_BINARY_DIR}/nestrt-config-version.cmake"
  COMPATIBILITY AnyNewerVersion)
install(FILES
  runtime/cmake/add_tasks.cmake
  runtime/cmake/architectures.cmake
  runtime/cmake/cuda_registration.map
  runtime/cmake/device_link.sh
  runtime/cmake/nestrt-config.cmake
  runtime/cmake/task_sources.cmake
  runtime/cmake/write_task_flags.cmake
  "${PROJECT_BINARY_DIR}/nestrt-config-version.cmake"
  DESTINATION "${package_folder}")

set(pkgconfig_folder "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig")
file(RELATIVE_PATH pkgconfig_to_headers "${pkgconfig_folder}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
set(private_libraries "-lpthread -lm -ldl")
foreach(name nestrt nestrt-library)
  configure_file(runtime/cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

# Writes and installs the pkg-config package that does what nestrt_add_tasks does, in a launch mode.
function(nesti_install_tasks_package package mode task_definitions)
  nesti_c_task_options(c_task_flags)
  list(JOIN c_task_flags " " c_task_flags)
  if(NESTRT_HAS_CUDA)
    nesti_nvcc_task_options(options)
    nesti_architecture_options(architectures ${CMAKE_CUDA_ARCHITECTURES})
    list(PREPEND options -std=c++17 -rdc=true -lineinfo -Xcompiler=-fopenmp-simd ${architectures})
    list(JOIN options " " nvcc_flags)
    set(device_libraries "-lnestrt_${mode}_rank -lnestrt_${mode}_ops -lnestrt_${mode}_launch")
  endif()
  configure_file(runtime/cmake/nestrt-tasks.pc.in ${package}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${package}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()
nesti_install_tasks_package(nestrt-tasks device "")
nesti_install_tasks_package(nestrt-tasks-host-launch host "-DNESTI_HOST_LAUNCH -DCUB_DISABLE_CDP")

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/static")
file(CREATE_LINK ../../libnestrt.a "${PROJECT_BINARY_DIR}/static/libnestrt.a" SYMBOLIC)
install(DIRECTORY "${PROJECT_BINARY_DIR}/static" DESTINATION "${CMAKE_INSTALL_LIBDIR}/nestrt")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The nestrt developers")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_PACKAGE_FILE_NAME "nestrt-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
  set(CPACK_STRIP_FILES ON)
  # CUDA is left out on purpose: without it, the package runs on the CPU.
  execute_process(COMMAND "${CMAKE_C_COMPILER}" -E -dM -include limits.h -x c /dev/null
    OUTPUT_VARIABLE macros)
  string(REGEX MATCH "__GLIBC_MINOR__ ([0-9]+)" glibc "${macros}")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.${CMAKE_MATCH_1})")
  if(NOT NESTRT_PORTABLE)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libstdc++6, libgcc-s1, libzstd1, liblz4-1")
  endif()
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev, pkgconf | pkg-config")
  include(CPack)
endif()
