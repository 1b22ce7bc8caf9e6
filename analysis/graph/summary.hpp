// A function as analyse() first sees it, while other functions are known only by their addresses.
#pragma once

#include "analysis/graph/flow_graph.hpp"

namespace isakit {

/// What an instruction refers to, after following a slot of the GOT.
struct Reference {
  enum Kind : std::uint8_t { none, call, code, import, variable, constant };

  Kind kind = none;
  std::uint64_t address = 0;
};

Reference reference_of(const Image& image, const Step& step);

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
  std::vector<std::uint64_t> variables;  ///< the writable data that it refers to
  std::uint64_t atomics_flag = 0;        ///< if it is one of libgcc's atomics: the byte it tests
  bool asks_cpu = false;                 ///< by an instruction, or by reading /proc/cpuinfo
  bool has_legacy_sse = false;
  bool has_indirect_transfer = false;

  // Found by find_cpu_tests().
  std::size_t evidence = 0;  ///< how many of its instructions learn of the CPU
  bool tells_cpu = false;
};

/// Whether the step reads the CPU's features itself.
bool asks_cpu(const Image& image, const Step& step, const Reference& reference);

Summary summarise(const Image& image, const Body& body, const FlowGraph& graph);

/// The position of the function at `address` in `summaries`, which are sorted.
std::optional<std::uint32_t> find_summary(const std::vector<Summary>& summaries,
                                          std::uint64_t address);

struct CpuTests {
  bool any = false;
  std::vector<Leak> leaks;
};

/// Follows the answers of CPUID and its like through return values and variables, and summarises
/// the functions that branch on them again, now with their tests known.
CpuTests find_cpu_tests(const Image& image, std::vector<Summary>& summaries);

}  // namespace isakit
