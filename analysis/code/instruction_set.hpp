// All that the analysis knows about one architecture's code. `bytes` starts with an instruction.
#pragma once

#include <optional>
#include <vector>

#include "analysis/code/instruction.hpp"
#include "analysis/code/operation.hpp"

namespace isakit {

/// The addresses that the code has built in each register so far, or 0.
using KnownRegisters = std::array<std::uint64_t, 32>;

/// How an ELF object's relocation is applied. One with two fields has two rows.
struct Fixup {
  enum Kind : std::uint8_t { pointer, absolute, relative, page };

  std::uint32_t type;
  Kind kind;
  bool through_table = false;  ///< it refers to the symbol's slot in the GOT
  // The field: `width` bits at `position` hold the value from bit `low` up to bit `top`.
  int position = 0, width = 32, low = 0, top = 64;
};

/// How many instructions gives_bound() looks at.
constexpr int longest_loop = 256;

class InstructionSet {
 public:
  virtual ~InstructionSet() = default;

  virtual Instruction decode(std::string_view bytes, std::uint64_t address,
                             KnownRegisters& known) const = 0;
  virtual std::string text(std::string_view bytes, std::uint64_t address) const = 0;
  virtual bool is_deliberately_illegal(std::string_view bytes) const = 0;

  /// Appends what the instruction does, but for a call's or a return's use of the stack.
  virtual void add_operations(std::string_view bytes, std::uint64_t address,
                              std::vector<Operation>& operations) const = 0;
  virtual Convention convention(Abi abi) const = 0;

  /// Whether it can be part of a PLT entry or a thunk, which jumps through a slot and does no more.
  virtual bool fits_thunk(const Instruction& instruction, std::string_view bytes) const = 0;

  /// Whether what lies at `address` follows the linker's fill between functions. `bytes` start one
  /// byte before.
  virtual bool starts_after_fill(std::string_view /*bytes*/, std::uint64_t /*address*/) const {
    return false;
  }

  /// Whether these two load a flag and branch on it, as the compiler's out-of-line atomics do.
  virtual bool tests_atomics_flag(std::string_view /*load*/, std::string_view /*branch*/) const {
    return false;
  }

  /// Whether the unwinder has it behind a branch that only frames of that extension take.
  virtual bool serves_unwinding(std::string_view /*bytes*/) const { return false; }

  /// Whether the address that this instruction gives is compared soon after, as a loop's bound is.
  virtual bool gives_bound(std::string_view bytes) const = 0;

  /// The constant, if this is the comparison of one of isacc's stubs.
  virtual std::optional<int> stub_compares_with(std::string_view bytes) const = 0;
  /// Whether the branch after that comparison is taken; nothing for one that no stub has.
  virtual std::optional<bool> stub_branches(std::string_view bytes, int choice,
                                            int constant) const = 0;

  /// The relocations that calls and addresses need. Others are passed over.
  std::vector<Fixup> fixups;
  std::uint64_t call_reach = 0;  ///< in bytes
  /// A switch's table holds addresses, or 32-bit distances from its own start.
  bool has_plain_jump_tables = false;
  /// An address takes several instructions, which may lie far apart.
  bool builds_addresses = false;
};

/// Each file in arch/ defines one of these.
#define ISAKIT_INSTRUCTION_SET(arch, ARCH) const InstructionSet& arch##_instruction_set();
ISAKIT_ARCHITECTURES(ISAKIT_INSTRUCTION_SET)
#undef ISAKIT_INSTRUCTION_SET

inline const InstructionSet& instruction_set_of(Arch arch) {
#define ISAKIT_INSTRUCTION_SET(arch, ARCH) &arch##_instruction_set(),
  const InstructionSet* const all[] = {ISAKIT_ARCHITECTURES(ISAKIT_INSTRUCTION_SET)};
#undef ISAKIT_INSTRUCTION_SET
  return *all[static_cast<std::size_t>(arch)];
}

}  // namespace isakit
