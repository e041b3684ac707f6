# How every target of the project is compiled.
if(CMAKE_CXX_COMPILER_ID STREQUAL MSVC)
  message(FATAL_ERROR "bayesrule needs the vector extensions of GCC or Clang: use clang-cl")
endif()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ cstddef BAYESRULE_HAS_AVX)

# Adds GCC-style flags, in the form that the compiler's driver takes them.
function(bayesrule_add_flags target)
  set(flags ${ARGN})
  if(MSVC)
    list(TRANSFORM flags PREPEND /clang:)
  endif()
  target_compile_options(${target} PRIVATE ${flags})
endfunction()

function(bayesrule_configure target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_SCAN_FOR_MODULES OFF)
  target_include_directories(${target} PRIVATE
    ${bayesrule_SOURCE_DIR}/cpp/include ${bayesrule_SOURCE_DIR}/cpp/src ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(${target} PRIVATE $<$<BOOL:${BAYESRULE_HAS_AVX}>:BAYESRULE_HAS_AVX>)
  # With contraction off, a row gets the same bits whichever loop of a kernel it goes through.
  bayesrule_add_flags(${target} -ffp-contract=off -fno-math-errno -Wall -Wextra)
  # Otherwise GCC inlines no function of a shared library into another.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
  if(BAYESRULE_WERROR)
    bayesrule_add_flags(${target} -Werror)
  endif()
endfunction()

# Sets `result` to "X(a) X(b)" for the files a.cpp and b.cpp in a folder.
function(bayesrule_list_files folder result)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${folder}/*.cpp)
  list(TRANSFORM names REPLACE "(.+)\\.cpp" "X(\\1)")
  list(JOIN names " " calls)
  set(${result} "${calls}" PARENT_SCOPE)
endfunction()
