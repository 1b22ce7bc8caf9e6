#include "isacheck/cpu/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

enum class Maker : std::uint8_t { intel, amd, hypervisor, arm };

struct Row {
  std::string_view names;
  Maker maker;
  std::uint32_t signature;
  std::string_view base;  ///< a level, or an earlier row
  std::string_view added;
};

// A name stands for the full parts of its generation, as compilers have it. Pentiums and Celerons
// before 2020 lack AVX. RTM is left out, since microcode updates have turned it off on most parts.
// clang-format off
constexpr std::array<Row, 63> rows = {{
  {"nocona", Maker::intel, 0x00F41, "x86-64", "sse3 cx16"},
  {"core2 conroe merom core2duo", Maker::intel, 0x006F6, "nocona", "ssse3 lahf"},
  {"penryn wolfdale", Maker::intel, 0x10676, "core2", "sse4.1"},
  {"nehalem corei7", Maker::intel, 0x106A5, "x86-64-v2", ""},
  {"westmere", Maker::intel, 0x206C2, "nehalem", "aes pclmul"},
  {"sandybridge corei7-avx", Maker::intel, 0x206A7, "westmere", "avx xsave"},
  {"ivybridge core-avx-i", Maker::intel, 0x306A9, "sandybridge", "f16c rdrand"},
  {"haswell core-avx2", Maker::intel, 0x306C3, "x86-64-v3", "aes pclmul rdrand"},
  {"broadwell", Maker::intel, 0x306D4, "haswell", "adx rdseed"},
  {"skylake skylake-client kabylake coffeelake cometlake", Maker::intel, 0x506E3, "broadwell", "clflushopt"},
  {"skylake-avx512 skylake-server skylake-x skx", Maker::intel, 0x50654, "skylake", "avx512f avx512bw avx512cd avx512dq avx512vl clwb pku"},
  {"cascadelake cascadelake-server", Maker::intel, 0x50657, "skylake-avx512", "avx512vnni"},
  {"cooperlake", Maker::intel, 0x5065B, "cascadelake", "avx512bf16"},
  {"cannonlake", Maker::intel, 0x60663, "skylake", "avx512f avx512bw avx512cd avx512dq avx512vl avx512ifma avx512vbmi sha pku"},
  {"icelake-client icelake", Maker::intel, 0x706E5, "cannonlake", "avx512vnni avx512vbmi2 avx512bitalg avx512vpopcntdq gfni vaes vpclmulqdq rdpid"},
  {"icelake-server", Maker::intel, 0x606A6, "icelake-client", "clwb"},
  {"tigerlake", Maker::intel, 0x806C1, "icelake-client", "clwb"},
  {"rocketlake", Maker::intel, 0xA0671, "icelake-client", ""},
  {"sapphirerapids emeraldrapids", Maker::intel, 0x806F8, "icelake-server", "avx512bf16 avx512fp16 avxvnni amx-tile amx-int8 amx-bf16 waitpkg"},
  {"graniterapids", Maker::intel, 0xA06D1, "sapphirerapids", ""},
  {"alderlake raptorlake meteorlake gracemont", Maker::intel, 0x90672, "skylake", "avxvnni clwb gfni pku rdpid sha vaes vpclmulqdq waitpkg"},
  {"arrowlake arrowlake-s lunarlake pantherlake", Maker::intel, 0xC0662, "alderlake", "avxifma"},
  {"sierraforest grandridge clearwaterforest", Maker::intel, 0xA06F3, "alderlake", "avxifma"},
  {"knl knightslanding", Maker::intel, 0x50671, "broadwell", "avx512f avx512cd avx512er"},
  {"knm knightsmill", Maker::intel, 0x80650, "knl", "avx512vpopcntdq"},
  {"bonnell atom", Maker::intel, 0x106CA, "core2", "movbe"},
  {"silvermont slm airmont", Maker::intel, 0x30678, "westmere", "movbe rdrand"},
  {"goldmont denverton apollolake", Maker::intel, 0x506C9, "silvermont", "xsave sha rdseed clflushopt"},
  {"goldmont-plus geminilake", Maker::intel, 0x706A1, "goldmont", "rdpid"},
  {"tremont snowridge jasperlake", Maker::intel, 0x906C0, "goldmont-plus", "clwb gfni waitpkg"},

  {"k8 opteron athlon64 athlon-fx", Maker::amd, 0x000F48, "x86-64", ""},
  {"k8-sse3 opteron-sse3 athlon64-sse3", Maker::amd, 0x020F32, "k8", "sse3"},
  {"amdfam10 k10 barcelona phenom opteron_g3", Maker::amd, 0x100F23, "k8-sse3", "cx16 lahf popcnt lzcnt sse4a"},
  {"btver1 bobcat", Maker::amd, 0x500F10, "amdfam10", "ssse3"},
  {"btver2 jaguar puma", Maker::amd, 0x700F01, "btver1", "sse4.1 sse4.2 aes pclmul avx xsave bmi1 f16c movbe"},
  {"bdver1 bulldozer opteron_g4", Maker::amd, 0x600F12, "btver1", "sse4.1 sse4.2 aes pclmul avx xsave fma4 xop"},
  {"bdver2 piledriver opteron_g5", Maker::amd, 0x600F20, "bdver1", "bmi1 f16c fma tbm"},
  {"bdver3 steamroller", Maker::amd, 0x630F01, "bdver2", ""},
  {"bdver4 excavator", Maker::amd, 0x660F01, "bdver3", "avx2 bmi2 movbe rdrand"},
  {"znver1 zen zen1 epyc naples dhyana", Maker::amd, 0x800F12, "x86-64-v3", "aes pclmul rdrand rdseed adx sha sse4a clflushopt"},
  {"znver2 zen2 epyc-rome rome", Maker::amd, 0x830F10, "znver1", "clwb rdpid"},
  {"znver3 zen3 epyc-milan milan", Maker::amd, 0xA00F11, "znver2", "pku vaes vpclmulqdq"},
  {"znver4 zen4 epyc-genoa genoa", Maker::amd, 0xA10F11, "znver3", "avx512f avx512bw avx512cd avx512dq avx512vl avx512ifma avx512vbmi avx512vbmi2 avx512vnni avx512bitalg avx512vpopcntdq avx512bf16 gfni"},
  {"znver5 zen5 epyc-turin turin", Maker::amd, 0xB00F21, "znver4", "avxvnni"},

  {"kvm64", Maker::hypervisor, 0, "x86-64", "sse3 cx16"},
  {"qemu64", Maker::hypervisor, 0, "kvm64", "lahf"},
  {"opteron_g1", Maker::hypervisor, 0, "x86-64", "sse3"},
  {"opteron_g2", Maker::hypervisor, 0, "qemu64", ""},
  {"x86-64-v2-AES", Maker::hypervisor, 0, "x86-64-v2", "aes"},

  {"cortex-a53 cortex-a57", Maker::arm, 0, "aarch64", "crc aes pmull sha1 sha2"},
  {"cortex-a72 graviton", Maker::arm, 0, "cortex-a53", ""},
  {"raspberry-pi-4 raspberry-pi-3", Maker::arm, 0, "aarch64", "crc"},
  {"thunderx2 thunderx2t99", Maker::arm, 0, "cortex-a53", "lse rdm"},
  {"cortex-a55", Maker::arm, 0, "thunderx2", "fp16 fphp dotprod rcpc"},
  {"cortex-a76 cortex-a78 raspberry-pi-5", Maker::arm, 0, "cortex-a55", ""},
  {"neoverse-n1 graviton2 altra", Maker::arm, 0, "cortex-a55", ""},
  {"neoverse-v1 graviton3", Maker::arm, 0, "neoverse-n1", "sha3 sha512 i8mm bf16 sve"},
  {"neoverse-n2", Maker::arm, 0, "neoverse-v1", "sve2"},
  {"neoverse-v2 graviton4 grace", Maker::arm, 0, "neoverse-v1", "sve2"},
  {"a64fx", Maker::arm, 0, "aarch64", "crc sha1 sha2 lse rdm fp16 fphp sve"},
  {"apple-m1 m1", Maker::arm, 0, "cortex-a55", "sha3 sha512"},
  {"apple-m2 m2 apple-m3 m3 apple-m4 m4", Maker::arm, 0, "apple-m1", "i8mm bf16"},
  {"ampere1 ampere1a ampereone", Maker::arm, 0, "apple-m2", ""},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 20> arm_cores = {{
  {"0x41 0xd03", "Cortex-A53"}, {"0x41 0xd05", "Cortex-A55"}, {"0x41 0xd07", "Cortex-A57"},
  {"0x41 0xd08", "Cortex-A72"}, {"0x41 0xd0b", "Cortex-A76"}, {"0x41 0xd41", "Cortex-A78"},
  {"0x41 0xd0c", "Neoverse N1"}, {"0x41 0xd40", "Neoverse V1"}, {"0x41 0xd49", "Neoverse N2"},
  {"0x41 0xd4f", "Neoverse V2"}, {"0x41 0xd83", "Neoverse V3AE"}, {"0x41 0xd84", "Neoverse V3"},
  {"0x43 0x0af", "ThunderX2"}, {"0x46 0x001", "A64FX"},
  {"0x61 0x022", "Apple M1"}, {"0x61 0x023", "Apple M1"},
  {"0x61 0x032", "Apple M2"}, {"0x61 0x033", "Apple M2"},
  {"0xc0 0xac3", "AmpereOne"}, {"0xc0 0xac4", "AmpereOne"},
}};
// clang-format on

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

NamedCpu read_row(const Row& row, const std::vector<NamedCpu>& earlier) {
  const Cpu* base = find_among(earlier, row.base);
  Cpu cpu = base != nullptr ? *base : cpu_of(parse_isa(row.base));
  for (const std::string& name : words_of(row.added, ".-")) {
    cpu.features.present |= find_feature(cpu.features.arch, name)->bit;
  }
  cpu.features.usable = cpu.features.present;
  const std::vector<std::string_view> names = split(row.names, ' ');
  cpu.name = names.front();
  cpu.is_virtual = row.maker == Maker::hypervisor;
  cpu.signature = row.signature;
  if (row.signature != 0) cpu.vendor = row.maker == Maker::intel ? "GenuineIntel" : "AuthenticAMD";
  return {cpu, {names.begin() + 1, names.end()}};
}

// qemu and libvirt have versions of each model that differ in no feature of the table.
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
  const bool owns_registers = removed.name == "xsave" || removed.name == "avx" ||
                              removed.name == "avx512f" || removed.name == "sve";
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
    read.reserve(rows.size());
    for (const Row& row : rows) read.push_back(read_row(row, read));
    return read;
  }();
  return cpus;
}

