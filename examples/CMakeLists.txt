foreach(example wordcount sort)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Troupe::troupe)
endforeach()
