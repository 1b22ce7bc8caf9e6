/* Runs an instruction that the level being compiled for introduced, and returns its name. */
static inline __attribute__((always_inline)) const char* level(void) {
#if defined(__ARM_FEATURE_DOTPROD)
  __asm__ volatile("udot v0.4s, v0.16b, v0.16b" ::: "v0");
  return "aarch64+dotprod";
#elif defined(__aarch64__)
  return "aarch64";
#elif defined(__AVX512F__)
  __asm__ volatile("vpaddd %%zmm0, %%zmm0, %%zmm0" ::: "xmm0");
  return "x86-64-v4";
#elif defined(__AVX2__)
  __asm__ volatile("vpaddd %%ymm0, %%ymm0, %%ymm0" ::: "xmm0");
  return "x86-64-v3";
#elif defined(__SSE4_2__)
  __asm__ volatile("pcmpgtq %%xmm0, %%xmm0" ::: "xmm0");
  return "x86-64-v2";
#else
  return "x86-64";
#endif
}
