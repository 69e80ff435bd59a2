# The floor and the shared k-means kernel are written for x86-64.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

add_library(benchmark_common STATIC common/measure.cpp common/results.cpp)
target_include_directories(benchmark_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(benchmark_common PUBLIC fmt::fmt PRIVATE Boost::json)
# Troupe's side and the floor are compiled alike.
target_compile_options(benchmark_common INTERFACE -O3)

add_executable(generate_inputs generate.cpp)
target_link_libraries(generate_inputs PRIVATE benchmark_common)

file(GLOB floor_sources CONFIGURE_DEPENDS floor/*.cpp)
add_executable(floor_workloads ${floor_sources})
target_link_libraries(floor_workloads PRIVATE benchmark_common Threads::Threads)

file(GLOB workload_sources CONFIGURE_DEPENDS workloads/*.cpp)
add_executable(troupe_workloads ${workload_sources})
target_link_libraries(troupe_workloads PRIVATE benchmark_common Troupe::troupe)

add_executable(scheduler_cost scheduler_cost.cpp)
target_link_libraries(scheduler_cost PRIVATE Troupe::troupe fmt::fmt)

# It compiles every operator for three record types, which takes minutes, so it is built only when asked for.
file(GLOB table_sources CONFIGURE_DEPENDS operators/*.cpp)
add_executable(operator_table EXCLUDE_FROM_ALL ${table_sources})
target_link_libraries(operator_table PRIVATE benchmark_common Boost::json Troupe::troupe ZLIB::ZLIB)
