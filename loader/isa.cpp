#include "loader/isa.hpp"

#include <isakit/detail/detect.h>

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::array<Arch, 2> architectures = {Arch::x86_64, Arch::aarch64};
static_assert(ISAKIT_X86_ROWS <= ISAKIT_NO_ROW && ISAKIT_ARM_ROWS <= ISAKIT_NO_ROW,
              "widen isakit_features");

struct CompilerColumns {
  std::string_view flag;
  std::string_view macro;
};

isakit_table table_of(Arch arch) {
  isakit_table table{};
  (arch == Arch::x86_64 ? isakit_x86_table : isakit_arm_table)(&table);
  return table;
}

std::vector<Feature> read_rows(Arch arch, const std::vector<CompilerColumns>& columns) {
  const isakit_table table = table_of(arch);
  std::vector<Feature> features;
  const char* names = table.names;
  for (std::size_t row = 0; row < columns.size(); ++row, names = isakit_next_line(names)) {
    Feature& feature = features.emplace_back();
    feature.bit = ISAKIT_BIT(row);
    feature.spellings = split(names, ' ');
    feature.name = feature.spellings.front();
    feature.word = table.rows[row].word;
    feature.position = table.rows[row].bit;
    feature.state = table.rows[row].state;
    feature.level = table.rows[row].level;
    feature.implies = isakit_with_implied(&table, feature.bit) & ~feature.bit;
    feature.flag = columns[row].flag;
    feature.macro = columns[row].macro;
  }
  return features;
}

std::vector<Isa> read_levels(Arch arch) {
  const isakit_table table = table_of(arch);
  std::vector<Isa> levels;
  for (const char* line = table.levels; *line != '\0'; line = isakit_next_line(line)) {
    Isa& level = levels.emplace_back(Isa{arch, 0, std::string(split(line, ' ').front())});
    isakit_parse_isa(&table, level.name.c_str(), &level.features);
  }
  return levels;
}

// Of two features that imply each other, the one with a compiler flag stands for both.
bool is_implied(Arch arch, const Feature& feature, FeatureSet features) {
  const auto& all = features_of(arch);
  return std::any_of(all.begin(), all.end(), [&](const Feature& other) {
    return includes(features, other.bit) && includes(other.implies, feature.bit) &&
           (!includes(feature.implies, other.bit) || feature.flag.empty());
  });
}

[[noreturn]] void refuse_isa(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '+');
  const std::optional<Isa> level = find_isa(parts.front());
  std::vector<std::string_view> known;
  if (!level) {
    for (const Arch arch : architectures) {
      for (const char* line = table_of(arch).levels; *line != '\0'; line = isakit_next_line(line)) {
        for (const std::string_view spelling : split(line, ' ')) known.push_back(spelling);
      }
      if (const Feature* feature = find_feature(arch, parts.front())) {
        throw Error(quoted(parts.front()) +
                    " is a feature, and an ISA starts with a level. Did you mean " +
                    quoted(isa_with(arch, feature->bit).name) + "?");
      }
    }
    const std::string first(parts.front());
    const std::string_view guess =
        isakit_find_line(ISAKIT_X86_ALWAYS, first.c_str()) == 0   ? "x86-64"
        : isakit_find_line(ISAKIT_ARM_ALWAYS, first.c_str()) == 0 ? "aarch64"
                                                                  : nearest(first, known);
    // A word that is much longer than its nearest level is no slip of the pen.
    const bool is_near = first.size() <= guess.size() + 2;
    throw Error("unknown ISA " + quoted(name) + ". " +
                (is_near ? "Did you mean " + quoted(guess) + "? " : "") +
                "The levels are x86-64, x86-64-v2, x86-64-v3, x86-64-v4 and aarch64" +
                (is_near ? "." : "; `isacheck --cpu NAME` tells a CPU's."));
  }
  for (const Feature& feature : features_of(level->arch)) known.push_back(feature.name);
  const auto unknown = std::find_if(parts.begin() + 1, parts.end(), [&](std::string_view part) {
    return find_feature(level->arch, part) == nullptr;
  });
  const std::string_view part = unknown == parts.end() ? name : *unknown;
  throw Error("unknown feature " + quoted(part) + " in the ISA " + quoted(name) +
              ". Did you mean " + quoted(nearest(part, known)) +
              "? `isacc --list-features` lists them all.");
}

}  // namespace

