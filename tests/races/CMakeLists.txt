# For ThreadSanitizer, which cannot follow CAF's threads: the parts that threads share, built without the rest.
set(parts
  actors/jobs/job_state actors/worker/block_store messages/block messages/bytes
  shuffle/disk shuffle/memory_pool shuffle/piece_reader shuffle/run shuffle/workspace)
list(TRANSFORM parts REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")

add_executable(race_tests races_test.cpp)
target_compile_options(race_tests PRIVATE -O0)
target_link_libraries(race_tests PRIVATE doctest::doctest)
if(TROUPE_SANITIZE STREQUAL "thread")
  target_sources(race_tests PRIVATE ${parts})
  target_include_directories(race_tests PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(race_tests PRIVATE Boost::headers fmt::fmt Threads::Threads ${TROUPE_lz4} ${TROUPE_xxhash})
else()
  target_link_libraries(race_tests PRIVATE Troupe::troupe)
endif()

add_dependencies(tsan_tests race_tests)
add_test(NAME races COMMAND race_tests)
set_tests_properties(races PROPERTIES LABELS tsan)
