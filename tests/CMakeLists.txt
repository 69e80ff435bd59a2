find_package(doctest REQUIRED)

# What tools/test-sanitized builds: the programs of the tests labelled `core`, and of those labelled `tsan`.
add_custom_target(core_tests)
add_custom_target(tsan_tests)
add_dependencies(core_tests file_tests operator_tests runtime_tests unit_tests)

# Every folder here with a CMakeLists.txt holds one group of tests.
file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(group ${groups})
  cmake_path(GET group PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
