include(cmake/conventions.cmake)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp src/terms/*.cpp)
add_library(bayesrule ${sources})
add_library(bayesrule::bayesrule ALIAS bayesrule)
bayesrule_configure(bayesrule)
target_compile_features(bayesrule PUBLIC cxx_std_20)
target_include_directories(bayesrule PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

bayesrule_list_files(src/terms BAYESRULE_TERM_CALLS)
configure_file(cmake/term_kinds.hpp.in term_kinds.hpp)

# Compiles src/kernels for one instruction set, and adds the objects to the library.
function(bayesrule_add_kernels isa)
  file(GLOB kernels CONFIGURE_DEPENDS src/kernels/*.cpp)
  add_library(bayesrule_${isa} OBJECT ${kernels})
  bayesrule_configure(bayesrule_${isa})
  target_compile_definitions(bayesrule_${isa} PRIVATE BAYESRULE_ISA=${isa})
  bayesrule_add_flags(bayesrule_${isa} ${ARGN})
  target_sources(bayesrule PRIVATE $<TARGET_OBJECTS:bayesrule_${isa}>)
endfunction()

bayesrule_add_kernels(baseline)
if(BAYESRULE_HAS_AVX)
  bayesrule_add_kernels(avx2 -march=x86-64-v3)
  bayesrule_add_kernels(avx512 -march=x86-64-v4 -mprefer-vector-width=512)
endif()

if(BAYESRULE_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(bayesrule PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

if(BAYESRULE_PYTHON)
  add_subdirectory(python)
endif()
