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
