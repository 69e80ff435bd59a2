# A program without sanitizers cannot load a library that has them.
if(TROUPE_SANITIZE)
  return()
endif()

foreach(route install deb fetch_content)
  add_test(NAME packaging.${route}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh ${route} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
endforeach()
# Both write the build folder's install manifest.
set_tests_properties(packaging.install packaging.deb PROPERTIES RESOURCE_LOCK install_manifest)
set_tests_properties(packaging.fetch_content PROPERTIES PROCESSORS 2 TIMEOUT 1800)
