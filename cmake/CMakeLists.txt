include(isakit-functions.cmake)

if(ISAKIT_INSTALL)
  set(folder "${CMAKE_INSTALL_LIBDIR}/cmake/isakit")
  include(CMakePackageConfigHelpers)
  # A cross build uses the host's package.
  write_basic_package_version_file(isakit-config-version.cmake
                                   COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
  file(GLOB modules CONFIGURE_DEPENDS isakit-*.cmake)
  install(FILES ${modules} "${CMAKE_CURRENT_BINARY_DIR}/isakit-config-version.cmake"
          DESTINATION "${folder}")
  install(EXPORT isakit-targets NAMESPACE isakit:: DESTINATION "${folder}")
endif()
