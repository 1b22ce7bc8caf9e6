// Finds an image's code by recursive descent. A linear sweep would also decode the tables that
// assembly keeps between its functions, and find instructions there that do not exist.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "analysis/code/image.hpp"
#include "analysis/code/instruction_set.hpp"

namespace isakit {

struct Step : Instruction {
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  std::uint32_t next = none;   ///< the step that follows, if control can get there
  std::uint32_t taken = none;  ///< the step that a jump or branch goes to, within the function
  std::uint64_t callee = 0;    ///< the function or import slot that it calls, jumps or falls into
};

/// A function's instructions. Two functions can share some, where one jumps into the other.
struct Body {
  std::uint64_t address = 0;
  std::vector<Step> steps;  ///< the first is the entry
  /// Steps that no direct transfer leads to: the cases of a switch, and exception handlers.
  std::vector<std::uint32_t> landings;
};

/// Decodes single functions of one image.
class Walker {
 public:
  explicit Walker(const Image& image);

  /// Valid until the next call. Throws FormatError once far more has been decoded than the image
  /// holds, which only a damaged file can cause.
  const Body& body_at(std::uint64_t address);

  /// For a walk of functions that have been decoded once already.
  void renew_budget() { budget_ = whole_budget_; }

  /// Whether the bytes at `address`, outside any declared function, read as a function.
  bool looks_like_code(std::uint64_t address);

  /// The import that a call of `address` ends in, through a PLT entry or a thunk.
  const Import* import_behind(std::uint64_t address);

  /// Whether the name of that function or import slot says that it never returns.
  bool never_returns(std::uint64_t callee) const;

  /// Where a call of `address` really goes: past a PLT entry or thunk, else `address`.
  std::uint64_t destination(std::uint64_t address);

 private:
  Instruction decode(std::uint64_t address);
  std::uint32_t& step_at(std::uint64_t address);
  bool is_other_function(std::uint64_t address) const;
  bool is_inside_other_function(std::uint64_t address) const;
  std::uint64_t slot_target(std::uint64_t slot) const;
  void follow(std::uint64_t address);
  void follow_run(std::uint64_t address);
  void resolve(Step& step);
  void follow_tables();
  bool is_case_table(std::uint64_t address) const;
  bool is_shared_constant(std::uint64_t address, std::uint64_t end);
  void fill_gaps();
  bool gap_is_code(std::uint64_t address, std::uint64_t end);

  const Image& image_;
  const InstructionSet& instructions_;
  Body body_;
  std::uint64_t end_ = 0;    ///< of the declared function, or 0
  std::uint64_t reach_ = 0;  ///< no other function starts within this many bytes
  std::vector<std::uint32_t> near_steps_;
  std::unordered_map<std::uint64_t, std::uint32_t> far_steps_;
  std::unordered_map<std::uint64_t, std::uint64_t> destinations_;
  std::vector<std::uint64_t> pending_;
  std::vector<KnownRegisters> pending_registers_;  ///< at the branches to those, where they matter
  std::vector<std::uint64_t> dead_ends_;           ///< sorted slots and functions that never return
  const Region* region_ = nullptr;
  KnownRegisters registers_{};
  std::size_t borrowed_ = 0;  ///< steps that lie in other functions
  std::uint64_t whole_budget_ = 0, budget_ = 0;
};

/// Calls `visit` once for each function that is declared, called or pointed to.
void walk_code(const Image& image, const std::function<void(const Body&)>& visit);

}  // namespace isakit
