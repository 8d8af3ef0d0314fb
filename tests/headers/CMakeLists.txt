set(check "${CMAKE_CURRENT_SOURCE_DIR}/check.sh")
add_test(NAME headers/c COMMAND "${check}" "${CMAKE_C_COMPILER}" -std=c11 -x c)
add_test(NAME headers/c++ COMMAND "${check}" "${CMAKE_CXX_COMPILER}" -std=c++17 -x c++)

# A task NAME defines nesti_cpu_of_NAME and nesti_device_of_NAME, so the library may define those only
# for tasks with its own prefix.
add_test(NAME headers/task-names COMMAND sh -c
  "'${CMAKE_NM}' '$<TARGET_FILE:nestrt_static>' | grep -oE 'nesti_(cpu|device)_of_\\w+' | sed s/_of_nest.*/_ours/")
set_tests_properties(headers/task-names PROPERTIES
  PASS_REGULAR_EXPRESSION "_ours" FAIL_REGULAR_EXPRESSION "_of_")

set_tests_properties(headers/c headers/c++ headers/task-names PROPERTIES TIMEOUT 120)
