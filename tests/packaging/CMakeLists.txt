# A user's project. `check` copies it out of the checkout and builds it by each route.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

if(ROUTE STREQUAL "find_package")
  find_package(regress 0.1 REQUIRED)
  find_package(regress REQUIRED) # A second call, as from another directory, is harmless.
elseif(ROUTE STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(regress GIT_REPOSITORY ${REGRESS_URL} GIT_TAG main)
  FetchContent_MakeAvailable(regress)
else()
  add_subdirectory(${REGRESS_DIRECTORY} regress)
endif()

add_executable(consumer main.cpp slope.cpp)
set(TARGET regress::regress CACHE STRING "The regress target to link")
target_link_libraries(consumer PRIVATE ${TARGET})
enable_testing()
