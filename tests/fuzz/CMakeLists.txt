# libFuzzer harnesses for the decoders that Troupe wrote:
#
#   CXX=clang++-19 cmake -G Ninja -B build-fuzz -DTROUPE_FUZZ=ON && ninja -C build-fuzz fuzzers
#   build-fuzz/bin/fuzz_lines -max_total_time=600 -malloc_limit_mb=256
option(TROUPE_FUZZ "Build the fuzzers, which need Clang" OFF)
if(NOT TROUPE_FUZZ)
  return()
endif()

# The decoders alone, since the shared library has no coverage counters.
set(decoders
  actors/settings_flags
  messages/block messages/bytes
  operators/files/byte_source operators/files/compression operators/files/json_read operators/files/json_tokens
  operators/files/json_value operators/files/json_write operators/files/line_reader operators/files/listing
  operators/files/object_format operators/files/part_writer operators/files/paths operators/files/staged_output
  operators/files/text_format)
list(TRANSFORM decoders REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
add_library(fuzzed_decoders STATIC ${decoders})
target_include_directories(fuzzed_decoders PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fuzzed_decoders PUBLIC troupe_internal doctest::doctest)
target_compile_options(fuzzed_decoders PUBLIC -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_definitions(fuzzed_decoders INTERFACE DOCTEST_CONFIG_DISABLE)
target_link_options(fuzzed_decoders PUBLIC -fsanitize=fuzzer,address,undefined)

add_custom_target(fuzzers)
foreach(name codecs lines objects settings)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_decoders)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
