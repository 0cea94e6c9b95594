# The target example_NAME builds NAME.cpp, if its additional dependency is installed.

set(mpi_dependency MPI::MPI_CXX)
foreach(name IN ITEMS save_and_load score train)
  set(${name}_dependency nlohmann_json::nlohmann_json)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(dependency ${${name}_dependency})
  if(dependency AND NOT TARGET "${dependency}")
    message(STATUS "The example ${name} is skipped: it requires ${dependency}")
    continue()
  endif()
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE regress::regress ${dependency})
endforeach()
