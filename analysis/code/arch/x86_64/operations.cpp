#include "analysis/code/arch/x86_64/operations.hpp"

#include <algorithm>

namespace isakit {
namespace {

constexpr int rax = 0, rcx = 1, rdx = 2, rbx = 3, rsp = 4, rbp = 5, rsi = 6;

bool is_vector(const ZydisDecodedOperand& operand) {
  if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return false;
  const ZydisRegisterClass kind = ZydisRegisterGetClass(operand.reg.value);
  return kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_YMM || kind == ZYDIS_REGCLASS_ZMM;
}

/// Negative for any other register.
int general_number(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole) : -1;
}

bool is_high_byte(ZydisRegister name) {
  return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
}

bool is_memory(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY;
}

int width_of(const ZydisDecodedOperand& operand) { return std::clamp(operand.size / 8, 1, 8); }

class Lifter : OperationWriter {
 public:
  Lifter(const ZydisDecodedInstruction& instruction, const ZydisDecodedOperand* operands,
         std::uint64_t address, std::vector<Operation>& operations)
      : OperationWriter(operations),
        instruction_(instruction),
        operands_(operands),
        end_(address + instruction.length) {}

  void lift() {
    if (!lift_by_category() && !lift_move() && !lift_arithmetic() && !lift_vector()) lift_other();
  }

 private:
  using Code = Operation::Code;

  struct Place {
    int base;
    std::int64_t offset;
  };

  const ZydisDecodedOperand& first() const { return operands_[0]; }
  const ZydisDecodedOperand& second() const { return operands_[1]; }
  const ZydisDecodedOperand& from_end(int back) const {
    return operands_[std::max(instruction_.operand_count_visible - back, 0)];
  }

  /// Uses t3 and t4.
  Place place_of(const ZydisDecodedOperand& operand) {
    const auto& memory = operand.mem;
    const auto offset = static_cast<std::uint64_t>(memory.disp.value);
    if (memory.base == ZYDIS_REGISTER_RIP) return {emit(Code::move, t4, number(end_ + offset)), 0};
    int base = general_number(memory.base);
    const int index = general_number(memory.index);
    if (memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS) {
      emit(Code::thread_base, t4, number(0));
      base = base < 0 ? t4 : emit(Code::add, t4, t4, base);
    }
    if (memory.index == ZYDIS_REGISTER_NONE && base >= 0) return {base, memory.disp.value};
    // The displacement may be the table, and the registers the row.
    base = emit(Code::add, t4, base < 0 ? number(0) : base, number(offset));
    if (memory.index == ZYDIS_REGISTER_NONE) return {base, 0};
    emit(Code::multiply, t3, index < 0 ? unknown(t3) : index, number(memory.scale));
    return {emit(Code::add, t4, base, t3), 0};
  }

  int lane_of(const ZydisDecodedOperand& operand, unsigned half) const {
    return lane(static_cast<unsigned>(ZydisRegisterGetId(operand.reg.value)), half);
  }

  /// The bits above the operand's width may hold anything.
  Operand read(const ZydisDecodedOperand& operand, int temporary, unsigned half = 0) {
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return number(operand.imm.value.u);
    if (is_memory(operand)) {
      const Place place = place_of(operand);
      return load(temporary, place.base, place.offset + std::int64_t{8} * half, width_of(operand));
    }
    if (is_vector(operand)) return lane_of(operand, half);
    const int source =
        operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? general_number(operand.reg.value) : -1;
    if (source < 0) return unknown(temporary);
    if (!is_high_byte(operand.reg.value)) return source;
    return emit(Code::shift_right, temporary, source, number(8));
  }

