// Descriptions of AArch64 CPUs.
#include <fmt/format.h>

#include <array>

#include "isacheck/cpu/dialect.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// By "CPU implementer" and "CPU part" in /proc/cpuinfo.
// clang-format off
constexpr std::array<std::pair<std::string_view, std::string_view>, 26> cores = {{
  {"0x41 0xd03", "Cortex-A53"}, {"0x41 0xd05", "Cortex-A55"}, {"0x41 0xd07", "Cortex-A57"},
  {"0x41 0xd08", "Cortex-A72"}, {"0x41 0xd0b", "Cortex-A76"}, {"0x41 0xd41", "Cortex-A78"},
  {"0x41 0xd0c", "Neoverse N1"}, {"0x41 0xd40", "Neoverse V1"}, {"0x41 0xd49", "Neoverse N2"},
  {"0x41 0xd4f", "Neoverse V2"}, {"0x41 0xd83", "Neoverse V3AE"}, {"0x41 0xd84", "Neoverse V3"},
  {"0x41 0xd8e", "Neoverse N3"}, {"0x41 0xd80", "Cortex-A520"}, {"0x41 0xd81", "Cortex-A720"},
  {"0x41 0xd87", "Cortex-A725"}, {"0x41 0xd82", "Cortex-X4"}, {"0x41 0xd85", "Cortex-X925"},
  {"0x43 0x0af", "ThunderX2"}, {"0x46 0x001", "A64FX"},
  {"0x61 0x022", "Apple M1"}, {"0x61 0x023", "Apple M1"},
  {"0x61 0x032", "Apple M2"}, {"0x61 0x033", "Apple M2"},
  {"0xc0 0xac3", "AmpereOne"}, {"0xc0 0xac4", "AmpereOne"},
}};
// clang-format on

std::optional<Cpu> read_apple_sysctl(std::string_view text) {
  const std::vector<std::string> words = words_of(text, "_.");
  Flags flags, denied;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i] != "1" && words[i] != "0") continue;
    for (const std::string_view prefix : {"hw.optional.arm.feat_", "hw.optional.armv8_1_",
                                          "hw.optional.armv8_2_", "hw.optional.armv8_"}) {
      if (starts_with(words[i - 1], prefix))
        (words[i] == "1" ? flags : denied).insert(words[i - 1].substr(prefix.size()));
    }
  }
  if (flags.empty()) return std::nullopt;
  if (flags.count("fp16") > 0) flags.insert("fphp");  // FEAT_FP16 is both of Linux's flags
  Cpu cpu = cpu_from_flags(Arch::aarch64, flags, false);
  // macOS has no key for these, and no Mac has them.
  denied.insert({"sve", "sve2", "sve2p1", "mops"});
  leave_open(cpu.features, ~cpu_from_flags(Arch::aarch64, denied, false).features.present);
  return cpu;
}

class Arm : public Dialect {
 public:
  std::optional<Cpu> read_last(std::string_view text) const override {
    for (const TextField& field : fields_of(text)) {
      if (field.key == "features" && field.holds("vfp")) {
        throw Error("it has the flags of a 32-bit Arm system. isakit knows " +
                    architecture_titles("and") + ".");
      }
    }
    return read_apple_sysctl(text);
  }

  bool is_landmark(std::string_view flag) const override {
    return flag == "asimd" || flag == "vfp";
  }

  FlagList classify(const TextField& field) const override {
    if (field.is_prose || !field.holds("asimd")) return FlagList::none;
    if (field.holds("fp")) return FlagList::whole;
    return field.is_keyed_as_flags() ? FlagList::partial : FlagList::none;
  }

  std::string cpuinfo_lines(const Cpu& cpu) const override {
    std::string flags = "fp asimd evtstrm cpuid";
    for (const Feature& feature : features_of(Arch::aarch64)) {
      // Where Linux has a name of its own, it is the table's second.
      if (includes(cpu.features.usable, feature.bit))
        flags.append(" ").append(feature.spellings[feature.spellings.size() > 1 ? 1 : 0]);
    }
    std::string_view known = "0x41 0x000";
    for (const auto& [id, name] : cores) {
      if (words_of(name, "") == words_of(cpu.name, "")) known = id;
    }
    return fmt::format(
        "Features\t: {}\nCPU implementer\t: {}\nCPU architecture: 8\nCPU variant\t: 0x0\n"
        "CPU part\t: {}\nCPU revision\t: 0\n",
        flags, split(known, ' ').front(), split(known, ' ').back());
  }

  void identify(std::string_view text, Cpu& cpu) const override {
    const std::string_view implementer = value_of(text, "cpu implementer");
    const std::string_view part = value_of(text, "cpu part");
    if (!cpu.name.empty() || implementer.empty() || part.empty()) return;
    cpu.name = fmt::format("Arm CPU (implementer {}, part {})", implementer, part);
    for (const auto& [id, name] : cores) {
      if (id == lower_case(fmt::format("{} {}", implementer, part))) cpu.name = name;
    }
  }
};

}  // namespace

const Dialect& aarch64_dialect() {
  static const Arm instance;
  return instance;
}

#if defined(__aarch64__)
Cpu host_identity() {
  try {
    return {parse_description(read_file("/proc/cpuinfo")).name, {}};
  } catch (const Error&) {
    return {};  // only the name comes from there
  }
}
#endif

}  // namespace isakit
