#include "isacheck/report/wording.hpp"

#include <fmt/core.h>

namespace isakit {

std::string with_example(const Isa& isa) {
  constexpr std::pair<std::string_view, std::string_view> examples[] = {
      {"x86-64-v2", "Intel Nehalem, AMD Bulldozer"},
      {"x86-64-v2+avx", "Intel Sandy Bridge, AMD Bulldozer"},
      {"x86-64-v3", "Intel Haswell, AMD Excavator"},
      {"x86-64-v4", "Intel Skylake-SP, AMD Zen 4"}};
  for (const auto& [name, cpus] : examples) {
    if (name == isa.name) return fmt::format("{} ({})", name, cpus);
  }
  return isa.name;
}

std::string advice_for_user(const FileReport& file, const Cpu& cpu) {
  if (!fails(file.verdict)) return "";
  const std::string settings = advice_for(cpu, file.missing);
  const std::string other =
      fmt::format("get a build for {}, or build it from source on that machine.", cpu.level().name);
  return settings.empty() ? "G" + other.substr(1) : settings + " Otherwise " + other;
}

}  // namespace isakit
