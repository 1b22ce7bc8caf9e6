// The call graph of each file on each CPU, evaluated once.
#pragma once

#include <unordered_map>

#include "analysis/evaluation/evaluator.hpp"
#include "analysis/input/libraries.hpp"
#include "analysis/rules/judge.hpp"

namespace isakit {

class Graphs {
 public:
  explicit Graphs(Libraries& libraries) : libraries_(libraries) {}

  /// `item` must have a module.
  const CallGraph& of(const Item& item, FeatureSet cpu);

  /// The tests of the C library and its like, which every file loads, are taken on trust.
  const CallGraph& of_dependency(const Item& item, FeatureSet cpu);

  /// Finds the tests that let this CPU through to the findings, by taking the
  /// CPU's features away one at a time.
  void name_tests(const Item& item, FeatureSet cpu, Ruling& ruling);

 private:
  struct Known {
    explicit Known(const Module& module) : evaluator(module) {}

    Evaluator evaluator;
    std::unordered_map<FeatureSet, CallGraph> graphs;
    std::optional<CallGraph> outline;
    std::optional<bool> asks_library;
  };

  Known& known(const Item& item);
  CallGraph& evaluated(const Item& item, FeatureSet cpu);
  bool asks_library(const Item& item);

  Libraries& libraries_;
  std::map<const Item*, Known> known_;
};

/// Where the evaluation lost sight of an answer, as a sentence; empty if it never did.
std::string describe_loss(const CallGraph& graph, const Ruling& ruling);

/// These read the CPU's features for their own use, and no program asks them about it.
bool is_language_runtime(const Module& module);

}  // namespace isakit
