cmake_minimum_required(VERSION 3.25)
# Cap'n Proto's package file needs the C language.
project(Troupe VERSION 0.1.0 DESCRIPTION "Spark Core for C++20, built from actors" LANGUAGES C CXX)

include(CMakeDependentOption)
include(GNUInstallDirs)
cmake_dependent_option(BUILD_TESTING "Build the tests" ON PROJECT_IS_TOP_LEVEL OFF)
option(TROUPE_EXAMPLES "Build the examples, the benchmarks and the troupe command" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

if(TROUPE_EXAMPLES)
  foreach(folder tools examples benchmarks)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
