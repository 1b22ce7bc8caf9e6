#include "analysis/evaluation/value.hpp"

namespace isakit::evaluation {
namespace {

using Code = Operation::Code;

constexpr Symbol made_mark = 1U << 30, found_mark = 1U << 31;
constexpr std::uint64_t flag_of_data = 32;
/// No address, size of a buffer or threshold of a copy lies below this; levels and flags do.
constexpr std::uint64_t large = 1024;

Symbol hashed(std::uint64_t a, std::uint64_t b) {
  return static_cast<Symbol>((a * 0x9E3779B97F4A7C15 + b) * 0xD6E8FEB86659FD93 >> 34);
}

std::uint64_t ones_of(const Value& value) { return value.known & value.bits; }
std::uint64_t zeros_of(const Value& value) { return value.known & ~value.bits; }
std::uint64_t choices_of(const Value& value) { return ~value.known & value.bits; }
std::uint64_t from_lowest(std::uint64_t bits) { return bits | (0 - bits); }

Value cut(const Value& value, unsigned width) {
  return width >= 8 ? value : spliced(value, Value::constant(0), low_bits(8 * width));
}

Value with_sign(const Value& value, unsigned width) {
  if (width >= 8) return value;
  const auto extended = [&](std::uint64_t bits) {
    const std::uint64_t sign = std::uint64_t{1} << (8 * width - 1);
    return ((bits & low_bits(8 * width)) ^ sign) - sign;
  };
  const Value plain = value.as_bits();
  return {extended(plain.known), extended(plain.bits), extended(plain.of_cpu)};
}

/// A feature that is present leaves the other operand as it is, and so no longer counts.
Value conjunction(const Value& a, const Value& b) {
  const std::uint64_t zeros = zeros_of(a) | zeros_of(b);
  const auto share = [](const Value& own, const Value& other) {
    return own.of_cpu & ~(zeros_of(other) & ~other.of_cpu) & ~(ones_of(own) & ~other.known);
  };
  return {zeros | (a.known & b.known), a.bits & b.bits, share(a, b) | share(b, a)};
}

Value disjunction(const Value& a, const Value& b) {
  const std::uint64_t ones = ones_of(a) | ones_of(b);
  const std::uint64_t forced = (ones_of(a) & ~a.of_cpu) | (ones_of(b) & ~b.of_cpu);
  return {ones | (a.known & b.known), a.bits | b.bits, (a.of_cpu | b.of_cpu) & ~forced};
}

Value mixed(const Value& a, const Value& b) { return Value::unknown((a.of_cpu | b.of_cpu) != 0); }

/// A size or an address that the CPU only adds to, as a vector's width does, guards nothing.
Value total(const Value& a, const Value& b) {
  const auto is_data = [](const Value& value) { return value.known == 0 && !value.is_of_cpu(); };
  return is_data(a) || is_data(b) ? Value() : mixed(a, b);
}

Value sum(const Value& a, const Value& b) {
  if (a.symbol != no_symbol && b.is_constant())
    return {0, a.bits + b.bits, b.is_of_cpu() && a.symbol == stack_symbol ? all_bits : a.of_cpu,
            a.symbol};
  if (b.symbol != no_symbol && a.is_constant()) return sum(b, a);
  if (a.known == 0 || b.known == 0) return total(a, b);
  const auto may_be_set = [](const Value& value) { return ~zeros_of(value) | value.of_cpu; };
  if ((may_be_set(a) & may_be_set(b)) == 0) return disjunction(a, b);
  const std::uint64_t of_cpu = from_lowest(a.of_cpu | b.of_cpu);
  if ((~zeros_of(a) & ~zeros_of(b)) == 0) return {a.known & b.known, a.bits | b.bits, of_cpu};
  const std::uint64_t known = ~from_lowest(~(a.known & b.known));
  return {known, (a.bits + b.bits) & known, of_cpu};
}

Value difference(const Value& a, const Value& b) {
  if (b.is_constant()) return sum(a, {all_bits, 0 - b.bits, from_lowest(b.of_cpu)});
  if (a.symbol == no_symbol || a.symbol != b.symbol) return total(a, b);
  return {all_bits, a.bits - b.bits, a.of_cpu | b.of_cpu};
}

Value shifted(Code code, const Value& operand, const Value& count, unsigned width) {
  if (!count.is_constant() || count.bits > 63) return mixed(operand, count);
  const bool is_signed = code == Code::shift_right_signed;
  const Value value = (is_signed ? with_sign(operand, width) : cut(operand, width)).as_bits();
  const auto shift = [&](std::uint64_t bits) {
    if (code == Code::shift_left) return bits << count.bits;
    return is_signed && bits >> 63 != 0 ? ~(~bits >> count.bits) : bits >> count.bits;
  };
  return {~shift(~value.known), shift(value.bits),
          count.is_of_cpu() ? all_bits : shift(value.of_cpu)};
}

Value product(const Value& a, const Value& b) {
  if (b == Value::constant(1)) return a;
  if (b.is_constant() && !b.is_of_cpu() && b.bits != 0 && (b.bits & (b.bits - 1)) == 0)
    return shifted(Code::shift_left, a, Value::constant(__builtin_ctzll(b.bits)), 8);
  if (!a.is_constant() || !b.is_constant()) return total(a, b);
  return {all_bits, a.bits * b.bits, from_lowest(a.of_cpu | b.of_cpu)};
}

void set_flag(Value& flags, std::uint64_t flag, bool is_true, bool is_false, bool is_of_cpu) {
  if (is_true || is_false) flags.known |= flag;
  if (is_true) flags.bits |= flag;
  if (is_of_cpu) flags.of_cpu |= flag;
}

/// From the least and the greatest that each can be; `sign` is flipped to order signed values.
void set_order(Value& flags, Flag flag, const Value& a, const Value& b, std::uint64_t sign) {
  const auto least = [&](const Value& value) { return (value.bits ^ sign) & value.known; };
  const auto most = [&](const Value& value) { return least(value) | ~value.known; };
  set_flag(flags, flag, most(a) < least(b), least(a) >= most(b), (a.of_cpu | b.of_cpu) != 0);
}

/// Whether `a` is a size that follows the CPU, as that of a cache, and `b` one that does not.
bool is_threshold_for(const Value& a, const Value& b) {
  const bool is_size = a.is_constant() ? a.bits >= large : is_quantity(a);
  return a.is_of_cpu() && is_size && !b.is_of_cpu() && !b.is_constant();
}

bool meets_data(const Value& a, const Value& b) {
  return (a.of_cpu & a.known) != 0 && ((~a.known & ~a.of_cpu) | (~b.known & ~b.of_cpu)) != 0;
}

Value comparison(const Value& left, const Value& right, unsigned width) {
  if (left.symbol != no_symbol && left.symbol == right.symbol && width == 8)
    return comparison(difference(left, right), Value::constant(0), width);
  const Value a = cut(left, width).as_bits(), b = cut(right, width).as_bits();
  if (is_threshold_for(a, b) || is_threshold_for(b, a)) return {};
  const std::uint64_t of_cpu = a.of_cpu | b.of_cpu,
                      differing = a.known & b.known & (a.bits ^ b.bits);
  const std::uint64_t sign = std::uint64_t{1} << (8 * width - 1);
  Value flags{~low_bits(5), meets_data(a, b) || meets_data(b, a) ? flag_of_data : 0};
  set_flag(flags, flag_equal, (a.known & b.known) == all_bits && differing == 0, differing != 0,
           of_cpu != 0 && (differing & ~of_cpu) == 0);
  set_order(flags, flag_below, a, b, 0);
  set_order(flags, flag_less, a, b, sign);
  const Value rest = difference(a, b);
  set_flag(flags, flag_negative, (ones_of(rest) & sign) != 0, (zeros_of(rest) & sign) != 0,
           (rest.of_cpu & sign) != 0);
  set_flag(flags, flag_other, false, false, of_cpu != 0);
  return flags;
}

Value any_flag(const Value& flags, std::uint64_t mask) {
  const std::uint64_t set = ones_of(flags) & mask;
  Value result{~std::uint64_t{1}};
  set_flag(result, 1, set != 0, (zeros_of(flags) & mask) == mask,
           (flags.of_cpu & mask) != 0 && (set & ~flags.of_cpu) == 0);
  return result;
}

Value whole_result(Code code, const Value& a, const Value& b, unsigned width) {
  switch (code) {
    case Code::move:
      return a;
    case Code::add:
      return sum(a, b);
    case Code::subtract:
      return difference(a, b);
    case Code::multiply:
      return product(a, b);
    case Code::bit_and:
      // The stack is taken to start as aligned as anything asks.
      if (a.symbol == stack_symbol && b.is_constant() && ~b.bits < 4 * large)
        return {0, a.bits & b.bits, a.of_cpu, a.symbol};
      return conjunction(a.as_bits(), b.as_bits());
    case Code::bit_or:
      return disjunction(a.as_bits(), b.as_bits());
    case Code::bit_xor: {
      const std::uint64_t known = a.known & b.known;
      return {known, (a.bits ^ b.bits) & known, a.of_cpu | b.of_cpu};
    }
    case Code::shift_left:
    case Code::shift_right:
    case Code::shift_right_signed:
      return shifted(code, a, b, width);
    default:
      return mixed(a, b);
  }
}

/// Two things that were given or read, unlike two results of doing the same work in different ways.
bool are_alternatives(const Value& a, const Value& b) {
  return a.symbol != b.symbol && a.symbol > thread_symbol && b.symbol > thread_symbol &&
         ((a.symbol | b.symbol) & made_mark) == 0;
}

Value common_bits(const Value& a, const Value& b) {
  const std::uint64_t known = a.known & b.known & ~(a.bits ^ b.bits);
  const std::uint64_t of_constants = (a.known | a.bits) & (b.known | b.bits);
  return {known, (a.bits & known) | (of_constants & ~known), a.of_cpu | b.of_cpu};
}

}  // namespace

Symbol symbol_at(Symbol base, std::uint64_t offset) { return found_mark | hashed(base, offset); }

Symbol symbol_from(std::uint64_t address) { return made_mark | hashed(address, 0); }

Value spliced(const Value& chosen, const Value& other, std::uint64_t mask) {
  if (mask == all_bits) return chosen;
  if (mask == 0) return other;
  const Value a = chosen.as_bits(), b = other.as_bits();
  const auto splice = [&](std::uint64_t Value::* part) {
    return (a.*part & mask) | (b.*part & ~mask);
  };
  return {splice(&Value::known), splice(&Value::bits), splice(&Value::of_cpu)};
}

Value computed(Code code, const Value& a, const Value& b, unsigned width) {
  switch (code) {
    case Code::extend_sign:
      return with_sign(a, width);
    case Code::compare:
      return comparison(a, b, width);
    case Code::test:
      return comparison(a, Value::constant(0), width);
    case Code::condition:
      return any_flag(a.as_bits(), b.bits);
    default:
      return cut(whole_result(code, a, b, width), width);
  }
}

bool compares_cpu_with_data(const Value& flags) { return (ones_of(flags) & flag_of_data) != 0; }

bool is_quantity(const Value& value) {
  constexpr int widest_field = 16;  // of a family and model
  return ((value.known | value.bits) & value.of_cpu) == 0 &&
         __builtin_popcountll(value.of_cpu) > widest_field;
}

Value either(const Value& a, const Value& b) {
  if (a == b) return a;
  if (a.symbol != no_symbol && a.symbol == b.symbol && a.bits == b.bits)
    return a.is_of_cpu() ? a : b;
  const Value common = common_bits(a.as_bits(), b.as_bits());
  return spliced(a, spliced(b, common, b.of_cpu & ~a.of_cpu), a.of_cpu & ~b.of_cpu);
}

Value either_by_cpu(const Value& a, const Value& b) {
  if (a == b) return a;
  if (are_alternatives(a, b)) return Value::unknown(true);
  const Value one = a.as_bits(), other = b.as_bits();
  Value result = common_bits(one, other);
  const std::uint64_t choices = choices_of(one) | choices_of(other);
  const bool has_several_choices = (choices & (choices - 1)) != 0;
  result.of_cpu |= (one.known | other.known | (has_several_choices ? choices : 0)) & ~result.known;
  const auto opaque = [](const Value& value) { return value.of_cpu & ~value.known & ~value.bits; };
  result.bits |= (one.known | other.known) & ~result.known & ~opaque(one) & ~opaque(other);
  return result;
}

Value beside(const Value& ours, const Value& theirs) {
  if (ours == theirs) return ours;
  Value result = ours;
  if (ours.symbol != no_symbol) {
    if (are_alternatives(ours, theirs)) result.of_cpu = all_bits;
    return result;
  }
  const Value other = theirs.as_bits();
  result.of_cpu |= ours.known & (~other.known | other.of_cpu | (ours.bits ^ other.bits));
  // Of two bits or more, the other way may make a combination that ours never does.
  const std::uint64_t choices = choices_of(ours);
  if ((choices & (choices - 1)) != 0) result.of_cpu |= choices & (other.known | other.bits);
  // Half of one address and half of another would lead nowhere.
  if (result.is_of_cpu() && ours.is_constant() && ours.bits >= large) result.of_cpu = all_bits;
  return result;
}

}  // namespace isakit::evaluation
