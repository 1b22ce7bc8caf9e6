# `cpack` makes a .tar.gz, and a .deb where Debian's tools are. Not installed.
if(TARGET isapack)
  include("${CMAKE_CURRENT_LIST_DIR}/bundle.cmake")
endif()

# The tools must run on the CPUs that they report on, also where CXXFLAGS has -march=native.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_CXX_FLAGS MATCHES "-march=")
  message(STATUS "isakit's tools are built for x86-64, whatever -march CXXFLAGS has")
  target_compile_options(isakit_settings INTERFACE -march=x86-64)
endif()

set(CPACK_GENERATOR TGZ)
find_program(ISAKIT_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(ISAKIT_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()

set(CPACK_PACKAGE_CONTACT "The isakit developers" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION
  "isacc compiles a source for several instruction sets into one object, isacheck tells whether
a binary or wheel will run on a CPU, and isapack joins the builds of a program or wheel.")
string(TOLOWER "isakit-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}"
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_PROJECT_CONFIG_FILE "${CMAKE_CURRENT_LIST_DIR}/per-generator.cmake")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "${PROJECT_SOURCE_DIR}/(build|dist)/")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ | c++-compiler")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake (>= 3.25), qemu-user")

install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC RENAME copyright)
include(CPack)
