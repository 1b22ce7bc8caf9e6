// AArch64, from the encodings in the Arm Architecture Reference Manual. Only control flow,
// addresses and extensions matter here, and those are a few masks on a fixed-width word.
#include <fmt/format.h>

#include <cstring>
#include <vector>

#include "analysis/code/arch/aarch64/extensions.hpp"
#include "analysis/code/arch/aarch64/operations.hpp"
#include "analysis/code/instruction_set.hpp"

namespace isakit {
namespace {

void read_flow(ArmWord word, Instruction& instruction) {
  const auto transfer = [&](Flow flow, int low, int count) {
    instruction.flow = flow;
    instruction.target = instruction.address + 4 * word.signed_bits(low, count);
  };
  if (word.is(0x7C000000, 0x14000000)) {
    transfer(word.is_wide() ? Flow::call : Flow::jump, 0, 26);
  } else if (word.is(0xFF000000, 0x54000000)) {
    transfer(Flow::branch, 5, 19);
    if (word.bits(1, 3) == 0 || word.bits(1, 3) == 2) instruction.traits = Instruction::on_equality;
  } else if (word.is(0x7C000000, 0x34000000)) {  // cbz, cbnz, tbz, tbnz
    const bool one_bit = word.bits(25, 1) != 0;
    transfer(Flow::branch, 5, one_bit ? 14 : 19);
    instruction.comparison = one_bit || !word.is_wide() ? Comparison::bits : Comparison::other;
    instruction.traits = Instruction::on_equality;
  } else if (word.is(0xFE800000, 0xD6000000)) {
    constexpr std::array flows = {Flow::indirect_jump, Flow::indirect_call, Flow::leave,
                                  Flow::leave};
    instruction.flow = flows[word.bits(21, 2)];
  } else if (word.is(0xFFE0001F, 0xD4200000) || word.is(0xFFFF0000, 0)) {  // brk, udf
    instruction.flow = Flow::trap;
  }
}

Comparison comparison_of(ArmWord word) {
  if (word.is(0x3F000000, 0x31000000) || word.is(0x3FE00800, 0x3A400800)) {  // cmp, ccmp: constant
    return word.is_wide() ? Comparison::bits : Comparison::constant;
  }
  if (word.is(0x7F800000, 0x72000000) || word.is(0x7F000000, 0x6A000000)) return Comparison::bits;
  if (word.is(0x3F000000, 0x2B000000)) return word.is_wide() ? Comparison::other : Comparison::bits;
  return word.is(0xFF203C00, 0x1E202000) ? Comparison::other : Comparison::none;  // fcmp
}

/// Where the bytes end too soon, an unallocated encoding.
ArmWord word_at(std::string_view bytes) {
  ArmWord word{0x02000000};
  if (bytes.size() >= sizeof word) std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

/// Follows adrp into the add, load or store that completes an address.
void read_address(ArmWord word, Instruction& instruction, KnownRegisters& known) {
  const std::uint64_t base = known[word.bits(5, 5)];
  std::uint64_t result = 0;
  const auto refer = [&](Access access, std::uint64_t target) {
    instruction.access = access;
    instruction.target = target;
  };
  if (word.is(0x1F000000, 0x10000000)) {  // adr, adrp
    result = word.relative_address(instruction.address);
    if (!word.is_wide()) refer(Access::address, result);
  } else if (word.is(0xFFC00000, 0x91000000) && base != 0) {
    refer(Access::address, result = base + word.bits(10, 12));
  } else if (word.is(0x3B000000, 0x39000000)) {  // load or store at an unsigned offset
    const bool vector = word.bits(26, 1) != 0;
    const bool loads = word.bits(22, vector ? 1 : 2) != 0;
    const std::uint32_t scale = vector && word.bits(23, 1) != 0 ? 4 : word.bits(30, 2);
    if (base != 0) refer(loads ? Access::read : Access::write, base + (word.bits(10, 12) << scale));
    if (vector || !loads) return;
  } else if (word.is(0x3B000000, 0x18000000)) {  // load of a literal
    refer(Access::read, instruction.address + 4 * word.signed_bits(5, 19));
  } else if (!word.is(0x1C000000, 0x10000000) && !word.is(0x0E000000, 0x0A000000) &&
             !word.is(0x0E400000, 0x08400000)) {
    return;  // neither integer arithmetic nor an integer load, so no register changes
  }
  if (word.bits(0, 5) != 31) known[word.bits(0, 5)] = result;
}

class Arm : public InstructionSet {
 public:
  Arm() {
    fixups = {
        {257, Fixup::pointer},             // R_AARCH64_ABS64
        {275, Fixup::page, false, 29, 2},  // ADR_PREL_PG_HI21
        {275, Fixup::page, false, 5, 19, 2},
        {277, Fixup::absolute, false, 10, 12, 0, 12},  // ADD_ABS_LO12_NC
        {278, Fixup::absolute, false, 10, 12, 0, 12},  // LDST8_ABS_LO12_NC
        {279, Fixup::relative, false, 5, 14, 2},       // TSTBR14
        {280, Fixup::relative, false, 5, 19, 2},       // CONDBR19
        {282, Fixup::relative, false, 0, 26, 2},       // JUMP26
        {283, Fixup::relative, false, 0, 26, 2},       // CALL26
        {284, Fixup::absolute, false, 10, 12, 1, 12},  // LDST16_ABS_LO12_NC
        {285, Fixup::absolute, false, 10, 12, 2, 12},  // LDST32_ABS_LO12_NC
        {286, Fixup::absolute, false, 10, 12, 3, 12},  // LDST64_ABS_LO12_NC
        {299, Fixup::absolute, false, 10, 12, 4, 12},  // LDST128_ABS_LO12_NC
        {311, Fixup::page, true, 29, 2},               // ADR_GOT_PAGE
        {311, Fixup::page, true, 5, 19, 2},
        {312, Fixup::absolute, true, 10, 12, 3, 12},  // LD64_GOT_LO12_NC
    };
    call_reach = 1U << 27;
    builds_addresses = true;
  }

  Instruction decode(std::string_view bytes, std::uint64_t address,
                     KnownRegisters& known) const override;

  std::string text(std::string_view bytes, std::uint64_t) const override {
    const std::uint32_t word = word_at(bytes).value;
    const ArmExtension* extension = extension_of(word);
    return fmt::format("{} ({:#010x})", extension != nullptr ? extension->name : "word", word);
  }

  bool is_deliberately_illegal(std::string_view bytes) const override {
    return word_at(bytes).is(0xFFFF0000, 0);  // udf
  }

  void add_operations(std::string_view bytes, std::uint64_t address,
                      std::vector<Operation>& operations) const override {
    add_aarch64_operations(word_at(bytes), address, operations);
  }

  // x8 points to where a large result goes.
  Convention convention(Abi abi) const override {
    if (abi == Abi::go) return {0xFFFF, 0, 0, 1, 0, 1, 31, 0};
    return {0x01FF, 0x3FF80000, 0, 1, 0, 1, 31, 0};
  }

  // [bti;] adrp x16; ldr x17, [x16, slot]; add x16; br x17. Apple and Microsoft use x16 alone.
  bool fits_thunk(const Instruction& instruction, std::string_view bytes) const override {
    return instruction.flow == Flow::next || word_at(bytes).is(0xFFFFFFDF, 0xD61F0200);
  }

  bool gives_bound(std::string_view bytes) const override {
    const std::uint32_t bound = word_at(bytes).bits(0, 5);
    for (int count = 0; count < longest_loop && bytes.size() >= 8; ++count) {
      bytes.remove_prefix(4);
      const ArmWord word = word_at(bytes);
      if (word.is(0xFFE0FC1F, 0xEB00001F)) {  // cmp
        if (word.bits(5, 5) == bound || word.bits(16, 5) == bound) return true;
      } else if (word.is(0x0A000000, 0x08000000) || word.is(0x1C000000, 0x10000000) ||
                 word.is(0x0E000000, 0x0A000000)) {  // loads, stores and arithmetic
        const bool has_base = !word.is(0x1F000000, 0x10000000) && !word.is(0x1F800000, 0x12800000);
        if (word.bits(0, 5) == bound || (has_base && word.bits(5, 5) == bound)) break;
      }
    }
    return false;
  }

  // cmp w16, constant
  std::optional<int> stub_compares_with(std::string_view bytes) const override {
    if (!word_at(bytes).is(0xFFC003FF, 0x7100021F)) return std::nullopt;
    return static_cast<int>(word_at(bytes).bits(10, 12));
  }

  // b.lo
  std::optional<bool> stub_branches(std::string_view bytes, int choice,
                                    int constant) const override {
    if (!word_at(bytes).is(0xFF00001F, 0x54000003)) return std::nullopt;
    return choice < constant;
  }

  // libgcc's and compiler-rt's: ldrb w16, [x16, flag]; cbz w16
  bool tests_atomics_flag(std::string_view load, std::string_view branch) const override {
    return word_at(load).is(0xFFC003FF, 0x39400210) && word_at(branch).is(0xFF00001F, 0x34000010);
  }

  // libgcc reads the vector length with cntd, but only in a frame that SVE code has made.
  bool serves_unwinding(std::string_view bytes) const override {
    return word_at(bytes).is(0xFFFFFFE0, 0x04E0E3E0);
  }
};

Instruction Arm::decode(std::string_view bytes, std::uint64_t address,
                        KnownRegisters& known) const {
  Instruction instruction;
  instruction.address = address;
  instruction.length = 4;
  const ArmWord word = word_at(bytes);
  if (address % 4 != 0 || word.is(0x1A000000, 0x02000000)) {
    instruction.flow = Flow::invalid;
    instruction.needs = unknown_feature;
    instruction.traits = Instruction::implausible;
    return instruction;
  }
  if (const ArmExtension* extension = extension_of(word.value))
    instruction.needs = extension->needs;
  instruction.comparison = comparison_of(word);
  read_flow(word, instruction);
  if (instruction.flow == Flow::next) read_address(word, instruction, known);
  if (word.value == 0xD503201F || word.value == 0) instruction.traits = Instruction::padding;
  if (word.is(0xFFFFF800, 0xD5380000)) instruction.traits = Instruction::identifies_cpu;
  if (word.is(0x9E000000, 0) && word.bits(16, 16) != 0) {
    instruction.traits = Instruction::implausible;
  }
  return instruction;
}

}  // namespace

const InstructionSet& aarch64_instruction_set() {
  static const Arm instance;
  return instance;
}

}  // namespace isakit
