find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

bayesrule_list_files(topics BAYESRULE_TOPIC_CALLS)
configure_file(../cmake/topics.hpp.in topics.hpp)

file(GLOB sources CONFIGURE_DEPENDS *.cpp topics/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
bayesrule_configure(_core)
target_include_directories(_core PRIVATE .)
bayesrule_embed(_core)
# The bindings hold no loops. One unit parses pybind11 once, and cuts the build's time severalfold.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(TARGETS _core LIBRARY DESTINATION .)
