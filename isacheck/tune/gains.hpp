// From measurements to what gains, and so to a plan.
#pragma once

#include "formats/isakit/plan.hpp"
#include "isacheck/tune/statistics.hpp"

namespace isakit::tune {

/// The least that counts for the whole run. Code that only moves in memory can differ by as much.
constexpr double least_whole_gain = 1.02;

enum class Outcome : std::uint8_t {
  baseline,
  gains,
  no_gain,
  unclear,
  slower,
  no_code,
  unmeasured
};

struct IsaResult {
  Outcome outcome = Outcome::unmeasured;
  std::optional<Change> whole;  ///< from the first rung
};

/// Functions that are timed as one: mostly one alone, but a compiler may inline a function at only
/// some ISAs.
struct Unit {
  FunctionIds functions;  ///< the hottest first
  double share = 0;       ///< of the CPU time: at the first rung if it gains, else the most at any
  /// At each rung where it gains, its change from the first.
  std::map<std::size_t, Change> gains;
};

struct Gains {
  std::vector<IsaResult> isas;             ///< by rung
  std::vector<Unit> gaining, not_gaining;  ///< the hottest first
  DispatchPlan plan;
};

/// One of a long list, such as `auto`, for which nothing was compiled.
bool is_spare(const Profile& profile, std::size_t rung);

Gains find_gains(const Profile& profile);

}  // namespace isakit::tune
