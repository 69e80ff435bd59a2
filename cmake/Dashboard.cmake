# Builds the dashboard's page into the library, each file as a raw string. An edited file reruns CMake.
block()
  file(GLOB assets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/dashboard/page/*)
  list(FILTER assets INCLUDE REGEX "\\.(html|css|js|svg)$")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})

  set(cases "")
  foreach(asset ${assets})
    cmake_path(GET asset FILENAME name)
    file(READ ${asset} text)
    string(APPEND cases "  if (name == \"${name}\") return R\"troupe_asset(${text})troupe_asset\";\n")
  endforeach()

  set(source ${PROJECT_BINARY_DIR}/generated/dashboard_assets.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <troupe/dashboard/assets.hpp>

std::optional<std::string_view> troupe::detail::find_asset(std::string_view name) {
@cases@  return std::nullopt;
}
]])
  target_sources(troupe PRIVATE ${source})
endblock()
