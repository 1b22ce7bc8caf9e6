file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(isacheck_cpu STATIC ${sources})
target_link_libraries(isacheck_cpu PUBLIC isakit_isa fmt::fmt nlohmann_json::nlohmann_json)
