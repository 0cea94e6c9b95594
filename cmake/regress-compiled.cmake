# Defines regress::compiled from the sources under `include_directory`. It is built only if a target
# links it, with the compiler, the flags and the Eigen of the project that does, so that they match.
function(regress_add_compiled_target include_directory)
  add_library(regress_compiled STATIC EXCLUDE_FROM_ALL ${include_directory}/regress/compiled/float.cpp
                                                       ${include_directory}/regress/compiled/double.cpp)
  add_library(regress::compiled ALIAS regress_compiled)
  target_link_libraries(regress_compiled PUBLIC regress::regress)
  target_compile_definitions(regress_compiled INTERFACE REGRESS_COMPILED)
  set_target_properties(regress_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF
                                                    CXX_SCAN_FOR_MODULES OFF UNITY_BUILD OFF)
endfunction()
