// The classes are those of the Arm Architecture Reference Manual's index by encoding.
#include "analysis/code/arch/aarch64/operations.hpp"

#include <algorithm>

namespace isakit {
namespace {

constexpr int sp = 31;

/// The constant of a logical instruction: a rotated run of ones, repeated.
std::uint64_t logical_constant(ArmWord word) {
  const std::uint32_t pattern = word.bits(22, 1) << 6 | (~word.bits(10, 6) & 63);
  unsigned size = 64;
  while (size > 1 && (pattern & size) == 0) size /= 2;
  const std::uint64_t run = low_bits((word.bits(10, 6) & (size - 1)) + 1);
  const unsigned turn = word.bits(16, 6) & (size - 1);
  std::uint64_t value = turn == 0 ? run : (run >> turn | run << (size - turn)) & low_bits(size);
  for (; size < 64; size *= 2) value |= value << size;
  return value;
}

class Lifter : OperationWriter {
 public:
  Lifter(ArmWord word, std::uint64_t address, std::vector<Operation>& operations)
      : OperationWriter(operations), word_(word), address_(address) {}

  void lift() {
    if (word_.is(0x1C000000, 0x10000000)) return lift_with_constant();
    if (word_.is(0x1C000000, 0x14000000)) return lift_control();
    if (word_.is(0x0A000000, 0x08000000)) return lift_memory();
    if (word_.is(0x0E000000, 0x0A000000)) return lift_with_registers();
    if (word_.is(0x0E000000, 0x0E000000)) return lift_vector();
    lift_scalable();
  }

 private:
  using Code = Operation::Code;

  int field(int low) const { return static_cast<int>(word_.bits(low, 5)); }
  int width() const { return word_.is_wide() ? 8 : 4; }
  /// Where register 31 reads as zero, and discards what is written.
  Operand source(int low) const { return field(low) == sp ? number(0) : field(low); }
  int target(int low = 0) const { return field(low) == sp ? t4 : field(low); }
  int vector(int low, unsigned half = 0) const { return lane(word_.bits(low, 5), half); }

  void test_condition(int low) {
    constexpr unsigned masks[] = {flag_equal,
                                  flag_below,
                                  flag_negative,
                                  flag_other,
                                  flag_below | flag_equal,
                                  flag_less,
                                  flag_less | flag_equal,
                                  0};
    constexpr bool negated[] = {false, true, false, false, true, true, true, true};
    const std::uint32_t kind = word_.bits(low + 1, 3);
    condition(flags_register, masks[kind], negated[kind] != (word_.bit(low) && kind != 7));
  }

  void compare_into(int flags, Operand a, Operand b) {
    if (!word_.bit(30)) b = emit(Code::subtract, t1, number(0), b);
    emit(Code::compare, flags, a, b, width());
  }

  void add_or_subtract(Operand a, Operand b, bool may_write_sp) {
    if (word_.bit(29)) compare_into(flags_register, a, b);
    emit(word_.bit(30) ? Code::subtract : Code::add,
         may_write_sp && !word_.bit(29) ? field(0) : target(), a, b, width());
  }

  void logic(Operand b, bool may_write_sp) {
    constexpr Code codes[] = {Code::bit_and, Code::bit_or, Code::bit_xor, Code::bit_and};
    const bool sets_flags = word_.bits(29, 2) == 3;
    const int to = may_write_sp && !sets_flags ? field(0) : target();
    if (word_.bits(29, 2) == 1 && field(5) == sp) {
      emit(Code::move, to, b, {}, width());
    } else {
      emit(codes[word_.bits(29, 2)], to, source(5), b, width());
    }
    if (sets_flags) emit(Code::test, flags_register, to, {}, width());
  }

  void move_bit_field() {
    const unsigned size = 8U * width(), from = word_.bits(16, 6) % size;
    const unsigned top = word_.bits(10, 6) % size, kind = word_.bits(29, 2);
    const unsigned count = top >= from ? top - from + 1 : top + 1;
    const unsigned position = top >= from ? 0 : size - from;
    emit(Code::shift_left, t0, source(5), number(63 - top));
    emit(kind == 0 ? Code::shift_right_signed : Code::shift_right, t0, t0, number(64 - count));
    emit(Code::shift_left, t0, t0, number(position));
    if (kind == 1) insert(target(), t0, low_bits(count) << position);
    emit(Code::move, target(), kind == 1 ? target() : t0, {}, width());
  }

