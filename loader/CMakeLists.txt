add_library(isakit_headers INTERFACE)
add_library(isakit::headers ALIAS isakit_headers)
target_include_directories(isakit_headers INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/include")

add_library(isakit_isa STATIC isa.cpp)
target_link_libraries(isakit_isa PUBLIC isakit_headers isakit_support)

if(ISAKIT_INSTALL)
  install(DIRECTORY include/ TYPE INCLUDE)
endif()
