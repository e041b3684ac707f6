# The headers, the library and the CMake package. In a wheel the prefix is the Python package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(NOT SKBUILD) # A wheel cannot hold the symbolic links that a version brings.
  set_target_properties(bayesrule PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bayesrule)
get_target_property(library_type bayesrule TYPE)
configure_file(cmake/bayesruleConfig.cmake.in bayesruleConfig.cmake @ONLY)
write_basic_package_version_file(bayesruleConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS bayesrule EXPORT bayesruleTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT bayesruleTargets NAMESPACE bayesrule:: DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bayesruleConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/bayesruleConfigVersion.cmake DESTINATION ${package_dir})
