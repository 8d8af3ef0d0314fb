# The Python package: in <build>/python for tests and benchmarks, and as the component `python`,
# which is all that a wheel holds.
set(NESTRT_PYTHON AUTO CACHE STRING "Build the Python package: ON, OFF, or AUTO (if Python is found)")
if(NESTRT_PYTHON STREQUAL "AUTO" AND PROJECT_IS_TOP_LEVEL)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module GLOBAL)
elseif(NESTRT_PYTHON AND NOT NESTRT_PYTHON STREQUAL "AUTO")
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module GLOBAL)
else()
  set(Python_FOUND OFF)
endif()
if(NOT Python_FOUND)
  message(STATUS "nestrt: Python package OFF")
  return()
endif()
message(STATUS "nestrt: Python package ON")

set(package "${PROJECT_BINARY_DIR}/python/nestrt")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/nestrt" nestrt/*.py)
foreach(module IN LISTS modules ITEMS _compiler)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/nestrt/${module}" "${package}/${module}" SYMBOLIC)
endforeach()

# On the stable ABI, so that one build serves every later Python.
add_library(nestrt_python MODULE
  native/arrow.c native/arrow_host.c native/dlpack.c native/launcher.c native/module.c
  native/operators.c native/plan.c native/rank.c native/tasks.c)
target_compile_definitions(nestrt_python PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(nestrt_python PRIVATE ..)
target_link_libraries(nestrt_python PRIVATE nestrt::nestrt Python::Module)
set_target_properties(nestrt_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY "${package}"
  INSTALL_RPATH "$ORIGIN/lib")

if(SKBUILD)
  # A wheel cannot hold links, so the library's file takes its SONAME.
  set_target_properties(nestrt PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS nestrt LIBRARY DESTINATION nestrt/lib COMPONENT python NAMELINK_SKIP)
  install(TARGETS nestrt_python LIBRARY DESTINATION nestrt COMPONENT python)
  install(TARGETS nest-rank RUNTIME DESTINATION nestrt/bin COMPONENT python)
  install(FILES _nestrt_command.py DESTINATION . COMPONENT python)
  install(FILES ${NESTRT_NOTICES} DESTINATION "${SKBUILD_METADATA_DIR}/licenses" COMPONENT python)
  if(NESTRT_HAS_CUDA)
    # Where the extra nestrt[cuda] puts the CUDA runtime, NVRTC and nvJitLink.
    set_property(TARGET nestrt_device_plugin nestrt_host_plugin APPEND PROPERTY
      INSTALL_RPATH "$ORIGIN/../../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib")
    install(TARGETS nestrt_device_plugin nestrt_host_plugin
      LIBRARY DESTINATION nestrt/lib/nestrt COMPONENT python)
  endif()
endif()
