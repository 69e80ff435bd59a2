foreach(example wordcount sort pagerank kmeans visits tour)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Troupe::troupe)
endforeach()

add_executable(query_service query_service/service.cpp)
add_executable(query_client query_service/client.cpp)
foreach(program query_service query_client)
  target_link_libraries(${program} PRIVATE Troupe::caf)
endforeach()

# These touch a handful of records, so optimising would only slow the build.
target_compile_options(tour PRIVATE -O0)
target_compile_options(query_client PRIVATE -O0)
