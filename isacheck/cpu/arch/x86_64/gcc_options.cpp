#include "isacheck/cpu/arch/x86_64/readers.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {

std::optional<Cpu> read_gcc_options(std::string_view text) {
  Flags listed, enabled;
  std::string target;
  for (const std::string_view line : split(text, '\n')) {
    const Words words = words_of(line, "-._=");
    if (words.size() != 2 || !starts_with(words[0], "-m")) continue;
    if (words[0] == "-march=") target = words[1];
    if (words[1] == "enabled") enabled.insert(words[0]);
    if (words[1] == "enabled" || words[1] == "disabled") listed.insert(words[0]);
  }
  if (listed.count("-mavx") == 0 && listed.count("-msse2") == 0) return std::nullopt;
  // The options are sorted, and these are the first and the last that matter.
  if (listed.count("-madx") == 0 || listed.count("-mxsave") == 0 || target.empty()) {
    throw Error(
        "it has only some of GCC's options. Ask for all the output of "
        "`gcc -march=native -Q --help=target`.");
  }
  Cpu cpu{target, {Arch::x86_64}};
  FeatureSet unlisted;
  for (const Feature& feature : features_of(Arch::x86_64)) {
    if (listed.count(feature.flag) == 0) unlisted |= feature.bit;
    if (enabled.count(feature.flag) != 0) cpu.features.present |= feature.bit;
  }
  cpu.features.usable = cpu.features.present;
  leave_open(cpu.features, unlisted);
  if (target == "x86-64" && cpu.features.present.none()) {
    throw Error(
        "it shows GCC's defaults, and no CPU. Ask for the output of "
        "`gcc -march=native -Q --help=target`.");
  }
  return cpu;
}

}  // namespace isakit
