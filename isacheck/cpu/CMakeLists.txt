add_library(isacheck_cpu STATIC
  cpu.cpp cpuid.cpp description.cpp flag_lists.cpp json.cpp names.cpp pasted_text.cpp raw_dump.cpp
  report.cpp yes_no_lists.cpp)
target_link_libraries(isacheck_cpu PUBLIC isakit_isa fmt::fmt nlohmann_json::nlohmann_json)
