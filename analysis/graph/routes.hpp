// Every way from one part of a dispatched file to another: calls, addresses, tables, and the
// branches of stubs. The call graph weighs how likely a function is to run; this leaves nothing
// out, so that it can show that some code never does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace isakit {

/// The selections under which a route is open.
struct Condition {
  static constexpr std::uint32_t any = ~std::uint32_t{0};
  static constexpr std::size_t most_isas = 32;

  std::uint32_t set = 0;
  std::uint32_t isas = any;  ///< a bit for each position in the set

  /// `selected` has an entry for each set.
  bool holds(const std::vector<std::optional<std::size_t>>& selected) const {
    if (isas == any) return true;
    const std::optional<std::size_t> isa = selected[set];
    return isa && *isa < most_isas && (isas >> *isa & 1) != 0;
  }
};

struct Route {
  std::uint32_t from = 0, to = 0;
  Condition condition = {};

  auto key() const { return std::tie(from, to, condition.set, condition.isas); }
};

/// The nodes are a module's functions and imports, and after them these.
struct Stop {
  std::uint64_t address = 0;
  std::string name;
  bool is_missing = false;  ///< the report of a function that was not compiled; otherwise data
};

struct RouteStart {
  enum Kind : std::uint8_t {
    loading,    ///< it runs, or is read, because the file is loaded
    resolver,   ///< that too, but an ifunc that is missing fails only when it is called
    exported,   ///< a function or variable that other files can name
    unclaimed,  ///< code that nothing is seen to lead to
    thread,     ///< the first values of thread-local variables, whose users cannot be seen
  };

  std::uint32_t node = 0;
  Kind kind = loading;
  std::string name = {};
};

struct Routes {
  std::vector<Route> all;            ///< sorted
  std::vector<std::uint32_t> first;  ///< for each node and one more, its position in `all`
  std::vector<Stop> stops;
  std::vector<RouteStart> starts;
  /// By function. On Windows, a stub that several objects may have gets its name from a jump to it.
  std::vector<bool> is_stub_entry;
  /// By function: a stub of an on-call set that ends the program on a CPU below that set's ISA.
  std::vector<bool> can_refuse;

  bool empty() const { return first.empty(); }
};

}  // namespace isakit
