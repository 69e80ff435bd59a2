find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS troupe/*.cpp)
add_executable(troupe_command ${sources})
set_target_properties(troupe_command PROPERTIES OUTPUT_NAME troupe)
target_link_libraries(troupe_command PRIVATE Troupe::troupe CLI11::CLI11 fmt::fmt)
# The demo spends its time asleep, so optimising would only slow the build.
target_compile_options(troupe_command PRIVATE -O0)
target_compile_definitions(troupe_command PRIVATE TROUPE_VERSION="${PROJECT_VERSION}")
