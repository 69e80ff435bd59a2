# The parts that need no running engine: codecs, storage, shuffle logic and the scheduler.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE Troupe::troupe troupe_internal doctest::doctest)
add_test(NAME unit COMMAND unit_tests)
set_tests_properties(unit PROPERTIES LABELS core)
