# The example programs, run as a user runs them.
if(NOT TARGET wordcount)
  return()
endif()

get_target_property(boost_folder Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
foreach(group Text Programs Mistakes QueryService)
  add_test(NAME examples.${group} COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/examples_test.py ${group})
  set_tests_properties(examples.${group} PROPERTIES TIMEOUT 600
    ENVIRONMENT "BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};CXX=${CMAKE_CXX_COMPILER};BOOST=${boost_folder}/boost")
endforeach()
