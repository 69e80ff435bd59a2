# Read by find_package(Troupe). Defines Troupe::troupe, and Troupe::caf for <troupe/caf.hpp>.
include(CMakeFindDependencyMacro)
find_dependency(Boost 1.81)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/TroupeTargets.cmake)