  void lift_with_constant() {
    const unsigned shift = 16 * word_.bits(21, 2);
    const std::uint64_t half = std::uint64_t{word_.bits(5, 16)} << shift;
    if (word_.is(0x1F000000, 0x10000000)) {
      emit(Code::move, target(), number(word_.relative_address(address_)));
    } else if (word_.is(0x1F800000, 0x11000000)) {
      add_or_subtract(field(5), number(word_.bits(10, 12) << (word_.bit(22) ? 12 : 0)), true);
    } else if (word_.is(0x1F800000, 0x12000000)) {
      logic(number(logical_constant(word_)), true);
    } else if (word_.is(0x7F800000, 0x72800000)) {
      insert(target(), number(half), std::uint64_t{0xFFFF} << shift);
    } else if (word_.is(0x1F800000, 0x12800000)) {
      emit(Code::move, target(), number(word_.bit(30) ? half : ~half), {}, width());
    } else if (word_.is(0x1F800000, 0x13000000)) {
      move_bit_field();
    } else {
      emit(Code::mix, target(), source(5), source(16), width());
    }
  }

  Operand shifted(Operand value, std::uint32_t kind, Operand count) {
    constexpr Code codes[] = {Code::shift_left, Code::shift_right, Code::shift_right_signed,
                              Code::mix};
    if (count.is_constant() && count.constant == 0) return value;
    return emit(codes[kind], t0, value, count, width());
  }

  int extended(std::uint32_t shift) {
    const Code code = word_.bit(15) ? Code::extend_sign : Code::move;
    emit(code, t0, source(16), {}, 1 << word_.bits(13, 2));
    return shift == 0 ? t0 : emit(Code::shift_left, t0, t0, number(shift));
  }

  void compare_if() {
    const bool negative = word_.bit(3), overflows = word_.bit(0);
    const unsigned otherwise = (word_.bit(2) ? +flag_equal : 0) | (word_.bit(1) ? 0 : +flag_below) |
                               (negative ? +flag_negative : 0) |
                               (negative != overflows ? +flag_less : 0);
    test_condition(12);
    compare_into(t0, source(5), word_.bit(11) ? number(word_.bits(16, 5)) : source(16));
    emit(Code::select, flags_register, t0, number(otherwise));
  }

  void select() {
    Operand other = source(16);
    if (word_.bit(30)) other = emit(Code::bit_xor, t0, other, number(~0ULL));
    if (word_.bit(10)) other = emit(Code::add, t0, other, number(1));
    test_condition(12);
    emit(Code::select, target(), source(5), other, width());
  }

  void multiply_and_add() {
    Operand a = source(5), b = source(16);
    if (word_.bit(21)) {
      const Code widen = word_.bit(23) ? Code::move : Code::extend_sign;
      a = emit(widen, t0, a, {}, 4);
      b = emit(widen, t1, b, {}, 4);
    }
    emit(word_.bit(15) ? Code::subtract : Code::add, target(), source(10),
         emit(Code::multiply, t0, a, b), width());
  }

  void lift_with_registers() {
    const auto second = [&] {
      return shifted(source(16), word_.bits(22, 2), number(word_.bits(10, 6)));
    };
    if (word_.is(0x1F000000, 0x0A000000)) {
      logic(word_.bit(21) ? emit(Code::bit_xor, t0, second(), number(~0ULL)) : second(), false);
    } else if (word_.is(0x1F200000, 0x0B000000)) {
      add_or_subtract(source(5), second(), false);
    } else if (word_.is(0x1F200000, 0x0B200000)) {
      add_or_subtract(field(5), extended(word_.bits(10, 3)), true);
    } else if (word_.is(0x1FE00000, 0x1A400000)) {
      compare_if();
    } else if (word_.is(0x1FE00000, 0x1A800000)) {
      select();
    } else if (word_.is(0x7FE0F000, 0x1AC02000)) {
      const int count = emit(Code::bit_and, t1, source(16), number(8U * width() - 1));
      emit(Code::move, target(), shifted(source(5), word_.bits(10, 2), count));
    } else if (word_.is(0x7F400000, 0x1B000000)) {
      multiply_and_add();
    } else {
      const bool has_one_source = word_.is(0x5FE00000, 0x5AC00000);
      emit(Code::mix, target(), source(5), has_one_source ? number(0) : source(16), width());
      if (word_.bit(29)) emit(Code::mix, flags_register, target());
    }
  }

