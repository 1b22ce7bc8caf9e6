// Runs the workload at each ISA, in interleaved rounds.
#pragma once

#include "isacheck/tune/profile.hpp"
#include "isacheck/tune/sampler.hpp"

namespace isakit::tune {

/// Its spots point into the workload, which must outlive it.
struct Measurement {
  Profile profile;
  std::vector<std::vector<Run>> runs;  ///< by rung
  /// By function: its samples at the highest rung that has some.
  std::vector<std::map<Spot, int>> spots;
  /// The shares of the files whose time no dispatched function has, at the last rung that was run.
  std::map<std::string, double> elsewhere;
  Words notes;
};

/// Throws Error where there is nothing to measure.
Measurement measure(Workload& workload, std::optional<int> rounds, bool may_log);

}  // namespace isakit::tune
