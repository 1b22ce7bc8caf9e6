add_library(isacheck_cpu STATIC cpu.cpp json.cpp)
target_link_libraries(isacheck_cpu PUBLIC isakit_isa fmt::fmt nlohmann_json::nlohmann_json)
