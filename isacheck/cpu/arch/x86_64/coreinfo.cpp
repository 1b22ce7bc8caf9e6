#include <fmt/format.h>

#include "isacheck/cpu/arch/x86_64/readers.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// Coreinfo prints the brand on the line above "Intel64 Family 6 Model 94 Stepping 3, ...".
std::string coreinfo_brand(std::string_view text) {
  std::string_view above;
  for (const std::string_view line : split(text, '\n')) {
    if (contains(lower_case(line), "64 family ")) return std::string(above);
    if (!trim(line).empty()) above = line;
  }
  return "";
}

}  // namespace

std::optional<Cpu> read_coreinfo(std::string_view text) {
  const std::vector<std::string> words = words_of(text, "_.-*");
  Flags present, absent;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "*") present.insert(words[i - 1]);
    if (words[i] == "-") absent.insert(words[i - 1]);
  }
  // A list with bullets, "* sse * sse2", has no row for a feature's description to follow.
  if (present.count("sse2") == 0 || !contains(lower_case(text), "supports")) return std::nullopt;
  if (absent.count("x64") > 0 || absent.count("em64t") > 0) {
    throw Error("it describes a CPU without a 64-bit mode.");
  }
  Cpu cpu =
      cpu_from_flags(Arch::x86_64, present, present.count("osxsave") + absent.count("osxsave") > 0);
  cpu.name = coreinfo_brand(text);
  const FeatureSet denied = cpu_from_flags(Arch::x86_64, absent, false).features.present;
  leave_open(cpu.features, ~denied & ~levels_of(Arch::x86_64).back().features);
  const FeatureSet unlisted = next_level(cpu).missing & ~denied;
  if (unlisted.any() && (next_level(cpu).missing & denied).none()) {
    cpu.notes.push_back(
        fmt::format("The text has no line for {}: counted as absent. Ask for all the output of a "
                    "newer Coreinfo.",
                    join(feature_names(Arch::x86_64, unlisted), ", ")));
  }
  return cpu;
}

}  // namespace isakit
