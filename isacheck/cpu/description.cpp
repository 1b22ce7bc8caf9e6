#include "isacheck/cpu/description.hpp"

#include <fmt/format.h>
#include <isakit/detail/features.h>

#include <array>

#include "isacheck/cpu/dialect.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// Spellings of single tools, which the table in users' programs need not carry.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> foreign_spellings = {{
    {"clfsopt", "clflushopt"},  // macOS
    {"rdwrfsgs", "fsgsbase"},
    {"sha256", "sha2"},
    {"pclmuldq", "pclmul"},  // Coreinfo
    {"lahf-sahf", "lahf"},
    {"sha-ni", "sha"},
}};

std::string name_in(std::string_view text) {
  for (const std::string_view key :
       {"model name", "brand_string", "modellname", "nom de modèle", "nombre del modelo",
        "nome do modelo", "nome modello", "nazwa modelu", "имя модели", "Имя модели", "型号名称",
        "モデル名", "모델 이름"}) {
    const std::string_view name = value_of(text, key);
    if (!name.empty() && name != "-") return std::string(name);
  }
  return "";
}

// Exact formats first: a libcpuid dump also ends in a list of flags, which is less reliable.
std::optional<Cpu> read_any_format(std::string_view text) {
  if (std::optional<Cpu> cpu = read_json(text)) return cpu;
  for (const Architecture& each : architectures()) {
    if (std::optional<Cpu> cpu = dialect_of(each.id).read_first(text)) return cpu;
  }
  if (std::optional<Cpu> cpu = read_flag_lists(text)) return cpu;
  for (const Architecture& each : architectures()) {
    if (std::optional<Cpu> cpu = dialect_of(each.id).read_last(text)) return cpu;
  }
  return std::nullopt;
}

bool is_package_or_program(std::string_view bytes) {
  return starts_with(bytes, "\177ELF") || starts_with(bytes, "PK\3\4") ||
         starts_with(bytes, "!<arch>");
}

}  // namespace

Cpu parse_description(std::string_view bytes) {
  if (is_package_or_program(bytes)) {
    throw Error(
        "it is a binary, not a description of a CPU. Name the CPU first, as in "
        "`isacheck --cpu haswell FILE`.");
  }
  const std::string text = plain_text(bytes);
  if (std::optional<Cpu> cpu = read_any_format(text)) {
    if (cpu->name.empty()) cpu->name = name_in(text);
    dialect_of(cpu->features.arch).identify(text, *cpu);
    cpu->name = single_spaced(cpu->name);
    return *cpu;
  }
  throw Error(fmt::format(
      "{}. On that machine, save all the output of `cat /proc/cpuinfo` (Linux), "
      "`sysctl machdep.cpu hw.optional` (macOS) or `coreinfo -f` (Windows).",
      trim(text).empty() ? "it is empty, so it has no CPU flags" : "it has no list of CPU flags"));
}

const Feature* feature_of_flag(Arch arch, std::string_view flag) {
  for (const auto& [spelling, name] : foreign_spellings) {
    if (flag == spelling) return find_feature(arch, name);
  }
  return find_feature(arch, flag);
}

Cpu cpu_from_flags(Arch arch, const Flags& flags, bool lists_osxsave) {
  Cpu cpu{"", {arch}};
  for (const std::string& flag : flags) {
    if (const Feature* feature = feature_of_flag(arch, flag)) cpu.features.present |= feature->bit;
  }
  const bool saves_state =
      flags.count("osxsave") > 0 || (!lists_osxsave && flags.count("xsave") > 0);
  for (const Feature& feature : features_of(arch)) {
    const bool enabled = feature.name == "pku" ? flags.count("ospke") > 0
                                               : feature.row.state == ISAKIT_PLAIN || saves_state;
    if (enabled) cpu.features.usable |= feature.bit & cpu.features.present;
  }
  cpu.is_virtual = flags.count("hypervisor") > 0;
  return cpu;
}

Cpu common_to(const std::vector<Cpu>& cores) {
  Cpu common = cores.front();
  FeatureSet on_any, possible = all_features;
  for (const Cpu& core : cores) {
    if (core.features.arch != common.features.arch) {
      throw Error("it describes both an x86-64 and an Arm CPU. Keep one machine's text.");
    }
    common.features.present &= core.features.present;
    common.features.usable &= core.features.usable;
    on_any |= core.features.usable;
    possible &= core.features.usable | core.features.unknown;
  }
  common.features.unknown = possible & ~common.features.usable;
  if (const FeatureSet uneven = on_any & ~possible; uneven.any()) {
    common.notes.push_back(fmt::format("Only some of its cores have {}: counted as absent.",
                                       join(feature_names(common.features.arch, uneven), ", ")));
  }
  return common;
}

}  // namespace isakit
