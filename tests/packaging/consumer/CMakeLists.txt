# A user's project. It takes Troupe from TROUPE_GIT_URL if that is set, and otherwise from an installation.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

if(TROUPE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Troupe GIT_REPOSITORY ${TROUPE_GIT_URL} GIT_TAG origin/main)
  FetchContent_MakeAvailable(Troupe)
else()
  find_package(Troupe 0.1 REQUIRED)
endif()

add_library(pipeline OBJECT pipeline.cpp)
set_target_properties(pipeline PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(pipeline PUBLIC Troupe::troupe)

add_library(entry OBJECT main.cpp)
target_link_libraries(entry PUBLIC Troupe::troupe)

add_executable(all_in_one)
target_link_libraries(all_in_one PRIVATE entry pipeline)

add_library(shared_pipeline SHARED)
target_link_libraries(shared_pipeline PRIVATE pipeline)
add_executable(with_shared_pipeline)
target_link_libraries(with_shared_pipeline PRIVATE entry shared_pipeline)
