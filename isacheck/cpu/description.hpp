// Reads the descriptions of CPUs that people save and paste. Each reader gets the result of
// plain_text(), returns nothing if its format is absent, and throws Error if it is there but unfit.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "isacheck/cpu/cpu.hpp"
#include "isacheck/cpu/cpuid.hpp"

namespace isakit {

/// Throws Error, whose text calls the description "it". The name is empty if none is given.
Cpu parse_description(std::string_view bytes);

/// The output of `isacheck --json`.
std::optional<Cpu> read_json(std::string_view text);

/// libcpuid's, AIDA64's and `cpuid -r`'s dumps.
std::optional<Cpu> read_raw_dump(std::string_view text);
std::vector<CpuidLeaves> cores_of_raw_dump(std::string_view text);

/// Coreinfo, and sysctl on Apple silicon: one feature a line, each with a yes or a no.
std::optional<Cpu> read_coreinfo(std::string_view text);
std::optional<Cpu> read_apple_sysctl(std::string_view text);

/// /proc/cpuinfo, lscpu, and sysctl on Intel Macs: lists of the features that are present.
std::optional<Cpu> read_flag_lists(std::string_view text);

using Flags = std::set<std::string, std::less<>>;

/// The feature that some tool spells `flag`, or null.
const Feature* feature_of_flag(Arch arch, std::string_view flag);

/// `lists_osxsave` says that the tool would have shown OSXSAVE, which Linux hides.
Cpu cpu_from_flags(Arch arch, const Flags& flags, bool lists_osxsave);

/// What every core has.
Cpu common_to(const std::vector<Cpu>& cores);

}  // namespace isakit
