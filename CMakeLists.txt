cmake_minimum_required(VERSION 3.21)
project(bayesrule VERSION 0.1.0 LANGUAGES CXX)

include(CMakeDependentOption)
option(BAYESRULE_OPENMP "Use OpenMP threads where the compiler has them" ON)
option(BAYESRULE_WERROR "Treat compiler warnings as errors" OFF)
option(BAYESRULE_PYTHON "Build the Python extension module" OFF)
option(BAYESRULE_INSTALL "Install the headers, library and CMake package" ${PROJECT_IS_TOP_LEVEL})
option(BAYESRULE_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(BAYESRULE_FUZZ "Build the libFuzzer target (Clang)" OFF BAYESRULE_TESTS OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(BAYESRULE_TESTS)
  enable_testing()
endif()

add_subdirectory(cpp)
