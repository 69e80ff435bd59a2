# The real engine on one thread, in virtual time, with faults drawn from a seed.
find_package(Boost 1.81 REQUIRED COMPONENTS context)
find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulator ${sources})
target_compile_options(simulator PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
set_source_files_properties(main.cpp program.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(simulator PRIVATE Troupe::troupe troupe_internal Boost::context CLI11::CLI11)
add_dependencies(core_tests simulator)

if(TROUPE_SANITIZE)
  add_test(NAME simulator COMMAND simulator --seeds 100)
else()
  add_test(NAME simulator COMMAND simulator --seeds 2000)
endif()
set_tests_properties(simulator PROPERTIES LABELS core TIMEOUT 600)
