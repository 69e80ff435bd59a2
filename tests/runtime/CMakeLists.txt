# What lies between the actors and the operating system, on real threads, sockets and child processes.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(runtime_tests ${sources})
target_compile_options(runtime_tests PRIVATE -O0)
target_link_libraries(runtime_tests PRIVATE Troupe::troupe troupe_internal doctest::doctest)
add_test(NAME runtime COMMAND runtime_tests)
set_tests_properties(runtime PROPERTIES LABELS core TIMEOUT 600)
