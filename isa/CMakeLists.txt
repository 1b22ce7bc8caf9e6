file(GLOB architectures CONFIGURE_DEPENDS arch/*.cpp)
add_library(isakit_isa STATIC architecture.cpp cpu_models.cpp isa.cpp ${architectures})
target_include_directories(isakit_isa PUBLIC include)
target_link_libraries(isakit_isa PUBLIC isakit_support)
