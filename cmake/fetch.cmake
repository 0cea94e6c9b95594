# Downloads a header-only library at a pinned tag as the imported `target`. The library's own
# CMake files are not run, so they add no targets, options or install rules to this build.
function(regress_fetch_headers target repository tag include_directory)
  include(FetchContent)
  string(REGEX REPLACE "::.*" "" name ${target})
  message(STATUS "regress: no usable ${name} is installed, so ${tag} comes from ${repository}")
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                       SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR source)
  if(NOT TARGET ${target})
    add_library(${target} INTERFACE IMPORTED GLOBAL)
  endif()
  set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${source}/${include_directory})
endfunction()
