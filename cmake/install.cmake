# The headers, a CMake package and a pkg-config file. None names the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_directory ${CMAKE_INSTALL_DATADIR}/cmake/regress)

install(DIRECTORY include/regress TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/regress)

install(TARGETS regress EXPORT regress-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT regress-targets NAMESPACE regress:: DESTINATION ${package_directory})
write_basic_package_version_file(regress-config-version.cmake
                                 COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/regress-config.cmake cmake/regress-dependencies.cmake cmake/regress-toolchain.cmake
              cmake/regress-compiled.cmake
              ${PROJECT_BINARY_DIR}/regress-config-version.cmake
        DESTINATION ${package_directory})

file(RELATIVE_PATH include_from_pkgconfig
     ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/regress.pc.in regress.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/regress.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME regress-${PROJECT_VERSION})
  set(CPACK_PACKAGE_VENDOR "the regress authors")
  set(CPACK_SOURCE_IGNORE_FILES /\\\\.git/ /build/)
  include(CPack)
endif()
