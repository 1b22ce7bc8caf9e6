#include "isacheck/report/wording.hpp"

#include <fmt/core.h>

namespace isakit {

std::string with_example(const Isa& isa) {
  for (const auto& [name, examples] : architecture(isa.arch).generations) {
    if (name == isa.name && !examples.empty()) return fmt::format("{} ({})", name, examples);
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
