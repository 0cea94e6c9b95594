set(REGRESS_REFERENCE_DIR "" CACHE PATH "The directory of reference data that some tests read")
set(REGRESS_TEST_FILES "*_test.cpp" CACHE STRING "The patterns of the test files to build")
set(REGRESS_TEST_LANES 8 4 2 CACHE STRING "The values of REGRESS_MAX_LANES to run the tests with")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${REGRESS_TEST_FILES})
add_executable(regress_tests ${sources})
target_include_directories(regress_tests PRIVATE .)
target_link_libraries(regress_tests PRIVATE regress::compiled nlohmann_json::nlohmann_json)

# The estimators in regress::compiled have the build's optimization. The tests need less.
target_compile_options(regress_tests PRIVATE -O1)

# The files instantiate much the same templates, so they are grouped into one unit for each core.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set_target_properties(regress_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set(unit 0)
foreach(source IN LISTS sources)
  math(EXPR unit "${unit} % ${cores} + 1")
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP unit${unit})
endforeach()

find_package(Catch2 QUIET)
if(NOT Catch2_FOUND OR Catch2_VERSION VERSION_LESS 2.13)
  include(FetchContent)
  FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git GIT_TAG v3.16.0
                       GIT_SHALLOW ON SYSTEM EXCLUDE_FROM_ALL)
  block() # Our warnings do not apply to its sources.
    get_directory_property(options COMPILE_OPTIONS)
    set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
    FetchContent_MakeAvailable(Catch2)
    set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
  endblock()
  set(Catch2_VERSION_MAJOR 3)
endif()
# Catch2's macros use __COUNTER__, which Clang 22 reports under -Wpedantic.
target_compile_options(regress_tests PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)
if(Catch2_VERSION_MAJOR GREATER_EQUAL 3)
  target_link_libraries(regress_tests PRIVATE Catch2::Catch2WithMain)
  set(allow_empty --allow-running-no-tests) # A file may hold tests of reference data alone.
else()
  # Not every package of version 2 has a built main, and none has one for another processor.
  file(CONFIGURE OUTPUT main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  target_sources(regress_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/main.cpp)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
  target_link_libraries(regress_tests PRIVATE Catch2::Catch2)
endif()

target_compile_definitions(regress_tests PRIVATE REGRESS_CATCH2_MAJOR=${Catch2_VERSION_MAJOR}
                                                 REGRESS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(REGRESS_REFERENCE_DIR)
  target_compile_definitions(regress_tests PRIVATE REGRESS_REFERENCE_DIR="${REGRESS_REFERENCE_DIR}")
else()
  message(NOTICE "REGRESS_REFERENCE_DIR is not set, so the tests of reference data are left out.")
endif()

# One test for each file and vector width, selected by the file name, which must be unique.
# Idle threads sleep, since tests run side by side.
foreach(source IN LISTS sources)
  cmake_path(GET source STEM stem)
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
  foreach(lanes IN LISTS REGRESS_TEST_LANES)
    add_test(NAME ${name}:lanes=${lanes} COMMAND regress_tests "-#" "[#${stem}]" ${allow_empty})
    set_tests_properties(${name}:lanes=${lanes} PROPERTIES TIMEOUT 900
                         ENVIRONMENT "REGRESS_MAX_LANES=${lanes};OMP_WAIT_POLICY=passive")
  endforeach()
endforeach()

# Compiled, not run: the library's headers after the standard library's.
add_library(include_order_check OBJECT include_order_check.cpp)
target_link_libraries(include_order_check PRIVATE regress::regress nlohmann_json::nlohmann_json)

# It replaces malloc by the linker's --wrap, which a sanitizer would bypass.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT REGRESS_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_executable(allocation_check allocation_check.cpp)
  target_include_directories(allocation_check PRIVATE .)
  target_compile_definitions(allocation_check PRIVATE REGRESS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(allocation_check PRIVATE -O0)
  target_link_options(allocation_check PRIVATE LINKER:--wrap=malloc,--wrap=_Znwm,--wrap=_ZnwmSt11align_val_t)
  target_link_libraries(allocation_check PRIVATE regress::compiled)
  add_test(NAME allocation_check.cpp COMMAND allocation_check)
  set_tests_properties(allocation_check.cpp PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endif()

if(MPI_FOUND AND MPIEXEC_EXECUTABLE AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/io/mpi_check.cpp)
  add_executable(mpi_check io/mpi_check.cpp)
  target_include_directories(mpi_check PRIVATE .)
  target_compile_definitions(mpi_check PRIVATE REGRESS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(mpi_check PRIVATE -O0)
  target_link_libraries(mpi_check PRIVATE regress::compiled MPI::MPI_CXX nlohmann_json::nlohmann_json)
  foreach(ranks 1 2 4)
    add_test(NAME io/mpi_check.cpp:ranks=${ranks}
             COMMAND ${PROJECT_SOURCE_DIR}/cmake/mpiexec-local ${ranks} $<TARGET_FILE:mpi_check>)
    set_tests_properties(io/mpi_check.cpp:ranks=${ranks} PROPERTIES TIMEOUT 120 PROCESSORS ${ranks}
                         ENVIRONMENT "MPIEXEC=${MPIEXEC_EXECUTABLE};MPIEXEC_TIMEOUT=100")
  endforeach()
endif()
