include(cmake/conventions.cmake)

bayesrule_list_files(src/terms BAYESRULE_TERM_CALLS)
configure_file(cmake/term_kinds.hpp.in term_kinds.hpp)

# The library and the extension module are linked from the same objects, so they give the same bits.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "^src/kernels/")
add_library(bayesrule_portable OBJECT ${sources})
bayesrule_configure(bayesrule_portable)
set(objects $<TARGET_OBJECTS:bayesrule_portable>)

# Compiles src/kernels for one instruction set, and adds the result to `objects`.
function(bayesrule_add_kernels isa)
  file(GLOB kernels CONFIGURE_DEPENDS src/kernels/*.cpp)
  add_library(bayesrule_${isa} OBJECT ${kernels})
  bayesrule_configure(bayesrule_${isa})
  target_compile_definitions(bayesrule_${isa} PRIVATE BAYESRULE_ISA=${isa})
  bayesrule_add_flags(bayesrule_${isa} ${ARGN})
  set(objects ${objects} $<TARGET_OBJECTS:bayesrule_${isa}> PARENT_SCOPE)
endfunction()

bayesrule_add_kernels(baseline)
if(BAYESRULE_HAS_AVX)
  bayesrule_add_kernels(avx2 -march=x86-64-v3)
  bayesrule_add_kernels(avx512 -march=x86-64-v4 -mprefer-vector-width=512)
endif()

find_package(Threads REQUIRED)
set(dependencies Threads::Threads)
if(BAYESRULE_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    list(APPEND dependencies OpenMP::OpenMP_CXX)
  endif()
endif()
target_link_libraries(bayesrule_portable PRIVATE ${dependencies})

# Puts the whole library into a target.
function(bayesrule_embed target)
  target_sources(${target} PRIVATE ${objects})
  target_link_libraries(${target} PRIVATE ${dependencies})
  get_target_property(type ${target} TYPE)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND NOT type STREQUAL STATIC_LIBRARY)
    # Calls inside the library go direct, and never to another copy in the same process.
    target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
  endif()
  if(MSVC AND BAYESRULE_HAS_AVX)
    # __builtin_cpu_supports lives in compiler-rt, which the MSVC-style link leaves out.
    execute_process(
      COMMAND ${CMAKE_CXX_COMPILER} /clang:--rtlib=compiler-rt /clang:-print-libgcc-file-name
      OUTPUT_VARIABLE builtins OUTPUT_STRIP_TRAILING_WHITESPACE)
    target_link_libraries(${target} PRIVATE "${builtins}")
  endif()
endfunction()

add_library(bayesrule)
add_library(bayesrule::bayesrule ALIAS bayesrule)
bayesrule_embed(bayesrule)
target_compile_features(bayesrule PUBLIC cxx_std_20)
target_include_directories(bayesrule PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(bayesrule PROPERTIES LINKER_LANGUAGE CXX WINDOWS_EXPORT_ALL_SYMBOLS ON)

if(BAYESRULE_INSTALL)
  include(cmake/install.cmake)
endif()
if(BAYESRULE_PYTHON)
  add_subdirectory(python)
endif()
if(BAYESRULE_TESTS)
  add_subdirectory(tests)
endif()
