// What instructions do to integers, in a few operations that are the same on every architecture.
#pragma once

#include <cstdint>
#include <vector>

namespace isakit {

/// The general registers have their own numbers. Of a vector register only the low 128 bits are
/// followed, as two lanes: compilers use them to copy records and to store pairs of pointers.
enum Register : std::uint8_t {
  first_lane = 32,
  flags_register = first_lane + 64,
  transfer_register,  ///< whether a branch is taken, or where an indirect transfer goes
  first_temporary,
  register_count = first_temporary + 6,
  constant_operand = 0xFF,
};

/// The bits of the flags, as they are after comparing a with b.
enum Flag : std::uint8_t {
  flag_equal = 1,
  flag_below = 2,  ///< without signs
  flag_negative = 4,
  flag_less = 8,
  flag_other = 16,  ///< overflow or parity, which are not followed
};

struct Operation {
  /// Results are cut to `width` and extended with zeros.
  enum Code : std::uint8_t {
    move,
    add,
    subtract,
    multiply,
    bit_and,
    bit_or,
    bit_xor,
    shift_left,
    shift_right,
    shift_right_signed,
    extend_sign,  ///< from `width` to the whole register
    compare,      ///< yields flags
    test,         ///< the flags of comparing `a` with zero
    condition,    ///< whether `a` has any of the flags in `b`
    select,       ///< `a` if the transfer register is not zero, else `b`
    mix,          ///< something that depends on `a` and `b`
    load,         ///< from `a` plus the constant
    store,        ///< `b`, to `a` plus the constant
    lose,         ///< `a`, or what it points to, goes where it is not followed
    thread_base,
    cpu_answer,  ///< the constant says which part of the answer to the question in `a` and `b`
    os_state,    ///< XCR0
  };

  Code code = move;
  std::uint8_t width = 8;  ///< in bytes
  std::uint8_t to = 0, a = constant_operand, b = constant_operand;
  std::int64_t constant = 0;
};

/// How functions call each other, with a bit for each general register.
struct Convention {
  std::uint32_t arguments = 0, preserved = 0;
  std::uint8_t first_argument = 0, second_argument = 0, result = 0, second_result = 0;
  std::uint8_t stack_pointer = 0;
  std::uint8_t return_address_size = 0;  ///< what a call puts on the stack
};

enum class Abi : std::uint8_t { standard, windows, go };

/// A register, or a constant. An operation holds one constant at most.
struct Operand {
  std::uint8_t place = constant_operand;
  std::int64_t constant = 0;

  Operand() = default;
  Operand(int number) : place(static_cast<std::uint8_t>(number)) {}  // NOLINT(*-explicit-*)
  bool is_constant() const { return place == constant_operand; }
};

/// Appends the operations of one instruction.
class OperationWriter {
 public:
  static constexpr int t0 = first_temporary, t1 = t0 + 1, t2 = t0 + 2, t3 = t0 + 3, t4 = t0 + 4;

  explicit OperationWriter(std::vector<Operation>& operations) : operations_(operations) {}

  static Operand number(std::uint64_t value) {
    Operand operand;
    operand.constant = static_cast<std::int64_t>(value);
    return operand;
  }

  static constexpr int lane(unsigned vector, unsigned half = 0) {
    return static_cast<int>(first_lane + 2 * vector + half);
  }

  /// Returns `to`.
  int emit(Operation::Code code, int to, Operand a, Operand b = {}, int width = 8) {
    if (a.is_constant() && b.is_constant() && code != Operation::move)
      a = emit(Operation::move, spare, a);
    add(code, to, a, b, width, a.is_constant() ? a.constant : b.constant);
    return to;
  }

  int load(int to, Operand base, std::int64_t offset, int width) {
    add(Operation::load, to, in_register(base), {}, width, offset);
    return to;
  }

  void store(int base, std::int64_t offset, Operand value, int width) {
    add(Operation::store, 0, base, in_register(value), width, offset);
  }

  int unknown(int to) { return emit(Operation::mix, to, number(0)); }

  /// Replaces the bits of `mask` in `to` with those of `value`, which is already in place.
  void insert(int to, Operand value, std::uint64_t mask) {
    emit(Operation::bit_and, spare, value, number(mask));
    emit(Operation::bit_and, to, to, number(~mask));
    emit(Operation::bit_or, to, to, spare);
  }

  /// Sets the transfer register to 1 or 0.
  void condition(int flags, unsigned mask, bool is_negated) {
    emit(Operation::condition, transfer_register, flags, number(mask));
    if (is_negated) emit(Operation::bit_xor, transfer_register, transfer_register, number(1));
  }

  void cpu_answer(int to, Operand a, Operand b, int part) {
    add(Operation::cpu_answer, to, in_register(a), b, 8, part);
  }

 private:
  static constexpr int spare = register_count - 1;

  Operand in_register(Operand value) {
    return value.is_constant() ? emit(Operation::move, spare, value) : value;
  }

  void add(Operation::Code code, int to, Operand a, Operand b, int width, std::int64_t constant) {
    operations_.push_back({code, static_cast<std::uint8_t>(width), static_cast<std::uint8_t>(to),
                           a.place, b.place, constant});
  }

  std::vector<Operation>& operations_;
};

/// The low `bits` bits.
constexpr std::uint64_t low_bits(unsigned bits) {
  return bits >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << bits) - 1;
}

}  // namespace isakit
