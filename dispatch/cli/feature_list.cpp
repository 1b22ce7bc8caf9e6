#include "dispatch/cli/feature_list.hpp"

#include <algorithm>

#include "isa/architecture.hpp"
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

// Leaves out a first level's, which are only other spellings of the architecture.
std::string other_level_names() {
  Words aliases, names;
  for (const Architecture& each : architectures()) {
    for (const char* line = each.table.rows.levels; *(line = isakit_next_line(line)) != '\0';) {
      names.emplace_back(split(line, ' ').front());
      aliases.emplace_back(split(line, ' ').back());
    }
  }
  return listed(aliases, "and") + " are other names for " + listed(names, "and") + ".\n";
}

}  // namespace

std::string feature_list() {
  std::string text =
      "An ISA is a level, with any more features after '+': x86-64-v4+avx512vnni, aarch64+sve2.\n" +
      other_level_names();
  for (const Architecture& each : architectures()) {
    const Arch arch = each.id;
    const std::vector<Isa>& levels = levels_of(arch);
    text += "\n" + levels.front().name + "\n" + row("FEATURE", "LEVEL", "FLAG", "ALSO NEEDS");
    for (const Feature& feature : features_of(arch)) {
      const std::string level = feature.row.level == 0 ? "-" : levels[feature.row.level - 1].name;
      text += row(feature.name, level, feature.flag.empty() ? "-" : feature.flag,
                  nearest_implied(arch, feature));
    }
  }
  return text;
}

}  // namespace isakit
