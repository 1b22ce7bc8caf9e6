// Registers and memory at one point of a function, and what becomes of them where ways meet.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/evaluation/value.hpp"

namespace isakit::evaluation {

/// Eight bytes of memory that this run has written. Different symbols are taken not to overlap.
struct Cell {
  Symbol base = no_symbol;
  std::uint64_t word = 0;  ///< the address, or the distance from the base
  std::uint64_t written = 0;
  Value value;
  bool is_stale = false;     ///< a call that was not followed may have changed it
  std::uint64_t record = 0;  ///< for a global, the address that it was reached from

  auto place() const { return std::pair(base, static_cast<std::int64_t>(word)); }
};

/// A CPU test whose sides have not met again.
struct OpenTest {
  std::uint32_t block = 0, join = 0;
  std::uint8_t sides = 0;  ///< a bit for each side that leads here
  bool is_undecided = false;
};

struct State {
  std::array<Value, register_count> registers;
  std::vector<Cell> cells;  ///< by place
  std::vector<OpenTest> tests;
  // A bit for each general register.
  std::uint32_t unread = 0;     ///< set and not used since, as arguments and results are
  std::uint32_t left_over = 0;  ///< not set since a call that may have changed it
                                /// It has run code for a newer CPU since the last test. The other
                                /// side does the same work in
  /// another way, so data that differs between them is no answer.
  bool has_run_kernel = false;
  /// Calls may change the stack from here up.
  std::int64_t exposed = 0;
  /// The join of the outermost branch with an unknown outcome since a loop last started.
  std::optional<std::uint32_t> guess;

  Cell* find(Symbol base, std::uint64_t word);
  Cell& add(Symbol base, std::uint64_t word);
  /// The first cell at or after that place.
  std::vector<Cell>::const_iterator from(Symbol base, std::uint64_t word) const;
  bool is_in_doubt() const;
};

/// The states that reach a place: that of this CPU, and that of the sides that only others take.
struct Ways {
  std::optional<State> ours, theirs;
};

/// What meeting states need to know of the rest of the program.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  /// A word that this run has not written.
  virtual Value unwritten(Symbol base, std::uint64_t word) = 0;
  /// A function's address, or a vtable's: what it tells is used by calling it.
  virtual bool leads_to_code(const Value& value) const = 0;
  /// The value may be used on this CPU in ways that are no longer followed.
  virtual void let_go(const Value& value) = 0;
};

/// Adds a state that arrives to those that are there.
void arrive(Ways& ways, State state, bool is_ours, Surroundings& surroundings);

/// One state for both ways, in which all that differs between them is of the CPU.
void mark_differences(State& ours, const State& theirs, Surroundings& surroundings);

/// Makes `state` cover `earlier` too, and forgets what changes from turn to turn of a loop. Returns
/// whether it covers more than `earlier` did.
bool widen(State& state, const State& earlier, bool is_ours, Surroundings& surroundings);

bool is_same(const State& a, const State& b);

}  // namespace isakit::evaluation
