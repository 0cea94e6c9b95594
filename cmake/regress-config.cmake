# Read by find_package(regress). Eigen and OpenMP are those of the project that calls it.

include(${CMAKE_CURRENT_LIST_DIR}/regress-toolchain.cmake)
if(regress_toolchain_error)
  set(regress_FOUND OFF)
  set(regress_NOT_FOUND_MESSAGE "${regress_toolchain_error}")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/regress-dependencies.cmake)
if(NOT regress_has_eigen)
  set(regress_FOUND OFF)
  set(regress_NOT_FOUND_MESSAGE
      "regress needs Eigen 3.4 or later: install it, or add its prefix to CMAKE_PREFIX_PATH")
elseif(NOT TARGET regress::regress)
  include(${CMAKE_CURRENT_LIST_DIR}/regress-targets.cmake)
  target_link_libraries(regress::regress INTERFACE ${regress_dependencies})
  if(NOT TARGET regress_compiled) # Unlike an imported target, it is visible in every directory.
    include(${CMAKE_CURRENT_LIST_DIR}/regress-compiled.cmake)
    get_target_property(regress_include_directory regress::regress INTERFACE_INCLUDE_DIRECTORIES)
    regress_add_compiled_target(${regress_include_directory})
  endif()
endif()
