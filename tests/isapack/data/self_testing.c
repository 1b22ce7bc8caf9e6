/* Tests the CPU itself, as NumPy does, and also exports a function that counts on its caller. */
#include <cpuid.h>

__attribute__((target("sse4.2"), noinline)) static unsigned fast(unsigned x) {
  return __builtin_ia32_crc32si(x, x);
}

unsigned tested(unsigned x) {
  unsigned a, b, c, d;
  __cpuid(1, a, b, c, d);
  return c & bit_SSE4_2 ? fast(x) : x;
}

__attribute__((target("bmi2"))) unsigned untested_bmi2(unsigned x) {
  return __builtin_ia32_pext_si(x, 0x55);
}