const std::vector<Feature>& features_of(Arch arch) {
#define ISAKIT_COLUMNS(id, names, word, bit, state, level, a, b, c, flag, macro) {flag, macro},
  static const auto x86 = read_rows(Arch::x86_64, {ISAKIT_X86_FEATURES(ISAKIT_COLUMNS)});
  static const auto arm = read_rows(Arch::aarch64, {ISAKIT_ARM_FEATURES(ISAKIT_COLUMNS)});
#undef ISAKIT_COLUMNS
  return arch == Arch::x86_64 ? x86 : arm;
}

const Feature* find_feature(Arch arch, std::string_view spelling) {
  if (spelling.find_first_of(std::string_view("+\0", 2)) != std::string_view::npos) return nullptr;
  const int row = isakit_find_line(table_of(arch).names, std::string(spelling).c_str());
  return row < 0 ? nullptr : &features_of(arch)[static_cast<std::size_t>(row)];
}

std::vector<std::string> feature_names(Arch arch, FeatureSet features) {
  std::vector<std::string> names;
  for (const Feature& feature : features_of(arch)) {
    if (includes(features, feature.bit)) names.emplace_back(feature.name);
  }
  return names;
}

const std::vector<Isa>& levels_of(Arch arch) {
  static const auto x86 = read_levels(Arch::x86_64);
  static const auto arm = read_levels(Arch::aarch64);
  return arch == Arch::x86_64 ? x86 : arm;
}

const Isa& level_of(Arch arch, FeatureSet features) {
  const std::vector<Isa>& levels = levels_of(arch);
  return *std::find_if(levels.rbegin(), levels.rend(),
                       [&](const Isa& level) { return includes(features, level.features); });
}

Isa isa_with(Arch arch, FeatureSet features) {
  const isakit_table table = table_of(arch);
  features = isakit_with_implied(&table, features);
  Isa isa = level_of(arch, features);
  std::vector<std::string> extras;
  for (const Feature& feature : features_of(arch)) {
    if (includes(features & ~isa.features, feature.bit) && !is_implied(arch, feature, features)) {
      extras.emplace_back(feature.name);
    }
  }
  std::sort(extras.begin(), extras.end());
  for (const std::string& extra : extras) isa.name += "+" + extra;
  isa.features = features;
  return isa;
}

std::optional<Isa> find_isa(std::string_view name) {
  if (name.find('\0') != std::string_view::npos) return std::nullopt;
  for (const Arch arch : architectures) {
    const isakit_table table = table_of(arch);
    isakit_features features = 0;
    if (isakit_parse_isa(&table, std::string(name).c_str(), &features) != 0) {
      return isa_with(arch, features);
    }
  }
  return std::nullopt;
}

Isa parse_isa(std::string_view name) {
  if (std::optional<Isa> isa = find_isa(name)) return *isa;
  refuse_isa(name);
}

std::vector<Isa> default_isas(Arch arch) {
  if (arch == Arch::x86_64) return levels_of(arch);
  return {parse_isa("aarch64"), parse_isa("aarch64+dotprod"), parse_isa("aarch64+dotprod+sve2")};
}

std::optional<std::size_t> select_isa(const std::vector<Isa>& isas, FeatureSet cpu,
                                      FeatureSet cap) {
  if (isas.empty()) return std::nullopt;
  std::string lines;
  for (const Isa& isa : isas) lines += isa.name + '\0';
  const isakit_table table = table_of(isas.front().arch);
  const int chosen = isakit_choose(&table, lines.c_str(), cpu, cap);
  if (chosen < 0) return std::nullopt;
  return static_cast<std::size_t>(chosen);
}

CpuFeatures host_cpu() {
  isakit_cpu cpu{};
  isakit_host_detect(&cpu);
#if defined(__x86_64__)
  return {Arch::x86_64, cpu.present, cpu.usable};
#else
  return {Arch::aarch64, cpu.present, cpu.usable};
#endif
}

}  // namespace isakit