std::optional<Cpu> find_named_cpu(std::string_view name) {
  if (contains(name, "/")) return std::nullopt;
  if (const std::optional<Isa> isa = find_isa(name)) return cpu_of(*isa);
  const Cpu* cpu = find_among(named_cpus(), name);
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
    cpu.name += fmt::format("{}{}", change.adds ? "+" : ",-", feature.name);
  }
  cpu.is_this_machine = false;
  return cpu;
}

void refuse_cpu_name(std::string_view text) {
  std::vector<std::string_view> known;
  for (const Arch arch : {Arch::x86_64, Arch::aarch64}) {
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
  throw Error(fmt::format(
      "unknown CPU {}: it is no ISA, no CPU's name and no file.{} "
      "`isacheck --list-cpus` lists the names.",
      quoted(text), contains(text, ".") ? "" : fmt::format(" Did you mean {}?", quoted(guess))));
}

std::string arm_core_name(std::string_view implementer, std::string_view part) {
  if (implementer.empty() || part.empty()) return "";
  const std::string id = lower_case(fmt::format("{} {}", implementer, part));
  for (const auto& [known, name] : arm_cores) {
    if (known == id) return std::string(name);
  }
  return fmt::format("Arm CPU (implementer {}, part {})", implementer, part);
}

}  // namespace isakit
