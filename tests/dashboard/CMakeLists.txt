add_executable(observers_test observers_test.cpp)
target_link_libraries(observers_test PRIVATE Troupe::troupe troupe_internal doctest::doctest)
add_test(NAME dashboard.observers COMMAND observers_test)

add_executable(watched_program watched_program.cpp)
target_link_libraries(watched_program PRIVATE Troupe::troupe)
foreach(target observers_test watched_program)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# These drive real programs over HTTP and through chromium. tools/test installs what they need.
set(scripts server)
if(TARGET troupe_command)
  list(APPEND scripts page demo)
endif()
foreach(script ${scripts})
  add_test(NAME dashboard.${script} COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/${script}.test.js)
  set_tests_properties(dashboard.${script} PROPERTIES
    ENVIRONMENT BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} LABELS browser)
endforeach()
