# What `cmake --install` and the .deb hold: the library, its public headers and its CMake package.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Troupe)

install(TARGETS troupe troupe_caf EXPORT TroupeTargets)
install(EXPORT TroupeTargets NAMESPACE Troupe:: DESTINATION ${package_folder})
write_basic_package_version_file(TroupeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/TroupeConfig.cmake ${PROJECT_BINARY_DIR}/TroupeConfigVersion.cmake
  DESTINATION ${package_folder})

install(CODE "include(\"${CMAKE_CURRENT_LIST_DIR}/InstallHeaders.cmake\")
  troupe_install_headers(\"${PROJECT_SOURCE_DIR}/include\" \"${CMAKE_INSTALL_INCLUDEDIR}\")")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME libtroupe-dev)
  set(CPACK_PACKAGE_CONTACT "The Troupe project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  # dpkg-shlibdeps adds what the library links. The headers need these.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libboost1.81-dev)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libcaf-dev)
  include(CPack)
endif()
