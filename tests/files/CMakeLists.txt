# File input and output below the engine: listing, lines, staged output, object files, JSON and pipes.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(file_tests ${sources} ../core/main.cpp)
target_compile_options(file_tests PRIVATE -O0)
target_link_libraries(file_tests PRIVATE Troupe::troupe doctest::doctest)
add_test(NAME files COMMAND file_tests)
set_tests_properties(files PROPERTIES LABELS core)
