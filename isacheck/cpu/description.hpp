// Reads the descriptions of CPUs that people save and paste. Each reader gets the result of
// plain_text(), returns nothing if its format is absent, and throws Error if it is there but unfit.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "isacheck/cpu/cpu.hpp"

namespace isakit {

/// Throws Error, whose text calls the description "it". The name is empty if none is given.
Cpu parse_description(std::string_view bytes);

/// The output of `isacheck --json`.
std::optional<Cpu> read_json(std::string_view text);

/// /proc/cpuinfo and lscpu: lists of the features that are present.
std::optional<Cpu> read_flag_lists(std::string_view text);

/// What follows a colon, or starts a line, with the lines that continue it.
struct TextField {
  std::string key;  ///< its last word
  Words words;
  bool is_prose = false;
  bool lost_line_ends = false;

  bool holds(std::string_view word) const {
    return std::find(words.begin(), words.end(), word) != words.end();
  }
  bool is_keyed_as_flags() const { return key == "flags" || key == "features"; }
};

std::vector<TextField> fields_of(std::string_view text);

using Flags = std::set<std::string, std::less<>>;

/// The feature that some tool spells `flag`, or null.
const Feature* feature_of_flag(Arch arch, std::string_view flag);

/// `lists_osxsave` says that the tool would have shown OSXSAVE, which Linux hides.
Cpu cpu_from_flags(Arch arch, const Flags& flags, bool lists_osxsave);

/// What every core has.
Cpu common_to(const std::vector<Cpu>& cores);

}  // namespace isakit
