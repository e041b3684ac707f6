function(bayesrule_add_test_program name)
  add_executable(${name} ${ARGN})
  bayesrule_configure(${name})
  target_link_libraries(${name} PRIVATE bayesrule::bayesrule Threads::Threads)
  target_compile_definitions(${name} PRIVATE BAYESRULE_SAVED="${bayesrule_SOURCE_DIR}/tests/saved")
endfunction()

# Each file test_<suite>.cpp is one test of ctest.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.cpp)
bayesrule_add_test_program(bayesrule_tests ${suites} harness.cpp mutation.cpp)
set_target_properties(bayesrule_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(harness.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
foreach(suite ${suites})
  cmake_path(GET suite STEM name)
  add_test(NAME ${name} COMMAND bayesrule_tests ${suite})
endforeach()

# The linker may use any copy of an inline function, so none may be compiled for a newer CPU.
if(BAYESRULE_HAS_AVX AND CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND CMAKE_NM)
  add_test(NAME kernels_share_no_code COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
    "-DOBJECTS=$<TARGET_OBJECTS:bayesrule_avx2>;$<TARGET_OBJECTS:bayesrule_avx512>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/no_weak_functions.cmake)
endif()

bayesrule_add_test_program(host EXCLUDE_FROM_ALL ${bayesrule_SOURCE_DIR}/benchmarks/host.cpp)

if(BAYESRULE_FUZZ)
  bayesrule_add_test_program(bayesrule_fuzz fuzz.cpp mutation.cpp)
  target_link_options(bayesrule_fuzz PRIVATE -fsanitize=fuzzer)
endif()
