// Ordinary C++. From x86-64-v2 on, count() is one instruction.
#include "hamming.h"

#include <bitset>
#include <cstdint>
#include <cstring>

namespace {

template <class Word>
size_t differing_bits(const char* first, const char* second) {
  Word a = 0, b = 0;
  std::memcpy(&a, first, sizeof a);
  std::memcpy(&b, second, sizeof b);
  return std::bitset<8 * sizeof(Word)>(a ^ b).count();
}

}  // namespace

size_t hamming_distance(const char* first, const char* second, size_t size) {
  size_t bits = 0, at = 0;
  for (; at + 8 <= size; at += 8) bits += differing_bits<std::uint64_t>(first + at, second + at);
  for (; at < size; ++at) bits += differing_bits<std::uint8_t>(first + at, second + at);
  return bits;
}

const char* hamming_isa() { return ISAKIT_ISA; }
