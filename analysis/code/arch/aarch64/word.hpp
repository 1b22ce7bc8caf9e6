#pragma once

#include <cstdint>

namespace isakit {

/// An AArch64 instruction.
struct ArmWord {
  std::uint32_t value;

  bool is(std::uint32_t mask, std::uint32_t pattern) const { return (value & mask) == pattern; }
  std::uint32_t bits(int low, int count) const { return value >> low & ((1U << count) - 1); }
  bool bit(int position) const { return bits(position, 1) != 0; }
  std::uint64_t signed_bits(int low, int count) const {
    const std::uint64_t sign = std::uint64_t{1} << (count - 1);
    return (bits(low, count) ^ sign) - sign;
  }
  bool is_wide() const { return bit(31); }

  /// What adr or adrp yields at `address`.
  std::uint64_t relative_address(std::uint64_t address) const {
    const std::uint64_t offset = signed_bits(5, 19) << 2 | bits(29, 2);
    return is_wide() ? (address & ~std::uint64_t{0xFFF}) + (offset << 12) : address + offset;
  }
};

}  // namespace isakit