  void write(const ZydisDecodedOperand& operand, Operand value, unsigned half = 0) {
    const int width = width_of(operand);
    if (is_memory(operand)) {
      const Place place = place_of(operand);
      return store(place.base, place.offset + std::int64_t{8} * half, value, width);
    }
    const int to = is_vector(operand) ? lane_of(operand, half) : general_number(operand.reg.value);
    if (to < 0) return;
    if (width >= 4 || is_vector(operand)) {
      emit(Code::move, to, value, {}, is_vector(operand) ? 8 : width);
    } else if (is_high_byte(operand.reg.value)) {
      insert(to, emit(Code::shift_left, t3, value, number(8)), 0xFF00);
    } else {
      insert(to, value, low_bits(8U * width));
    }
  }

  /// From the low bits of the opcode, which are the same for Jcc, SETcc and CMOVcc.
  void test_condition() {
    constexpr unsigned masks[] = {flag_other,    flag_below, flag_equal, flag_below | flag_equal,
                                  flag_negative, flag_other, flag_less,  flag_less | flag_equal};
    condition(flags_register, masks[instruction_.opcode >> 1 & 7], (instruction_.opcode & 1) != 0);
  }

  bool lift_by_category() {
    switch (instruction_.meta.category) {
      case ZYDIS_CATEGORY_COND_BR:
        if ((instruction_.opcode & 0xF0) == 0x70 || (instruction_.opcode & 0xF0) == 0x80) {
          test_condition();
        } else {
          emit(Code::mix, transfer_register, emit(Code::mix, rcx, rcx));
        }
        return true;
      case ZYDIS_CATEGORY_SETCC:
        test_condition();
        write(first(), transfer_register);
        return true;
      case ZYDIS_CATEGORY_CMOV: {
        const Operand source = read(second(), t0);
        test_condition();
        write(first(), emit(Code::select, t0, source, read(first(), t1), width_of(first())));
        return true;
      }
      case ZYDIS_CATEGORY_CALL:
      case ZYDIS_CATEGORY_UNCOND_BR:
        if (first().type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
          emit(Code::move, transfer_register, read(first(), t0));
        return true;
      case ZYDIS_CATEGORY_RET:
      case ZYDIS_CATEGORY_NOP:
      case ZYDIS_CATEGORY_WIDENOP:
      case ZYDIS_CATEGORY_PREFETCH:
        return true;
      case ZYDIS_CATEGORY_STRINGOP:
        if ((instruction_.opcode & 0xFC) == 0xA4) emit(Code::lose, t0, rsi);  // movs, cmps
        return false;
      default:
        return false;
    }
  }

  bool lift_move() {
    const int width = width_of(first());
    switch (instruction_.mnemonic) {
      case ZYDIS_MNEMONIC_MOV:
        write(first(), read(second(), t0));
        return true;
      case ZYDIS_MNEMONIC_MOVZX:
        write(first(), emit(Code::move, t0, read(second(), t0), {}, width_of(second())));
        return true;
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_CDQE:
      case ZYDIS_MNEMONIC_CWDE:
        write(first(), emit(Code::extend_sign, t0, read(second(), t0), {}, width_of(second())));
        return true;
      case ZYDIS_MNEMONIC_LEA: {
        const Place place = place_of(second());
        write(first(), emit(Code::add, t0, place.base, number(place.offset)));
        return true;
      }
      case ZYDIS_MNEMONIC_XCHG:
        emit(Code::move, t0, read(first(), t0));
        write(first(), read(second(), t1));
        write(second(), t0);
        return true;
      case ZYDIS_MNEMONIC_CMPXCHG:  // as if no other thread came first
        write(first(), read(second(), t0));
        unknown(flags_register);
        unknown(rax);
        return true;
      case ZYDIS_MNEMONIC_PUSH:
        store(rsp, -8, read(first(), t0), 8);
        emit(Code::subtract, rsp, rsp, number(8));
        return true;
      case ZYDIS_MNEMONIC_LEAVE:
        emit(Code::move, rsp, rbp);
        load(rbp, rsp, 0, 8);
        emit(Code::add, rsp, rsp, number(8));
        return true;
      case ZYDIS_MNEMONIC_POP:
        load(t0, rsp, 0, width);
        emit(Code::add, rsp, rsp, number(8));
        write(first(), t0);
        return true;
      case ZYDIS_MNEMONIC_CPUID: {
        emit(Code::move, t0, rax, {}, 4);
        emit(Code::move, t1, rcx, {}, 4);
        int part = 0;
        for (const int to : {rax, rbx, rcx, rdx}) cpu_answer(to, t0, t1, part++);
        return true;
      }
      case ZYDIS_MNEMONIC_XGETBV:
        emit(Code::os_state, rax, rcx);
        emit(Code::move, rdx, number(0));
        return true;
      case ZYDIS_MNEMONIC_VZEROUPPER:
        return true;
      default:
        return false;
    }
  }

  bool has_equal_sources() const {
    const ZydisDecodedOperand &a = from_end(2), &b = from_end(1);
    return a.type == ZYDIS_OPERAND_TYPE_REGISTER && b.type == a.type && a.reg.value == b.reg.value;
  }

  void lift_logic(Code code, bool keeps_result = true) {
    const int width = width_of(first());
    if (code == Code::bit_xor && has_equal_sources()) {
      emit(Code::move, t0, number(0));
    } else if (has_equal_sources()) {
      emit(Code::move, t0, read(first(), t0));
    } else {
      emit(code, t0, read(first(), t0), read(second(), t1), width);
    }
    emit(Code::test, flags_register, t0, {}, width);
    if (keeps_result) write(first(), t0);
  }

  /// The flags are those of subtracting the negative, but for the carry.
  void lift_addition(Operand addend, bool sets_carry) {
    const int width = width_of(first());
    const Operand own = read(first(), t0);
    emit(Code::compare, t2, own, emit(Code::subtract, t2, number(0), addend), width);
    emit(Code::add, t0, own, addend, width);
    insert(t2, sets_carry ? emit(Code::compare, t1, t0, addend, width) : +flags_register,
           flag_below);
    emit(Code::move, flags_register, t2);
    write(first(), t0);
  }

  void lift_subtraction(Operand a, Operand b, bool keeps_result = true) {
    emit(Code::compare, flags_register, a, b, width_of(first()));
    if (keeps_result) write(first(), emit(Code::subtract, t0, a, b, width_of(first())));
  }

  void lift_with_carry(Code code) {
    condition(flags_register, flag_below, false);
    if (code == Code::subtract && has_equal_sources()) {
      emit(Code::select, t0, emit(Code::move, t0, number(~0ULL)), number(0));
    } else {
      emit(code, t0, read(first(), t0), read(second(), t1));
      emit(code, t0, t0, transfer_register);
    }
    emit(Code::mix, flags_register, t0);
    write(first(), t0);
  }

  void lift_shift(Code code, bool sets_flags) {
    const int width = width_of(first());
    const Operand value = read(sets_flags ? first() : second(), t0);
    const Operand count = read(sets_flags ? second() : operands_[2], t1);
    emit(code, t2, value, emit(Code::bit_and, t1, count, number(width == 8 ? 63 : 31)), width);
    if (sets_flags) {
      emit(Code::test, flags_register, t2, {}, width);
      insert(flags_register, emit(Code::mix, t1, value), flag_below);
    }
    write(first(), t2);
  }

  /// `change` is applied to the operand and the bit, unless it is a move.
  void lift_bit_test(Code change) {
    const int width = width_of(first());
    const Operand value = read(first(), t0);
    emit(Code::bit_and, t1, read(second(), t1), number(8U * width - 1));
    emit(Code::shift_left, t2, emit(Code::shift_right, t2, value, t1, width), number(1));
    insert(flags_register, t2, flag_below);
    if (change == Code::move) return;
    emit(Code::shift_left, t1, number(1), t1);
    if (change == Code::bit_and) emit(Code::bit_xor, t1, t1, number(~0ULL));
    write(first(), emit(change, t0, value, t1));
  }

  bool lift_arithmetic() {
    switch (instruction_.mnemonic) {
        // clang-format off
      case ZYDIS_MNEMONIC_AND: lift_logic(Code::bit_and); break;
      case ZYDIS_MNEMONIC_TEST: lift_logic(Code::bit_and, false); break;
      case ZYDIS_MNEMONIC_OR: lift_logic(Code::bit_or); break;
      case ZYDIS_MNEMONIC_XOR: lift_logic(Code::bit_xor); break;
      case ZYDIS_MNEMONIC_ADD: lift_addition(read(second(), t1), true); break;
      case ZYDIS_MNEMONIC_INC: lift_addition(number(1), false); break;
      case ZYDIS_MNEMONIC_DEC: lift_addition(number(~0ULL), false); break;
      case ZYDIS_MNEMONIC_SUB: lift_subtraction(read(first(), t0), read(second(), t1)); break;
      case ZYDIS_MNEMONIC_CMP: lift_subtraction(read(first(), t0), read(second(), t1), false); break;
      case ZYDIS_MNEMONIC_NEG: lift_subtraction(number(0), read(first(), t0)); break;
      case ZYDIS_MNEMONIC_ADC: lift_with_carry(Code::add); break;
      case ZYDIS_MNEMONIC_SBB: lift_with_carry(Code::subtract); break;
      case ZYDIS_MNEMONIC_SHL: lift_shift(Code::shift_left, true); break;
      case ZYDIS_MNEMONIC_SHR: lift_shift(Code::shift_right, true); break;
      case ZYDIS_MNEMONIC_SAR: lift_shift(Code::shift_right_signed, true); break;
      case ZYDIS_MNEMONIC_SHLX: lift_shift(Code::shift_left, false); break;
      case ZYDIS_MNEMONIC_SHRX: lift_shift(Code::shift_right, false); break;
      case ZYDIS_MNEMONIC_BT: lift_bit_test(Code::move); break;
      case ZYDIS_MNEMONIC_BTS: lift_bit_test(Code::bit_or); break;
      case ZYDIS_MNEMONIC_BTR: lift_bit_test(Code::bit_and); break;
        // clang-format on
      case ZYDIS_MNEMONIC_NOT:
        write(first(), emit(Code::bit_xor, t0, read(first(), t0), number(~0ULL)));
        break;
      case ZYDIS_MNEMONIC_IMUL:
        if (instruction_.operand_count_visible < 2) return false;
        write(first(), emit(Code::multiply, t0, read(from_end(2), t0), read(from_end(1), t1)));
        emit(Code::mix, flags_register, t0);
        break;
      default:
        return false;
    }
    return true;
  }

  void write_lanes(Operand low, Operand high) {
    emit(Code::move, t2, high);  // it may be the lane that is written first
    write(first(), low, 0);
    write(first(), t2, 1);
    for (unsigned word = 2; is_memory(first()) && word < first().size / 64U; ++word)
      write(first(), emit(Code::mix, t0, low, t2), word);
  }

  void lift_lanes(Code code) {
    if (code == Code::bit_xor && has_equal_sources()) return write_lanes(number(0), number(0));
    for (const unsigned half : {0U, 1U}) {
      write(first(), emit(code, t0, read(from_end(2), t0, half), read(from_end(1), t1, half)),
            half);
    }
  }

  bool lift_vector() {
    if (instruction_.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) return false;
    switch (instruction_.mnemonic) {
        // clang-format off
      case ZYDIS_MNEMONIC_MOVAPS: case ZYDIS_MNEMONIC_MOVUPS: case ZYDIS_MNEMONIC_MOVAPD:
      case ZYDIS_MNEMONIC_MOVUPD: case ZYDIS_MNEMONIC_MOVDQA: case ZYDIS_MNEMONIC_MOVDQU:
      case ZYDIS_MNEMONIC_VMOVAPS: case ZYDIS_MNEMONIC_VMOVUPS: case ZYDIS_MNEMONIC_VMOVDQA:
      case ZYDIS_MNEMONIC_VMOVDQU:
        for (unsigned word = 2; is_memory(second()) && word < second().size / 64U; ++word)
          emit(Code::lose, t0, read(second(), t0, word));
        write_lanes(read(second(), t0, 0), read(second(), t1, 1));
        return true;
      case ZYDIS_MNEMONIC_MOVD: case ZYDIS_MNEMONIC_MOVQ: case ZYDIS_MNEMONIC_VMOVD:
      case ZYDIS_MNEMONIC_VMOVQ:
        emit(Code::move, t0, read(second(), t0), {}, width_of(second()));
        is_vector(first()) ? write_lanes(t0, number(0)) : write(first(), t0);
        return true;
      case ZYDIS_MNEMONIC_PUNPCKLQDQ: case ZYDIS_MNEMONIC_VPUNPCKLQDQ: case ZYDIS_MNEMONIC_MOVLHPS:
      case ZYDIS_MNEMONIC_MOVHPS:
        if (!is_vector(first())) return false;
        write_lanes(read(from_end(2), t0), read(from_end(1), t1));
        return true;
      case ZYDIS_MNEMONIC_PUNPCKLDQ: case ZYDIS_MNEMONIC_VPUNPCKLDQ:
        if (!is_vector(first())) return false;
        interleave_words();
        return true;
      case ZYDIS_MNEMONIC_PXOR: case ZYDIS_MNEMONIC_XORPS: case ZYDIS_MNEMONIC_VPXOR:
      case ZYDIS_MNEMONIC_VXORPS: lift_lanes(Code::bit_xor); return true;
      case ZYDIS_MNEMONIC_PAND: case ZYDIS_MNEMONIC_ANDPS: lift_lanes(Code::bit_and); return true;
      case ZYDIS_MNEMONIC_POR: case ZYDIS_MNEMONIC_ORPS: lift_lanes(Code::bit_or); return true;
        // clang-format on
      default:
        return false;
    }
  }

  void interleave_words() {
    constexpr std::uint64_t high_word = ~low_bits(32);
    emit(Code::move, t0, read(from_end(2), t0));
    emit(Code::move, t1, read(from_end(1), t1));
    emit(Code::shift_right, t2, t0, number(32));
    insert(t2, t1, high_word);
    insert(t0, emit(Code::shift_left, t1, t1, number(32)), high_word);
    write_lanes(t0, t2);
  }

  void lift_other() {
    const auto for_each_word = [&](ZydisOperandActions actions, const auto& take) {
      for (std::size_t at = 0; at < instruction_.operand_count; ++at) {
        const ZydisDecodedOperand& operand = operands_[at];
        if ((operand.actions & actions) == 0) continue;
        const bool is_wide = is_vector(operand) || (is_memory(operand) && operand.size > 64);
        if (is_wide) take(operand, 1U);
        if (is_wide || is_memory(operand) ||
            (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && general_number(operand.reg.value) >= 0))
          take(operand, 0U);
      }
    };
    const ZydisAccessedFlags* flags = instruction_.cpu_flags;
    const bool reads_flags = flags != nullptr && (flags->tested & ~ZYDIS_CPUFLAG_DF) != 0;
    emit(Code::mix, t0, reads_flags ? Operand(flags_register) : number(0));
    for_each_word(ZYDIS_OPERAND_ACTION_MASK_READ, [&](const auto& operand, unsigned half) {
      emit(Code::mix, t0, t0, read(operand, t1, half));
    });
    for_each_word(ZYDIS_OPERAND_ACTION_MASK_WRITE,
                  [&](const auto& operand, unsigned half) { write(operand, t0, half); });
    if (flags != nullptr && (flags->modified | flags->undefined | flags->set_0) != 0)
      emit(Code::move, flags_register, t0);
  }

  const ZydisDecodedInstruction& instruction_;
  const ZydisDecodedOperand* operands_;
  std::uint64_t end_;
};

}  // namespace

void add_x86_64_operations(const ZydisDecodedInstruction& instruction,
                           const ZydisDecodedOperand* operands, std::uint64_t address,
                           std::vector<Operation>& operations) {
  Lifter(instruction, operands, address, operations).lift();
}

}  // namespace isakit
