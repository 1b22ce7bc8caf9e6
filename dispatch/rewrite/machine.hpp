// All that the rewriter needs to know about an architecture.
#pragma once

#include <optional>
#include <vector>

#include "formats/unwind.hpp"

namespace isakit {

struct Address {
  SymbolId symbol = no_id;
  std::int64_t addend = 0;

  friend bool operator==(const Address& a, const Address& b) {
    return a.symbol == b.symbol && a.addend == b.addend;
  }
};

/// A stub's branches, from the highest choice down. The choice is 0 until it is made.
struct StubRecipe {
  struct Branch {
    std::uint8_t lowest_choice = 0;
    Address target;
  };
  std::vector<Branch> branches;  ///< a lowest choice of 0 is taken without a test
  SymbolId choice = no_id;
  SymbolId select = no_id;   ///< is called while the choice is 0
  SymbolId refusal = no_id;  ///< is branched to if it stays 0; no_id if `select` ends the process
  bool landing_pad = false;
};

struct MachineCode {
  Section code;    ///< only its bytes, relocations and alignment are set
  Section unwind;  ///< its record, whose one relocation is yet to be pointed at the code
};

class Machine {
 public:
  virtual ~Machine() = default;

  /// Whether the relocation's type was in the psABI when this was written.
  virtual bool knows(std::uint32_t type) const = 0;

  /// Whether the relocation is the target of a call or a jump, as opposed to a taken address.
  virtual bool is_branch(const Section& code, const Relocation& relocation) const = 0;

  /// What to add to a relocation's symbol and addend for the address that the code means.
  virtual std::int64_t bias(const Section& from, const Relocation& relocation) const = 0;

  virtual std::uint32_t pointer_relocation() const = 0;

  /// Whether the linkers reject a relocation that has no symbol.
  virtual bool needs_symbols() const { return false; }

  /// Addresses within `code` that it takes with no relocation, as relocations against its start.
  virtual std::vector<Relocation> resolved_addresses(const Section& code) const = 0;

  virtual MachineCode stub(const StubRecipe& recipe) const = 0;

  /// Code that branches to `handler` with `text` as the second argument.
  virtual Section report(Address text, SymbolId handler) const = 0;
};

/// Each file in arch/ defines one of these.
#define ISAKIT_MACHINE(arch, ARCH) const Machine& arch##_machine();
ISAKIT_ARCHITECTURES(ISAKIT_MACHINE)
#undef ISAKIT_MACHINE

inline const Machine& machine_of(Arch arch) {
#define ISAKIT_MACHINE(arch, ARCH) &arch##_machine(),
  const Machine* const machines[] = {ISAKIT_ARCHITECTURES(ISAKIT_MACHINE)};
#undef ISAKIT_MACHINE
  return *machines[static_cast<std::size_t>(arch)];
}

}  // namespace isakit
