# What the tests and the examples share. None of it reaches a project that uses regress.

option(REGRESS_WERROR "Treat warnings in the tests and examples as errors" OFF)
set(REGRESS_SANITIZE "" CACHE STRING "Sanitizers for the tests and examples, as in -fsanitize=")

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/warnings.txt warnings)
add_compile_options(${warnings} $<$<BOOL:${REGRESS_WERROR}>:-Werror>)
if(REGRESS_SANITIZE)
  add_compile_options(-fsanitize=${REGRESS_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${REGRESS_SANITIZE})
endif()

find_package(nlohmann_json 3.9 QUIET)
if(NOT nlohmann_json_FOUND AND REGRESS_BUILD_TESTS)
  regress_fetch_headers(nlohmann_json::nlohmann_json https://github.com/nlohmann/json.git v3.12.0
                        single_include)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
