# Runs the test of 100,000 small sorts on the simulator, and fails unless it took tens of launches.
# Usage: cmake -DSIMULATOR=FILE -DPROGRAM=FILE -DSTATS=FILE -P count_launches.cmake
file(REMOVE "${STATS}")
execute_process(
  COMMAND "${CMAKE_COMMAND}" -E env NESTRT_BACKEND=cuda NESTRT_LAUNCH=device
    "${SIMULATOR}" --stats "${STATS}" "${PROGRAM}" --filter cpu_or_counted/small_sorts_from_one_grid
  COMMAND_ERROR_IS_FATAL ANY)
file(READ "${STATS}" stats)
string(JSON from_host GET "${stats}" host_launches)
string(JSON from_device GET "${stats}" device_launches)
math(EXPR launches "${from_host} + ${from_device}")
message(STATUS "${from_host} launches from the host, and ${from_device} from the device")
if(from_device EQUAL 0 OR launches GREATER_EQUAL 100)
  message(FATAL_ERROR "Expected some launches from the device, and fewer than 100 in all")
endif()
