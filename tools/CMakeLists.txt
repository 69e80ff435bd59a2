find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS troupe/*.cpp)
add_executable(troupe_command ${sources})
set_target_properties(troupe_command PROPERTIES OUTPUT_NAME troupe)
target_link_libraries(troupe_command PRIVATE Troupe::troupe CLI11::CLI11 fmt::fmt)
# The demo spends its time asleep, so optimising would only slow the build.
target_compile_options(troupe_command PRIVATE -O0)
target_compile_definitions(troupe_command PRIVATE TROUPE_VERSION="${PROJECT_VERSION}")

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(troupe_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS troupe_command)
