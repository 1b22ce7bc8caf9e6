#include "isa/isa.hpp"

#include <algorithm>
#include <stdexcept>

#include "isa/architecture.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

const isakit_table& table_of(Arch arch) { return architecture(arch).table.rows; }

std::vector<std::string_view> lines_of(const char* list) {
  std::vector<std::string_view> lines;
  for (; *list != '\0'; list = isakit_next_line(list)) lines.emplace_back(list);
  return lines;
}

FeatureSet from_flags(const isakit_features& flags) {
  FeatureSet features;
  for (std::size_t row = 0; row < ISAKIT_MOST_ROWS; ++row) features[row] = flags.has[row] != 0;
  return features;
}

isakit_features to_flags(const FeatureSet& features) {
  isakit_features flags{};
  for (std::size_t row = 0; row < ISAKIT_MOST_ROWS; ++row) flags.has[row] = features[row] ? 1 : 0;
  return flags;
}

std::optional<FeatureSet> parse_features(Arch arch, std::string_view name) {
  isakit_features flags{};
  if (isakit_parse_isa(&table_of(arch), std::string(name).c_str(), &flags) == 0)
    return std::nullopt;
  return from_flags(flags);
}

std::vector<Feature> read_features(const Architecture& of) {
  const isakit_table& table = of.table.rows;
  std::vector<Feature> features;
  for (const std::string_view names : lines_of(table.names)) {
    const std::size_t row = features.size();
    const auto& [flag, macro, classes] = of.table.tool_columns[row];
    const FeatureSet bit = FeatureSet().set(row);
    isakit_features implied{};
    isakit_add_feature(&table, static_cast<int>(row), &implied);
    features.push_back({bit, split(names, ' ').front(), split(names, ' '), table.rows[row],
                        from_flags(implied) & ~bit, flag, macro, classes});
  }
  return features;
}

std::vector<Isa> read_levels(const Architecture& of) {
  std::vector<Isa> levels;
  for (const std::string_view names : lines_of(of.table.rows.levels)) {
    const std::string_view name = split(names, ' ').front();
    levels.push_back({of.id, *parse_features(of.id, name), std::string(name)});
  }
  return levels;
}

template <auto read>
const auto& read_once(Arch arch) {
  static const auto all = [] {
    std::vector<decltype(read(architectures().front()))> list;
    for (const Architecture& each : architectures()) list.push_back(read(each));
    return list;
  }();
  return all[static_cast<std::size_t>(arch)];
}

Words flags_on(std::string_view base, Arch arch, const FeatureSet& features) {
  Words flags = {"-march=" + std::string(base)};
  for (const Feature& feature : features_of(arch)) {
    if (!includes(features, feature.bit) || feature.flag.empty()) continue;
    (starts_with(feature.flag, "+") ? flags.front() : flags.emplace_back()) += feature.flag;
  }
  return flags;
}

// Of two features that imply each other, the one with a compiler flag stands for both.
bool is_implied(Arch arch, const Feature& feature, FeatureSet features) {
  const auto& all = features_of(arch);
  return std::any_of(all.begin(), all.end(), [&](const Feature& other) {
    return includes(features, other.bit) && includes(other.implies, feature.bit) &&
           (!includes(feature.implies, other.bit) || feature.flag.empty());
  });
}

// `known` are the names that would do besides the levels.
[[noreturn]] void refuse_level(std::string_view name, const std::string& first,
                               std::vector<std::string_view> known = {}) {
  Words levels;
  std::string_view guess;
  for (const Architecture& each : architectures()) {
    if (const Feature* feature = find_feature(each.id, first)) {
      throw Error(quoted(first) + " is a feature, and an ISA starts with a level. Did you mean " +
                  quoted(isa_with(each.id, feature->bit).name) + "?");
    }
    for (const std::string_view line : lines_of(each.table.rows.levels)) {
      for (const std::string_view spelling : split(line, ' ')) known.push_back(spelling);
    }
    for (const Isa& level : levels_of(each.id)) levels.push_back(level.name);
    if (isakit_find_line(each.table.always, first.c_str()) == 0) guess = levels_of(each.id)[0].name;
  }
  if (guess.empty()) guess = nearest(first, known);
  // A word that is much longer than its nearest level is no slip of the pen.
  const bool is_near = first.size() <= guess.size() + 2;
  throw Error("unknown ISA " + quoted(name) + ". " +
              (is_near ? "Did you mean " + quoted(guess) + "? " : "") + "The levels are " +
              listed(levels, "and") +
              (is_near ? "." : "; `isacheck --list-cpus` gives those of CPUs."));
}

[[noreturn]] void refuse_isa(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '+');
  const std::optional<Isa> level = find_isa(parts.front());
  if (!level) refuse_level(name, std::string(parts.front()));
  std::vector<std::string_view> known;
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

const std::vector<Feature>& features_of(Arch arch) { return read_once<read_features>(arch); }

const Feature* find_feature(Arch arch, std::string_view spelling) {
  if (spelling.find_first_of(std::string_view("+\0", 2)) != std::string_view::npos) return nullptr;
  const int row = isakit_find_line(table_of(arch).names, std::string(spelling).c_str());
  return row < 0 ? nullptr : &features_of(arch)[static_cast<std::size_t>(row)];
}

