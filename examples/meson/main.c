#include <stdio.h>

#include "bits.h"

int main(void) {
  uint64_t words[1024];
  for (size_t at = 0; at < 1024; ++at) words[at] = at;
  const size_t bits = count_bits(words, 1024);
  printf("%s counted %zu bits\n", bits_isa(), bits);
  return bits == 5120 ? 0 : 1;
}
