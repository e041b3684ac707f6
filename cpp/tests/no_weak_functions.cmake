# Fails if any of OBJECTS defines a function that the linker could merge with another copy.
execute_process(COMMAND ${NM} --demangle --print-file-name ${OBJECTS}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]* W [^\n]*" weak "${symbols}")
list(FILTER weak EXCLUDE REGEX "__clang_call_terminate")
if(weak)
  list(JOIN weak "\n" weak)
  message(FATAL_ERROR "Give these internal linkage, or always inline them:\n${weak}")
endif()
