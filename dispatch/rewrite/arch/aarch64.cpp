#include "dispatch/rewrite/machine.hpp"
#include "formats/bytes.hpp"

namespace isakit {
namespace {

using namespace std::string_view_literals;

constexpr std::uint32_t r_abs64 = 257, r_prel32 = 261, r_page = 275, r_add_low = 277,
                        r_load_byte_low = 278, r_test_branch = 279, r_conditional_branch = 280,
                        r_jump = 282, r_call = 283;

// A stub uses only x16, which every calling convention leaves to the linker's veneers.
constexpr std::uint32_t bti_c = 0xd503245f, adrp_x16 = 0x90000010, ldrb_w16 = 0x39400210,
                        cmp_w16 = 0x7100021f, skip_next_if_lower = 0x54000043, b = 0x14000000,
                        bl = 0x94000000, cbnz_w16 = 0x35000010, push_frame = 0xa9bf7bfd,
                        pop_frame = 0xa8c17bfd, adrp_x1 = 0x90000001, add_x1 = 0x91000021;

// Code alignment 4, data alignment -8, return address in x30, PC-relative addresses; the frame is
// at sp.
constexpr std::string_view entry_frame = "\x04\x78\x1e\x01\x1b\x0c\x1f\x00"sv;
// The frame is 16 bytes and holds x29 and x30; two instructions later it is gone.
constexpr std::string_view frame_around_call = "\x0e\x10\x9d\x02\x9e\x01\x42\x0e\x00\xdd\xde"sv;
constexpr char advance_by_two_bytes = 3;

void emit(Section& code, std::uint32_t instruction, std::uint32_t type, Address target) {
  code.relocations.push_back({code.bytes.size(), type, target.symbol, target.addend});
  append(code.bytes, instruction);
}

void emit_load(Section& code, SymbolId choice) {
  emit(code, adrp_x16, r_page, {choice, 0});
  emit(code, ldrb_w16, r_load_byte_low, {choice, 0});
}

std::uint32_t distance_to_start(const Section& code, int bits) {
  return (0U - static_cast<std::uint32_t>(code.bytes.size() / 4)) & ((1U << bits) - 1);
}

class ArmMachine final : public Machine {
 public:
  bool knows(std::uint32_t type) const override {
    constexpr std::uint32_t last_plain = 315, first_tls = 512, last_tls = 573;
    return type == 0 || (type >= r_abs64 && type <= last_plain) ||
           (type >= first_tls && type <= last_tls);
  }

  bool is_branch(const Section& /*code*/, const Relocation& relocation) const override {
    return relocation.type == r_call || relocation.type == r_jump ||
           relocation.type == r_conditional_branch || relocation.type == r_test_branch;
  }

  std::int64_t bias(const Section& /*from*/, const Relocation& /*relocation*/) const override {
    return 0;
  }

  std::uint32_t pointer_relocation() const override { return r_abs64; }

  bool needs_symbols() const override { return true; }  // GNU ld does

  // ADRP depends on the final address, so it always has a relocation.
  std::vector<Relocation> resolved_addresses(const Section& /*code*/) const override { return {}; }

  MachineCode stub(const StubRecipe& recipe) const override {
    Section code;
    code.alignment = 16;
    const bool has_test = recipe.branches.back().lowest_choice != 0;
    if (recipe.landing_pad) append(code.bytes, bti_c);
    if (has_test) emit_load(code, recipe.choice);
    for (const StubRecipe::Branch& branch : recipe.branches) {
      if (has_test) {
        append(code.bytes, cmp_w16 | std::uint32_t{branch.lowest_choice} << 10);
        append(code.bytes, skip_next_if_lower);
      }
      emit(code, b, r_jump, branch.target);
    }
    std::string steps;
    if (has_test) {
      append(code.bytes, push_frame);
      steps += advance_by_two_bytes;
      append(steps, static_cast<std::uint16_t>(code.bytes.size() / 4));
      steps += frame_around_call;
      emit(code, bl, r_call, {recipe.select, 0});
      append(code.bytes, pop_frame);
      if (recipe.refusal == no_id) {
        append(code.bytes, b | distance_to_start(code, 26));
      } else {
        emit_load(code, recipe.choice);
        append(code.bytes, cbnz_w16 | distance_to_start(code, 19) << 5);
        emit(code, b, r_jump, {recipe.refusal, 0});
      }
    }
    Section unwind = unwind_record(entry_frame, steps, code.size(), r_prel32);
    return {std::move(code), std::move(unwind)};
  }

  Section report(Address text, SymbolId handler) const override {
    Section code;
    code.alignment = 4;
    emit(code, adrp_x1, r_page, text);
    emit(code, add_x1, r_add_low, text);
    emit(code, b, r_jump, {handler, 0});
    return code;
  }
};

}  // namespace

const Machine& aarch64_machine() {
  static const ArmMachine machine;
  return machine;
}

}  // namespace isakit
