add_library(isakit_headers INTERFACE)
add_library(isakit::headers ALIAS isakit_headers)
target_include_directories(isakit_headers INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
set_target_properties(isakit_headers PROPERTIES EXPORT_NAME headers)

add_library(isakit_isa STATIC isa.cpp)
target_link_libraries(isakit_isa PUBLIC isakit_headers isakit_support)

if(ISAKIT_INSTALL)
  install(DIRECTORY include/ TYPE INCLUDE)
  install(TARGETS isakit_headers EXPORT isakit-targets)
endif()
