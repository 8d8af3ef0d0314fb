add_executable(test-interop fixture.c test_arrow_in.c test_arrow_out.c test_dlpack.c)
target_link_libraries(test-interop PRIVATE nestrt::nestrt criterion)
add_test(NAME interop/host COMMAND test-interop)
set_tests_properties(interop/host PROPERTIES TIMEOUT 120)
