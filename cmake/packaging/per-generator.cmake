# cpack reads this once for each kind of package. A .deb depends on the libraries; an archive has
# no such means, and holds them.
if(CPACK_GENERATOR MATCHES "^(S?TGZ|TBZ2|TXZ|TZST|ZIP)$" AND CPACK_INSTALL_CMAKE_PROJECTS)
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "${build_folder}" isakit bundled /)
endif()
