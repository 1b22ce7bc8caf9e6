// How surely each function of a module runs.
#pragma once

#include "analysis/graph/call_graph.hpp"

namespace isakit {

/// From the surest to the least sure. A path is as sure as its weakest link.
enum class Rank : std::uint8_t {
  start_up,  ///< it must run for the file to start or load
  running,   ///< reached from there, or from a method of a host, with no CPU test on the way
  exported,  ///< likewise, from a public function
  optional,  ///< likewise, from a public function whose name warns of an ISA
  flagged,   ///< behind a branch that may be a CPU test
  pointer,   ///< only its address is used
  tested,    ///< behind a CPU test
  unreached,
};

constexpr std::uint32_t no_function = ~std::uint32_t{0};

struct Seed {
  std::uint32_t function = 0;
  Rank rank = Rank::unreached;
  bool is_loading = false;  ///< an ifunc resolver runs, but what it chooses does not
};

struct ReachRules {
  Rank flag_rank = Rank::running;  ///< of a branch on a flag
  Rank pointer_rank = Rank::pointer;
  Rank callback_rank = Rank::running;
  std::vector<std::optional<std::size_t>> selected;  ///< for each of the module's sets
  bool trusts_unknown = false;    ///< extensions that the table lacks do not count
  bool needs_live_table = false;  ///< a pointer in data counts only if this CPU gets to that data

  Rank rank_of(Gate gate) const;
  Rank rank_of(const Edge& edge) const;
};

struct Reach {
  std::vector<Rank> ranks;
  std::vector<std::uint32_t> callers;  ///< on the surest path, and a short one
};

/// Whether the function lies in a variant that this selection does not run.
bool is_dormant(const Module& module, std::uint32_t function, const ReachRules& rules);

/// Whether the name of the function, or of its object, tells users that it needs what is `lacking`.
bool is_named_for(const Module& module, std::uint32_t function, FeatureSet lacking);

/// The functions that run because the file is loaded.
std::vector<Seed> loading_seeds(const CallGraph& graph, const ReachRules& rules,
                                FeatureSet lacking);

/// The functions that a user of the library may call.
std::vector<Seed> export_seeds(const CallGraph& graph, FeatureSet lacking);

/// Where the path to `function` starts.
std::uint32_t root_of(const Reach& reach, std::uint32_t function);

Reach find_reach(const CallGraph& graph, const std::vector<Seed>& seeds, const ReachRules& rules);

}  // namespace isakit
