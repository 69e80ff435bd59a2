cmake_minimum_required(VERSION 3.25)
# Cap'n Proto's package file needs the C language.
project(Troupe VERSION 0.1.0 DESCRIPTION "Spark Core for C++20, built from actors" LANGUAGES C CXX)

include(GNUInstallDirs)
option(TROUPE_EXAMPLES "Build the examples, the benchmarks and the troupe command" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)
include(cmake/Install.cmake)

if(TROUPE_EXAMPLES)
  add_subdirectory(tools)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
