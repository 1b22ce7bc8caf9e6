// One machine instruction, reduced to what isacheck asks of it on any architecture.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "isa/isa.hpp"

namespace isakit {

constexpr std::size_t longest_instruction = 15;

enum class Flow : std::uint8_t {
  next,
  call,
  jump,
  branch,         ///< a conditional jump
  indirect_call,  ///< `target` is the pointer's slot, where that is known
  indirect_jump,
  leave,    ///< a return
  trap,     ///< ud2, brk and the like
  invalid,  ///< the bytes do not decode
};

/// What an instruction that is no direct transfer does with `target`.
enum class Access : std::uint8_t { none, address, read, write };

/// How an instruction sets the condition flags. Tests of CPU features have the last two shapes;
/// tests of pointers, sizes and loop bounds mostly do not.
enum class Comparison : std::uint8_t {
  none,
  other,
  bits,      ///< like a test of a flag, if the branch asks for equality
  constant,  ///< like a test of a flag or a level, whatever the branch asks
};

struct Instruction {
  enum Trait : std::uint8_t {
    identifies_cpu = 1,  ///< CPUID, or a read of an Arm ID register
    reads_os_state = 2,  ///< XGETBV
    legacy_sse = 4,      ///< a compiler that may use AVX never writes these
    on_equality = 8,     ///< a branch on zero or on the sign
    padding = 16,
    implausible = 32,     ///< not found in applications, so a sign that data is being decoded
    moves_constant = 64,  ///< `immediate` may be an address
    indexes = 128,        ///< `target` is added to a register, and may be a table's address
  };

  std::uint64_t address = 0;
  std::uint64_t target = 0;
  std::int64_t immediate = 0;
  FeatureSet needs = {};  ///< beyond the architecture; none for hints that older CPUs ignore
  std::uint8_t length = 1;
  Flow flow = Flow::next;
  Access access = Access::none;
  Comparison comparison = Comparison::none;
  std::uint8_t traits = 0;

  bool is(Trait trait) const { return (traits & trait) != 0; }
  std::uint64_t end() const { return address + length; }
  bool is_call() const { return flow == Flow::call || flow == Flow::indirect_call; }
  bool continues() const { return flow == Flow::next || flow == Flow::branch || is_call(); }
};

/// The instruction at the start of `bytes`, which lies at `address`, taken on its own.
Instruction decode_instruction(Arch arch, std::string_view bytes, std::uint64_t address);

/// The same as text, for people.
std::string instruction_text(Arch arch, std::string_view bytes, std::uint64_t address);

/// Whether that instruction exists to raise SIGILL.
bool is_deliberately_illegal(Arch arch, std::string_view bytes);

/// The one of `lacking` that best explains a fault, or "unknown".
std::string telling_feature(Arch arch, FeatureSet lacking);

}  // namespace isakit
