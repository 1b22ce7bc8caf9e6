// What one run of one function, with the calls that it follows, has shown.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "analysis/evaluation/state.hpp"
#include "analysis/graph/call_graph.hpp"

namespace isakit::evaluation {

/// What became of a branch, call or indirect jump.
struct Decision {
  enum Kind : std::uint8_t {
    by_cpu,       ///< this CPU goes to `target`
    by_constant,  ///< every CPU does, as it was called here
    ordinary,     ///< it may go either way on any CPU
    undecided,    ///< a CPU test whose outcome is not known
    for_others,   ///< a CPU test that only other CPUs got to
    stops,        ///< a call that returns only on other CPUs
    may_stop,     ///< or of which that is not known
    selects,      ///< no transfer: the function chooses between values by the CPU
  };

  static constexpr std::uint32_t first_case = 1U << 31;

  std::uint32_t function = 0, step = 0;
  Kind kind = ordinary;
  /// For a branch, whether it is taken; for a switch, the step plus first_case; else the function.
  std::uint32_t target = 0;
  bool is_called = false;  ///< as part of a caller's run, so with that caller's arguments

  auto key() const { return std::tie(function, step, kind, target, is_called); }
  friend bool operator<(const Decision& a, const Decision& b) { return a.key() < b.key(); }
};

/// What a function's callers learn of the CPU.
struct Result {
  std::optional<Value> value;
  bool is_unread = false;   ///< surely a result, and not what a computation left behind
  bool has_second = false;  ///< in another register
  bool writes_arguments = false;

  bool stops = false, may_stop = false;

  bool informs() const { return value || has_second || writes_arguments || stops || may_stop; }
  bool is_plain() const {
    return !has_second && !writes_arguments && (!value || value->is_constant());
  }
  auto key() const { return std::tie(value, has_second, writes_arguments, stops, may_stop); }
};

struct Observations {
  std::set<Decision> decisions;
  std::vector<Cell> writes;       ///< to globals, of the CPU
  std::set<std::uint64_t> reads;  ///< words of the globals that keep answers
  /// The addresses that this CPU makes use of, and whether a CPU test chose them.
  std::map<std::uint64_t, bool> uses;
  std::map<std::uint32_t, bool> followed;  ///< callees, and whether their arguments mattered
  std::set<std::uint32_t> passed_over;
  std::set<std::uint32_t> may_be_told;  ///< callbacks that were handed over beside an answer
  Result result;
  std::optional<Loss> loss;
  bool chooses_pointers = false;  ///< among ones that are not known
  bool reads_import = false;      ///< one that tells about the CPU
  bool is_cut_short = false;
  /// The known answers that it returns, stores or passes on, as masks and bits.
  std::set<std::pair<std::uint64_t, std::uint64_t>> sent;

  void note_sent(const Value& value) {
    const std::uint64_t mask = value.known & value.of_cpu;
    if (mask != 0) sent.emplace(mask, value.bits & mask);
  }
};

}  // namespace isakit::evaluation
