find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS iostreams json stacktrace_backtrace)
find_package(CapnProto CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)

# These ship no CMake package.
foreach(library caf_core caf_io caf_openssl lz4 xxhash zstd)
  find_library(TROUPE_${library} ${library} REQUIRED)
  list(APPEND TROUPE_PLAIN_LIBRARIES ${TROUPE_${library}})
endforeach()