FeatureSet CpuFeatures::likely() const {
  return usable | (unknown & features_named(arch, architecture(arch).outside_levels));
}

CpuFeatures cpu_with(const Isa& isa) {
  CpuFeatures cpu{isa.arch, isa.features, isa.features};
  leave_open(cpu, features_named(isa.arch, architecture(isa.arch).outside_levels));
  return cpu;
}

void leave_open(CpuFeatures& cpu, FeatureSet features) {
  for (const Feature& feature : features_of(cpu.arch)) {
    if (includes(features & ~cpu.present, feature.bit) &&
        includes(cpu.usable | (features & ~cpu.present), feature.implies))
      cpu.unknown |= feature.bit;
  }
}

FeatureSet features_named(Arch arch, std::string_view names) {
  FeatureSet features;
  for (const std::string_view name : split(names, ' ')) {
    if (name.empty()) continue;
    const Feature* feature = find_feature(arch, name);
    if (feature == nullptr && name != "?") throw std::logic_error("no feature " + quoted(name));
    features |= feature != nullptr ? feature->bit : unknown_feature;
  }
  return features;
}

std::vector<std::string> feature_names(Arch arch, FeatureSet features) {
  std::vector<std::string> names;
  for (const Feature& feature : features_of(arch)) {
    if (includes(features, feature.bit)) names.emplace_back(feature.name);
  }
  return names;
}

const std::vector<Isa>& levels_of(Arch arch) { return read_once<read_levels>(arch); }

const Isa& level_of(Arch arch, FeatureSet features) {
  const std::vector<Isa>& levels = levels_of(arch);
  return *std::find_if(levels.rbegin(), levels.rend(),
                       [&](const Isa& level) { return includes(features, level.features); });
}

Isa isa_with(Arch arch, FeatureSet features) {
  for (const Feature& feature : features_of(arch)) {
    if (includes(features, feature.bit)) features |= feature.implies;
  }
  features &= ~unknown_feature;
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
  for (const Architecture& each : architectures()) {
    if (const auto features = parse_features(each.id, name)) return isa_with(each.id, *features);
  }
  return std::nullopt;
}

Isa parse_isa(std::string_view name) {
  if (std::optional<Isa> isa = find_isa(name)) return *isa;
  refuse_isa(name);
}

Isa parse_isa_or_cpu(std::string_view name) {
  const std::string first(name.substr(0, name.find('+')));
  if (find_isa(first)) return parse_isa(name);
  std::vector<std::string_view> cpus;
  for (const CpuModel& model : cpu_models()) {
    cpus.insert(cpus.end(), model.names.begin(), model.names.end());
    const auto is_named = [&](std::string_view each) {
      return isakit_spells(first.c_str(), lower_case(each).c_str()) != 0;
    };
    if (std::none_of(model.names.begin(), model.names.end(), is_named)) continue;
    const FeatureSet hidden = features_named(model.arch, architecture(model.arch).often_hidden);
    Isa isa = parse_isa(isa_with(model.arch, model.features & ~hidden).name +
                        std::string(name.substr(first.size())));
    if (model.maker != Maker::hypervisor)
      isa.tunings = {lower_case(first), std::string(model.names.front())};
    return isa;
  }
  refuse_level(name, first, cpus);
}

std::vector<Isa> automatic_isas(Arch arch) {
  std::vector<Isa> isas;
  for (const auto name : lines_of(architecture(arch).table.automatic))
    isas.push_back(parse_isa(name));
  return isas;
}

std::vector<Isa> default_isas(Arch arch) {
  std::vector<Isa> isas;
  for (const auto name : lines_of(architecture(arch).table.defaults))
    isas.push_back(parse_isa(name));
  return isas;
}

std::optional<std::size_t> select_isa(const std::vector<Isa>& isas, FeatureSet cpu,
                                      FeatureSet cap) {
  if (isas.empty()) return std::nullopt;
  std::string lines;
  for (const Isa& isa : isas) lines += isa.name + '\0';
  const isakit_features usable = to_flags(cpu), allowed = to_flags(cap);
  const int chosen = isakit_choose(&table_of(isas.front().arch), lines.c_str(), &usable, &allowed);
  if (chosen < 0) return std::nullopt;
  return static_cast<std::size_t>(chosen);
}

std::vector<Words> compiler_flags(const Isa& isa) {
  std::vector<std::string_view> bases;
  for (const std::string_view line : lines_of(architecture(isa.arch).table.bases)) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (includes(isa.features, parse_isa(words.front()).features)) bases.push_back(words.back());
  }
  const FeatureSet extras = isa.features & ~level_of(isa.arch, isa.features).features;
  return {flags_on(bases.back(), isa.arch, extras),
          flags_on(bases.front(), isa.arch, isa.features)};
}

int vector_bytes(const Isa& isa) {
  int bytes = 0;
  for (const Architecture::VectorWidth& width : architecture(isa.arch).vector_widths) {
    if (includes(isa.features, features_named(isa.arch, width.feature))) bytes = width.bytes;
  }
  return bytes;
}

}  // namespace isakit
