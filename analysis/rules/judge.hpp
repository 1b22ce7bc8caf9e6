// The verdict on one module's own code. docs/audit.md gives the rules in words.
#pragma once

#include "analysis/rules/reach.hpp"
#include "analysis/rules/verdict.hpp"

namespace isakit {

struct Ruling : Judgement {
  Reach reach;
};

/// As a file in its own right. `detects_cpu` tells whether it has or imports a CPU test.
Ruling judge_file(const Module& module, FeatureSet cpu, bool detects_cpu);

/// How a library is entered by the files that need it.
struct Use {
  std::vector<Seed> seeds;
  bool callers_detect_cpu = false;
  bool fails_alone = false;  ///< judge_file() finds it unguarded
};

/// As a dependency: only what loading it, or that use of it, runs into.
Ruling judge_use(const Module& module, FeatureSet cpu, bool detects_cpu, const Use& use);

/// What a path that starts at `root` comes from, as in "an initialiser"; may be empty.
std::string_view origin_of(const Module& module, std::uint32_t root, Rank rank);

std::string function_name(const Module& module, std::uint32_t function);

/// The functions from a root to `function`.
std::vector<std::string> path_to(const Module& module, const Reach& reach, std::uint32_t function);

}  // namespace isakit
