file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(isakit_analysis STATIC ${sources})
target_link_libraries(isakit_analysis
  PUBLIC isakit_packed fmt::fmt Threads::Threads
  PRIVATE isakit_archive nlohmann_json::nlohmann_json Zydis::Zydis)
