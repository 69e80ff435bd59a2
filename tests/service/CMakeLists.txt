# Troupe as a guest in a long-lived process: concurrent jobs, shutdown, leaks and <troupe/caf.hpp>.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(service_tests ${sources})
target_compile_options(service_tests PRIVATE -O0)
target_link_libraries(service_tests PRIVATE Troupe::caf doctest::doctest)
add_dependencies(core_tests service_tests)

# malloc counts what lies in its threads' caches as in use, which would pass for a leak.
foreach(suite jobs guest lifetime caf unannounced)
  add_test(NAME service.${suite} COMMAND service_tests --test-suite=${suite} --no-skip)
  set_tests_properties(service.${suite} PROPERTIES LABELS core TIMEOUT 600
    ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
endforeach()
set_tests_properties(service.unannounced PROPERTIES ENVIRONMENT SKIP_SERVE_IF_WORKER=1)
