#include "dispatch/feature_list.hpp"

#include <algorithm>

#include "loader/isa.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::string row(std::string_view name, std::string_view level, std::string_view flag,
                std::string_view rest) {
  std::string line;
  for (const auto& [cell, width] : {std::pair(name, 17U), {level, 11U}, {flag, 19U}}) {
    line +=
        std::string(cell) + std::string(width - std::min<std::size_t>(cell.size(), width - 1), ' ');
  }
  return "  " + std::string(trim(line + std::string(rest))) + "\n";
}

// Leaves out what another of them implies.
std::string nearest_implied(Arch arch, const Feature& feature) {
  FeatureSet nearest = feature.implies;
  for (const Feature& other : features_of(arch)) {
    if (includes(nearest, other.bit) && !includes(other.implies, feature.bit))
      nearest &= ~other.implies;
  }
  return join(feature_names(arch, nearest), " ");
}

}  // namespace

std::string feature_list() {
  std::string text =
      "An ISA is a level, with any more features after '+': x86-64-v4+avx512vnni, aarch64+sve2.\n"
      "sse4, avx2 and avx512 are other names for x86-64-v2, x86-64-v3 and x86-64-v4.\n";
  for (const Arch arch : {Arch::x86_64, Arch::aarch64}) {
    const std::vector<Isa>& levels = levels_of(arch);
    text += "\n" + levels.front().name + "\n" + row("FEATURE", "LEVEL", "FLAG", "ALSO NEEDS");
    for (const Feature& feature : features_of(arch)) {
      const std::string level = feature.level == 0 ? "-" : levels[feature.level - 1].name;
      text += row(feature.name, level, feature.flag.empty() ? "-" : feature.flag,
                  nearest_implied(arch, feature));
    }
  }
  return text;
}

}  // namespace isakit
