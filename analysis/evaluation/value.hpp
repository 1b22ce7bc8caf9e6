// What the evaluation knows of a 64-bit value on one CPU, bit by bit.
#pragma once

#include "analysis/code/operation.hpp"

namespace isakit::evaluation {

constexpr std::uint64_t all_bits = ~std::uint64_t{0};

/// Names an unknown address, so that what is stored through it can be found again.
using Symbol = std::uint32_t;

constexpr Symbol no_symbol = 0, stack_symbol = 1, thread_symbol = 2, first_argument_symbol = 3;

/// The C library's own copy of the CPU's answers.
constexpr Symbol system_table_symbol = first_argument_symbol + first_lane;

constexpr bool is_argument(Symbol symbol) { return symbol - first_argument_symbol < first_lane; }

/// For what is found at that place in memory.
Symbol symbol_at(Symbol base, std::uint64_t offset);

/// For what the instruction at `address` makes.
Symbol symbol_from(std::uint64_t address);

struct Value {
  std::uint64_t known = 0;
  /// The known bits. An unknown bit is set where it stands for a choice among constants. With a
  /// symbol, the distance from it.
  std::uint64_t bits = 0;
  std::uint64_t of_cpu = 0;  ///< the bits that another CPU may give differently
  Symbol symbol = no_symbol;

  static Value constant(std::uint64_t bits) { return {all_bits, bits}; }
  static Value unknown(bool is_of_cpu = false) { return {0, 0, is_of_cpu ? all_bits : 0}; }
  static Value named(Symbol symbol) { return {0, 0, 0, symbol}; }

  bool is_constant() const { return known == all_bits; }
  bool is_of_cpu() const { return of_cpu != 0; }
  /// Nothing at all is known, not even its origin.
  bool is_blank() const { return (known | bits | of_cpu) == 0 && symbol == no_symbol; }
  /// Without the symbol.
  Value as_bits() const { return symbol == no_symbol ? *this : unknown(is_of_cpu()); }

  friend bool operator==(const Value& a, const Value& b) {
    return a.known == b.known && a.bits == b.bits && a.of_cpu == b.of_cpu && a.symbol == b.symbol;
  }
  friend bool operator!=(const Value& a, const Value& b) { return !(a == b); }
};

/// The bits of `mask` from `chosen`, and the rest from `other`.
Value spliced(const Value& chosen, const Value& other, std::uint64_t mask);

/// The result of an operation from `move` to `condition`, or of `mix`.
Value computed(Operation::Code code, const Value& a, const Value& b, unsigned width = 8);

/// Whether these flags come from comparing the CPU's features with data that is not known, such as
/// the needs in a row of a registry.
bool compares_cpu_with_data(const Value& flags);

/// Whether it follows the CPU as a size does, rather than as flags, a level or a choice of
/// pointers.
bool is_quantity(const Value& value);

/// Where two ways meet, and both can be taken on this CPU. What came from the CPU wins over what
/// did not, which makes overrides count as unset, and lazy detection as done.
Value either(const Value& a, const Value& b);

/// Where the two sides of a CPU test meet, and it is not known which this CPU takes.
Value either_by_cpu(const Value& a, const Value& b);

/// Where this CPU's way meets one that only other CPUs take.
Value beside(const Value& ours, const Value& theirs);

}  // namespace isakit::evaluation
