cmake_minimum_required(VERSION 3.21)
project(bayesrule VERSION 0.1.0 LANGUAGES NONE)

option(BAYESRULE_OPENMP "Use OpenMP threads where the compiler has them" ON)
option(BAYESRULE_WERROR "Treat compiler warnings as errors" OFF)
option(BAYESRULE_PYTHON "Build the Python extension module" ${SKBUILD})

enable_language(CXX)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

add_subdirectory(cpp)
