// A module's calls and instructions as they are on one CPU: without the sides of its CPU tests that
// this CPU does not take.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "analysis/graph/module.hpp"

namespace isakit {

/// Where the evaluation lost sight of an answer about the CPU. Any branch on a flag may then be a
/// CPU test.
struct Loss {
  enum Kind : std::uint8_t {
    stored,    ///< in memory other than a global or the stack
    passed,    ///< to another file, or through a pointer
    returned,  ///< to callers that are not known
    compared,  ///< with data that is not known
    refused,   ///< the code stops or turns back on this CPU
    imported,  ///< the answers come from another file, or from text
    too_long,
  };

  Kind kind = stored;
  std::optional<std::uint32_t> function;
};

/// A CPU test after which code that needs `features` runs whatever the answer was.
struct Leak {
  std::uint32_t function = 0;
  FeatureSet features = {};
};

struct CallGraph {
  struct Evaluated {
    std::vector<Edge> edges;
    std::vector<Site> sites;
    std::optional<std::uint32_t> choice;  ///< of an ifunc resolver
    bool decides = false;                 ///< it has a CPU test whose outcome is known
    bool has_open_test = false;           ///< or one whose outcome is not
  };

  explicit CallGraph(const Module& whole)
      : module(whole), detects_cpu(whole.detects_cpu), is_evaluated(whole.size()) {}

  const Module& module;
  bool detects_cpu = false;  ///< itself, or by asking a library
  std::optional<Loss> loss;
  bool chooses_pointers = false;  ///< by the CPU, among ones that are not known
  bool has_c_library = false;     ///< which is linked in, and tests the CPU
  std::vector<bool> is_evaluated;
  std::unordered_map<std::uint32_t, Evaluated> evaluated;
  /// By function: data that this CPU surely gets to points to it. Empty where that is not known.
  std::vector<bool> is_in_live_table;
  std::vector<bool> is_withheld;       ///< likewise: all such data is behind CPU tests
  std::vector<std::uint32_t> tellers;  ///< sorted: the functions that return an answer
  std::vector<Leak> leaks;
  /// By function, the masks and bits of what went out of sight there.
  std::map<std::uint32_t, std::set<std::pair<std::uint64_t, std::uint64_t>>> lost_answers;
  bool may_know_more = false;  ///< of the CPU's features than those answers and its graph show
  /// Features of the next generation of CPUs that make no difference to any test or answer.
  FeatureSet ignored = {};

  /// Whether there may be CPU tests that the graph does not show.
  bool has_unseen_tests() const { return detects_cpu && loss; }

  const Evaluated* evaluation_of(std::uint32_t function) const {
    return is_evaluated[function] ? &evaluated.at(function) : nullptr;
  }
  Range<Edge> edges_of(std::uint32_t function) const {
    const Evaluated* own = evaluation_of(function);
    return own != nullptr ? range_of(own->edges) : module.edges_of(function);
  }
  Range<Site> sites_of(std::uint32_t function) const {
    const Evaluated* own = evaluation_of(function);
    return own != nullptr ? range_of(own->sites) : module.sites_of(function);
  }
};

}  // namespace isakit
