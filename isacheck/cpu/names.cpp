#include "isacheck/cpu/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/cpu_models.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::string folded(std::string_view name) { return join(words_of(name, ""), ""); }

const Cpu* find_among(const std::vector<NamedCpu>& cpus, std::string_view name) {
  const auto same = [wanted = folded(name)](const std::string& other) {
    return folded(other) == wanted;
  };
  for (const NamedCpu& named : cpus) {
    if (same(named.cpu.name) || std::any_of(named.aliases.begin(), named.aliases.end(), same)) {
      return &named.cpu;
    }
  }
  return nullptr;
}

NamedCpu named_cpu(const CpuModel& model) {
  Cpu cpu{std::string(model.names.front()), {model.arch, model.features, model.features}};
  cpu.is_virtual = model.maker == Maker::hypervisor;
  cpu.signature = model.signature;
  if (model.signature != 0)
    cpu.vendor = model.maker == Maker::intel ? "GenuineIntel" : "AuthenticAMD";
  return {cpu, {model.names.begin() + 1, model.names.end()}};
}

// qemu and libvirt have versions of each model. Those that differ have rows of their own.
std::string without_qemu_suffixes(std::string name) {
  for (const std::string_view suffix :
       {"-v1", "-v2", "-v3", "-v4", "-v5", "-v6", "-v7", "-ibrs", "-ibpb", "-notsx"}) {
    if (ends_with(name, suffix)) name.resize(name.size() - suffix.size());
  }
  return name;
}

struct Change {
  bool adds;
  std::string_view feature;
};

std::vector<Change> changes_in(std::string_view text) {
  std::vector<Change> changes;
  for (const std::string_view group : split(text, ',')) {
    for (const std::string_view piece : split(group, '+')) {
      const bool removes = starts_with(piece, "-");
      if (!piece.empty()) changes.push_back({!removes, piece.substr(removes ? 1 : 0)});
    }
  }
  return changes;
}

// A feature goes together with those that use its registers.
FeatureSet removed_with(const Feature& removed, Arch arch) {
  FeatureSet features = removed.bit;
  const bool owns_registers =
      includes(features_named(arch, architecture(arch).register_features), removed.bit);
  for (const Feature& other : features_of(arch)) {
    if (owns_registers && includes(other.implies, removed.bit)) features |= other.bit;
  }
  return features;
}

const Feature& feature_to_change(Arch arch, std::string_view name) {
  if (const Feature* feature = find_feature(arch, name)) return *feature;
  std::vector<std::string_view> known;
  for (const Feature& feature : features_of(arch)) known.push_back(feature.name);
  throw Error(fmt::format("unknown feature {} in --cpu. Did you mean {}?", quoted(name),
                          quoted(nearest(name, known))));
}

}  // namespace

const std::vector<NamedCpu>& named_cpus() {
  static const std::vector<NamedCpu> cpus = [] {
    std::vector<NamedCpu> read;
    for (const CpuModel& model : cpu_models()) read.push_back(named_cpu(model));
    return read;
  }();
  return cpus;
}

std::optional<Cpu> find_named_cpu(std::string_view name) {
  if (contains(name, "/")) return std::nullopt;
  if (const std::optional<Isa> isa = find_isa(name)) return cpu_of(*isa);
  // Where a compiler has the same name, the capital letter is what tells qemu's model from it.
  const Cpu* cpu =
      name == lower_case(name) ? nullptr : find_among(named_cpus(), std::string(name) + "-v1");
  if (cpu == nullptr) cpu = find_among(named_cpus(), name);
  if (cpu == nullptr) cpu = find_among(named_cpus(), without_qemu_suffixes(lower_case(name)));
  return cpu == nullptr ? std::nullopt : std::optional(*cpu);
}

Cpu with_changes(Cpu cpu, std::string_view changes) {
  CpuFeatures& features = cpu.features;
  for (const Change& change : changes_in(changes)) {
    const Feature& feature = feature_to_change(features.arch, change.feature);
    for (FeatureSet* set : {&features.present, &features.usable}) {
      *set = change.adds ? *set | feature.bit | feature.implies
                         : *set & ~removed_with(feature, features.arch);
    }
    features.unknown &= ~(change.adds ? features.present : removed_with(feature, features.arch));
    cpu.name += fmt::format("{}{}", change.adds ? "+" : ",-", feature.name);
  }
  cpu.is_this_machine = false;
  return cpu;
}

void refuse_cpu_name(std::string_view text) {
  std::vector<std::string_view> known;
  for (const Architecture& each : architectures()) {
    const Arch arch = each.id;
    if (const Feature* feature = find_feature(arch, text)) {
      throw Error(fmt::format("--cpu {} is a feature, not a CPU. Did you mean {}?", quoted(text),
                              quoted(isa_with(arch, feature->bit).name)));
    }
    for (const Isa& level : levels_of(arch)) known.push_back(level.name);
  }
  for (const NamedCpu& named : named_cpus()) {
    known.push_back(named.cpu.name);
    known.insert(known.end(), named.aliases.begin(), named.aliases.end());
  }
  const std::string_view guess = nearest(lower_case(text), known);
  // Names that differ only in a number are other CPUs.
  const bool is_slip = is_slip_for(lower_case(text), guess) && !contains(text, ".") &&
                       text.find_first_of("0123456789") == text.npos;
  throw Error(fmt::format(
      "unknown CPU {}: it is no ISA, no CPU's name and no file. {} "
      "`isacheck --list-cpus` lists the names.",
      quoted(text),
      is_slip ? fmt::format("Did you mean {}?", quoted(guess))
              : "For a machine's own CPU, save the output of `cat /proc/cpuinfo` there, and give "
                "that file."));
}

}  // namespace isakit
