// What `isacheck tune` prints.
#pragma once

#include "isacheck/report/terminal.hpp"
#include "isacheck/tune/gains.hpp"
#include "isacheck/tune/outputs.hpp"

namespace isakit::tune {

struct Report {
  Words command;
  const Profile& profile;
  const Gains& gains;
  Words causes;  ///< for the first of those that gain nothing: the hot ones
  std::vector<std::pair<std::string, double>> elsewhere;  ///< files with a large share
  std::optional<UnlikeOutput> unlike_output;
  Words notes;
  std::optional<std::string> plan_file;

  Words names_of(const Unit& unit) const;
  /// Empty if it may be any.
  NameSet sources_of(const Unit& unit) const;
  /// The ISAs that were run and bring nothing, or all the others.
  Words isas(bool to_drop) const;
};

/// A ratio of times, and its noise. Nothing where either is too short to be seen.
std::optional<std::pair<double, double>> ratio_of(const Change& change);

std::string report_text(const Report& report, const Style& style);
std::string report_json(const Report& report);

}  // namespace isakit::tune
