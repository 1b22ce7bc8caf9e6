#include "bits.h"

size_t count_bits(const uint64_t* words, size_t count) {
  size_t bits = 0;
  for (size_t at = 0; at < count; ++at) bits += __builtin_popcountll(words[at]);
  return bits;
}

const char* bits_isa(void) { return ISAKIT_ISA; }