  void lift_control() {
    if (word_.is(0xFF000000, 0x54000000)) {
      test_condition(0);
    } else if (word_.is(0x7E000000, 0x34000000)) {  // cbz, cbnz
      condition(emit(Code::test, t0, source(0), {}, width()), flag_equal, word_.bit(24));
    } else if (word_.is(0x7E000000, 0x36000000)) {  // tbz, tbnz
      const unsigned position = word_.bits(31, 1) << 5 | word_.bits(19, 5);
      emit(Code::bit_and, t0, source(0), number(std::uint64_t{1} << position));
      condition(emit(Code::test, t0, t0), flag_equal, word_.bit(24));
    } else if (word_.is(0xFEC00000, 0xD6000000)) {  // br, blr
      emit(Code::move, transfer_register, source(5));
    } else if (word_.is(0xFFFFF800, 0xD5380000)) {  // mrs of an ID register
      cpu_answer(target(), number(word_.bits(5, 15)), {}, 0);
    } else if (word_.is(0xFFFFFFE0, 0xD53BD040)) {
      emit(Code::thread_base, target(), number(0));
    } else if (word_.is(0xFFF00000, 0xD5300000)) {
      unknown(target());
    } else if (word_.is(0xFFE0001F, 0xD4000001)) {  // svc
      unknown(0);
    }
  }

  struct Transfer {
    int size = 8;  ///< in bytes
    bool loads = false;
    int signed_width = 0;  ///< of the register that it is extended to, or 0
  };

  void transfer(const Transfer& kind, int low, int base, std::int64_t offset) {
    const int size = std::min(kind.size, 8);
    if (word_.bit(26) && kind.loads) {
      load(vector(low), base, offset, size);
      kind.size > 8 ? load(vector(low, 1), base, offset + 8, 8)
                    : emit(Code::move, vector(low, 1), number(0));
    } else if (word_.bit(26)) {
      store(base, offset, vector(low), size);
      if (kind.size > 8) store(base, offset + 8, vector(low, 1), 8);
    } else if (!kind.loads) {
      store(base, offset, source(low), size);
    } else {
      load(target(low), base, offset, size);
      if (kind.signed_width == 0) return;
      emit(Code::extend_sign, target(low), target(low), {}, size);
      emit(Code::move, target(low), target(low), {}, kind.signed_width);
    }
  }

  /// `mode` is 1 where the offset is added afterwards, and 3 where the base keeps it.
  void transfer_at(const Transfer& kind, std::uint64_t offset, std::uint32_t mode, bool is_pair) {
    const int base = emit(Code::move, t2, field(5));
    const auto start = static_cast<std::int64_t>(mode == 1 ? 0 : offset);
    transfer(kind, 0, base, start);
    if (is_pair) transfer(kind, 10, base, start + kind.size);
    if ((mode & 1) != 0) emit(Code::add, field(5), base, number(offset));
  }

  void lift_single_transfer() {
    const std::uint32_t kind = word_.bits(22, 2), is_vector = word_.bits(26, 1);
    const std::uint32_t scale = is_vector != 0 && kind >= 2 ? 4 : word_.bits(30, 2);
    Transfer single{1 << scale, (is_vector != 0 ? kind & 1 : kind) != 0};
    if (is_vector == 0 && kind >= 2) single.signed_width = kind == 2 ? 8 : 4;
    if (word_.bit(24)) {
      if (scale != 3 || single.signed_width == 0)  // else a prefetch
        transfer_at(single, word_.bits(10, 12) << scale, 0, false);
    } else if (word_.bit(21) && word_.bits(10, 2) != 2) {  // an atomic operation
      load(t0, field(5), 0, single.size);
      const bool only_loads = word_.bits(12, 4) == 0xC, swaps = word_.bits(12, 4) == 8;
      if (!only_loads)
        store(field(5), 0, swaps ? source(16) : emit(Code::mix, t1, t0, source(16)), single.size);
      emit(Code::move, target(), t0);
    } else if (scale == 3 && single.signed_width != 0) {
      return;
    } else if (word_.bit(21)) {
      transfer(single, 0, emit(Code::add, t2, field(5), extended(word_.bit(12) ? scale : 0)), 0);
    } else {
      transfer_at(single, word_.signed_bits(12, 9), word_.bits(10, 2), false);
    }
  }

