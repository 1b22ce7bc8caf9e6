// Whether a difference in time is more than noise. docs/tune.md gives the method.
#pragma once

#include "isacheck/tune/profile.hpp"

namespace isakit::tune {

/// From a lower ISA to a higher one, in seconds for each run.
struct Change {
  double before = 0, after = 0;
  double noise = 0;           ///< what the difference would hardly ever exceed, were there none
  double relative_noise = 0;  ///< of their ratio

  double saved() const { return before - after; }
  bool is_faster(double least_ratio) const {
    return saved() > noise && before > least_ratio * after;
  }
  bool is_slower(double least_ratio) const {
    return -saved() > noise && after > least_ratio * before;
  }
};

using FunctionIds = std::vector<std::size_t>;

/// Rungs are given by their positions, and must have runs.
class Statistics {
 public:
  explicit Statistics(const Profile& profile);

  /// Of the whole run, by the clock.
  Change whole(std::size_t lower, std::size_t upper) const;

  /// Of the CPU time in those functions.
  Change of(const FunctionIds& functions, std::size_t lower, std::size_t upper) const;

  double cpu_seconds(std::size_t rung) const;
  int samples(const FunctionIds& functions, std::size_t rung) const;

 private:
  struct Estimate;
  Estimate estimate(const FunctionIds& functions, std::size_t rung) const;

  const Profile& profile_;
  std::vector<std::vector<const Timing*>> runs_;  // the quicker ones
  double degrees_of_freedom_ = 0;
  double clock_variance_ = 0, cpu_variance_ = 0;  // of one run, relative to its mean
};

}  // namespace isakit::tune
