# Whole pipelines, through the public interface. One executable runs them in every mode.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(operator_tests ${sources})
target_compile_options(operator_tests PRIVATE -O0)
target_link_libraries(operator_tests PRIVATE Troupe::troupe doctest::doctest)

function(add_mode name)
  list(TRANSFORM ARGN PREPEND --troupe. OUTPUT_VARIABLE flags)
  add_test(NAME operators.${name} COMMAND operator_tests ${flags})
  set_tests_properties(operators.${name} PROPERTIES LABELS core)
endfunction()

add_mode(threads threads=2)
add_mode(workers workers=2 threads=1)
add_mode(spilled threads=2 memory=16M force-spill=true)
add_mode(chaos threads=2 chaos=11)
add_mode(chaos_on_workers workers=2 threads=1 chaos=12)
