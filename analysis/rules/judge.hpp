// The verdict on one module's own code. docs/audit.md gives the rules in words.
#pragma once

#include "analysis/rules/paths.hpp"
#include "analysis/rules/verdict.hpp"

namespace isakit {

struct Ruling : Judgement {
  Reach reach;
  std::vector<Seed> seeds;       ///< besides those of loading
  std::string behind_open_test;  ///< a function for a newer CPU, behind a test that is not decided
};

/// As a file in its own right.
Ruling judge_file(const CallGraph& graph, FeatureSet cpu);

/// How a library is entered by the files that need it.
struct Use {
  std::vector<Seed> seeds;
  bool callers_detect_cpu = false;
  bool callers_have_unseen_tests = false;  ///< which the ranks of the seeds do not show
  bool fails_alone = false;                ///< judge_file() finds it unguarded
};

/// As a dependency: only what loading it, or that use of it, runs into.
Ruling judge_use(const CallGraph& graph, FeatureSet cpu, const Use& use);

/// Which of the findings are reached on that graph as surely as they were on their own.
std::vector<bool> still_reached(const CallGraph& graph, FeatureSet cpu,
                                const std::vector<Seed>& seeds,
                                const std::vector<Finding>& findings);

}  // namespace isakit
