# Sets regress_toolchain_error if CMake or the compiler is too old, in regress's own build and in
# the installed package alike.

set(regress_toolchain_error "")
if(CMAKE_VERSION VERSION_LESS 4.4)
  set(regress_toolchain_error "regress requires CMake 4.4 or later, and this is ${CMAKE_VERSION}")
elseif(NOT (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
       AND NOT (CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
  string(CONCAT regress_toolchain_error "regress requires GCC 16 or Clang 22, and the C++ compiler is "
                "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}: set CXX to a newer one")
endif()
