add_library(isakit_headers INTERFACE)
add_library(isakit::headers ALIAS isakit_headers)
set(folders "${PROJECT_SOURCE_DIR}/isa/include" "${CMAKE_CURRENT_SOURCE_DIR}/include")
target_include_directories(isakit_headers INTERFACE
  "$<BUILD_INTERFACE:${folders}>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
set_target_properties(isakit_headers PROPERTIES EXPORT_NAME headers)
set_property(GLOBAL PROPERTY ISAKIT_INCLUDE_DIRS "${folders}")

if(ISAKIT_INSTALL)
  install(DIRECTORY include/ ../isa/include/ TYPE INCLUDE)
  install(TARGETS isakit_headers EXPORT isakit-targets)
endif()
