#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace isakit {

/// 64-bit FNV-1a in 16 hexadecimal digits: the same on every host, and no defence against forgery.
inline std::string hex_digest(std::string_view text) {
  constexpr std::uint64_t offset_basis = 0xcbf29ce484222325;
  constexpr std::uint64_t prime = 0x100000001b3;
  std::uint64_t hash = offset_basis;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * prime;
  std::string digits;
  for (; digits.size() < 16; hash >>= 4) digits += "0123456789abcdef"[hash & 0xF];
  return digits;
}

}  // namespace isakit
