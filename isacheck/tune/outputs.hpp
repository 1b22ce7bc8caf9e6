// Whether the workload prints something else at another ISA.
#pragma once

#include "isacheck/tune/sampler.hpp"

namespace isakit::tune {

struct UnlikeOutput {
  std::size_t rung = 0;  ///< that differs from the first
  std::size_t line = 0;  ///< from 1; 0 if it lies beyond what was kept
  std::string lower_text, upper_text;
};

struct OutputComparison {
  std::optional<UnlikeOutput> difference;
  bool varies = false;  ///< some words differ between runs of one ISA, and so were not compared
};

/// `runs` are by rung.
OutputComparison compare_outputs(const std::vector<std::vector<Run>>& runs);

}  // namespace isakit::tune
