// From what the runs have shown to the call graph of one CPU.
#pragma once

#include "analysis/evaluation/observations.hpp"
#include "analysis/evaluation/program.hpp"

namespace isakit::evaluation {

using Runs = std::map<std::uint32_t, const Observations*>;

struct Pruned {
  CallGraph graph;
  std::unordered_map<std::uint32_t, std::vector<DataUse>> data;  ///< of the evaluated functions
};

/// Any branch of an `unfinished` function may be a CPU test.
Pruned prune(Program& program, const Runs& runs, const std::set<std::uint32_t>& unfinished,
             FeatureSet cpu);

}  // namespace isakit::evaluation
