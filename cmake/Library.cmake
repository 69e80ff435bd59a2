# The one shared library. It keeps CAF and Cap'n Proto to itself, so a program needs only Boost's headers.
set(TROUPE_LAYERS messages shuffle actors dashboard operators) # Each includes only those before it.

set(sources)
foreach(layer ${TROUPE_LAYERS})
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${layer}/*.cpp)
  list(APPEND sources ${found})
endforeach()

file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/messages/*.capnp)
set(CAPNPC_SRC_PREFIX ${PROJECT_SOURCE_DIR})
set(CAPNPC_OUTPUT_DIR ${PROJECT_BINARY_DIR}/generated/troupe)
file(MAKE_DIRECTORY ${CAPNPC_OUTPUT_DIR})
capnp_generate_cpp(schema_sources schema_headers ${schemas})
add_custom_target(troupe_schemas DEPENDS ${schema_headers})

# What code inside the project needs beyond the public interface.
add_library(troupe_internal INTERFACE)
target_include_directories(troupe_internal SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_compile_options(troupe_internal INTERFACE "SHELL:-include \"${CMAKE_CURRENT_LIST_DIR}/kj_comparisons.hpp\"")
endif()
target_link_libraries(troupe_internal INTERFACE
  ${TROUPE_PLAIN_LIBRARIES} Boost::iostreams Boost::json Boost::stacktrace_backtrace BZip2::BZip2 CapnProto::capnp fmt::fmt
  OpenSSL::Crypto simdjson::simdjson ZLIB::ZLIB ${CMAKE_DL_LIBS})

add_library(troupe SHARED ${sources} ${schema_sources})
add_library(Troupe::troupe ALIAS troupe)
set_target_properties(troupe PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0.1)
target_compile_features(troupe PUBLIC cxx_std_20)
target_compile_options(troupe PRIVATE
  $<$<NOT:$<CONFIG:Debug>>:-O2> -fno-semantic-interposition -fvisibility-inlines-hidden)
target_include_directories(troupe PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(troupe PUBLIC Boost::headers Threads::Threads PRIVATE troupe_internal)
# Functions travel as a build id and an offset.
target_link_options(troupe PUBLIC LINKER:--build-id PRIVATE LINKER:--as-needed LINKER:--no-undefined)

# For programs that include <troupe/caf.hpp>. CAF is named, not located, so that the package can be moved.
add_library(troupe_caf INTERFACE)
add_library(Troupe::caf ALIAS troupe_caf)
set_target_properties(troupe_caf PROPERTIES EXPORT_NAME caf)
target_link_libraries(troupe_caf INTERFACE troupe
  "$<BUILD_INTERFACE:${TROUPE_caf_core};${TROUPE_caf_io}>" "$<INSTALL_INTERFACE:-lcaf_core;-lcaf_io>")

include(${CMAKE_CURRENT_LIST_DIR}/Dashboard.cmake)
