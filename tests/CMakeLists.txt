find_package(doctest REQUIRED)

# Every folder here with a CMakeLists.txt holds one group of tests.
file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(group ${groups})
  cmake_path(GET group PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
