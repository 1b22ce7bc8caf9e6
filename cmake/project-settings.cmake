# How isakit's own targets are compiled. Not installed.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_library(isakit_settings INTERFACE)
target_include_directories(isakit_settings INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(isakit_settings INTERFACE ISAKIT_VERSION="${PROJECT_VERSION}")
target_compile_options(isakit_settings INTERFACE
  -Wall -Wextra -Wshadow $<$<BOOL:${ISAKIT_WERROR}>:-Werror>)

# The enclosing project's settings are for its own code. isacc needs exceptions, and a quick build
# that still runs at a fair speed.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_UNITY_BUILD OFF)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  set(CMAKE_CXX_CLANG_TIDY "")
  set(ISAKIT_TOOL_OPTIONS -O1 -g0 -w -fexceptions -frtti)
  # isacc is then built only for a target that it serves, so never by a compiler that cannot.
  if(NOT ISAKIT_INSTALL)
    set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
  endif()
endif()
