# Finds what regress::regress links, in its own build and in the installed package alike.
# Sets regress_has_eigen, and regress_dependencies to the list of targets.

set(regress_dependencies Eigen3::Eigen)

# No version range admits both Eigen 3.4 and Eigen 5, so the version is checked afterwards.
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 QUIET NO_MODULE)
endif()
set(regress_has_eigen OFF)
if(TARGET Eigen3::Eigen AND NOT (Eigen3_VERSION AND Eigen3_VERSION VERSION_LESS 3.4))
  set(regress_has_eigen ON)
endif()

if(REGRESS_USE_OPENMP OR NOT DEFINED REGRESS_USE_OPENMP)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    list(APPEND regress_dependencies OpenMP::OpenMP_CXX)
  endif()
endif()
