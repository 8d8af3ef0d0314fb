foreach(model deque grid join sleep wait)
  add_test(NAME model/${model} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check.sh" ${model}.pml)
  set_tests_properties(model/${model} PROPERTIES TIMEOUT 300)
endforeach()
