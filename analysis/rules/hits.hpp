// The functions of a module that need more than a CPU has.
#pragma once

#include "analysis/rules/reach.hpp"
#include "analysis/rules/verdict.hpp"

namespace isakit {

struct Hit {
  std::uint32_t function = 0;
  const Site* site = nullptr;  ///< the one that most surely runs
  Rank rank = Rank::unreached;
  FeatureSet lacking = {};  ///< over all its sites that no CPU test within it guards
};

/// The surest first. Variants that are not selected are left out, unless something reaches them.
std::vector<Hit> find_hits(const CallGraph& graph, const Reach& reach, const ReachRules& rules,
                           FeatureSet lacking);

/// Of the hits behind a flag, those that no flag stands right before. Code that dispatches chooses
/// its kernel just before calling it; code that was merely compiled for a newer CPU does not.
std::vector<Hit> loosely_gated(const CallGraph& graph, const Reach& reach,
                               const std::vector<Hit>& hits);

/// The function that the sides of a leaking CPU test share. Makes `reach` lead to it from there.
std::optional<Hit> leaked_hit(const CallGraph& graph, const Leak& leak,
                              const std::vector<Hit>& hits, Reach& reach);

/// Whether the surest path to the function passes a CPU test that was decided.
bool is_behind_test(const CallGraph& graph, const Reach& reach, std::uint32_t function);

/// How many public functions lead to a hit of rank `exported`.
std::size_t count_affected_exports(const CallGraph& graph, const Reach& reach,
                                   const ReachRules& rules, const std::vector<Hit>& hits);

}  // namespace isakit
