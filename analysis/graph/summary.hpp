// A function as analyse() first sees it, while other functions are known only by their addresses.
#pragma once

#include "analysis/graph/flow_graph.hpp"

namespace isakit {

/// What an instruction refers to, after following a slot of the GOT.
struct Reference {
  enum Kind : std::uint8_t { none, call, code, import, constant };

  Kind kind = none;
  std::uint64_t address = 0;
};

Reference reference_of(const Image& image, const Step& step);

/// A function's use of data that can change, or can hold pointers.
struct DataUse {
  std::uint64_t address = 0;
  std::uint32_t function = 0;
  Access access = Access::address;
  Gate gate = Gate::always;
};

struct Summary {
  struct Link {
    std::uint64_t to = 0;
    Gate gate = Gate::always;
    Edge::Kind kind = Edge::call;
  };

  std::uint64_t address = 0;
  std::size_t length = 0;  ///< in instructions
  std::vector<Link> links;
  std::vector<Site> sites;
  std::vector<DataUse> data;
  std::uint64_t atomics_flag = 0;  ///< if it is one of libgcc's atomics: the byte it tests
  bool asks_cpu = false;           ///< by an instruction
  bool reads_cpu_text = false;
  bool has_legacy_sse = false;
  bool never_returns = false;
  bool serves_host = false;  ///< it handles a call from Python or Node.js

  // Set by analyse().
  bool is_resolver = false, is_initialiser = false, is_exempt = false;
};

Summary summarise(const Image& image, const Body& body, const FlowGraph& graph);

/// An initialiser has no arguments. Flags before its own instructions that are not known to come
/// from a CPU test are guard variables and the like.
void open_initialiser(const Image& image, Summary& summary);

/// The position of the function at `address` in `summaries`, which are sorted.
std::optional<std::uint32_t> find_summary(const std::vector<Summary>& summaries,
                                          std::uint64_t address);

}  // namespace isakit
