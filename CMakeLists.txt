cmake_minimum_required(VERSION 3.25)
project(isakit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Run-time ISA dispatch and fat binaries for unmodified C and C++")

# As a subproject only isacc is built, which needs no library.
option(ISAKIT_BUILD_TOOLS "Build isacheck and isapack" ${PROJECT_IS_TOP_LEVEL})
option(ISAKIT_BUILD_KERNELS "Build the tuned kernels" ${PROJECT_IS_TOP_LEVEL})
option(ISAKIT_BUILD_BENCH "Build the benchmarks" OFF)
option(ISAKIT_INSTALL "Add isakit's files to the install target" ${PROJECT_IS_TOP_LEVEL})
option(ISAKIT_WERROR "Treat warnings in isakit's own code as errors" OFF)

include(GNUInstallDirs)
include(cmake/project-settings.cmake)

add_subdirectory(support)
add_subdirectory(loader)
add_subdirectory(formats)
add_subdirectory(dispatch)
add_subdirectory(cmake)
if(ISAKIT_BUILD_TOOLS)
  add_subdirectory(isacheck)
  add_subdirectory(isapack)
endif()

if(PROJECT_IS_TOP_LEVEL)
  if(ISAKIT_INSTALL AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    include(cmake/packaging/packages.cmake)
  endif()
  option(BUILD_TESTING "Build the tests" ON)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
