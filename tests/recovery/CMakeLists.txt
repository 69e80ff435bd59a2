# Faults, memory and clusters, through the public interface, on real processes with real signals.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_library(recovery_cases OBJECT harness.cpp ${sources})
target_compile_options(recovery_cases PUBLIC -O0)
target_link_libraries(recovery_cases PUBLIC Troupe::troupe doctest::doctest)

# Two executables that differ in one function.
foreach(name recovery_tests recovery_tests_changed)
  add_executable(${name} edition.cpp)
  target_compile_definitions(${name} PRIVATE EDITION="${name}")
  target_link_libraries(${name} PRIVATE recovery_cases)
endforeach()
add_dependencies(recovery_tests recovery_tests_changed troupe_command)

foreach(topic blocks cluster failures memory)
  add_test(NAME recovery.${topic} COMMAND recovery_tests --source-file=*/${topic}_test.cpp)
endforeach()
add_test(NAME recovery.namespaces COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/in_namespaces.sh
  $<TARGET_FILE:recovery_tests> --source-file=*/namespaces_test.cpp --no-skip)
set_tests_properties(recovery.namespaces PROPERTIES SKIP_RETURN_CODE 77)
