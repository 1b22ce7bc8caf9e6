// What all evaluations of one module share, whatever the CPU.
#pragma once

#include <set>
#include <unordered_map>

#include "analysis/evaluation/routine.hpp"
#include "analysis/graph/code.hpp"

namespace isakit::evaluation {

class Program {
 public:
  /// It must have its code, and outlive this.
  explicit Program(const Module& whole);

  const Module& module;
  const Code& code;
  const Image& image;

  /// Valid until the next call of this or routine().
  const Body& body_of(std::uint32_t function);
  bool never_returns(std::uint32_t import) const;
  const Routine& routine(std::uint32_t function);
  Convention convention_of(std::uint32_t function) const;

  /// The function or import that a call of `address` enters.
  std::optional<std::uint32_t> callee_at(std::uint64_t address);
  /// Its name, or the one that it is known by without a symbol.
  std::string_view name_of(std::uint32_t function) const;
  /// Whether that word belongs to an import that tells about the CPU.
  bool is_imported_answer(std::uint64_t word) const;

  /// Whether it has an instruction that needs a feature, other than for detection.
  bool is_kernel(std::uint32_t function) const;

  /// Whether only a static C library's start-up uses it. That tests the CPU for the library's sake.
  bool starts_c_library(std::uint32_t function) const { return c_start_.count(function) != 0; }

  /// An edge, seen from its end.
  struct Use {
    std::uint32_t user = 0;
    Gate gate = Gate::always;
    Edge::Kind kind = Edge::call;
  };

  Range<Use> uses_of(std::uint32_t function) const;
  Range<DataUse> data_of(std::uint32_t function) const;
  /// Whether data that the evaluation does not follow points there.
  bool is_pointed_to(std::uint64_t address) const;
  /// The uses of the addresses from `start` up to `end`.
  Range<DataUse> uses_between(std::uint64_t start, std::uint64_t end) const;

 private:
  Abi abi_of(std::uint32_t function) const;

  void find_c_start();

  Walker walker_;
  std::set<std::uint32_t> c_start_;
  std::unordered_map<std::uint32_t, Routine> routines_;
  std::unordered_map<std::string_view, std::uint32_t> imports_;
  std::vector<Use> users_;
  std::vector<std::uint32_t> first_user_, first_data_;
  std::vector<DataUse> by_address_;
  std::vector<std::uint64_t> pointed_to_;  ///< sorted
};

}  // namespace isakit::evaluation
