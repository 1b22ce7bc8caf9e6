// Evaluates a module's CPU tests. It runs the functions that ask the CPU, then those that use the
// variables and results of those, and so on until nothing changes.
#pragma once

#include <memory>

#include "analysis/graph/call_graph.hpp"

namespace isakit {

class Evaluator {
 public:
  /// `module` must outlive this, and the graphs.
  explicit Evaluator(const Module& module);
  ~Evaluator();
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  CallGraph evaluate(FeatureSet cpu);

  /// For any CPU, and at next to no cost: each branch of a function that asks the CPU is a test.
  CallGraph outline();

 private:
  struct Shared;

  const Module& module_;
  std::unique_ptr<Shared> shared_;  ///< null without CPU tests
};

}  // namespace isakit