  void lift_memory() {
    const std::uint32_t size = word_.bits(30, 2);
    if (word_.is(0x3A000000, 0x38000000)) return lift_single_transfer();
    if (word_.is(0x3A000000, 0x28000000)) {
      const int bytes = word_.bit(26) ? 4 << size : size == 2 ? 8 : 4;
      const Transfer pair{bytes, word_.bit(22), !word_.bit(26) && size == 1 ? 8 : 0};
      return transfer_at(pair, word_.signed_bits(15, 7) * bytes, word_.bits(23, 2), true);
    }
    if (word_.is(0x3B000000, 0x18000000)) {
      emit(Code::move, t2, number(address_ + 4 * word_.signed_bits(5, 19)));
      const bool extends = !word_.bit(26) && size == 2;
      if (size != 3) transfer({extends ? 4 : 4 << size, true, extends ? 8 : 0}, 0, t2, 0);
    } else if (word_.is(0x3F200000, 0x08000000)) {  // ordered or exclusive
      transfer({1 << size, word_.bit(22)}, 0, field(5), 0);
      if (!word_.bit(22) && !word_.bit(23)) unknown(target(16));
    } else if (word_.bit(26)) {  // several vectors
      emit(Code::lose, t0, word_.bit(22) ? field(5) : vector(0));
      if (word_.bit(22)) write_vector(unknown(t0), t0);
      if (word_.bit(23)) emit(Code::mix, field(5), field(5));
    } else {  // compare and swap, as if no other thread came first
      store(field(5), 0, source(0), 1 << size);
      unknown(target(16));
    }
  }

  void write_vector(Operand low, Operand high) {
    emit(Code::move, t2, high);
    emit(Code::move, vector(0), low);
    emit(Code::move, vector(0, 1), t2);
  }

  void lift_vector() {
    const bool is_whole = word_.bit(30);
    if (word_.is(0x7FBF7C00, 0x1E270000)) {  // fmov from a general register
      write_vector(emit(Code::move, t0, source(5), {}, width()), number(0));
    } else if (word_.is(0x7FBF7C00, 0x1E260000)) {
      emit(Code::move, target(), vector(5), {}, width());
    } else if (word_.is(0xFFEFFC00, 0x4E081C00)) {  // mov v.d[n], x
      emit(Code::move, vector(0, word_.bits(20, 1)), source(5));
    } else if (word_.is(0xBFE0FC00, 0x0EA01C00) && field(5) == field(16)) {  // mov
      write_vector(vector(5), is_whole ? vector(5, 1) : number(0));
    } else if (word_.is(0xBFFFFFE0, 0x2F00E400) || word_.is(0xBFFFFFE0, 0x0F000400)) {
      write_vector(number(0), number(0));
    } else if (word_.is(0x9FF80400, 0x0F000400)) {  // other constants
      write_vector(unknown(t0), t0);
    } else {
      lift_other_vector();
    }
  }

  void lift_other_vector() {
    const bool converts = word_.is(0x7F20FC00, 0x1E200000) || word_.is(0x7F200000, 0x1E000000);
    const bool copies = word_.is(0xBFE08400, 0x0E000400);
    const bool reads_general = converts ? word_.bits(17, 1) != 0 : copies && !word_.bit(13);
    if (reads_general) {
      emit(Code::mix, t0, source(5));
    } else {
      emit(Code::mix, t0, vector(5), vector(5, 1));
      if (!converts && !copies) emit(Code::mix, t0, t0, vector(16));
    }
    if ((converts || copies) && !reads_general) {
      emit(Code::move, target(), t0, {}, copies ? 8 : width());
    } else if (word_.is(0xFF203C00, 0x1E202000) || word_.is(0xFF200C00, 0x1E200400)) {
      emit(Code::move, flags_register, t0);  // fcmp, fccmp
    } else {
      const bool inserts = word_.is(0xDFE08400, 0x4E000400);
      if (inserts) emit(Code::mix, t0, t0, vector(0));
      write_vector(t0, t0);
    }
  }

  /// SVE and SME. Those that count elements or build an address write a general register.
  void lift_scalable() {
    if (word_.is(0xFF20E000, 0x0420E000) || word_.is(0xFF20F000, 0x04205000) ||
        word_.is(0xFF208000, 0x25208000))
      unknown(target());
    if (word_.is(0xFE000000, 0x24000000)) unknown(flags_register);
    write_vector(unknown(t0), t0);
  }

  ArmWord word_;
  std::uint64_t address_;
};

}  // namespace

void add_aarch64_operations(ArmWord word, std::uint64_t address,
                            std::vector<Operation>& operations) {
  Lifter(word, address, operations).lift();
}

}  // namespace isakit
